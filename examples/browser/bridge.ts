// Serves the page, and joins each of its WebSockets to a broker of one cluster: npx jiti examples/browser/bridge.ts HOST:PORT

import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { connect, type AddressInfo } from 'node:net'
import { pipeline } from 'node:stream'
import { fileURLToPath } from 'node:url'
import { req, type rsp } from 'kafka-wire'
import { connectCluster } from 'kafka-wire/cluster'
import { build } from 'rolldown'
import { WebSocketServer, createWebSocketStream } from 'ws'

const beside = (name: string): string => fileURLToPath(new URL(name, import.meta.url))

try {
  const cluster = await connectCluster({ bootstrapServers: process.argv[2] ?? '127.0.0.1:9092' })
  const { output } = await build({ input: beside('page.ts'), platform: 'browser', write: false })
  const server = createServer(({ url }, response) => {
    if (url === '/page.js') response.setHeader('content-type', 'text/javascript').end(output[0].code)
    else response.setHeader('content-type', 'text/html').end(readFileSync(beside('index.html')))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`

  /** The path is `/host:port`, and only an address that the cluster advertises is dialed. The page's seed is any of them. */
  async function brokerAt(path: string | undefined): Promise<rsp.Broker | undefined> {
    const { brokers } = (await cluster.send((versions) => req.metadata(versions, []))).body
    return path === '/seed:9092' ? brokers[0] : brokers.find(({ host, port }) => path === `/${host}:${port}`)
  }

  const sockets = new WebSocketServer({ noServer: true })
  server.on('upgrade', async (request, socket, head) => {
    socket.on('error', () => socket.destroy())
    // Any site that the user visits may open a WebSocket to loopback, and only our page may reach the brokers.
    if (request.headers.origin !== origin) return void socket.end('HTTP/1.1 401 Unauthorized\r\n\r\n')
    const broker = await brokerAt(request.url).catch(() => undefined)
    if (broker === undefined) return void socket.end('HTTP/1.1 404 Not Found\r\n\r\n')
    sockets.handleUpgrade(request, socket, head, (webSocket) => {
      const stream = createWebSocketStream(webSocket)
      pipeline(stream, connect(broker), stream, () => webSocket.close())
    })
  })
  console.log(`Open ${origin}`)
} catch (error) {
  console.error((error as Error).message)
  process.exitCode = 1
}
