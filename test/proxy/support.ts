import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { FrameReader, decodeBatches, decodeRequest, encode, encodeResponse, req } from 'kafka-wire'
import { startProxy } from 'kafka-wire/proxy'
import { text } from '../support/bytes.js'
import { startMock } from '../support/mock.js'
import { listen } from '../support/servers.js'

/** A proxy whose `errors` are those that it reported. */
export async function proxyBefore(t, servers, options) {
  const errors = []
  const onEvent = ({ error }) => error && errors.push(error)
  const proxy = await startProxy(servers, { onEvent, ...options })
  t.teardown(() => proxy.close({ drainMs: 0 }))
  return Object.assign(proxy, { errors })
}

export async function mockAndProxy(t, options, mockOptions) {
  const mock = await startMock(t, mockOptions)
  return { mock, proxy: await proxyBefore(t, mock.bootstrapServers, options) }
}

/** A client with no handshake. `frames` are those that came back, and `closed` gives them at the end. */
export function rawClient(t, { bootstrapServers }) {
  const socket = connect(Number(bootstrapServers.split(/[:,]/)[1]), '127.0.0.1').on('error', () => {})
  const [reader, frames] = [new FrameReader(), []]
  socket.on('data', (chunk) => frames.push(...reader.push(chunk)))
  t.teardown(() => socket.destroy())
  const closed = once(socket, 'close').then(
    () => frames,
    () => frames,
  )
  return { socket, frames, closed }
}

export const produceFrame = (id, acks = 1, value = `${id}`) =>
  encode('c', id, req.produce(9, 'a', 0, [{ value }], { acks }))

/** The values of the records that a mock was sent, in order. */
export const valuesSentTo = (mock) =>
  mock.requests
    .filter(({ apiName }) => apiName === 'Produce')
    .map(({ body }) => text(decodeBatches(body.topicData[0].partitionData[0].records).batches[0].records[0].value))

/** A broker that answers only when the test calls an entry's `answer`. */
export async function manualBroker(t, options = {}) {
  const received = []
  const server = createServer(options, (socket) => {
    const reader = new FrameReader()
    socket.on('data', (chunk) => {
      for (const frame of reader.push(chunk)) {
        const request = decodeRequest(frame, { lenient: true })
        received.push({ frame, request, socket, answer: (body = {}) => socket.write(encodeResponse(request, body)) })
      }
    })
  })
  return { received, servers: [await listen(t, server)] }
}
