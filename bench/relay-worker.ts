// One process of the proxy's benchmark: the broker, the byte pipe or the proxy. It tells its port, and its memory or CPU time when asked.

import { once } from 'node:events'
import { connect, createServer, type AddressInfo, type Socket } from 'node:net'
import { FrameReader, encodeResponse } from 'kafka-wire'
import { startProxy } from 'kafka-wire/proxy'
import { Fetch, Produce } from 'kafka-wire/schemas'

const [role, argument] = process.argv.slice(2)

async function portOf(serve: (socket: Socket) => void): Promise<number> {
  const server = createServer({ noDelay: true }, (socket) => serve(socket.on('error', () => {})))
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening')
  return (server.address() as AddressInfo).port
}

/** Ready-made answers, which take the correlation id that the benchmark's requests have. */
function startBroker(delayMs: number): Promise<number> {
  const produced = encodeResponse(
    { api: Produce, version: 12, correlationId: 1 },
    { responses: [{ name: 'orders', partitionResponses: [{}] }] },
  )
  const fetched = encodeResponse(
    { api: Fetch, version: 17, correlationId: 1 },
    { responses: [{ partitions: [{ records: new Uint8Array(900_000) }] }] },
  )
  return portOf((socket) => {
    const reader = new FrameReader()
    function write(answers: Uint8Array[]): void {
      socket.cork()
      for (const answer of answers) socket.write(answer)
      socket.uncork()
    }
    socket.on('data', (chunk) => {
      const answers = reader.push(chunk).map((frame) => (frame[5] === Fetch.key ? fetched : produced))
      if (delayMs > 0) setTimeout(write, delayMs, answers)
      else write(answers)
    })
  })
}

function startPipe(port: number): Promise<number> {
  return portOf((client) => {
    const broker = connect({ port, host: '127.0.0.1', noDelay: true }).on('error', () => {})
    client.pipe(broker).pipe(client)
    client.on('close', () => broker.destroy())
  })
}

/** Sums what a program's metrics would, so that no event is optimized away. */
async function startReportingProxy(port: number): Promise<number> {
  const totals = { events: 0, bytes: 0, latencyMs: 0 }
  const proxy = await startProxy(`127.0.0.1:${port}`, {
    onEvent: () => totals.events++,
    onRequest({ requestBytes, responseBytes, latencyMs }) {
      totals.bytes += requestBytes + responseBytes
      totals.latencyMs += latencyMs
    },
  })
  return proxy.port
}

const ROLES: Record<string, (argument: number) => Promise<number>> = {
  broker: startBroker,
  pipe: startPipe,
  proxy: async (port) => (await startProxy(`127.0.0.1:${port}`)).port,
  reporting: startReportingProxy,
}

process.send!(await ROLES[role](Number(argument)))
process.on('disconnect', () => process.exit())
process.on('message', (question) => {
  const { user, system } = process.cpuUsage()
  if (question === 'cpu') return void process.send!(user + system)
  // The second collection frees the buffers that the first found.
  gc!()
  gc!()
  const { heapUsed, arrayBuffers } = process.memoryUsage()
  process.send!(heapUsed + arrayBuffers)
})
