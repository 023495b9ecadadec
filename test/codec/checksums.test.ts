import assert from 'node:assert/strict'
import { nextSequence, partitionFor } from 'kafka-wire'
import { crc32, crc32c, murmur2 } from 'kafka-wire/codec'
import t from 'tap'
import { range, utf8 } from '../support/bytes.js'
import { refusesValue } from '../support/errors.js'
import { Random } from '../support/random.js'

function bitwiseCrc(polynomial, bytes) {
  let crc = -1
  for (const byte of bytes) {
    crc ^= byte
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? polynomial : 0)
  }
  return ~crc >>> 0
}

t.test('the two CRCs', async (t) => {
  t.equal(crc32(utf8('123456789')), 0xcbf43926)
  t.equal(crc32c(utf8('123456789')), 0xe3069283)
  const random = new Random(1)
  const data = random.bytes(300_000)
  const lengths = [...range(0, 300), ...random.list(60, () => random.below(9000)), 65_536, 131_072, 299_000]
  for (const length of lengths) {
    const start = random.below(17)
    const bytes = data.subarray(start, start + length)
    assert.equal(crc32c(bytes), bitwiseCrc(0x82f63b78, bytes), `CRC-32C of ${length} bytes`)
    assert.equal(crc32(bytes), bitwiseCrc(0xedb88320, bytes), `CRC-32 of ${length} bytes`)
  }
})

t.test("Java's partitioner", async (t) => {
  t.equal(murmur2(utf8('foobar')), -790332482)
  t.equal(partitionFor('foobar', 3), 0)
  t.equal(partitionFor(utf8('foobar'), 1000), (-790332482 & 0x7fffffff) % 1000)
  refusesValue(t, () => partitionFor(null, 3), 'key')
  refusesValue(t, () => partitionFor('a', 0), 'partitionCount')
})

t.test('sequences wrap at 2^31', async (t) => {
  t.equal(nextSequence(2147483646, 3), 1)
  t.equal(nextSequence(2147483646, 1), 2147483647)
  refusesValue(t, () => nextSequence(-1, 1), 'firstSequence')
})
