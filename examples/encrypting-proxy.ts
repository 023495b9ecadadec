// Encrypts record values with AES-256-GCM on their way to the brokers, and decrypts them on their way back. With
// `--topic`, which may be repeated, it does so only for those topics.
//
//   RECORD_KEY=$(openssl rand -hex 32) npx jiti examples/encrypting-proxy.ts --broker host:port [--topic payroll] [--port 9192]
//
// - Keys, headers, sizes and tombstones stay in the clear, so that compaction works. Nothing authenticates a tombstone.
// - A value is bound to its record's key, but not to a topic or an offset: a broker could still move or repeat it.
// - A value that does not decrypt, such as one written past the proxy, fails each fetch of its partition that holds it.
// - A value grows by 28 bytes and no longer compresses. librdkafka fills a batch with up to 10,000 records and 1,000,000
//   bytes, which then outgrows Kafka's default limit and fails with MSG_SIZE_TOO_LARGE. So give the topics
//   `max.message.bytes=1350000`, or give librdkafka's producers `batch.size=700000`. Java's batches of 16 kB fit.
// - Nonces are random, so one key is good for 2^32 values. There is no key rotation.

import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto'
import { parseArgs } from 'node:util'
import { ErrorCode, type KafkaRecord, type RecordInit } from 'kafka-wire'
import { filter, startProxy } from 'kafka-wire/proxy'
import { mapRecords } from 'kafka-wire/rewrite'
import { Fetch, Produce, ShareFetch } from 'kafka-wire/schemas'
import { loadZstd } from 'kafka-wire/zstd'

const NONCE_BYTES = 12
const TAG_BYTES = 16

const { values } = parseArgs({
  options: {
    broker: { type: 'string' },
    topic: { type: 'string', multiple: true },
    port: { type: 'string', default: '0' },
  },
})
const { RECORD_KEY = '' } = process.env
if (values.broker === undefined || !/^[\da-f]{64}$/i.test(RECORD_KEY)) {
  console.error('Give --broker host:port, and 64 hex digits in RECORD_KEY')
  process.exit(2)
}
const secret = Buffer.from(RECORD_KEY, 'hex')
// A cipher for each record is slow, so one frame gets fewer records than by default. A consumer fetches the rest again.
const options = { codecs: { zstd: await loadZstd() }, maxElements: 100_000 }
/** A filter gets a topic's name also where the client sent only its id. */
const isEncrypted = (topic: string): boolean => values.topic?.includes(topic) ?? true

function encrypt({ key, value }: KafkaRecord): RecordInit {
  if (value === null) return {}
  const nonce = randomBytes(NONCE_BYTES)
  const cipher = createCipheriv('aes-256-gcm', secret, nonce)
  if (key !== null) cipher.setAAD(key)
  return { value: Buffer.concat([nonce, cipher.update(value), cipher.final(), cipher.getAuthTag()]) }
}

function decrypt({ key, value }: KafkaRecord): RecordInit {
  if (value === null) return {}
  if (value.length < NONCE_BYTES + TAG_BYTES) throw new Error('a value is too short to be encrypted')
  const decipher = createDecipheriv('aes-256-gcm', secret, value.subarray(0, NONCE_BYTES))
  decipher.setAuthTag(value.subarray(-TAG_BYTES))
  if (key !== null) decipher.setAAD(key)
  return { value: Buffer.concat([decipher.update(value.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]) }
}

const encrypting = filter(Produce, [0, 13], (request, next) => {
  for (const { name, partitionData } of request.body.topicData)
    for (const partition of isEncrypted(name) ? partitionData : [])
      partition.records &&= mapRecords(partition.records, encrypt, options)
  return next(request)
})

type FetchedPartition = { partitionIndex: number; errorCode: number; records: Uint8Array | null }

function decryptPartitions(topic: string, partitions: FetchedPartition[]): void {
  for (const partition of isEncrypted(topic) ? partitions : []) {
    try {
      partition.records &&= mapRecords(partition.records, decrypt, options)
    } catch (error) {
      console.error(`Cannot decrypt partition ${partition.partitionIndex} of ${topic}: ${(error as Error).message}`)
      partition.errorCode = ErrorCode.CORRUPT_MESSAGE
      partition.records = new Uint8Array(0)
    }
  }
}

const proxy = await startProxy(values.broker, {
  port: Number(values.port),
  onEvent: (event) => event.type === 'error' && console.error(event.error.message),
  filters: [
    encrypting,
    filter(Fetch, [0, 18], async (_, next) => {
      const body = await next()
      for (const { topic, partitions } of body.responses) decryptPartitions(topic, partitions)
      return body
    }),
    filter(ShareFetch, [1, 2], async (_, next) => {
      const body = await next()
      for (const { topicName, partitions } of body.responses) decryptPartitions(topicName, partitions)
      return body
    }),
    // This hides the APIs that the proxy cannot read, which might carry records too.
    filter('all', (_, next) => next()),
  ],
})
console.log(proxy.bootstrapServers)
console.log("Records grow here: set the topics' max.message.bytes=1350000, or librdkafka's batch.size=700000")
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void proxy.close())
