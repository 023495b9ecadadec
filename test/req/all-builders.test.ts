import assert from 'node:assert/strict'
import { readFileSync, readdirSync } from 'node:fs'
import { decodeRequest, encode, req } from 'kafka-wire'
import { apis } from 'kafka-wire/schemas'
import t from 'tap'
import {
  BYTES,
  P,
  MEMBER,
  JOINING,
  SESSION,
  PROTOCOLS,
  ACL,
  RESOURCE,
  OPEN,
  VOTER,
  ARGUMENTS,
  argumentsOf,
  builders,
} from '../support/builders.js'
import { hex, versionsOf } from '../support/bytes.js'
import { refusesValue, thrown } from '../support/errors.js'
import { ORDERS, brokerWith } from '../support/versions.js'

t.test('every builder works at every version of its API, with its own defaults', async (t) => {
  t.strictSame(builders.sort(), Object.keys(ARGUMENTS).sort())
  for (const name of builders) {
    const { api } = req[name](brokerWith(), ...argumentsOf(name))
    assert.equal(api.name.toLowerCase(), name.replace(/Many$/, '').toLowerCase())
    for (const version of versionsOf(api)) {
      const frame = encode('c', 1, req[name](version, ...argumentsOf(name, version)))
      assert.equal(hex(encode('c', 1, decodeRequest(frame))), hex(frame))
      assert.equal(decodeRequest(frame).version, version)
    }
  }
})

t.test('each API has a builder, or the manual says why it has none', async (t) => {
  const [, section] = readFileSync('docs/builders.md', 'utf8').split('## APIs with no builder\n')
  const rows = [...section.split('\n## ')[0].matchAll(/^\| (.+?) +\| (\w.{20,}) \|$/gm)].slice(1)
  const excused = rows.flatMap(([, names]) => names.split(', '))
  const built = new Set(builders.map((name) => req[name](brokerWith(), ...argumentsOf(name)).api))
  const lacking = apis.filter((api) => !built.has(api)).map(({ name }) => name)
  t.strictSame(excused.sort(), lacking.sort())
})

t.test('a missing or wrong argument is an EncodeError, and never a default', async (t) => {
  let refusals = 0
  for (const name of builders) {
    const good = argumentsOf(name)
    const { version } = req[name](brokerWith(), ...good)
    const refuses = (args) => {
      assert.equal(thrown(() => req[name](version, ...args)).name, 'EncodeError', name)
      refusals++
    }
    good.forEach((argument, index) => {
      for (const bad of [undefined, true, Symbol('x'), new Map()]) refuses(good.with(index, bad))
      if (!Array.isArray(argument)) return
      for (const bad of [undefined, null, true]) refuses(good.with(index, [bad]))
      if (typeof argument[0] !== 'object' || argument[0] === ORDERS || name === 'leaveGroup' || name === 'createTopics')
        return
      for (const key of Object.keys(argument[0])) refuses(good.with(index, [{ ...argument[0], [key]: undefined }]))
    })
  }
  t.ok(refusals > 400, `${refusals} refusals`)
})

t.test('a partition or name that is listed twice is refused', async (t) => {
  const named = [
    'alterClientQuotas',
    'alterConfigs',
    'createPartitions',
    'createTopics',
    'deleteShareGroupOffsets',
    'deleteTopics',
    'findCoordinatorMany',
    'incrementalAlterConfigs',
    'joinGroup',
    'offsetFetchMany',
    'updateFeatures',
  ]
  for (const name of builders) {
    const good = argumentsOf(name)
    const index = good.findIndex(
      (argument) => Array.isArray(argument) && (named.includes(name) || argument[0].partition === 0),
    )
    if (index >= 0)
      t.equal(
        thrown(() => req[name](brokerWith(), ...good.with(index, [good[index][0], good[index][0]]))).code,
        'DUPLICATE',
        name,
      )
  }
  const assignment = { memberId: 'm', assignment: BYTES }
  refusesValue(t, () => req.syncGroup(4, 'g', MEMBER, [assignment, assignment]), 'assignments[1]', /twice/)
  const twoIds = [P, { topic: { ...ORDERS, id: 'B'.repeat(21) + 'A' }, partition: 1 }]
  refusesValue(t, () => req.offsetFetch(10, 'g', twoIds), 'partitions[1].topic.id', /two ids/)
})

