import * as payloads from 'kafka-wire/payloads'
import t from 'tap'
import { fromHex, hex, joined } from '../support/bytes.js'
import { refusesBytes, refusesValue } from '../support/errors.js'

const {
  decodeAssignment,
  decodeConsumerOffsetsRecord,
  decodeSubscription,
  encodeAssignment,
  encodeConsumerOffsetsRecord,
  encodeSubscription,
} = payloads

t.test('subscriptions and assignments start with their version, and are never compact', async (t) => {
  t.equal(hex(encodeSubscription({ version: 0, topics: ['a'] })), '000000000001000161ffffffff')
  t.equal(hex(encodeSubscription({ topics: ['a'] })), '000300000001000161ffffffff00000000ffffffffffff')
  t.equal(
    hex(encodeAssignment({ assignedPartitions: [{ topic: 'a', partitions: [7] }] })),
    '0003000000010001610000000100000007ffffffff',
  )
  refusesValue(t, () => encodeSubscription({ version: 4 }), 'version')
  refusesValue(t, () => encodeSubscription({ topic: 'a' }), 'topic', /topics/)
})

t.test('a newer version is read as the newest known', async (t) => {
  const codecs = [
    [encodeSubscription({ topics: ['a'], rackId: 'r' }), decodeSubscription],
    [encodeAssignment({ assignedPartitions: [{ topic: 'a' }] }), decodeAssignment],
  ]
  for (const [bytes, decode] of codecs) {
    t.strictSame(decode(joined(fromHex('0063'), bytes.subarray(2), fromHex('aabb'))), decode(bytes))
    refusesBytes(t, () => decode(joined(bytes, fromHex('aa'))), '', /left after/)
    refusesBytes(t, () => decode(joined(fromHex('ffff'), bytes.subarray(2))), '', /not -1/)
    refusesBytes(t, () => decode(bytes.subarray(0, 1)), 'version', /ConsumerProtocol/)
  }
})

t.test('a zero-length assignment means none', async (t) => {
  t.strictSame(decodeAssignment(new Uint8Array(0)).assignedPartitions, [])
})

t.test('records of the internal topics', async (t) => {
  const key = { group: 'g', topic: 't', partition: 2 }
  const record = encodeConsumerOffsetsRecord({ type: 'OffsetCommit', key, value: { offset: 5 }, version: 3 })
  t.equal(hex(record.key), '000100016700017400000002')
  t.hasStrict(decodeConsumerOffsetsRecord(record), {
    type: 'OffsetCommit',
    key,
    value: { offset: 5n, leaderEpoch: -1 },
    version: 3,
  })
  t.strictSame(decodeConsumerOffsetsRecord({ ...record, value: null }), { type: 'OffsetCommit', key, value: null })
  refusesBytes(
    t,
    () => decodeConsumerOffsetsRecord({ ...record, value: record.value.subarray(0, 5) }),
    'offset',
    /OffsetCommitValue v3/,
    { offset: 2 },
  )
  refusesValue(t, () => encodeConsumerOffsetsRecord({ type: 'TransactionLog', key: {}, value: null }), 'type')

  const unknowns = [
    { key: fromHex('7fff01'), value: fromHex('02') },
    { key: null, value: fromHex('02') },
    { ...record, value: fromHex('006301') },
  ]
  for (const unknown of unknowns) {
    t.strictSame(
      decodeConsumerOffsetsRecord(unknown),
      { type: 'unknown', ...unknown },
      'an unknown type or version stays bytes',
    )
    t.strictSame(encodeConsumerOffsetsRecord(decodeConsumerOffsetsRecord(unknown)), unknown)
  }
  t.equal(payloads.decodeTransactionStateRecord(record).type, 'unknown')
})
