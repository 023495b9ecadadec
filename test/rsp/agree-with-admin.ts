// Java's Admin reads the same state of a cluster of three as each reader, at every version that the broker takes.

import assert from 'node:assert/strict'
import { ErrorCode, req, rsp } from 'kafka-wire'
import { plain } from 'kafka-wire/conn'
import { connectCluster } from 'kafka-wire/cluster'
import * as schemas from 'kafka-wire/schemas'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { toPlainJson } from '../../scripts/kafka/oracle.js'
import { startJava } from '../support/applications/java.js'
import { utf8 } from '../support/bytes.js'
import { temporaryFolder } from '../support/command.js'
import { becomes, eventually } from '../support/eventually.js'
import { login, saslSettings } from '../support/secured.js'

const ZERO_UUID = 'A'.repeat(22)

/** What the cluster needs. Only a client that has logged in may ask for tokens. */
export const ADMIN_CLUSTER = {
  listeners: ['SASL_PLAINTEXT'],
  settings: {
    ...saslSettings('SASL_PLAINTEXT'),
    'delegation.token.secret.key': 'secret',
    'group.streams.initial.rebalance.delay.ms': 0,
    'group.streams.heartbeat.interval.ms': 200,
    'group.streams.min.heartbeat.interval.ms': 200,
  },
}

/**
 * A copy with only the keys that `shape` has, and with `changes` to those keys at any depth. Java gives sets, so lists
 * are sorted, but for those of broker ids, whose order has a meaning.
 */
function normalForm(value, shape, changes = {}) {
  if (value instanceof Map) return Object.fromEntries(value)
  if (Array.isArray(value)) {
    const items = value.map((item) => normalForm(item, shape, changes))
    return typeof items[0] === 'number'
      ? items
      : items.sort((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b)))
  }
  if (value?.constructor !== Object) return toPlainJson(value)
  const keys = Object.getOwnPropertyNames(value).filter((key) => shape.has(key))
  return Object.fromEntries(
    keys.sort().map((key) => [key, normalForm(key in changes ? changes[key] : value[key], shape, changes)]),
  )
}

function keysIn(value, found = new Set()) {
  for (const [key, inner] of typeof value === 'object' ? Object.entries(value ?? {}) : []) keysIn(inner, found.add(key))
  return found
}

export class AdminJudge {
  constructor(t, kafka) {
    this.kafka = kafka
    this.java = startJava(t)
    this.settings = { 'bootstrap.servers': kafka.cluster.bootstrapServers }
  }

  javaReads(what, names, settings = this.settings) {
    return this.java.ask('read', { what, names, settings })
  }

  /** Through `cluster.send`, so that the answers of several brokers are joined. */
  async read(reader, request, router = this.kafka.router) {
    return reader(request, (await router.send(request)).body)
  }

  /**
   * Compares every field that Java has, once `isReady` finds in Java's reading the state that the test made. `since`
   * gives, for a field that early versions lack, its first version and the value before that.
   */
  async agree(
    t,
    { what, names, api, reader, build, isReady, since = {}, adapt = (ours) => ours, settings, router, min },
  ) {
    for (const version of this.kafka.versionsOf(api, { min })) {
      const lacking = Object.entries(since).flatMap(([key, [first, value]]) => (version < first ? [[key, value]] : []))
      await eventually(async () => {
        const theirs = await this.javaReads(what, names, settings)
        assert.ok(isReady(theirs), `Java does not see the state yet: ${JSON.stringify(theirs)}`)
        const ours = await this.read(reader, build(version), router)
        assert.ok([ours].flat().every(({ error }) => !error))
        const shape = keysIn(theirs)
        assert.deepEqual(normalForm(adapt(ours), shape), normalForm(theirs, shape, Object.fromEntries(lacking)))
      })
      t.pass(`${what}, ${api.name} v${version}`)
    }
  }
}

const hasLength = (length) => (list) => list.length === length

