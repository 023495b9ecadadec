import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { RecordCursor, decodeBatches, encodeBatch } from 'kafka-wire'
import t from 'tap'
import { joined } from '../../support/bytes.js'
import { refusesBytes, refusesValue } from '../../support/errors.js'
import { Random } from '../../support/random.js'
import { FORMATS, emptied, marker, sampleRecords, writable } from '../../support/records.js'

t.test('it walks what decodeBatches gives', async (t) => {
  const random = new Random(3)
  const parts = FORMATS.map(({ magic, compression }, index) =>
    encodeBatch(sampleRecords(random, magic, 20, BigInt(index * 10_000)), {
      magic,
      compression: writable(compression),
    }),
  )
  const bytes = joined(
    ...parts,
    marker('abort', 900_000),
    emptied(encodeBatch([{ offset: 900_001 }])),
    parts.at(-1).subarray(0, -5),
  )
  const cursor = new RecordCursor(bytes)
  const part = (start, length) => (length < 0 ? null : Uint8Array.from(cursor.bytes.subarray(start, start + length)))
  for (const { records, ...header } of decodeBatches(bytes).batches) {
    for (const record of records) {
      assert.ok(cursor.next())
      const { offset, timestamp, key, value, headers } = cursor
      assert.deepEqual([cursor.batch, { offset, timestamp, key, value, headers }], [header, record])
      assert.deepEqual(
        [part(cursor.keyStart, cursor.keyLength), part(cursor.valueStart, cursor.valueLength)],
        [key, value],
      )
      assert.deepEqual([header.baseOffset + BigInt(cursor.offsetDelta), cursor.headerCount], [offset, headers.length])
    }
  }
  t.strictSame([cursor.next(), cursor.next(), cursor.missingBytes, cursor.nextOffset], [false, false, 5, 900_002n])
  refusesValue(t, () => cursor.value, '', /not on a record/)
})

t.test('varints of every length', async (t) => {
  const sizes = [0, 63, 64, 8191, 8192, 1_048_575, 1_048_576]
  const records = sizes.flatMap((size) =>
    [size, -size - 1].map((delta) => ({
      key: new Uint8Array(size),
      value: null,
      headers: [],
      timestamp: BigInt(2e6 + delta),
    })),
  )
  const numbered = [...records, ...records.map((record) => ({ ...record, key: null, value: record.key }))].map(
    (record, index) => ({ offset: BigInt(index ** 5), ...record }),
  )
  assert.deepEqual(decodeBatches(encodeBatch(numbered)).batches[0].records, numbered)
  t.equal(numbered.length, 28)
})

t.test('a fault comes after the good records, and stays', async (t) => {
  const bad = encodeBatch([{ value: 'value' }])
  bad[bad.length - 2] ^= 1
  const cursor = new RecordCursor(joined(encodeBatch([{}]), bad, encodeBatch([{}])))
  refusesValue(t, () => cursor.offset, '', /not on a record/)
  t.ok(cursor.next())
  for (let tries = 0; tries < 2; tries++) refusesBytes(t, () => cursor.next(), 'batches[1].crc')
  t.ok(new RecordCursor(bad, { checkCrc: false }).next())
})

t.test('it allocates nothing for a record', async (t) => {
  const program = `
    import { RecordCursor, encodeBatch } from 'kafka-wire'
    const bytes = encodeBatch(Array.from({ length: 100_000 }, (_, index) => ({ key: 'k', value: 'v', headers: { a: 'b' }, timestamp: index * 1e4 })))
    const walk = () => { for (const cursor = new RecordCursor(bytes); cursor.next(); ) cursor.valueLength }
    for (let round = 0; round < 10; round++) walk()
    gc()
    const before = process.memoryUsage().heapUsed
    walk()
    console.log(process.memoryUsage().heapUsed - before)`
  const flags = ['--expose-gc', '--min-semi-space-size=64', '--max-semi-space-size=64', '--input-type=module']
  const allocated = Number(execFileSync(process.execPath, [...flags, '-e', program], { env: {} }))
  t.ok(allocated < 500_000, `${allocated} bytes for 100,000 records`)
})
