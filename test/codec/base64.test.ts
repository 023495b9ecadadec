import { fromJson, toJson } from 'kafka-wire/inspect'
import { SyncGroup } from 'kafka-wire/schemas'
import t from 'tap'
import { Random } from '../support/random.js'

const STRICT = /^([A-Za-z\d+/]{4})*([A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/

function read(assignment) {
  try {
    return fromJson(SyncGroup.response, { assignment }).assignment
  } catch (error) {
    if (error.code !== 'INVALID_VALUE') throw error
  }
}

t.test('views of any length come back, in a buffer of their own', async (t) => {
  const random = new Random(1)
  for (const length of [0, 1, 2, 3, 4095, 4096, 12_288, 12_289, 100_000]) {
    const assignment = random.bytes(length + 2).subarray(1, -1)
    const text = toJson(SyncGroup.response, { assignment }).assignment
    t.equal(text, Buffer.from(assignment).toString('base64'))
    t.equal(Buffer.compare(read(text), assignment), 0)
    t.equal(read(text).buffer.byteLength, length)
  }
})

t.test("text is refused unless it is padded base64, whatever the runtime's decoder overlooks", async (t) => {
  const random = new Random(2)
  // The low byte of the last one is an `A`.
  const odd = [...'===-_ \n!\0é\u0141']
  const texts = Array.from({ length: 20_000 }, () =>
    Array.from({ length: random.pick([3, 4, 4, 8, 8, 68]) }, (_, index) =>
      random.below(index < 8 ? 5 : 60) === 0 ? random.pick(odd) : random.pick([...'Az9+/']),
    ).join(''),
  )
  const hexOf = (bytes) => bytes && Buffer.from(bytes).toString('hex')
  const expected = (text) => (STRICT.test(text) ? Buffer.from(text, 'base64') : undefined)
  t.strictSame(
    texts.filter((text) => hexOf(read(text)) !== hexOf(expected(text))),
    [],
  )
})
