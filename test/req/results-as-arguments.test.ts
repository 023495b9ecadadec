// Every pair of a reader's result and a builder's argument that compiles. A new reader or builder joins by itself, and
// fails here until it has a sample and its pairs have a verdict.

import assert from 'node:assert/strict'
import * as wire from 'kafka-wire'
import { JoinGroup } from 'kafka-wire/schemas'
import t from 'tap'
import { ADMIN_RESULTS } from '../support/admin-results.js'
import { BYTES, JOINING, P, PROTOCOLS, RESOURCE, SESSION, argumentsOf, builders } from '../support/builders.js'
import { refusesValue } from '../support/errors.js'
import { answer, read } from '../support/exchange.js'
import { fittingTypes } from '../support/fitting-types.js'
import { ORDERS, TOPIC_ID, TXN, brokerWith } from '../support/versions.js'

const { decodeBatches, encodeBatch, req, rsp, scanBatches, stampBatch } = wire
const versions = brokerWith()
const batch = encodeBatch([{ key: 'k', value: 'v', headers: { h: 'v' } }], { baseOffset: 4 })
const moved = { currentLeader: { leaderId: 1, leaderEpoch: 9 } }
const inTopic = (...partitions) => [{ name: 'orders', partitions }]
const byId = (...partitions) => [{ topicId: TOPIC_ID, partitions }]

const committed = (partition) => read(rsp.committed, req.offsetFetch(7, 'g', [P]), { topics: inTopic(partition) })
const offsets = (partition) => read(rsp.offsets, req.listOffsets(7, 'orders', 0, 1), { topics: inTopic(partition) })
const leaders = read(rsp.leaders, req.metadata(12, ['orders']), {
  brokers: [{ nodeId: 1, host: 'h', port: 1 }],
  topics: [{ name: 'orders', topicId: TOPIC_ID, partitions: [{ leaderId: 1, leaderEpoch: 9, replicaNodes: [1, 2] }] }],
})

/** A result of each, with every optional part. */
const RESULTS = {
  ...ADMIN_RESULTS,
  'rsp.assigned': read(rsp.assigned, req.consumerGroupHeartbeat(1, 'g', JOINING, { topics: [ORDERS] }), {
    memberEpoch: 3,
    assignment: { topicPartitions: byId(0) },
  }),
  'rsp.committed': committed({ committedOffset: 4, committedLeaderEpoch: 2 }),
  'rsp.configs': read(rsp.configs, req.describeConfigs(4, [RESOURCE]), {
    results: [{ resourceType: 2, resourceName: 'a' }],
  }),
  'rsp.coordinator': read(rsp.coordinator, req.findCoordinator(3, 'group', 'g'), { host: 'h' }),
  'rsp.deleted': read(rsp.deleted, req.deleteTopics(5, ['a']), { responses: [{ name: 'a' }] }),
  'rsp.epochEnds': read(rsp.epochEnds, req.offsetForLeaderEpoch(4, [{ ...P, leaderEpoch: 2 }]), {
    topics: [{ topic: 'orders', partitions: [{ leaderEpoch: 2, endOffset: 4 }] }],
  }),
  'rsp.errors': read(rsp.errors, req.offsetFetch(7, 'g', [P]), { topics: inTopic({ errorCode: 3 }) }),
  'rsp.featureUpdates': read(rsp.featureUpdates, req.updateFeatures(1, [{ name: 'f', level: 1 }]), {}),
  'rsp.fetched': read(rsp.fetched, req.fetch(16, ORDERS, 0, 4), { responses: byId({ records: batch, ...moved }) }),
  'rsp.leaders': leaders,
  'rsp.byLeader': rsp.byLeader(leaders, [P]),
  'rsp.left': read(rsp.left, req.leaveGroup(4, 'g', [{ memberId: 'm' }]), {}),
  'rsp.offsets': offsets({ offset: 4 }),
  'rsp.partitions': read(rsp.partitions, req.offsetCommit(8, 'g', [{ ...P, offset: 1 }]), { topics: inTopic({}) }),
  'rsp.produced': read(rsp.produced, req.produce(11, 'orders', 0, [{}]), {
    responses: [{ name: 'orders', partitionResponses: [moved] }],
  }),
  'rsp.shareFetched': read(rsp.shareFetched, req.shareFetch(1, 'g', SESSION, [P]), {
    responses: byId({
      records: batch,
      acknowledgeErrorCode: 6,
      ...moved,
      acquiredRecords: [{ firstOffset: 4, lastOffset: 4 }],
    }),
  }),
  'rsp.txn': read(rsp.txn, req.initProducerId(4, 'tx'), { producerId: 7, producerEpoch: 1 }),
  decodeBatches: decodeBatches(batch),
  scanBatches: scanBatches(batch),
}

