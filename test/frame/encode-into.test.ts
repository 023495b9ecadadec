import * as wire from 'kafka-wire'
import { NoRoomError, decodeBatches, encode, encodeBatch, encodeBatchInto, encodeInto, req } from 'kafka-wire'
import { apis } from 'kafka-wire/schemas'
import { sample } from 'kafka-wire/testing'
import t from 'tap'
import { hex, range, versionsOf } from '../support/bytes.js'
import { refusesValue } from '../support/errors.js'
import { Random } from '../support/random.js'

const random = new Random(1)
const same = (a, b) => Buffer.compare(a, b) === 0
const filled = (length) => new Uint8Array(length + 3).fill(0xaa).subarray(3)
const recordsOf = (count, bytes) => range(0, count).map(() => ({ key: 'k', value: random.bytes(bytes), timestamp: 5 }))

/** What is wrong with `into`, in a target that just fits, one with room to spare, and one that is a byte too short. */
function faultsOf(expected, into) {
  const offset = random.below(9)
  const faults = [0, 5].flatMap((spare) => {
    const [target, wanted] = [0, 1].map(() => filled(offset + expected.length + spare))
    wanted.set(expected, offset)
    return into(target, offset) === offset + expected.length && same(target, wanted) ? [] : [`with ${spare} to spare`]
  })
  const short = filled(offset + expected.length - 1)
  try {
    into(short, offset)
  } catch (error) {
    const isTold = error instanceof NoRoomError && error.code === 'NO_ROOM' && error.neededBytes === expected.length
    if (isTold && same(short, filled(short.length))) return faults
  }
  return [...faults, 'with too little room']
}

t.test('every message goes into a target as it goes into a frame', async (t) => {
  const faults = apis.flatMap((api) =>
    versionsOf(api).flatMap((version) => {
      const request = { api, version, correlationId: 7, body: sample(api.request, version, version) }
      const answer = sample(api.response, version, version)
      return [
        ...faultsOf(encode('c', 7, request), (target, offset) => encodeInto(target, offset, 'c', 7, request)),
        ...faultsOf(wire.encodeResponse(request, answer), (...place) =>
          wire.encodeResponseInto(...place, request, answer),
        ),
      ].map((fault) => `${api.name} v${version} ${fault}`)
    }),
  )
  t.strictSame(faults, [])
})

t.test('so does every kind of batch, small and large, and a Produce of it', async (t) => {
  const uneven = [...recordsOf(1, 200_000), ...recordsOf(5, 1)]
  const growing = [...recordsOf(1, 1), ...recordsOf(5, 100_000)]
  for (const records of [recordsOf(1, 10), recordsOf(100, 100), recordsOf(30, 20_000), uneven, growing]) {
    for (const options of [{}, { compression: 'lz4' }, { magic: 1 }, { magic: 1, compression: 'snappy' }]) {
      const into = (target, offset) => encodeBatchInto(target, offset, records, options)
      t.strictSame(faultsOf(encodeBatch(records, options), into), [])
    }
    const request = req.produce(9, 'a', 0, records)
    t.strictSame(
      faultsOf(encode('c', 1, request), (target, offset) => encodeInto(target, offset, 'c', 1, request)),
      [],
    )
  }
})

t.test('what is written may lie in the target', async (t) => {
  for (const bytes of [10, 2000, 100_000]) {
    for (const inHeader of [false, true]) {
      const given = recordsOf(6, bytes).map((record) =>
        inHeader ? { ...record, headers: { h: record.value } } : record,
      )
      const batch = encodeBatch(given)
      const ring = new Uint8Array(batch.length + 1000)
      ring.set(batch)
      const records = decodeBatches(ring.subarray(0, batch.length)).batches[0].records.map((record) =>
        inHeader ? { ...record, key: 'k', value: record.value.slice() } : record,
      )
      t.ok(same(ring.subarray(100, encodeBatchInto(ring, 100, records)), batch), `records of ${bytes} bytes`)

      const request = req.produce(9, 'a', 0, ring.subarray(100, 100 + batch.length))
      const frame = encode('c'.repeat(200), 1, request)
      t.ok(same(ring.subarray(0, encodeInto(ring, 0, 'c'.repeat(200), 1, request)), frame), 'their batch')
    }
  }
})

t.test('a bad target, offset or body is refused, and nothing is written', async (t) => {
  const target = filled(200)
  const request = req.fetch(12, 'a', 0, 0n)
  for (const into of [
    (...place) => encodeInto(...place, 'c', 1, request),
    (...place) => encodeBatchInto(...place, [{}]),
  ]) {
    refusesValue(t, () => into(target.buffer, 0), 'target')
    for (const offset of [-1, 0.5, 201, '0', undefined]) refusesValue(t, () => into(target, offset), 'offset')
  }
  refusesValue(t, () => encodeInto(target, 0, 'c', 1, { ...request, body: { rackId: 5 } }), 'rackId')
  refusesValue(t, () => encodeBatchInto(target, 0, [{ value: 'a' }, { value: 5 }]), 'records[1].value')
  t.equal(hex(target), hex(filled(200)))
})
