import { runInNewContext } from 'node:vm'
import { toLong } from 'kafka-wire'
import * as schemas from 'kafka-wire/schemas'
import Long from 'long'
import t from 'tap'
import { fromHex, hex } from '../support/bytes.js'
import { refusesValue, thrown } from '../support/errors.js'

const {
  AlterClientQuotas,
  DeleteTopics,
  EndTxn,
  Fetch,
  Heartbeat,
  Metadata,
  Produce,
  SaslAuthenticate,
  SaslHandshake,
} = schemas
const fetchAt = (fetchOffset) => ({ topics: [{ partitions: [{}, {}, { fetchOffset }] }] })
const producerIdAfterTrip = (producerId) =>
  EndTxn.request.decode(EndTxn.request.encode({ producerId }, 0), 0).producerId

t.test('a wrong value names its message, version and field', async (t) => {
  t.equal(
    thrown(() => Fetch.request.encode(fetchAt(1.5), 12)).message,
    'Fetch v12 request: topics[0].partitions[2].fetchOffset: 1.5 is not an int64',
  )
})

t.test('nothing is coerced', async (t) => {
  for (const maxWaitMs of [
    1.5,
    NaN,
    Infinity,
    '7',
    2 ** 31,
    -(2 ** 31) - 1,
    7n,
    null,
    true,
    [7],
    Symbol('x'),
    Object.create(null),
  ]) {
    refusesValue(t, () => Fetch.request.encode({ maxWaitMs }, 4), 'maxWaitMs', /is not an int32/, {
      code: 'INVALID_VALUE',
    })
  }
  for (const offset of [
    2 ** 53,
    2n ** 63n,
    -(2n ** 63n) - 1n,
    '7',
    null,
    { low: 1, high: 0 },
    Long.MAX_UNSIGNED_VALUE,
  ]) {
    refusesValue(
      t,
      () => Fetch.request.encode(fetchAt(offset), 4),
      'topics[0].partitions[2].fetchOffset',
      /is not an int64/,
    )
  }
  refusesValue(t, () => Fetch.request.encode({ isolationLevel: 128 }, 4), 'isolationLevel', /128 is not an int8/)
  refusesValue(t, () => EndTxn.request.encode({ producerEpoch: 32768 }, 0), 'producerEpoch', /not an int16/)
  refusesValue(t, () => EndTxn.request.encode({ committed: 1 }, 0), 'committed', /1 is not a boolean/)
  refusesValue(
    t,
    () => schemas.AddRaftVoter.request.encode({ listeners: [{ port: -1 }] }, 0),
    'listeners[0].port',
    /uint16/,
  )
  const quota = { entries: [{ ops: [{ value: '1' }] }] }
  refusesValue(t, () => AlterClientQuotas.request.encode(quota, 0), 'entries[0].ops[0].value', /float64/)
  refusesValue(t, () => Heartbeat.request.encode({ groupId: 7 }, 0), 'groupId', /a number is not a string/)
  refusesValue(t, () => Heartbeat.request.encode({ groupId: 'a\ud800' }, 0), 'groupId', /lone surrogate/)
  refusesValue(t, () => Fetch.request.encode({ topics: {} }, 4), 'topics', /not an array/)
  refusesValue(t, () => DeleteTopics.request.encode({ topicNames: ['a', undefined] }, 0), 'topicNames[1]')
  for (const topic of [undefined, null, 'orders', [], new Map(), Promise.resolve({})]) {
    refusesValue(t, () => Fetch.request.encode({ topics: [topic] }, 4), 'topics[0]', /not a plain object/)
  }
  refusesValue(t, () => Fetch.request.encode({ rackId: 7 }, 4), 'rackId', /string/)
  for (const version of [-1, 19, 1.5, '4', undefined]) {
    refusesValue(t, () => Fetch.request.encode({}, version), 'version', /versions 0 to 18/, {
      code: 'UNSUPPORTED_VERSION',
    })
  }
})

t.test('an unknown name is refused, with the nearest', async (t) => {
  const slip = { topics: [{ partitions: [{ partition: 1, fetchOfset: 1 }] }] }
  refusesValue(t, () => Fetch.request.encode(slip, 4), 'topics[0].partitions[0].fetchOfset', /did you mean fetchOffset/)
  refusesValue(t, () => Fetch.request.encode({ minBytes: undefined, toString: 1 }, 4), 'toString')
  refusesValue(t, () => DeleteTopics.request.encode({ topicNames: ['a'], x: 1 }, 0), 'x', /unknown name/)
  t.equal(hex(SaslHandshake.request.encode({ mechanism: undefined, other: undefined }, 0)), '0000')
})