/** The arguments that each pair starts from. */
const CALLS = {
  ...Object.fromEntries(builders.map((name) => [`req.${name}`, () => [versions, ...argumentsOf(name)]])),
  'req.initProducerId': () => [versions, 'tx'],
  encodeBatch: () => [[{}]],
  encodeControlBatch: () => ['commit'],
  stampBatch: () => [encodeBatch([{}])],
}

const PARTITION_LISTS =
  'addPartitionsToTxn|describeLogDirs|describeProducers|describeShareGroupOffsets|electLeaders|listPartitionReassignments|offsetDelete|offsetFetch'
const fieldOf = (built, name) =>
  JSON.stringify(built.body, (_, value) => (typeof value === 'bigint' ? Number(value) : value)).match(
    `"${name}":([^,}]*)`,
  )?.[1]
const has = (fields) => (built) =>
  Object.entries(fields).every(([name, value]) => fieldOf(built, name) === String(value))
const namesPartition = (built) =>
  /orders|-_88EQ/.test(JSON.stringify(built.body, (_, value) => (typeof value === 'bigint' ? 0 : value)))
const reassignsTo = (replicas) => (built) => built.body.topics[0].partitions[0].replicas.join() === replicas
const ACL_FIELDS = { operation: 4, permissionType: 2 }
const recordsIn = (built) =>
  decodeBatches(built.body?.topicData[0].partitionData[0].records ?? built).batches[0].records

