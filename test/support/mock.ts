import { once } from 'node:events'
import { connect as connectTcp } from 'node:net'
import { KafkaClient } from 'kafka-wire/client'
import { connect } from 'kafka-wire/node'
import { MockCluster, Proxy } from 'kafka-wire/testing'

export async function closing(t, starting) {
  const started = await starting
  t.teardown(() => started.close())
  return started
}

export const startMock = (t, options) => closing(t, MockCluster.start({ topics: { a: 2 }, ...options }))
export const startProxy = (t, bootstrapServers, options) => closing(t, Proxy.start(bootstrapServers, options))
export const driverOf = (t, { bootstrapServers }, options) =>
  closing(t, connect(bootstrapServers.split(',')[0], options))
export const clientOf = (t, { bootstrapServers }, options) =>
  closing(t, KafkaClient.connect({ bootstrapServers, retryBackoffMs: 1, ...options }))

/** Sends bytes on a new socket, and gives all that comes back before the other side closes. */
export async function untilClosed({ bootstrapServers }, bytes) {
  const socket = connectTcp(Number(bootstrapServers.split(/[:,]/)[1]), '127.0.0.1')
  const chunks = []
  socket
    .on('error', () => {})
    .on('data', (chunk) => chunks.push(chunk))
    .write(bytes)
  await once(socket, 'close').catch(() => {})
  return Buffer.concat(chunks)
}
