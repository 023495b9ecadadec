import { once } from 'node:events'
import { createServer } from 'node:net'
import { FrameReader, decodeRequest, encodeResponse } from 'kafka-wire'
import { versionsBody } from './machine.js'

/** Listens on loopback until the test ends, and gives its address. */
export async function listen(t, server, port = 0) {
  const sockets = new Set()
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})))
  await once(server.listen(port, '127.0.0.1'), 'listening')
  t.teardown(() => {
    for (const socket of sockets) socket.destroy()
    server.close()
  })
  return { host: '127.0.0.1', port: server.address().port }
}

/** Gives a function that takes a client's bytes. `respond` gives a request's body, or undefined for no answer. */
export function answering(write, respond = () => ({})) {
  const frames = new FrameReader()
  return (chunk) => {
    for (const request of frames.push(chunk).map(decodeRequest)) {
      const body = request.apiName === 'ApiVersions' ? versionsBody() : respond(request)
      if (body !== undefined && request.expectsResponse) write(encodeResponse(request, body))
    }
  }
}

export function scriptedServer(respond) {
  return createServer((socket) =>
    socket.on(
      'data',
      answering(
        (bytes) => socket.write(bytes),
        (request) => respond(request, socket),
      ),
    ),
  )
}

/** A transport with no socket. `log` holds the API of each request that the far end got. */
export function memoryTransport(respond = () => ({})) {
  const transport = {
    log: [],
    closes: 0,
    start(listener) {
      transport.drop = listener.onClose
      transport.write = answering(
        listener.onBytes,
        (request) => (transport.log.push(request.apiName), respond(request)),
      )
    },
    write() {},
    close: () => void transport.closes++,
  }
  return transport
}

export const rejection = (promise) =>
  promise.then(
    () => Promise.reject(new Error('it did not fail')),
    (error) => error,
  )

/** A port that was free a moment ago. */
export async function freePort() {
  const server = createServer()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}
