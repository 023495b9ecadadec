// A broker in memory, over SASL_SSL. A topic has one partition, and is made when first named. Each consumer is alone in its group.
// KAFKA_USERNAME=alice KAFKA_PASSWORD=secret npx jiti examples/tiny-broker.ts key.pem cert.pem [PORT]

import { readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { BrokerError, decodeBatches, req } from 'kafka-wire'
import { listen } from 'kafka-wire/node'
import * as kafka from 'kafka-wire/schemas'
import { acceptScram, handle, storedScramCredential, type Handler } from 'kafka-wire/server'

const [key, cert, port = '9092'] = process.argv.slice(2)
const { KAFKA_USERNAME: user, KAFKA_PASSWORD: password } = process.env
if (!cert || !user || !password) throw new Error('give a key and a certificate, KAFKA_USERNAME and KAFKA_PASSWORD')
const credential = await storedScramCredential(await req.scramCredential('SCRAM-SHA-256', password))

type Batch = { bytes: Buffer; start: bigint; end: bigint; timestamps: bigint[]; origin: string }
type Log = { batches: Batch[]; end: bigint }
const logs = new Map<string, Log>()
const offsets = new Map<string, bigint>()
let lastProducerId = Date.now()
const self = (): kafka.MetadataResponseBrokerInit => ({ nodeId: 1, host: server.host, port: server.port })

/** A thrown `BrokerError` refuses the whole request. A real broker would refuse only the partition. */
function logOf(topic: string, partition: number): Log {
  if (partition === 0 && logs.has(topic)) return logs.get(topic)!
  throw new BrokerError(kafka.ErrorCode.UNKNOWN_TOPIC_OR_PARTITION)
}

function append(log: Log, bytes: Buffer): bigint {
  const [start, { batches }] = [log.end, decodeBatches(bytes)]
  if (batches.length !== 1 || batches[0].magic !== 2) throw new BrokerError(kafka.ErrorCode.INVALID_RECORD)
  const [{ producerId, producerEpoch, firstSequence, records }] = batches
  const origin = `${producerId} ${producerEpoch} ${firstSequence}`
  const retried = producerId < 0n ? undefined : log.batches.findLast((batch) => batch.origin === origin)
  if (retried) return retried.start
  // A batch starts with its offset, which its checksum does not cover.
  bytes.writeBigInt64BE(start)
  log.end += BigInt(records.length)
  log.batches.push({ bytes, start, end: log.end, timestamps: records.map(({ timestamp }) => timestamp), origin })
  return start
}

/** The time -1 asks for the end of the log, and -2 for its start. */
function offsetAt({ batches, end }: Log, time: bigint): { offset: bigint; timestamp?: bigint } {
  if (time < 0n) return { offset: time === -1n ? end : 0n }
  const timestamps = batches.flatMap((batch) => batch.timestamps)
  const index = timestamps.findIndex((timestamp) => timestamp >= time)
  return { offset: BigInt(index), timestamp: timestamps[index] }
}

const handlers: Handler[] = [
  handle(kafka.Metadata, [1, 9], ({ body }) => ({
    brokers: [self()],
    controllerId: 1,
    topics: (body.topics?.map(({ name }) => name!) ?? [...logs.keys()]).map((name) => {
      if (!logs.has(name)) logs.set(name, { batches: [], end: 0n })
      return { name, partitions: [{ partitionIndex: 0, leaderId: 1, replicaNodes: [1], isrNodes: [1] }] }
    }),
  })),
  handle(kafka.InitProducerId, [0, 4], () => ({ producerId: ++lastProducerId, producerEpoch: 0 })),
  // Like Kafka, the server still advertises Produce from v0, without which librdkafka 2.0 would not compress.
  handle(kafka.Produce, [3, 9], ({ body }) => ({
    responses: body.topicData.map(({ name, partitionData }) => ({
      name,
      partitionResponses: partitionData.map(({ index, records }) => ({
        index,
        baseOffset: append(logOf(name, index), Buffer.from(records ?? [])),
      })),
    })),
  })),
  handle(kafka.ListOffsets, [1, 6], ({ body }) => ({
    topics: body.topics.map(({ name, partitions: [{ partitionIndex, timestamp }] }) => ({
      name,
      partitions: [{ partitionIndex, ...offsetAt(logOf(name, partitionIndex), timestamp) }],
    })),
  })),
  handle(kafka.Fetch, [4, 12], async ({ body }, { signal }) => {
    const responses = body.topics.map(({ topic, partitions: [{ partition, fetchOffset }] }) => {
      const { batches, end } = logOf(topic, partition)
      if (fetchOffset < 0n || fetchOffset > end) throw new BrokerError(kafka.ErrorCode.OFFSET_OUT_OF_RANGE)
      const records = batches.find((batch) => batch.end > fetchOffset)?.bytes ?? new Uint8Array()
      return { topic, partitions: [{ partitionIndex: 0, records, highWatermark: end, lastStableOffset: end }] }
    })
    const isEmpty = responses.every(({ partitions }) => partitions[0].records.length === 0)
    return isEmpty ? sleep(Math.min(body.maxWaitMs, 100), { responses }, { signal }) : { responses }
  }),
  handle(kafka.FindCoordinator, [0, 3], self),
  handle(kafka.JoinGroup, [0, 5], ({ body }) => {
    const [memberId, [{ name: protocolName, metadata }]] = ['only', body.protocols]
    return { generationId: 1, protocolName, leader: memberId, memberId, members: [{ memberId, metadata }] }
  }),
  handle(kafka.SyncGroup, [0, 3], ({ body }) => ({ assignment: body.assignments[0]?.assignment })),
  handle(kafka.Heartbeat, [0, 3], () => ({})),
  handle(kafka.LeaveGroup, [0, 2], () => ({})),
  handle(kafka.OffsetCommit, [1, 7], ({ body }) => ({
    topics: body.topics.map(({ name, partitions }) => {
      offsets.set(`${name}/${body.groupId}`, partitions[0].committedOffset)
      return { name, partitions: [{ partitionIndex: 0 }] }
    }),
  })),
  handle(kafka.OffsetFetch, [1, 5], ({ body }) => ({
    topics: body.topics?.map(({ name }) => ({
      name,
      partitions: [{ partitionIndex: 0, committedOffset: offsets.get(`${name}/${body.groupId}`) ?? -1 }],
    })),
  })),
]

const server = await listen({
  port: Number(port),
  tls: { key: readFileSync(key), cert: readFileSync(cert) },
  sasl: [acceptScram('SCRAM-SHA-256', (username) => (username === user ? credential : undefined))],
  handlers,
  onEvent(event) {
    if (event.type === 'error') console.error(event.error.message)
    if (event.type === 'authenticated') console.error(`${event.principal} logged in`)
  },
})
console.log(`listening on ${server.host}:${server.port}`)
