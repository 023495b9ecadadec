import type { KafkaServer, ListenOptions } from './start-server.js'

/** Serves Kafka's protocol over TCP or TLS. */
export async function listen(options: ListenOptions): Promise<KafkaServer> {
  // The server needs every message's field table, which a program that only connects should not have to load.
  return (await import('./start-server.js')).startServer(options)
}
