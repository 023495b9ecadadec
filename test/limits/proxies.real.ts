// Each proxy runs in a process of its own under a heap of 256 MB, before a broker in this one that takes anything.

import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { createCipheriv, randomBytes } from 'node:crypto'
import { RecordCursor, encode, encodeBatch, make, req, stampBatch } from 'kafka-wire'
import { listen } from 'kafka-wire/node'
import { ApiVersions, Fetch, Metadata, OffsetFetch, Produce } from 'kafka-wire/schemas'
import { handle } from 'kafka-wire/server'
import t from 'tap'
import { eventually } from '../support/eventually.js'
import { closing, driverOf, untilClosed } from '../support/mock.js'
import { plain } from '../support/plain.js'
import { list, produceOf, withHeaders, withZeros } from './batches.js'

const KEY = randomBytes(32)
const BATCH_RECORDS = 1000

t.setTimeout(600_000)

/** As examples/encrypting-proxy.ts stores it, for a record with the key `k`. */
function encrypted(value) {
  const nonce = randomBytes(12)
  const cipher = createCipheriv('aes-256-gcm', KEY, nonce).setAAD(Buffer.from('k'))
  return Buffer.concat([nonce, cipher.update(value), cipher.final(), cipher.getAuthTag()])
}

const batch = encodeBatch(list(BATCH_RECORDS, () => ({ key: 'k', value: encrypted('x'.repeat(64)) })))
const batches = list(Math.floor((50 << 20) / batch.length), (index) => {
  const copy = Uint8Array.from(batch)
  stampBatch(copy, { baseOffset: index * BATCH_RECORDS })
  return copy
})

function topicsOf(count) {
  const replicas = { replicaNodes: [1, 2, 3], isrNodes: [1, 2, 3] }
  const partitions = list(200_000 / count, (partitionIndex) => ({ partitionIndex, ...replicas }))
  const idOf = (index) => `${`${index}`.padStart(21, '0')}A`
  return list(count, (index) => ({ name: `com.example.invoices.${index}`, topicId: idOf(index), partitions }))
}

let topics = []
const broker = await closing(
  t,
  listen({
    maxElements: Infinity,
    handlers: [
      handle(Metadata, [1, 12], ({ body }) => ({
        brokers: [{ nodeId: 1, host: broker.host, port: broker.port }],
        topics: body.topics === null ? topics : [],
      })),
      handle(OffsetFetch, [1, 7], () => ({})),
      handle(Produce, [3, 12], () => ({})),
      handle(Fetch, [4, 12], ({ body }) => {
        const records = batches.slice(Number(body.topics[0].partitions[0].fetchOffset) / BATCH_RECORDS)
        return { responses: [{ topic: 'a', partitions: [{ records }] }] }
      }),
    ],
  }),
)
const address = `${broker.host}:${broker.port}`

const frameOf = (request) => encode('c', 1, request)
const tags = list(1_200_000, (tag) => ({ tag, data: new Uint8Array(0) }))
const numbersOf = (count) =>
  frameOf(make(OffsetFetch, 5, { groupId: 'g', topics: [{ name: 'a', partitionIndexes: list(count, Number) }] }))
const FRAMES = {
  tags: frameOf(make(ApiVersions, 3, { unknownTags: tags })),
  numbers: numbersOf(3e6),
  'numbers within the limit': numbersOf(99_000),
  headers: frameOf(produceOf('a', 1, withHeaders(1_900_000))),
  zeros: frameOf(produceOf('a', 3, withZeros(250 << 20))),
}
const manyNames = frameOf(make(Metadata, 9, { topics: list(99_000, () => ({ name: '' })) }))

const all = ['tags', 'numbers', 'headers', 'zeros']
for (const [name, args, refused] of [
  ['no filter', ['test/limits/proxy.js', 'bare', address], ['tags']],
  ['filters', ['test/limits/proxy.js', 'filters', address], all],
  ['interceptors', ['test/limits/proxy.js', 'interceptors', address], all],
  ['the command', ['dist/cli/main.js', 'proxy', '-b', address], ['tags', 'numbers']],
  [
    'the encrypting proxy',
    ['node_modules/jiti/lib/jiti-cli.mjs', 'examples/encrypting-proxy.ts', '--broker', address],
    all,
  ],
]) {
  await t.test(name, async (t) => {
    const env = { ...process.env, RECORD_KEY: KEY.toString('hex') }
    const child = spawn(...plain(process.execPath, '--max-old-space-size=256', ...args), { env })
    t.teardown(() => child.kill('SIGKILL'))
    let output = ''
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk))
    const proxy = { bootstrapServers: await eventually(() => /127\.0\.0\.1:\d+/.exec(output)[0]) }
    const other = await driverOf(t, proxy)
    for (const [what, frame] of Object.entries(FRAMES)) {
      output = ''
      if (refused.includes(what)) {
        t.equal((await untilClosed(proxy, frame)).length, 0, `${what}: refused`)
        await eventually(() => assert.match(output, /maxElements|maxDecompressedBytes/))
      } else t.ok(await other.requestRaw(frame), `${what}: served`)
    }
    const pipelined = await Promise.all(list(30, () => other.requestRaw(manyNames)))
    t.equal(pipelined.length, 30, 'a pipeline of the largest requests')
    for (const count of [200, 200_000]) {
      topics = topicsOf(count)
      const body = await other.request(req.metadata(12, 'all'))
      t.equal(body.topics.flatMap(({ partitions }) => partitions).length, 200_000, `Metadata of ${count} topics`)
    }

    let next = 0
    while (next < batches.length * BATCH_RECORDS) {
      const [{ records }] = (await other.request(req.fetch(12, 'a', 0, next))).responses[0].partitions
      const before = next
      for (const cursor = new RecordCursor(records, { maxElements: Infinity }); cursor.next();)
        assert.equal(Number(cursor.offset), next++)
      assert.ok(next > before, 'each Fetch brings records')
    }
    t.equal(child.exitCode, null, 'a Fetch of 50 MiB arrives whole')
  })
}