async function acls(t, judge) {
  const { kafka } = judge
  const base = { resourceType: 'topic', resourceName: 'acl', principal: 'User:a', operation: 'read' }
  // Each differs from the first in one field, so a filter that lost that field would match both.
  const neighbours = [
    { resourceType: 'group' },
    { resourceName: 'acl-2' },
    { resourceName: '*' },
    { patternType: 'prefixed' },
    { principal: 'User:*' },
    { host: '127.0.0.1' },
    { operation: 'all' },
    { permissionType: 'deny' },
  ].map((change) => ({ ...base, ...change }))
  const all = [base, ...neighbours]
  const count = async () => (await judge.javaReads('acls')).length
  await kafka.routed(req.createAcls(kafka.versions, all))
  await becomes(t, count, all.length, 'created')
  const before = await judge.javaReads('acls')
  const shape = keysIn(before)
  const seenAs = (expected, message) =>
    becomes(t, async () => normalForm(await judge.javaReads('acls'), shape), normalForm(expected, shape), message)

  for (const version of kafka.versionsOf(schemas.DescribeAcls)) {
    const visible = before.filter(({ patternType }) => version > 0 || patternType === 'literal')
    const found = await eventually(async () => {
      const found = await judge.read(rsp.acls, req.describeAcls(version))
      assert.deepEqual(normalForm(found, shape), normalForm(visible, shape))
      return found
    })
    t.strictSame(await judge.read(rsp.acls, req.deleteAcls(version, [])), [], `v${version}: no filter deletes nothing`)
    for (const acl of found) {
      const deleted = await judge.read(rsp.acls, req.deleteAcls(version, [acl]))
      assert.deepEqual(deleted, [acl])
      await kafka.routed(req.createAcls(version, deleted))
    }
    await seenAs(before, 'each deletes only itself, and is restored from what was deleted')
  }
  const newer = req.deleteAcls(kafka.versions, [{ ...before[0], operation: 99 }])
  await t.rejects(
    judge.read(rsp.acls, newer),
    { errorName: 'INVALID_REQUEST' },
    'a broker refuses a number that it lacks',
  )
  await seenAs(before, 'and deletes nothing')
  await kafka.routed(req.deleteAcls(kafka.versions, before))
  await seenAs([], 'deleted')
}

async function quotas(t, judge) {
  const { kafka } = judge
  const entities = [
    { user: null },
    { user: 'a b' },
    { user: 'a b', 'client-id': null },
    { user: null, 'client-id': 'c' },
  ]
  const changes = [
    ...entities.map((entity, index) => ({
      entity,
      quotas: { producer_byte_rate: 1e9 + index, request_percentage: 9999.5 },
    })),
    { entity: { ip: null }, quotas: { connection_creation_rate: 1e6 } },
  ]
  const removals = changes.map(({ entity, quotas }) => ({
    entity,
    quotas: Object.fromEntries(Object.keys(quotas).map((key) => [key, null])),
  }))
  const shape = keysIn(changes)
  const seenAs = (expected, message) =>
    becomes(t, async () => normalForm(await judge.javaReads('quotas'), shape), normalForm(expected, shape), message)
  await kafka.routed(req.alterClientQuotas(kafka.versions, changes))
  const api = schemas.DescribeClientQuotas
  await judge.agree(t, {
    what: 'quotas',
    api,
    reader: rsp.quotas,
    build: req.describeClientQuotas,
    isReady: hasLength(5),
  })
  for (const version of kafka.versionsOf(api)) {
    const saved = await eventually(async () => {
      const found = await judge.read(rsp.quotas, req.describeClientQuotas(version))
      assert.equal(found.length, changes.length)
      return found
    })
    await kafka.routed(req.alterClientQuotas(version, removals))
    await seenAs([], 'removed')
    await kafka.routed(req.alterClientQuotas(version, saved))
    await seenAs(changes, `restored at v${version}, with the defaults`)
  }
  await kafka.routed(req.alterClientQuotas(kafka.versions, removals))
}

