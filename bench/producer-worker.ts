// One JavaScript producer of `producers.ts`.

import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { connectCluster } from 'kafka-wire/cluster'
import { startProducer } from '../examples/producer.js'
import type { Event } from './contenders/clients.js'
import { peerFile } from './contenders/contender.js'
import type { ProducerRun } from './producers.js'

type Callback = (failure: unknown) => void

interface Producer {
  /** After false, wait for `drain`. */
  send(event: Event, callback: Callback): boolean
  drain(): Promise<unknown>
  flush(): Promise<unknown>
}

const BATCH_BYTES = 16 << 10
/** A record takes about 120 bytes, so this many fill a batch for each of the 12 partitions. */
const RECORDS_IN_CALL = Math.floor((12 * BATCH_BYTES) / 120)

const [name, bootstrapServers, topic, input, warmUpMs, timedMs] = process.argv.slice(2)

/**
 * The peers make a request of each call, so this gathers the records for them, which is their fastest use. With
 * idempotence both allow one request in flight to a broker. The next call fills meanwhile, long before a linger would end.
 */
function gathering<Message>(
  messageOf: (event: Event) => Message,
  write: (all: Message[]) => Promise<unknown>,
): Producer {
  let [messages, callbacks]: [Message[], Callback[]] = [[], []]
  let inFlight: Promise<unknown> = Promise.resolve()
  async function drain(): Promise<void> {
    await inFlight
    const own = callbacks
    if (own.length > 0) inFlight = write(messages).then(() => own.forEach((callback) => callback(null)))
    ;[messages, callbacks] = [[], []]
  }
  return {
    send: (event, callback) => messages.push(messageOf(event)) > 0 && callbacks.push(callback) < RECORDS_IN_CALL,
    drain,
    flush: () => drain().then(() => inFlight),
  }
}

const PRODUCERS: Record<string, () => Promise<Producer>> = {
  'kafka-wire': async () =>
    startProducer(await connectCluster({ bootstrapServers }), topic, { lingerMs: 5, batchBytes: BATCH_BYTES }),
  async '@platformatic/kafka'() {
    const { Producer, stringSerializers } = peerFile('@platformatic/kafka/dist/index.js')
    const options = { clientId: 'bench', bootstrapBrokers: [bootstrapServers], serializers: stringSerializers }
    const producer = new Producer({ ...options, idempotent: true, acks: -1 })
    return gathering(
      ({ key, value }) => ({ topic, key, value }),
      (messages) => producer.send({ messages }),
    )
  },
  async kafkajs() {
    const { Kafka, Partitioners, logLevel } = peerFile('kafkajs')
    const kafka = new Kafka({ brokers: [bootstrapServers], logLevel: logLevel.NOTHING })
    const options = { idempotent: true, maxInFlightRequests: 5, createPartitioner: Partitioners.DefaultPartitioner }
    const producer = kafka.producer(options)
    await producer.connect()
    return gathering(
      (event) => event,
      (messages) => producer.send({ topic, acks: -1, messages }),
    )
  },
}

const producer = await PRODUCERS[name]()
const events = readFileSync(input, 'utf8')
  .split('\n')
  .map((line) => ({ key: line.split('\t')[0], value: line.split('\t')[1] }))
let [sent, written] = [0, 0]

function onOutcome(failure: unknown): void {
  if (failure) throw failure
  written++
}

async function sendFor(ms: number): Promise<ProducerRun> {
  const [start, cpuBefore, sentBefore] = [performance.now(), process.cpuUsage(), sent]
  for (; performance.now() - start < ms; sent += events.length)
    for (let index = 0; index < events.length; index++)
      if (!producer.send(events[index], onOutcome)) await producer.drain()
  await producer.flush()
  const { user, system } = process.cpuUsage(cpuBefore)
  assert.equal(written, sent)
  const seconds = (performance.now() - start) / 1000
  return { written, records: sent - sentBefore, seconds, cpuSeconds: (user + system) / 1e6 }
}

await sendFor(Number(warmUpMs))
console.log(JSON.stringify(await sendFor(Number(timedMs))))
process.exit()