t.test('errors show no secret, and no control character', async (t) => {
  for (const authBytes of ['\0user\0hunter2', ['hunter2'], 1234]) {
    t.notMatch(thrown(() => SaslAuthenticate.request.encode({ authBytes }, 0)).message, /hunter2|1234/)
  }
  t.notMatch(thrown(() => Fetch.request.encode({ '\x1b[2J': 1 }, 4)).message, '\x1b')
  t.notMatch(thrown(() => Fetch.request.encode({ minBytes: '\x1b[2J' }, 4)).message, '\x1b')
})

t.test('an int64 keeps every bit, and may be a number or a Long', async (t) => {
  for (const value of [2n ** 53n + 1n, -(2n ** 63n), 2n ** 63n - 1n, -1n, 2n ** 31n]) {
    t.equal(producerIdAfterTrip(value), value)
    t.equal(producerIdAfterTrip(Long.fromString(String(value))), value)
    t.equal(toLong(value).toString(), String(value))
  }
  t.equal(producerIdAfterTrip(Number.MAX_SAFE_INTEGER), 2n ** 53n - 1n)
  t.equal(producerIdAfterTrip(Long.fromString('4294967295', true)), 4294967295n)
  refusesValue(t, () => toLong(2n ** 63n), 'value')
})

t.test('a uuid is base64url, and may be given as dashed hex', async (t) => {
  const encoded = (topicId) => DeleteTopics.request.encode({ topics: [{ topicId }] }, 6)
  const bytes = encoded('FBFF3C11-0a0b-4c0d-8e0f-101112131415')
  t.match(hex(bytes), 'fbff3c110a0b4c0d8e0f101112131415')
  t.equal(DeleteTopics.request.decode(bytes, 6).topics[0].topicId, '-_88EQoLTA2ODxAREhMUFQ')
  for (const bad of [
    'orders',
    '-_88EQoLTA2ODxAREhMUFR',
    '+/88EQoLTA2ODxAREhMUFQ',
    'fbff3c110a0b4c0d8e0f101112131415',
    null,
  ]) {
    refusesValue(t, () => encoded(bad), 'topics[0].topicId', /not a uuid/)
  }
})

t.test('a string counts UTF-8 bytes, up to 32767 in both forms', async (t) => {
  t.equal(hex(SaslHandshake.request.encode({ mechanism: 'é😀' }, 0)), '0006c3a9f09f9880')
  for (const version of [0, 4]) {
    for (const groupId of ['\ufeffa', `\ufeff${'a'.repeat(40)}`, 'a'.repeat(32767), `${'漢'.repeat(10922)}a`]) {
      t.ok(Heartbeat.request.decode(Heartbeat.request.encode({ groupId }, version), version).groupId === groupId)
    }
    for (const groupId of ['a'.repeat(32768), '漢'.repeat(10923)]) {
      refusesValue(t, () => Heartbeat.request.encode({ groupId }, version), 'groupId', /at most 32767/)
    }
  }
})

t.test('bytes are views, and records may come in parts', async (t) => {
  const input = Buffer.from(
    SaslAuthenticate.request.encode({ authBytes: runInNewContext('new Uint8Array([1, 2])') }, 0),
  )
  const { authBytes } = SaslAuthenticate.request.decode(input, 0)
  input[4] = 9
  t.strictSame(authBytes, fromHex('0902'))
  const produce = (records) => hex(Produce.request.encode({ topicData: [{ partitionData: [{ records }] }] }, 9))
  const large = new Uint8Array(5000).fill(3)
  t.equal(produce([fromHex('01'), large, fromHex('02')]), produce(Uint8Array.of(1, ...large, 2)))
  refusesValue(t, () => produce([fromHex('01'), 'x']), 'topicData[0].partitionData[0].records[1]')
})

t.test('no later call changes encoded bytes, and a getter may encode too', async (t) => {
  const first = Metadata.request.encode({ topics: [{ name: 'first' }] }, 1)
  const nosy = {
    get name() {
      Metadata.request.encode({ topics: Array(9000).fill({ name: 'x'.repeat(200) }) }, 1)
      return 'second'
    },
  }
  t.equal(hex(Metadata.request.encode({ topics: [nosy] }, 1)), '0000000100067365636f6e64')
  t.equal(hex(first), '0000000100056669727374')
  t.ok(first.buffer instanceof ArrayBuffer)
})