async function scramCredentials(t, judge) {
  const { kafka } = judge
  for (const [user, mechanism, iterations] of [
    ['ann', 'SCRAM-SHA-256', 4096],
    ['ann', 'SCRAM-SHA-512', 4097],
    ['ben', 'SCRAM-SHA-512', 4098],
  ]) {
    const credential = await req.scramCredential(mechanism, 'password', { iterations })
    await kafka.routed(req.alterUserScramCredentials(0, { upsertions: [{ user, ...credential }] }))
  }
  const reading = { what: 'scramCredentials', api: schemas.DescribeUserScramCredentials, reader: rsp.scramCredentials }
  const build = (version) => req.describeUserScramCredentials(version, 'all')
  await judge.agree(t, { ...reading, build, isReady: hasLength(3) })
  const [nobody] = await judge.read(rsp.scramCredentials, req.describeUserScramCredentials(0, ['nobody']))
  t.equal(nobody.error.errorName, 'RESOURCE_NOT_FOUND')
  const deletions = await kafka.read(rsp.scramCredentials, req.describeUserScramCredentials(0, ['ben']))
  await kafka.routed(req.alterUserScramCredentials(0, { deletions }))
  await judge.agree(t, { ...reading, build, isReady: (list) => list.map(({ user }) => user).join() === 'ann,ann' })
}

/** A connection as alice, whom ACLs apply to, and Java's settings for the same. */
async function asAlice(t, { cluster }) {
  const bootstrapServers = cluster.nodes.map(({ host, otherPorts }) => `${host}:${otherPorts.SASL_PLAINTEXT}`).join()
  const router = await connectCluster({ bootstrapServers, sasl: plain({ username: 'alice', password: 'secret' }) })
  t.teardown(() => router.close())
  const settings = {
    'bootstrap.servers': bootstrapServers,
    'security.protocol': 'SASL_PLAINTEXT',
    'sasl.mechanism': 'PLAIN',
    'sasl.jaas.config': login('plain.PlainLoginModule', 'username="alice" password="secret"'),
  }
  return { router, settings }
}

async function delegationTokens(t, judge) {
  const alice = await asAlice(t, judge.kafka)
  const created = []
  for (const version of judge.kafka.versionsOf(schemas.CreateDelegationToken)) {
    const request = req.createDelegationToken(version, {
      renewers: ['User:ben'],
      ...(version >= 3 && { owner: 'User:ann' }),
    })
    const [token] = await judge.read(rsp.delegationTokens, request, alice.router)
    created.push(token)
    await eventually(async () => {
      const all = await judge.javaReads('delegationTokens', [], alice.settings)
      const [theirs, shape] = [all.find(({ tokenId }) => tokenId === token.tokenId), keysIn(all)]
      assert.deepEqual(normalForm(token, shape), normalForm(theirs, shape, version < 3 ? { requester: null } : {}))
    })
    t.pass(`CreateDelegationToken v${version}`)
  }
  await judge.agree(t, {
    what: 'delegationTokens',
    api: schemas.DescribeDelegationToken,
    reader: rsp.delegationTokens,
    build: (version) => req.describeDelegationToken(version, 'all'),
    isReady: hasLength(created.length),
    since: { requester: [3, null] },
    ...alice,
  })
  await t.rejects(judge.read(rsp.delegationTokens, req.describeDelegationToken(3, 'all')), {
    errorName: 'DELEGATION_TOKEN_REQUEST_NOT_ALLOWED',
  })
}

async function refusals(t, judge) {
  const { kafka } = judge
  const { router, settings } = await asAlice(t, kafka)
  const denial = { resourceType: 'cluster', resourceName: 'kafka-cluster', principal: 'User:ben', operation: 'all' }
  await kafka.routed(req.createAcls(kafka.versions, [denial]))
  for (const [what, api, build] of [
    ['acls', schemas.DescribeAcls, req.describeAcls],
    ['quotas', schemas.DescribeClientQuotas, req.describeClientQuotas],
    ['scramCredentials', schemas.DescribeUserScramCredentials, (v) => req.describeUserScramCredentials(v, ['ann'])],
    ['quorum', schemas.DescribeQuorum, req.describeQuorum],
    ['reassignments', schemas.ListPartitionReassignments, (v) => req.listPartitionReassignments(v, 'all')],
    ['logDirs', schemas.DescribeLogDirs, (v) => req.describeLogDirs(v, 'all')],
  ]) {
    for (const version of kafka.versionsOf(api))
      await eventually(() =>
        assert.rejects(judge.read(rsp[what], build(version), router), /CLUSTER_AUTHORIZATION_FAILED/),
      )
    // Kafka does not answer a denied request for all users' credentials, which is what Java's Admin would send.
    if (what !== 'scramCredentials')
      await eventually(() => assert.rejects(judge.javaReads(what, [], settings), /ClusterAuthorizationException/))
    t.pass(what)
  }
  await kafka.routed(req.deleteAcls(kafka.versions, [denial]))
}

