import { req } from 'kafka-wire'
import t from 'tap'
import { refusesValue } from '../support/errors.js'
import { ORDERS, TXN, brokerWith } from '../support/versions.js'

const withFeature = brokerWith({}, { 'transaction.version': 2 })
const FLOW_2 = { ...TXN, flow: 2 }
const OFFSETS = [{ topic: 'orders', partition: 0, offset: 5 }]
const inFlows = [
  [11, (version, txn) => req.produce(version, 'orders', 0, [{}], { txn, firstSequence: 0 })],
  [4, (version, txn) => req.endTxn(version, txn, 'commit')],
  [4, (version, txn) => req.txnOffsetCommit(version, txn, 'g', OFFSETS)],
]

t.test('a transaction keeps one flow', async (t) => {
  for (const [lastOfFlow1, build] of inFlows) {
    t.strictSame(
      [TXN, { ...TXN, flow: 1 }, FLOW_2].map((txn) => build(withFeature, txn).version),
      [lastOfFlow1, lastOfFlow1, lastOfFlow1 + 1],
    )
    refusesValue(t, () => build(lastOfFlow1 + 1, TXN), 'txn.flow', /flow 1, the default/)
    refusesValue(t, () => build(lastOfFlow1, FLOW_2), 'txn.flow', /flow 2 needs v/)
    refusesValue(
      t,
      () => build(brokerWith({}, { 'transaction.version': 1 }), FLOW_2),
      'txn.flow',
      /transaction.version at 2.* has 1/,
    )
    refusesValue(t, () => build(withFeature, { ...TXN, flow: 3 }), 'txn.flow')
  }
  refusesValue(t, () => req.addPartitionsToTxn(3, FLOW_2, OFFSETS), 'txn.flow', /flow 2 has no/)
  refusesValue(t, () => req.addOffsetsToTxn(3, FLOW_2, 'g'), 'txn.flow', /flow 2 has no/)
  const idempotent = { txn: { ...TXN, transactionalId: null }, firstSequence: 0 }
  t.equal(
    req.produce(brokerWith(), ORDERS, 0, [{}], idempotent).version,
    13,
    'with no transactional id there is no cap',
  )
  t.equal(req.txnOffsetCommit(withFeature, FLOW_2, 'g', [{ ...OFFSETS[0], topic: ORDERS }]).version, 6)
  refusesValue(t, () => req.txnOffsetCommit(6, FLOW_2, 'g', OFFSETS), 'topic', /v5 or earlier/)
})

t.test('findCoordinator', async (t) => {
  t.hasStrict(req.findCoordinator(3, 'transaction', 'k').body, { keyType: 1, key: 'k' })
  t.hasStrict(req.findCoordinator(4, 0, 'k').body, { keyType: 0, key: '', coordinatorKeys: ['k'] })
  refusesValue(t, () => req.findCoordinator(0, 'transaction', 'k'), 'type', /v1/)
  refusesValue(t, () => req.findCoordinator(5, 'share', 'k'), 'type', /v6/)
  refusesValue(t, () => req.findCoordinator(3, 'group'), 'key')
})

t.test('initProducerId', async (t) => {
  t.hasStrict(req.initProducerId(withFeature, null), {
    version: 5,
    body: { transactionalId: null, transactionTimeoutMs: 60_000 },
  })
  refusesValue(t, () => req.initProducerId(2, 'tx', { producerId: 1, producerEpoch: 0 }), 'producerId', /v3/)
  refusesValue(t, () => req.initProducerId(3, 'tx', { producerId: 1 }), 'producerEpoch', /together/)
  refusesValue(t, () => req.initProducerId(3), 'transactionalId')
})

t.test('the other requests of a transaction', async (t) => {
  const partitions = [
    ['a', 1],
    ['b', 0],
    ['a', 2],
  ].map(([topic, partition]) => ({ topic, partition }))
  const topics = [
    { name: 'a', partitions: [1, 2] },
    { name: 'b', partitions: [0] },
  ]
  const forClients = req.addPartitionsToTxn(withFeature, TXN, partitions)
  t.strictSame([forClients.version, forClients.body.v3AndBelowTopics], [3, topics])
  t.strictSame(req.addPartitionsToTxn(4, TXN, partitions).body.transactions, [{ ...TXN, verifyOnly: false, topics }])

  t.strictSame(
    ['commit', 'abort'].map((outcome) => req.endTxn(3, TXN, outcome).body.committed),
    [true, false],
  )
  for (const outcome of [true, 'comit', undefined]) refusesValue(t, () => req.endTxn(3, TXN, outcome), 'outcome')
  refusesValue(t, () => req.endTxn(3, { ...TXN, transactionalId: null }, 'abort'), 'txn.transactionalId')
  refusesValue(t, () => req.endTxn(3, { ...TXN, producerId: -1n }, 'abort'), 'txn.producerId')
  refusesValue(t, () => req.addOffsetsToTxn(3, TXN), 'groupId')

  const commit = (version, entry, options) => () =>
    req.txnOffsetCommit(version, TXN, 'g', [{ ...OFFSETS[0], ...entry }], options)
  refusesValue(t, commit(1, { leaderEpoch: 3 }), 'leaderEpoch', /v2/)
  refusesValue(t, commit(3, { offset: undefined }), 'offsets[0].offset')
  refusesValue(t, commit(3, { metaData: 'm' }), 'offsets[0].metaData', /did you mean metadata/)
  for (const option of [{ generationId: 1 }, { memberId: 'm' }, { groupInstanceId: 'i' }]) {
    refusesValue(t, commit(2, {}, option), Object.keys(option)[0], /v3/)
  }
  refusesValue(t, () => req.txnOffsetCommit(3, TXN, 'g', [...OFFSETS, ...OFFSETS]), 'offsets[1]', /twice/)
})