t.test('an argument that a version cannot carry names the lowest that can', async (t) => {
  const commit = (entry, options) => (v) => req.offsetCommit(v, 'g', [{ ...P, offset: 1, ...entry }], options)
  const isStatic = { ...MEMBER, groupInstanceId: 'i' }
  const renewing = [{ ...P, acknowledgements: [{ firstOffset: 1, type: 'renew' }] }]
  const cases = [
    [5, 'clusterId', (v) => req.apiVersions(v, { clusterId: 'c', nodeId: 0 })],
    [2, 'currentLeaderEpoch', (v) => req.offsetForLeaderEpoch(v, [{ ...P, leaderEpoch: 1, currentLeaderEpoch: 2 }])],
    [9, 'leaderEpoch', (v) => req.fetchMany(v, [{ ...P, offset: 0, leaderEpoch: 1 }])],
    [
      3,
      'maxBytes',
      (v) =>
        req.fetchMany(
          v,
          [0, 1].map((partition) => ({ ...P, partition, offset: 0 })),
          { maxBytes: 9 },
        ),
    ],
    [4, 'leaderEpoch', (v) => req.listOffsetsMany(v, [{ ...P, time: 0, leaderEpoch: 1 }])],
    [1, 'generationId', commit({}, { generationId: 1 })],
    [1, 'memberId', commit({}, { memberId: 'm' })],
    [6, 'leaderEpoch', commit({ leaderEpoch: 0 })],
    [7, 'groupInstanceId', commit({}, { groupInstanceId: 'i' })],
    [2, 'partitions', (v) => req.offsetFetch(v, 'g', 'all')],
    [7, 'requireStable', (v) => req.offsetFetch(v, 'g', [P], { requireStable: true })],
    [9, 'memberId', (v) => req.offsetFetch(v, 'g', [P], { memberId: 'm', memberEpoch: 1 })],
    [1, 'rebalanceTimeoutMs', (v) => req.joinGroup(v, 'g', PROTOCOLS, { rebalanceTimeoutMs: 9 })],
    [5, 'groupInstanceId', (v) => req.joinGroup(v, 'g', PROTOCOLS, { groupInstanceId: 'i' })],
    [3, 'member.groupInstanceId', (v) => req.syncGroup(v, 'g', isStatic)],
    [3, 'member.groupInstanceId', (v) => req.heartbeat(v, 'g', isStatic)],
    [3, 'groupInstanceId', (v) => req.leaveGroup(v, 'g', [isStatic])],
    [3, 'members', (v) => req.leaveGroup(v, 'g', [MEMBER, { memberId: 'n' }])],
    [3, 'includeAuthorizedOperations', (v) => req.describeGroups(v, ['g'], { includeAuthorizedOperations: true })],
    [4, 'states', (v) => req.listGroups(v, { states: ['Empty'] })],
    [5, 'types', (v) => req.listGroups(v, { types: ['classic'] })],
    [1, 'topicRegex', (v) => req.consumerGroupHeartbeat(v, 'g', JOINING, { topicRegex: 'a.*' })],
    [2, 'acknowledgements', (v) => req.shareFetch(v, 'g', SESSION, renewing)],
    [2, 'acknowledgements', (v) => req.shareAcknowledge(v, 'g', SESSION, renewing)],
    [2, 'acquireMode', (v) => req.shareFetch(v, 'g', SESSION, [P], { acquireMode: 'record_limit' })],
    [1, 'minDurationMs', (v) => req.listTransactions(v, { minDurationMs: 0 })],
    [2, 'transactionalIdRegex', (v) => req.listTransactions(v, { transactionalIdRegex: 'a' })],
    [1, 'types', (v) => req.listConfigResources(v, 'all')],
    [1, 'patternType', (v) => req.createAcls(v, [{ ...ACL, patternType: 'prefixed' }])],
    [1, 'patternType', (v) => req.describeAcls(v, { patternType: 'any' })],
    [3, 'resourceType', (v) => req.deleteAcls(v, [{ resourceType: 'user' }])],
    [1, 'endpointType', (v) => req.describeCluster(v, { endpointType: 'controller' })],
    [2, 'includeFencedBrokers', (v) => req.describeCluster(v, { includeFencedBrokers: true })],
    [1, 'type', (v) => req.electLeaders(v, 'unclean', 'all')],
    [
      1,
      'allowReplicationFactorChange',
      (v) => req.alterPartitionReassignments(v, [], { allowReplicationFactorChange: false }),
    ],
    [4, 'keys', (v) => req.findCoordinatorMany(v, 'group', ['a', 'b'])],
    [
      8,
      'groups',
      (v) =>
        req.offsetFetchMany(
          v,
          ['a', 'b'].map((groupId) => ({ groupId, partitions: 'all' })),
        ),
    ],
    [3, 'owner', (v) => req.createDelegationToken(v, { owner: 'User:a' })],
    [1, 'includeTopologyDescription', (v) => req.streamsGroupDescribe(v, ['g'], { includeTopologyDescription: true })],
    [1, 'validateOnly', (v) => req.updateFeatures(v, [], { validateOnly: true })],
    [1, 'upgradeType', (v) => req.updateFeatures(v, [{ name: 'f', level: 0, upgradeType: 'unsafe_downgrade' }])],
  ]
  for (const [lowest, path, build] of cases) {
    t.equal(build(lowest).version, lowest)
    refusesValue(t, () => build(lowest - 1), path, new RegExp(`needs v${lowest} or later`), { code: 'NOT_IN_VERSION' })
  }
})