async function groups(t, judge) {
  const { kafka, java } = judge
  const { versions } = kafka
  const topic = await kafka.topic(3)
  const join = (groupId, more) =>
    java.ask('join', {
      topic: topic.name,
      settings: { ...judge.settings, 'group.id': groupId, 'enable.auto.commit': false, ...more },
    })
  const members = [
    await join('old', { 'heartbeat.interval.ms': 100, 'group.instance.id': 'static' }),
    await join('old', { 'heartbeat.interval.ms': 100 }),
  ]
  async function joinWithBytes(groupId, protocolType) {
    const [metadata, assignment] = [utf8('{}'), utf8('no assignment')]
    const member = await kafka.routed(
      req.joinGroup(3, groupId, [{ name: 'own', metadata }], { protocolType, sessionTimeoutMs: 600_000 }),
    )
    await kafka.routed(req.syncGroup(2, groupId, member, [{ memberId: member.memberId, assignment }]))
  }
  await joinWithBytes('connect', 'connect')
  await joinWithBytes('odd', 'consumer')
  await kafka.routed(req.offsetCommit(versions, 'offsets-only', [{ topic, partition: 0, offset: 0 }]))

  const agree = (what, api, builder, names, isReady, since) =>
    judge.agree(t, {
      what,
      names,
      api,
      reader: rsp.groups,
      build: (version) =>
        builder(version, names, { includeAuthorizedOperations: version >= (since?.authorizedOperations?.[0] ?? 0) }),
      isReady,
      since,
    })
  const hold = (memberCount, key, count) => (described) =>
    described.some(
      ({ state, members }) =>
        state === 'Stable' &&
        members.length === memberCount &&
        members.flatMap((member) => member[key]).length === count,
    )
  const classicIds = ['old', 'connect', 'offsets-only']
  await agree('classicGroups', schemas.DescribeGroups, req.describeGroups, classicIds, hold(2, 'partitions', 3), {
    authorizedOperations: [3, null],
    groupInstanceId: [4, null],
  })
  // By default Kafka 3.9 has only classic groups.
  if (kafka.release === NEWEST) {
    members.push(await join('new', { 'group.protocol': 'consumer', 'group.instance.id': 'static', 'client.rack': 'r' }))
    await java.ask('startCounting', {
      topic: topic.name,
      to: (await kafka.topic()).name,
      settings: {
        ...judge.settings,
        'application.id': 'streams',
        'group.protocol': 'streams',
        'state.dir': temporaryFolder(t),
        'application.server': '127.0.0.1:1',
        'client.tag.zone': 'a',
      },
    })
    let member = { memberId: 'sharer', memberEpoch: 0 }
    await eventually(async () => {
      const request = req.shareGroupHeartbeat(versions, 'queue', member, { topics: [topic], rackId: 'r' })
      member = await judge.read(rsp.assigned, request)
      assert.equal(member.partitions?.length, 3)
    })
    const [consumerApi, holdsAll] = [schemas.ConsumerGroupDescribe, hold(1, 'partitions', 3)]
    await agree('consumerGroups', consumerApi, req.consumerGroupDescribe, ['new'], holdsAll, {
      isClassic: [1, null],
    })
    await agree('shareGroups', schemas.ShareGroupDescribe, req.shareGroupDescribe, ['queue'], holdsAll)
    await agree(
      'streamsGroups',
      schemas.StreamsGroupDescribe,
      req.streamsGroupDescribe,
      ['streams'],
      hold(1, 'tasks', 6),
      {
        assignor: [1, null],
      },
    )
  }
  for (const version of kafka.versionsOf(schemas.DescribeGroups)) {
    const found = await judge.read(rsp.groups, req.describeGroups(version, ['odd', 'old', 'new', 'unknown']))
    const byId = Object.fromEntries(found.map((group) => [group.groupId, group]))
    const notFound = { error: { errorCode: ErrorCode.GROUP_ID_NOT_FOUND } }
    t.hasStrict(byId, {
      odd: { error: null, members: [{ topics: null, partitions: null, assignment: utf8('no assignment') }] },
      old: { members: [{ topics: [topic.name] }, { topics: [topic.name] }] },
      new: notFound,
      unknown: notFound,
    })
  }

  await judge.agree(t, {
    what: 'listedGroups',
    api: schemas.ListGroups,
    reader: rsp.groups,
    build: req.listGroups,
    isReady: (listed) => new Set(listed.map(({ type }) => type)).size === (kafka.release === NEWEST ? 4 : 1),
    since: { state: [4, null], type: [5, null] },
  })

  const [connect] = await judge.read(rsp.groups, req.describeGroups(versions, ['connect']))
  await kafka.routed(req.leaveGroup(versions, 'connect', connect.members))
  t.hasStrict(await judge.javaReads('classicGroups', ['connect']), [{ members: [] }], 'members go into leaveGroup')
  if (kafka.release === NEWEST) await java.ask('stopCounting')
  for (const member of members) await java.ask('leave', { member })
}

