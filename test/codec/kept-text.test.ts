// The last text of each length and the last uuid are kept with their bytes. No result may depend on what came before.

import { gunzipSync, gzipSync } from 'node:zlib'
import { RecordCursor, decodeBatches, encodeBatch } from 'kafka-wire'
import { Metadata } from 'kafka-wire/schemas'
import t from 'tap'
import { hex } from '../support/bytes.js'
import { Random } from '../support/random.js'

const TEXTS = [0, 1, 2, 38, 39, 40, 1023, 1024].flatMap((length) =>
  ['', 'a', 'b', '\0', 'é', '😀'].flatMap((odd) => [odd + 'a'.repeat(length), 'a'.repeat(length) + odd]),
)
const IDS = ['AAAAAAAAAAAAAAAAAAAAAA', 'AAAAAAAAAAAAAAAAAAAAAQ', '_AAAAAAAAAAAAAAAAAAAAQ']
const BAD_TOPICS = [{ name: 'a\ud800' }, { name: `${'a'.repeat(99)}\ud800` }, { topicId: '_AAAAAAAAAAAAAAAAAAAAB' }]

function isRefused(topic) {
  try {
    Metadata.request.encode({ topics: [topic] }, 12)
  } catch (error) {
    return error.code === 'INVALID_VALUE'
  }
}

t.test('in messages', async (t) => {
  const random = new Random(1)
  const topics = random.list(5000, () => ({ topicId: random.pick(IDS), name: random.pick(TEXTS) }))
  const wrong = topics.filter((topic) => {
    if (random.below(8) === 0 && !isRefused(random.pick(BAD_TOPICS))) return true
    const bytes = Metadata.request.encode({ topics: [topic] }, 12)
    const [{ topicId, name }] = Metadata.request.decode(bytes, 12).topics
    const nameBytes = Buffer.from(topic.name)
    const hasBytes =
      hex(bytes.subarray(1, 17)) === hex(Buffer.from(topic.topicId, 'base64url')) &&
      nameBytes.equals(bytes.subarray(-4 - nameBytes.length, -4))
    return !hasBytes || topicId !== topic.topicId || name !== topic.name
  })
  t.strictSame(wrong, [])
})

t.test('far into a message, with either kind of length', async (t) => {
  const random = new Random(3)
  const topics = random.list(2000, () => ({ name: random.pick(TEXTS) }))
  for (const version of [8, 9]) {
    const read = Metadata.request.decode(Metadata.request.encode({ topics }, version), version).topics
    t.equal(JSON.stringify(read.map(({ name }) => ({ name }))), JSON.stringify(topics))
    const encodeBad = () => Metadata.request.encode({ topics: [...topics, BAD_TOPICS[0]] }, version)
    t.throws(encodeBad, { code: 'INVALID_VALUE', path: 'topics[2000].name' })
  }
})

t.test('in records', async (t) => {
  const random = new Random(2)
  const text = () => random.pick(TEXTS)
  const records = random.list(2000, () => ({ key: text(), value: text(), headers: [{ key: text(), value: text() }] }))
  const textOf = (bytes) => Buffer.from(bytes).toString()
  const read = decodeBatches(encodeBatch(records)).batches[0].records.map(({ key, value, headers }) => ({
    key: textOf(key),
    value: textOf(value),
    headers: headers.map((header) => ({ key: header.key, value: textOf(header.value) })),
  }))
  t.equal(JSON.stringify(read), JSON.stringify(records))
})

t.test('after a name that differs in any one place', async (t) => {
  const names = Array.from({ length: 42 }, (_, length) => 'a'.repeat(length)).flatMap((plain) =>
    [...plain].flatMap((_, at) => [plain, plain, `${plain.slice(0, at)}b${plain.slice(at + 1)}`]),
  )
  const { topics } = Metadata.request.decode(Metadata.request.encode({ topics: names.map((name) => ({ name })) }, 9), 9)
  t.equal(topics.map(({ name }) => name).join(), names.join())
  const [{ records }] = decodeBatches(encodeBatch(names.map((key) => ({ headers: [{ key, value: null }] })))).batches
  t.equal(records.map(({ headers }) => headers[0].key).join(), names.join())
})

t.test("in headers' keys, where a caller's codec fills one array again", async (t) => {
  const batches = ['aaa', 'bbb'].map((key) => encodeBatch([{ headers: { [key]: '' } }], { compression: 'gzip' }))
  let output
  function decompress(bytes) {
    const content = gunzipSync(bytes)
    ;(output ??= new Uint8Array(content.length)).set(content)
    return output
  }
  const keys = []
  const codecs = { gzip: { name: 'gzip', compress: gzipSync, decompress } }
  for (const cursor = new RecordCursor(Buffer.concat(batches), { codecs }); cursor.next();)
    keys.push(cursor.headers[0].key)
  t.strictSame(keys, ['aaa', 'bbb'])
})