t.test('what newer versions cannot carry holds a Versions back', async (t) => {
  const byName = { topic: 'orders', partition: 0, offset: 1 }
  const requests = [
    req.offsetCommit(brokerWith(), 'g', [byName]),
    req.offsetFetch(brokerWith(), 'g', [byName]),
    req.offsetFetch(brokerWith(), 'g', 'all'),
    req.syncGroup(brokerWith(), 'g', { generationId: 1, memberId: 'm' }),
    req.consumerGroupHeartbeat(brokerWith(), 'g', { ...JOINING, memberId: '' }),
  ]
  t.strictSame(
    requests.map(({ version }) => version),
    [9, 9, 9, 4, 0],
  )
  refusesValue(t, () => req.shareFetch(2, 'g', SESSION, [byName]), 'partitions', /'orders' has no id/)
})

t.test('what would do far more than was meant is refused', async (t) => {
  refusesValue(t, () => req.describeTopicPartitions(0, []), 'topics', /'all'/)
  refusesValue(t, () => req.describeUserScramCredentials(0, []), 'users', /'all'/)
  refusesValue(t, () => req.listConfigResources(1, []), 'types', /'all'/)
  refusesValue(t, () => req.deleteAcls(3, [{ resourcename: 'a' }]), 'filters[0].resourcename', /resourceName/)
  refusesValue(t, () => req.deleteAcls(3, [{ principal: undefined }]), 'filters[0].principal', /undefined/)
  refusesValue(t, () => req.createAcls(3, [{ ...ACL, operation: 'any' }]), 'acls[0].operation')
  refusesValue(
    t,
    () => req.deleteRecords(2, [{ ...P, offset: -1n, error: new Error() }]),
    'partitions[0].offset',
    /with an error/,
  )
  refusesValue(
    t,
    () => req.alterClientQuotas(1, [{ entity: { user: undefined, ip: 'a' }, quotas: {} }]),
    'changes[0].entity.user',
  )
  refusesValue(
    t,
    () => req.incrementalAlterConfigs(1, [{ ...RESOURCE, configs: { a: undefined } }]),
    'resources[0].configs.a',
  )
  refusesValue(
    t,
    () => req.incrementalAlterConfigs(1, [{ ...RESOURCE, configs: { a: { add: 'b' } } }]),
    'resources[0].configs.a',
  )
  refusesValue(t, () => req.heartbeat(4, 'g', { ...MEMBER, groupInstanceID: 'i' }), 'groupInstanceID')
})

t.test('what names no producer, token, principal, group or node is refused', async (t) => {
  const abort = (more) => () => req.writeTxnMarkers(1, [{ ...OPEN, ...more }], 'abort')
  refusesValue(t, abort({ currentTxnStartOffset: -1n }), 'transactions[0].currentTxnStartOffset', /no open transaction/)
  refusesValue(t, abort({ producerId: -1n }), 'transactions[0].producerId', /no producer/)
  refusesValue(t, () => req.expireDelegationToken(2, { hmac: new Uint8Array(0) }), 'token.hmac', /empty/)
  refusesValue(t, () => req.renewDelegationToken(2, { hmac: 'secret' }), 'token.hmac', /: a string is not/)
  for (const owner of ['alice', 'User:', ':alice'])
    refusesValue(t, () => req.createDelegationToken(3, { owner }), 'owner', /'User:alice'/)
  t.strictSame(req.describeDelegationToken(3, ['User:a:b']).body.owners, [
    { principalType: 'User', principalName: 'a:b' },
  ])
  refusesValue(
    t,
    () => req.removeRaftVoter(0, { ...VOTER, directoryId: 'A'.repeat(22) }),
    'voter.directoryId',
    /static/,
  )
  refusesValue(t, () => req.addRaftVoter(0, { ...VOTER, listeners: [] }), 'voter.listeners', /empty/)
  refusesValue(t, () => req.offsetFetchMany(8, []), 'groups', /never answer/)
  refusesValue(t, () => req.unregisterBroker(0, -1), 'nodeId', /node id/)
})

t.test("the client's software", async (t) => {
  const { name, version } = JSON.parse(readFileSync('package.json', 'utf8'))
  t.hasStrict(req.apiVersions(3).body, { clientSoftwareName: name, clientSoftwareVersion: version })
  for (const name of ['', 'a b', '-a', 'a.', 'a_b', 'é', 'a\n']) {
    refusesValue(t, () => req.apiVersions(3, { clientSoftware: { name, version: '1' } }), 'clientSoftware.name')
  }
  refusesValue(t, () => req.apiVersions(5, { nodeId: 1 }), 'clusterId', /together/)
  refusesValue(t, () => req.apiVersions(5, { clusterId: 'c' }), 'nodeId', /together/)
})

t.test("each builder's doc comment says where its request goes", async (t) => {
  const declarations = readdirSync('dist/types/req')
    .filter((name) => name.endsWith('.d.ts'))
    .map((name) => readFileSync(`dist/types/req/${name}`, 'utf8'))
    .join('')
  const commentOf = (name) => declarations.split(`export declare function ${name}(`)[0].split('/**').at(-1)
  t.strictSame(
    builders.filter((name) => !/Goes[\s*]+to.*\*\/\s*$/s.test(commentOf(name))),
    [],
  )
})