async function transactions(t, judge) {
  const { kafka } = judge
  const { versions } = kafka
  const topic = await kafka.topic(-1, { assignments: [[1], [2], [3]] })
  const partitions = [0, 1, 2].map((partition) => ({ topic: topic.name, partition }))
  const ids = ['open', 'committed', 'unused']
  const start = (id) => judge.read(rsp.txn, req.initProducerId(versions, id))
  const [open, committed] = [await start('open'), await start('committed'), await start('unused')]
  for (const txn of [committed, open]) {
    await kafka.routed(req.addPartitionsToTxn(versions, txn, partitions.slice(0, 2)))
    const entries = partitions.slice(0, 2).map((entry) => ({ ...entry, records: [{}, {}], firstSequence: 0 }))
    await kafka.routed(req.produceMany(versions, entries, { txn }))
  }
  await kafka.routed(req.endTxn(versions, committed, 'commit'))
  await judge.agree(t, {
    what: 'producers',
    names: [topic.name],
    api: schemas.DescribeProducers,
    reader: rsp.producers,
    build: (version) => req.describeProducers(version, partitions),
    isReady: (all) =>
      all
        .map(({ currentTxnStartOffset }) => currentTxnStartOffset)
        .sort()
        .join() === '-1,-1,2,2',
  })
  const isReady = (all) =>
    ['Ongoing', 'CompleteCommit', 'Empty'].every((state) => all.some((one) => one.state === state))
  const reading = { names: ids, reader: rsp.transactions, isReady }
  const build = (version) => req.describeTransactions(version, ids)
  await judge.agree(t, { ...reading, what: 'transactions', api: schemas.DescribeTransactions, build })
  await judge.agree(t, {
    ...reading,
    what: 'listedTransactions',
    api: schemas.ListTransactions,
    build: req.listTransactions,
  })

  t.hasStrict(await judge.read(rsp.transactions, req.describeTransactions(versions, ['unknown'])), [
    { error: { errorName: 'TRANSACTIONAL_ID_NOT_FOUND' }, producerId: -1n },
  ])
  await t.rejects(
    judge.read(rsp.transactions, req.listTransactions(versions, { states: ['ongoing'] })),
    /no state 'ongoing'/,
  )
  await kafka.routed(req.endTxn(versions, open, 'abort'))
}

async function quorum(t, judge) {
  // These only grow, so ours must lie between Java's before and after. Each has the first version that carries it.
  const growing = { logEndOffset: 0, lastFetchTimestamp: 1, lastCaughtUpTimestamp: 1 }
  for (const version of judge.kafka.versionsOf(schemas.DescribeQuorum)) {
    await eventually(async () => {
      const readings = [
        await judge.javaReads('quorum'),
        await judge.read(rsp.quorum, req.describeQuorum(version)),
        await judge.javaReads('quorum'),
      ]
      const grows = (pick) =>
        readings.map((one) => BigInt(pick(one))).every((value, at, all) => value > (at ? all[at - 1] - 1n : 0n))
      assert.ok(grows(({ highWatermark }) => highWatermark))
      for (const { nodeId } of judge.kafka.cluster.nodes) {
        for (const [key, first] of Object.entries(growing)) {
          const pick = ({ voters }) => voters.find((voter) => voter.nodeId === nodeId)[key]
          assert.ok(version < first ? pick(readings[1]) === -1n : grows(pick), key)
        }
      }
      const shape = new Set([...keysIn(readings[0])].filter((key) => key !== 'highWatermark' && !(key in growing)))
      const lacking = version < 2 ? { listeners: [], directoryId: ZERO_UUID } : {}
      assert.deepEqual(normalForm(readings[1], shape), normalForm(readings[0], shape, lacking))
    })
    t.pass(`DescribeQuorum v${version}`)
  }
}

