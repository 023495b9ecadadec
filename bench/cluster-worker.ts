// `cluster.send` beside bare drivers that send the same requests. The brokers are a mock in another process.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { req, type EncodableRequest } from 'kafka-wire'
import { connectCluster, type SendOptions } from 'kafka-wire/cluster'
import { connect } from 'kafka-wire/node'
import { figure, printHeading, printRow } from './table.js'

const ROUNDS = 15
const SIZES = [100, 1000, 10_000]

const options = {
  brokers: 3,
  topics: { wide: SIZES.at(-1), one: 1 },
  maxLogBytes: 8 << 20,
  configs: { 'log.retention.bytes': 0 },
}
const mock = spawn(process.execPath, [process.argv[2], JSON.stringify(options)], { stdio: ['pipe', 'pipe', 'inherit'] })
const bootstrapServers = String((await once(mock.stdout, 'data'))[0]).trim()
const cluster = await connectCluster({ bootstrapServers })
const versions = await cluster.versions()
const { brokers } = (await cluster.send(req.metadata(versions, []))).body
const drivers = new Map(
  await Promise.all(brokers.map(async (broker) => [broker.nodeId, await connect(broker)] as const)),
)

type Cost = { wall: number; cpu: number }

/** Microseconds for each call. */
async function costOf(call: () => Promise<unknown>, calls: number, inFlight: number): Promise<Cost> {
  let left = calls
  const [startedAt, before] = [performance.now(), process.cpuUsage()]
  await Promise.all(
    Array.from({ length: inFlight }, async () => {
      while (left-- > 0) await call()
    }),
  )
  const { user, system } = process.cpuUsage(before)
  return { wall: ((performance.now() - startedAt) * 1000) / calls, cpu: (user + system) / calls }
}

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1]

/** The drivers get the request already split, and merge nothing. */
async function compare(
  title: string,
  request: EncodableRequest,
  calls: number,
  { inFlight = 1, partitions = 1, sendOptions = undefined as SendOptions | undefined } = {},
): Promise<void> {
  const parts = (await cluster.send(request)).parts.map((part) => ({ ...part, driver: drivers.get(part.nodeId)! }))
  const bare =
    parts.length === 1
      ? () => parts[0].driver.request(request)
      : () => Promise.all(parts.map(({ driver, request }) => driver.request(request)))
  const routed = (): Promise<unknown> => cluster.send(request, sendOptions)
  const rounds: [Cost, Cost][] = []
  for (let round = -3; round < ROUNDS; round++) {
    const costs: [Cost, Cost] = [await costOf(bare, calls, inFlight), await costOf(routed, calls, inFlight)]
    if (round >= 0) rounds.push(costs)
  }
  const ratio = (kind: keyof Cost): number => median(rounds.map(([theirs, ours]) => ours[kind] / theirs[kind]))
  const each = (kind: keyof Cost): number => median(rounds.map(([, ours]) => ours[kind])) / partitions
  printRow([title, ...[ratio('wall'), ratio('cpu'), each('wall'), each('cpu')].map(figure)])
}

printHeading([
  '`cluster.send`',
  "Times a `Driver`'s time",
  'Times its CPU time',
  'µs a partition',
  'µs of CPU a partition',
])
const listOffsets = req.listOffsets(versions, 'one', 0, 'latest')
const produce = req.produce(versions, 'one', 0, [{ value: 'x'.repeat(100) }])
await compare('ListOffsets, one partition', listOffsets, 1000)
await compare('Produce, one partition', produce, 1000)
await compare('ListOffsets, one partition, 100 in flight', listOffsets, 3000, { inFlight: 100 })
await compare('Produce, one partition, 5 in flight', produce, 1000, { inFlight: 5, sendOptions: { resend: false } })
for (const partitions of SIZES) {
  const entries = Array.from({ length: partitions }, (_, partition) => ({
    topic: 'wide',
    partition,
    time: 'latest' as const,
  }))
  const title = `ListOffsets, ${figure(partitions)} partitions on 3 brokers`
  await compare(title, req.listOffsetsMany(versions, entries), 20_000 / partitions, { partitions })
}

await Promise.all([cluster, ...drivers.values()].map((each) => each.close()))
mock.stdin.end()