/** The first row that matches `source > target` says what the built value must be, or why it is refused. */
const VERDICTS = [
  [/^rsp.acls\[\] > req.createAcls/, has({ ...ACL_FIELDS, resourceType: 2, resourcePatternType: 4, host: '"::1"' })],
  [
    /^rsp.acls\[\] > req.(delete|describe)Acls/,
    has({
      ...ACL_FIELDS,
      resourceTypeFilter: 2,
      resourceNameFilter: '"a"',
      patternTypeFilter: 4,
      principalFilter: '"User:a"',
      hostFilter: '"::1"',
    }),
  ],
  [/^rsp.quotas\[\] > req.alterClientQuotas/, has({ entityName: null, key: '"rate"', value: 5, remove: false })],
  [/^rsp.quotas\[\].entity > req.alterClientQuotas\(1\)\[\].entity/, has({ entityType: '"user"', entityName: null })],
  [/^rsp.quotas\[\].entity > req.describeClientQuotas/, has({ entityType: '"user"', matchType: 1 })],
  [/^rsp.quotas\[\].quotas > req.alterClientQuotas\(1\)\[\].quotas/, has({ value: 5, remove: false })],
  // These take any names with text or null.
  [/^rsp.quotas\[\].entity > req.incrementalAlterConfigs/, has({ name: '"user"' })],
  [/^rsp.quotas\[\].entity > .*headers$/, (built) => recordsIn(built)[0].headers[0].key === 'user'],
  [/^rsp.quotas\[\].quotas > req.leaveGroup/, /needs a memberId/],
  [/^rsp.scramCredentials\[\] > req.alterUserScramCredentials\(1\).deletions/, has({ name: '"a"', mechanism: 2 })],
  [/^rsp.delegationTokens\[\] > req.(renew|expire)DelegationToken/, (built) => built.body.hmac[0] === BYTES[0]],
  [
    /^rsp.logDirs\[\].partitions\[\] > req.alterReplicaLogDirs/,
    has({ path: '"/a"', name: '"orders"', partitions: '[0]' }),
  ],
  [
    /^rsp.producers\[\] > req.writeTxnMarkers/,
    has({ producerId: 7, producerEpoch: 1, coordinatorEpoch: 2, name: '"orders"' }),
  ],
  [/^rsp.quorum.\w+\[\] > req.(add|remove)RaftVoter\(1\)$/, has({ voterId: 1, voterDirectoryId: `"${TOPIC_ID}"` })],
  [/^rsp.quorum.*listeners\[\] > req.addRaftVoter/, has({ name: '"CONTROLLER"', host: '"h"', port: 1 })],
  [/^rsp.leaders\[\] > req.alterPartitionReassignments/, reassignsTo('1,2')],
  [/^rsp.reassignments\[\] > req.alterPartitionReassignments/, reassignsTo('3,2')],
  [/members\[\] > req.leaveGroup/, (built) => built.body.members[0].memberId === 'm'],
  [/members\[\] > req.(consumer|share)GroupHeartbeat\(2\)/, has({ memberEpoch: 3, memberId: '"m"' })],
  [/^rsp.groups#[23].*artitions\[\] > req.share\w+\(\d\)(.forget)?\[\]$/, has({ topicId: `"${TOPIC_ID}"` })],
  [/^rsp.(committed|offsets)\[\] > req.deleteRecords/, has({ offset: 4 })],
  [/^rsp.(committed|offsets)\[\] > req.alterShareGroupOffsets/, has({ startOffset: 4 })],
  [/ > req.offsetFetchMany\(1\)\[\].partitions\[\]$/, namesPartition],
  [/^rsp.committed\[\] > req.(txnO|o)ffsetCommit/, has({ committedOffset: 4, committedLeaderEpoch: 2 })],
  [/^rsp.offsets\[\] > req.(txnO|o)ffsetCommit/, has({ committedOffset: 4, committedLeaderEpoch: -1 })],
  [
    /^rsp.(committed|offsets)\[\] > req.fetchMany\(1\)/,
    has({ fetchOffset: 4, currentLeaderEpoch: -1, lastFetchedEpoch: -1 }),
  ],
  [/^rsp.(committed|epochEnds)\[\] > req.offsetForLeaderEpoch/, has({ leaderEpoch: 2, currentLeaderEpoch: -1 })],
  [/^rsp.leaders\[\] > req.offsetForLeaderEpoch/, has({ leaderEpoch: 9 })],
  [/^rsp.assigned > req.(txnO|o)ffsetCommit/, has({ generationIdOrMemberEpoch: 3, memberId: '"m"' })],
  [/^rsp.assigned > req.(offsetFetch|(consumer|share)GroupHeartbeat\(2\))/, has({ memberEpoch: 3, memberId: '"m"' })],
  [/^rsp.(assigned|left\[\]) > req.leaveGroup/, (built) => built.body.members[0].memberId === 'm'],
  [/ > req.consumerGroupHeartbeat\(3\).ownedPartitions\[\]$/, has({ topicId: `"${TOPIC_ID}"`, partitions: '[0]' })],
  [
    /^rsp.(leaders\[\]|shareFetched\[\]|assigned.partitions\[\]|byLeader\[\].partitions\[\]) > req.share\w+\(\d\)(.forget)?\[\]$/,
    has({ topicId: `"${TOPIC_ID}"` }),
  ],
  [/ > req.share\w+\(\d\)(.forget)?\[\]$/, /has no id/],
  [new RegExp(` > req.(${PARTITION_LISTS})\\(\\d\\)\\[\\]$`), namesPartition],
  [/^rsp.txn > req.(addOffsetsToTxn|endTxn|txnOffsetCommit|initProducerId)/, has({ producerId: 7, producerEpoch: 1 })],
  [/^rsp.txn > req.addPartitionsToTxn/, has({ v3AndBelowProducerId: 7 })],
  [/^rsp.txn > (req.produce\w*\(\d\).txn|encodeBatch)/, /firstSequence: a batch with a producer id needs one/],
  [
    /^rsp.txn > (encodeControlBatch|stampBatch)/,
    (built) => scanBatches(built).batches[0].transactional && scanBatches(built).batches[0].producerId === 7n,
  ],
  [
    /(records\[\]|etched\[\]) > (req.produce\w*\(\d\)|encodeBatch\(0\))(\[\].records)?\[\]$/,
    (built) => recordsIn(built)[0].headers[0].key === 'h',
  ],
  [/headers\[\] > .*headers\[\]$/, (built) => recordsIn(built)[0].headers[0].key === 'h'],
  [/headers\[\] > /, (built) => recordsIn(built)[0].key.length === 1],
  // The rest fit only by the name of an optional field.
  [/^rsp.(cluster|delegationTokens|groups|logDirs|quorum|quotas|transactions)\b/, /unknown name|has no meaning here/],
  [/./, /has no meaning here; of a reader's result, pass just what you mean of \w/],
]

const stepsOf = (path) => path.match(/\[\]|\.\w+/g)?.map((step) => (step === '[]' ? 0 : step.slice(1))) ?? []

function withValueAt(holder, [step, ...rest], value) {
  if (step === undefined) return value
  const copy = typeof step === 'number' ? [...(holder ?? [])] : { ...holder }
  return Object.assign(copy, { [step]: withValueAt(copy[step], rest, value) })
}

t.test('each pair does what is meant, or says why not', async (t) => {
  // These give a body, or what `fetched` gives.
  const readers = Object.keys(rsp).filter((name) => !['check', 'FetchSession', 'fetchedParts'].includes(name))
  t.strictSame(
    readers.map((name) => `rsp.${name}`).sort(),
    Object.keys(RESULTS)
      .filter((name) => name.includes('.') && !name.includes('#'))
      .sort(),
  )
  const pairs = fittingTypes(Object.keys(RESULTS), Object.keys(CALLS))
  const [unused, wrong] = [new Set(VERDICTS), []]
  for (const [source, target] of pairs) {
    const [, reader, inResult] = /^((?:rsp\.)?[\w#]+)(.*)$/.exec(source)
    const [, builder, index, inArgument] = /^(.+)\((\d)\)(.*)$/.exec(target)
    const value = stepsOf(inResult).reduce((holder, step) => holder?.[step], RESULTS[reader])
    assert.ok(value, `the sample has no ${source}`)
    const args = withValueAt(CALLS[builder](), [Number(index), ...stepsOf(inArgument)], value)
    const row = VERDICTS.find(([pattern]) => pattern.test(`${source} > ${target}`))
    unused.delete(row)
    try {
      const built = builder.split('.').reduce((holder, key) => holder[key], wire)(...args) ?? args[0]
      if (typeof row[1] !== 'function' || !row[1](built)) wrong.push(`${source} > ${target} was built`)
    } catch (error) {
      if (error.name !== 'EncodeError' || !row[1].test?.(error.message))
        wrong.push(`${source} > ${target}: ${error.message}`)
    }
  }
  t.strictSame(wrong, [], `${pairs.length} pairs`)
  t.strictSame([...unused], [])
})

t.test("a reader's lack of an offset changes nothing", async (t) => {
  const failed = { errorCode: 3, offset: 4 }
  const lacking = {
    'no commit': committed({ committedOffset: -1 }),
    'no record as new': offsets({ offset: -1 }),
    'an error': offsets(failed),
    'left out': read(rsp.committed, req.offsetFetch(5, 'g', [P]), {}),
  }
  const builds = [
    ['partitions', (entries) => req.deleteRecords(2, entries)],
    ['offsets', (entries) => req.offsetCommit(8, 'g', entries)],
    ['offsets', (entries) => req.alterShareGroupOffsets(0, 'g', entries)],
    ['offsets', (entries) => req.txnOffsetCommit(3, TXN, 'g', entries)],
  ]
  const copies = lacking['no commit'].map(({ topic, partition, offset }) => ({ topic, partition, offset }))
  for (const [list, build] of builds) {
    for (const entries of [...Object.values(lacking), copies, [{ ...P, offset: -2 }]])
      refusesValue(t, () => build(entries), `${list}[0].offset`, /with an error|there is no offset/)
  }
  t.ok(has({ offset: -1 })(req.deleteRecords(2, [{ ...lacking['no commit'][0], offset: 'latest' }])))
})

t.test('no other lack of a value means all, or deletes', async (t) => {
  const [{ logAppendTime }] = RESULTS['rsp.produced']
  refusesValue(t, () => req.listOffsets(7, 'orders', 0, logAppendTime), 'time', /no timestamp/)
  refusesValue(t, () => req.listOffsetsMany(7, [{ ...P, time: -1 }]), 'partitions[0].time', /'latest'/)
  refusesValue(t, () => req.listTransactions(2, { producerIds: [] }), 'producerIds', /every producer/)

  const ofTxn = { resourceType: 'transactional_id', resourceName: null }
  refusesValue(t, () => req.deleteAcls(3, [ofTxn]), 'filters[0].resourceName', /is null/)
  refusesValue(t, () => req.deleteAcls(3, [{}]), 'filters[0]', /every ACL/)
  t.ok(has({ resourceTypeFilter: 1, principalFilter: null })(req.deleteAcls(3, [{ resourceType: 'any' }])))

  const replace = (configs) => req.alterConfigs(2, [{ ...RESOURCE, configs }])
  refusesValue(t, () => replace({}), 'resources[0].configs', /'defaults'/)
  t.strictSame(replace('defaults').body.resources[0].configs, [])

  const change = (type, a) => req.incrementalAlterConfigs(1, [{ type, name: '1', configs: { a } }])
  refusesValue(t, () => change('broker', null), 'resources[0].configs.a', /hides/)
  refusesValue(t, () => change('broker', { delete: false }), 'resources[0].configs.a', /a change is/)
  for (const built of [change('broker', { delete: true }), change('topic', null)])
    t.strictSame(built.body.resources[0].configs, [{ name: 'a', configOperation: 1, value: null }])
})

t.test('results with a field added', async (t) => {
  const epochOf = (entry) =>
    [req.fetchMany(12, [{ offset: 0, ...entry }]), req.listOffsetsMany(7, [{ ...entry, time: 'latest' }])].map(
      (built) => fieldOf(built, 'currentLeaderEpoch'),
    )
  t.strictSame(epochOf(RESULTS['rsp.committed'][0]), ['-1', '-1'], 'a past epoch is no fence')
  t.strictSame(epochOf(RESULTS['rsp.epochEnds'][0]), ['-1', '-1'])
  t.strictSame(epochOf(leaders[0]), ['9', '9'])
  t.strictSame(epochOf({ ...RESULTS['rsp.committed'][0], currentLeaderEpoch: 9 }), ['9', '9'])

  const options = { ...RESULTS['rsp.txn'], firstSequence: 0 }
  const stamped = encodeBatch([{ timestamp: 0 }])
  stampBatch(stamped, options)
  t.strictSame(stamped, encodeBatch([{ timestamp: 0 }], options))
  t.ok(req.produce(11, 'orders', 0, stamped, { txn: RESULTS['rsp.txn'] }), 'it is a batch of that transaction')
  t.equal(scanBatches(encodeBatch([{}], { ...options, transactionalId: null })).batches[0].transactional, false)
  refusesValue(t, () => encodeBatch([{}], { ...options, transactional: false }), 'transactional')
  refusesValue(t, () => req.initProducerId(4, 'other', RESULTS['rsp.txn']), 'transactionalId')

  const [replica] = RESULTS['rsp.logDirs'][0].partitions
  const ofTwoBrokers = [1, 2].map((nodeId) => ({ ...replica, nodeId, partition: nodeId }))
  refusesValue(t, () => req.alterReplicaLogDirs(2, ofTwoBrokers), 'replicas[1].nodeId', /each broker/)

  const [shared] = RESULTS['rsp.shareFetched']
  const acknowledgements = shared.acquired.map((range) => ({ ...range, type: 'accept' }))
  t.ok(
    has({ firstOffset: 4, acknowledgeTypes: '[1]' })(
      req.shareAcknowledge(1, 'g', SESSION, [{ ...shared, acknowledgements }]),
    ),
  )
})

t.test('a JoinGroup body is a member', async (t) => {
  const joined = (init) =>
    answer(req.joinGroup(JoinGroup.maxVersion, 'g', PROTOCOLS), { members: [{ metadata: BYTES }], ...init })
  const commit = (member) => req.offsetCommit(8, 'g', [{ ...P, offset: 1 }], member)
  t.ok(has({ generationIdOrMemberEpoch: 3, memberId: '"m"' })(commit(joined({ generationId: 3, memberId: 'm' }))))
  refusesValue(t, () => commit(joined({ errorCode: 79 })), 'options', /error 79/)
  refusesValue(t, () => commit({ generationId: 3, memberID: 'm' }), 'memberID', /did you mean/)
})

t.test('a transaction takes only acks from all replicas', async (t) => {
  const produce = (acks, txn = TXN) => req.produce(11, 'orders', 0, [{}], { acks, txn, firstSequence: 0 })
  for (const acks of ['none', 0, 'leader', 1]) refusesValue(t, () => produce(acks), 'acks', /commit without/)
  refusesValue(t, () => req.produceMany(11, [{ ...P, records: [{}], firstSequence: 0 }], { acks: 0, txn: TXN }), 'acks')
  t.equal(produce('all').body.acks, -1)
  t.equal(produce('none', { ...TXN, transactionalId: null }).body.acks, 0)
})