async function brokers(t, judge) {
  await judge.agree(t, {
    what: 'cluster',
    api: schemas.DescribeCluster,
    reader: rsp.cluster,
    build: (version) => req.describeCluster(version, { includeAuthorizedOperations: true }),
    isReady: ({ brokers }) => brokers.length === 3,
  })
  await judge.agree(t, {
    what: 'logDirs',
    api: schemas.DescribeLogDirs,
    reader: rsp.logDirs,
    build: (version) => req.describeLogDirs(version, 'all'),
    isReady: (all) =>
      all.length === 3 && all.every(({ partitions }) => partitions.some(({ sizeBytes }) => sizeBytes > 0)),
    since: { totalBytes: [4, '-1'] },
  })
  const { request, parts } = await judge.kafka.router.send((versions) => req.describeLogDirs(versions, []))
  for (const { nodeId, body } of parts) {
    const [folder] = rsp.logDirs(request, body)
    t.hasStrict(folder, { nodeId, logDir: judge.kafka.cluster.dataFolder(nodeId) }, 'a part knows its broker too')
    // Free space changes too often to be compared with Java's reading.
    t.ok(folder.usableBytes > 0n && folder.usableBytes < folder.totalBytes)
  }
  await leaders(
    t,
    judge,
    await judge.kafka.topic(-1, {
      assignments: [
        [1, 2, 3],
        [3, 1, 2],
      ],
    }),
    hasLength(2),
  )
}

function leaders(t, judge, { name }, isReady, min = 0) {
  return judge.agree(t, {
    what: 'leaders',
    names: [name],
    api: schemas.Metadata,
    reader: rsp.leaders,
    build: (version) => req.metadata(version, [name], { includeAuthorizedOperations: version >= 8 }),
    isReady,
    since: { offlineReplicas: [5, []], authorizedOperations: [8, null], topicId: [10, ZERO_UUID] },
    min,
  })
}

export async function agreeWithAdmin(t, judge) {
  for (const suite of [
    acls,
    quotas,
    scramCredentials,
    delegationTokens,
    refusals,
    groups,
    transactions,
    quorum,
    brokers,
  ])
    await t.test(suite.name, (t) => suite(t, judge))
}

/** `topic` has one partition, which is moving from broker 1 to broker 3, and that broker is down. */
export async function agreeOnAMove(t, judge, topic) {
  const { kafka } = judge
  const reading = {
    what: 'reassignments',
    api: schemas.ListPartitionReassignments,
    reader: rsp.reassignments,
    build: (version) => req.listPartitionReassignments(version, 'all'),
    isReady: ([move]) => move?.addingReplicas.join() === '3' && move.removingReplicas.join() === '1',
    // Java lists the replicas that are leaving with the rest.
    adapt: (moves) => moves.map((move) => ({ ...move, replicas: [...move.replicas, ...move.removingReplicas] })),
  }
  await judge.agree(t, reading)
  const moves = await judge.read(rsp.reassignments, reading.build(kafka.versions))
  await kafka.routed(req.alterPartitionReassignments(kafka.versions, moves))
  t.strictSame(
    await judge.read(rsp.reassignments, reading.build(kafka.versions)),
    moves,
    'sent back, it is the same move',
  )

  await leaders(t, judge, topic, ([{ offlineReplicas }]) => offlineReplicas.join() === '3', 1)
  const request = req.metadata(0, [topic.name])
  t.hasStrict(rsp.leaders(request, await kafka.ask(request)), [
    { error: { errorName: 'REPLICA_NOT_AVAILABLE' }, replicas: [] },
  ])
}
