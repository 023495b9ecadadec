// The proxy beside a plain byte pipe, before a broker that answers at once. Each is a process of its own.

import { fork, type ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { connect, type Socket } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { encode, req } from 'kafka-wire'
import { compiled } from './processes.js'
import { figure, printHeading, printRow } from './table.js'
import { inTurns, median, medianRatio } from './timing.js'

interface Process {
  child: ChildProcess
  port: number
}

interface Traffic {
  title: string
  frame: Uint8Array
  inFlight: number
  requests: number
  roundTripMs?: number
}

const produceOf = (bytes: number): Uint8Array =>
  encode('bench', 1, req.produce(12, 'orders', 0, [{ value: new Uint8Array(bytes) }]))
const SMALL = produceOf(100)
const FETCH = encode('bench', 1, req.fetch(17, { name: 'orders', id: 'b3JkZXJzLW9mLWFjbWUhIQ' }, 0, 0))

const TRAFFIC: Traffic[] = [
  { title: 'Small Produces, one by one', frame: SMALL, inFlight: 1, requests: 500 },
  { title: 'Produces of 900 kB, one by one', frame: produceOf(900_000), inFlight: 1, requests: 20 },
  { title: 'Fetches of 900 kB, one by one', frame: FETCH, inFlight: 1, requests: 20 },
  { title: 'Small Produces, 64 in flight', frame: SMALL, inFlight: 64, requests: 10_000 },
  { title: 'The same at a round trip of 10 ms', frame: SMALL, inFlight: 64, requests: 300, roundTripMs: 10 },
]

async function withRelays(
  roundTripMs: number,
  use: (relays: Process[]) => Promise<void>,
  roles = ['proxy', 'pipe'],
): Promise<void> {
  const worker = await compiled('relay-worker')
  async function start(role: string, argument: number): Promise<Process> {
    const child = fork(worker, [role, String(argument)], { execArgv: ['--expose-gc'] })
    return { child, port: (await once(child, 'message'))[0] as number }
  }
  const broker = await start('broker', roundTripMs)
  const relays = await Promise.all(roles.map((role) => start(role, broker.port)))
  await use(relays).finally(() => [...relays, broker].forEach(({ child }) => child.kill()))
}

/** Gives the length of the response. */
function roundTrip(socket: Socket, frame: Uint8Array): Promise<number> {
  socket.write(frame)
  let [responseBytes, received] = [0, 0]
  return new Promise((resolve) =>
    socket.removeAllListeners('data').on('data', (chunk) => {
      responseBytes ||= 4 + chunk.readInt32BE()
      if ((received += chunk.length) === responseBytes) resolve(responseBytes)
    }),
  )
}

/** Gives the socket after an exchange of `frame`, and the length of the response. */
async function dial({ port }: Process, frame: Uint8Array): Promise<{ socket: Socket; responseBytes: number }> {
  const socket = connect({ port, host: '127.0.0.1', noDelay: true })
  // Before a large first frame, the proxy would ask this broker for an ApiVersions that it does not have.
  await roundTrip(socket, SMALL)
  return { socket, responseBytes: await roundTrip(socket, frame) }
}

/** Like a client, it writes each request by itself, and sends the next when a response is in. */
function exchange(socket: Socket, responseBytes: number, { frame, inFlight, requests }: Traffic): Promise<void> {
  let [sent, received] = [0, 0]
  return new Promise((resolve) => {
    function topUp(): void {
      for (const most = Math.min(requests, Math.floor(received / responseBytes) + inFlight); sent < most; sent++)
        socket.write(frame)
    }
    socket.removeAllListeners('data').on('data', ({ length }) => {
      if ((received += length) === requests * responseBytes) resolve()
      else topUp()
    })
    topUp()
  })
}

/** Adds each relay's times to its list. */
async function time(traffic: Traffic, relays: Process[], times: number[][]): Promise<void> {
  const clients = await Promise.all(relays.map((relay) => dial(relay, traffic.frame)))
  const turns = await inTurns(
    clients.map(
      ({ socket, responseBytes }) =>
        () =>
          exchange(socket, responseBytes, traffic),
    ),
  )
  for (const [index, own] of turns.entries()) times[index].push(...own)
  for (const { socket } of clients) socket.destroy()
}

/** Where the system puts a process can change its time by half, so each round has new ones. */
async function timeRow(traffic: Traffic, rounds: number): Promise<void> {
  const [proxy, pipe]: number[][] = [[], []]
  for (let round = 0; round < rounds; round++)
    await withRelays(traffic.roundTripMs ?? 0, (relays) => time(traffic, relays, [proxy, pipe]))
  printRow([
    traffic.title,
    ...[median(proxy) / traffic.requests, median(pipe) / traffic.requests, medianRatio(proxy, pipe)].map(figure),
  ])
}

async function ask({ child }: Process, question: 'cpu' | 'memory'): Promise<number> {
  child.send(question)
  return (await once(child, 'message'))[0] as number
}

/** The CPU time of a proxy that has `onEvent` and `onRequest`, beside one that has neither. */
async function eventsRow(traffic: Traffic, rounds: number): Promise<void> {
  // A turn must be long, since some systems count CPU time in steps of 10 ms.
  const [long, turns] = [{ ...traffic, requests: traffic.requests * 10 }, 6]
  const micros: number[][] = [[], []]
  async function measure(relays: Process[]): Promise<void> {
    const clients = await Promise.all(relays.map((relay) => dial(relay, traffic.frame)))
    for (let turn = 0; turn < turns; turn++) {
      for (const [index, { socket, responseBytes }] of clients.entries()) {
        const before = await ask(relays[index], 'cpu')
        await exchange(socket, responseBytes, long)
        const spent = (await ask(relays[index], 'cpu')) - before
        if (turn > 0) micros[index].push(spent / long.requests)
      }
    }
    for (const { socket } of clients) socket.destroy()
  }
  for (let round = 0; round < rounds; round++) await withRelays(0, measure, ['reporting', 'proxy'])
  printRow([traffic.title, ...[...micros.map(median), medianRatio(micros[0], micros[1])].map(figure)])
}

export async function compareProxyEvents(rounds: number): Promise<void> {
  printHeading(['Microseconds of CPU for each request', 'With events', 'Without', 'Times as much'])
  for (const traffic of [TRAFFIC[0], TRAFFIC[3]]) await eventsRow(traffic, rounds)
}

async function memoryRows(relays: Process[]): Promise<void> {
  async function printMemory(title: string): Promise<void> {
    await sleep(1000)
    const answers = await Promise.all(relays.map((relay) => ask(relay, 'memory')))
    printRow([title, ...answers.map((bytes) => figure(bytes / 1e6))])
  }
  await printMemory('At the start')
  const clients: Awaited<ReturnType<typeof dial>>[] = []
  for (const relay of relays) for (let count = 0; count < 1000; count++) clients.push(await dial(relay, SMALL))
  await printMemory('With 1,000 connections')
  for (const { socket, responseBytes } of clients)
    await exchange(socket, responseBytes, { ...TRAFFIC[3], requests: 1000 })
  await printMemory('After 1,000 requests on each')
  for (const { socket } of clients) socket.destroy()
  await printMemory('After they have closed')
  const deaf = await Promise.all(relays.map((relay) => dial(relay, FETCH)))
  for (const { socket } of deaf) for (let count = 0; count < 2000; count++) socket.pause().write(FETCH)
  await printMemory('A client asks for 1.8 GB, and reads nothing')
  for (const { socket } of deaf) socket.destroy()
}

export async function compareProxy(rounds: number): Promise<void> {
  printHeading(['Microseconds for each request', 'The proxy', 'A byte pipe', "Times the pipe's time"])
  for (const traffic of TRAFFIC) await timeRow(traffic, rounds)
  printHeading(['MB of heap and buffers', 'The proxy', 'A byte pipe'])
  await withRelays(0, memoryRows)
}
