import { checkKeys, optionalFunction } from '../codec/values.js'
import { notify } from '../common/options.js'
import type { ServerOptions } from '../server/options.js'
import type { ServerEvent } from '../server/events.js'
import {
  Listeners,
  SOCKET_OPTIONS,
  checkListenHost,
  checkListenPort,
  warnOfOwnFault,
  type SocketOptions,
} from './listeners.js'

export interface ListenOptions extends ServerOptions, SocketOptions {
  /** The default is 127.0.0.1. */
  host?: string
  /** The default is any free one. */
  port?: number
  /** Without it, what a handler throws becomes a process warning. */
  onEvent?: (event: ServerEvent) => void
}

export interface KafkaServer {
  readonly host: string
  readonly port: number
  /** Closes the port and every connection, and aborts the handlers' signals. */
  close(): Promise<void>
}

/** Serves Kafka's protocol over TCP or TLS. */
export async function listen(options: ListenOptions): Promise<KafkaServer> {
  // The server needs every message's field table, which a program that only connects should not have to load.
  const [{ SERVER_OPTIONS, serverSettingsOf }, { serveWith }] = await Promise.all([
    import('../server/options.js'),
    import('../server/serve.js'),
  ])
  checkKeys('options', options, [...SERVER_OPTIONS, ...SOCKET_OPTIONS, 'host', 'port', 'onEvent'])
  const [settings, host] = [serverSettingsOf(options), checkListenHost(options.host)]
  const onEvent = optionalFunction('onEvent', options.onEvent) ?? warnOfOwnFault
  const listeners = new Listeners(host, options, settings.authenticationTimeoutMs, (event) => notify(onEvent, event))
  const port = await listeners.listen(checkListenPort('port', options.port), (transport, client) =>
    serveWith(transport, { ...settings, ...client }, onEvent),
  )
  return { host, port, close: () => listeners.close() }
}
