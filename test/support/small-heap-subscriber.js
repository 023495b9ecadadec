// Prints how many records a subscription reads of each hostile Fetch, or its error. A test runs it under a small heap.

import { gzipSync } from 'node:zlib'
import { FrameReader, decodeRequest, encodeBatch, encodeResponse } from 'kafka-wire'
import { KafkaClient } from 'kafka-wire/client'
import { crc32c } from 'kafka-wire/codec'

function varint(value) {
  const bytes = []
  for (value *= 2; value >= 0x80; value = Math.floor(value / 128)) bytes.push((value % 128) | 0x80)
  return Buffer.of(...bytes, value)
}

const times = (count, bytes) => Buffer.alloc(count * bytes.length, bytes)

/** With no key or value. */
function recordWith(headerCount, headers) {
  const body = Buffer.concat([Buffer.of(0, 0, 0, 1, 1), varint(headerCount), headers])
  return Buffer.concat([varint(body.length), body])
}

function batchOf(count, record) {
  const batch = Buffer.from(
    encodeBatch([{}], { compression: { name: 'gzip', compress: () => gzipSync(times(count, record), { level: 1 }) } }),
  )
  batch.writeInt32BE(count - 1, 23)
  batch.writeInt32BE(count, 57)
  batch.writeUInt32BE(crc32c(batch.subarray(21)), 17)
  return batch
}

const answerWith = (records) => (request) =>
  encodeResponse(request, { responses: [{ topic: 'a', partitions: [{ records, abortedTransactions: [] }] }] })
const [EMPTY, HEADER] = [recordWith(0, Buffer.of()), Buffer.of(0, 1)]

const withKeyOf = (size) => recordWith(1, Buffer.concat([varint(size), Buffer.alloc(size, 'a'), Buffer.of(1)]))

const CASES = {
  'four million records in one batch': () => answerWith(batchOf(4_000_000, EMPTY)),
  'a million batches'() {
    const bytes = times(1e6, encodeBatch([{}]))
    for (let index = 0; index < 1e6; index++) bytes.writeInt32BE(index, (bytes.length / 1e6) * index + 4)
    return answerWith(bytes)
  },
  'two million headers': () => answerWith(batchOf(1, recordWith(2e6, times(2e6, HEADER)))),
  'a header key of 60 MB': () => answerWith(batchOf(1, withKeyOf(6e7))),
  'a batch of 200 MB': () => answerWith(batchOf(200, withKeyOf(1e6))),
  'many records with many headers': () => answerWith(batchOf(200, recordWith(19_000, times(19_000, Buffer.of(0, 0))))),
  'three million aborted transactions': () => (request) => {
    // Version 11 ends with their count, a replica and the length of the records.
    const empty = answerWith(new Uint8Array(0))(request)
    const frame = Buffer.concat([empty.subarray(0, -8), Buffer.alloc(3e6 * 16), empty.subarray(-8)])
    frame.writeInt32BE(3e6, empty.length - 12)
    frame.writeInt32BE(frame.length - 4)
    return frame
  },
}

function brokerWith(answerFetch) {
  const apiKeys = [
    { apiKey: 1, minVersion: 4, maxVersion: 11 },
    { apiKey: 3, maxVersion: 8 },
  ]
  const bodies = {
    ApiVersions: { apiKeys },
    Metadata: { brokers: [{ host: 'h', port: 1 }], topics: [{ name: 'a', partitions: [{}] }] },
    Fetch: { responses: [{ topic: 'a', partitions: [{ errorCode: 29 }] }] },
  }
  const frames = new FrameReader()
  let listener
  return {
    start: (given) => (listener = given),
    write(bytes) {
      for (const request of frames.push(bytes).map(decodeRequest)) {
        const isFirstFetch = request.apiName === 'Fetch' && request.body.topics[0].partitions[0].fetchOffset === 0n
        listener.onBytes(isFirstFetch ? answerFetch(request) : encodeResponse(request, bodies[request.apiName]))
      }
    },
    close() {},
  }
}

const results = {}
for (const [name, prepare] of Object.entries(CASES)) {
  const answerFetch = prepare()
  const client = await KafkaClient.connect({ bootstrapServers: 'h:1', dial: () => brokerWith(answerFetch) })
  let count = 0
  try {
    for await (const records of client.subscribeBatches('a', 0, 0)) count += records.length
  } catch (error) {
    results[name] = error.errorCode === 29 ? count : error.message
  }
  await client.close()
}
console.log(JSON.stringify(results))
