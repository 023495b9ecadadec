import { BrokerError, ErrorCode, KafkaWireError, Versions } from 'kafka-wire'
import {
  ApiVersions,
  Fetch,
  InitProducerId,
  LeaderAndIsr,
  Metadata,
  Produce,
  ShareFetch,
  Vote,
} from 'kafka-wire/schemas'
import t from 'tap'
import { refusesValue, thrown } from '../support/errors.js'
import { brokerWith } from '../support/versions.js'

t.test('pick gives the highest stable version that both sides have', async (t) => {
  const versions = brokerWith({ Fetch: [4, 99], Metadata: [0, 9] })
  t.equal(versions.pick(Fetch), 18)
  t.equal(versions.pick(Fetch, { max: 12 }), 12)
  t.equal(versions.pick(Metadata, { min: 9 }), 9)
  t.equal(versions.pick(InitProducerId), 5)
  refusesValue(t, () => versions.pick(Fetch, { max: 3 }), '', /Fetch v4 to v99, and none of v0 to v3/, {
    code: 'UNSUPPORTED_VERSION',
  })
  refusesValue(t, () => versions.pick(Metadata, { min: 10 }), '', /Metadata v0 to v9/)
  refusesValue(t, () => Versions.from({ apiKeys: [] }).pick(Fetch), '', /does not speak Fetch/)
  refusesValue(t, () => versions.pick('Fetch'), 'api')
  refusesValue(t, () => Versions.from({ correlationId: 1, body: {} }), 'response.apiKeys')
})

t.test('Kafka 4 advertises Produce versions that it refuses', async (t) => {
  t.strictSame(brokerWith({ Produce: [0, 13] }).range(Produce), { min: 3, max: 13 })
  t.equal(brokerWith({ Produce: [0, 11] }).pick(Produce, { max: 0 }), 0)
})

t.test('features, and responses with an error', async (t) => {
  t.equal(brokerWith({}, { 'transaction.version': 2 }).feature('transaction.version'), 2)
  t.equal(brokerWith().feature('constructor'), 0)
  t.equal(Versions.from({ errorCode: 35, apiKeys: [{ apiKey: 18, maxVersion: 3 }] }).pick(ApiVersions), 3)
  t.equal(thrown(() => Versions.from({ errorCode: 42, apiKeys: [] })).errorName, 'INVALID_REQUEST')
})

t.test('releases', async (t) => {
  const fetchRanges = ['2.8', '3.6', '3.9.2', '4.0', '4.2', '4.4'].map((name) =>
    Object.values(Versions.release(name).range(Fetch)),
  )
  t.strictSame(fetchRanges, [
    [0, 12],
    [0, 15],
    [0, 17],
    [4, 17],
    [4, 18],
    [4, 18],
  ])
  t.equal(Versions.release('3.9').range(ShareFetch), undefined, 'a preview')
  t.equal(Versions.release('4.4').range(Vote), undefined, 'for controllers')
  t.equal(Versions.release('3.9').pick(LeaderAndIsr), 7)
  t.equal(Versions.release('4.0').range(LeaderAndIsr), undefined)
  for (const name of ['9.9', 3.9, 'constructor'])
    refusesValue(t, () => Versions.release(name), 'release', /'2.8'.*'4.4'/)
})

t.test('BrokerError', async (t) => {
  const error = new BrokerError(ErrorCode.NOT_LEADER_OR_FOLLOWER, { place: 'here', errorMessage: 'moved\x1b[2J' })
  t.ok(error instanceof KafkaWireError)
  t.hasStrict(
    { ...error },
    { code: 'BROKER_ERROR', errorCode: 6, errorName: 'NOT_LEADER_OR_FOLLOWER', retriable: true },
  )
  t.equal(error.message, 'here: NOT_LEADER_OR_FOLLOWER (6): moved\\u{1b}[2J')
  t.hasStrict({ ...new BrokerError(30000) }, { errorCode: 30000, errorName: null, retriable: false })
})
