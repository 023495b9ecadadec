// Serves the page, and joins each of its WebSockets to one broker: npx jiti examples/browser/bridge.ts HOST:PORT

import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { connect, type AddressInfo } from 'node:net'
import { pipeline } from 'node:stream'
import { fileURLToPath } from 'node:url'
import { build } from 'rolldown'
import { WebSocketServer, createWebSocketStream } from 'ws'
import { parseAddress } from '../bare-socket.js'

const beside = (name: string): string => fileURLToPath(new URL(name, import.meta.url))

try {
  const broker = parseAddress(process.argv[2] ?? '127.0.0.1:9092')
  const { output } = await build({ input: beside('page.ts'), platform: 'browser', write: false })
  const server = createServer(({ url }, response) => {
    if (url === '/page.js') response.setHeader('content-type', 'text/javascript').end(output[0].code)
    else response.setHeader('content-type', 'text/html').end(readFileSync(beside('index.html')))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`

  // Any site that the user visits may open a WebSocket to loopback, and only our page may reach the broker.
  const verifyClient = (client: { origin: string }): boolean => client.origin === origin
  new WebSocketServer({ server, verifyClient }).on('connection', (socket) => {
    const stream = createWebSocketStream(socket)
    pipeline(stream, connect(broker), stream, () => socket.close())
  })
  console.log(`Open ${origin}`)
} catch (error) {
  console.error((error as Error).message)
  process.exitCode = 1
}
