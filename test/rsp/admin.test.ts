// What a real broker does not readily answer. `agree-with-admin.ts` has the rest.

import { inspect } from 'node:util'
import { ErrorCode, req, rsp } from 'kafka-wire'
import { encodeAssignment, encodeSubscription } from 'kafka-wire/payloads'
import t from 'tap'
import { ADMIN_RESULTS } from '../support/admin-results.js'
import { ACL, BYTES, P } from '../support/builders.js'
import { refusesValue, thrown } from '../support/errors.js'
import { read, withCodes } from '../support/exchange.js'

const errorCode = ErrorCode.CLUSTER_AUTHORIZATION_FAILED

t.test('an error of the whole response is thrown', async (t) => {
  for (const [reader, request, init = { errorCode }] of [
    [rsp.acls, req.describeAcls(3)],
    [rsp.acls, req.deleteAcls(3, [ACL]), { filterResults: [{ errorCode }] }],
    [rsp.acls, req.deleteAcls(3, [ACL]), { filterResults: [{ matchingAcls: [{ errorCode }] }] }],
    [rsp.cluster, req.describeCluster(2)],
    [rsp.delegationTokens, req.createDelegationToken(3)],
    [rsp.delegationTokens, req.describeDelegationToken(3, 'all')],
    [rsp.groups, req.listGroups(5)],
    [rsp.logDirs, req.describeLogDirs(4, 'all'), { errorCode, results: [{}] }],
    [rsp.logDirs, req.describeLogDirs(2, 'all'), {}],
    [rsp.quorum, req.describeQuorum(2)],
    [rsp.quorum, req.describeQuorum(2), { topics: [{ partitions: [{ errorCode }] }] }],
    [rsp.quotas, req.describeClientQuotas(1)],
    [rsp.reassignments, req.listPartitionReassignments(0, 'all')],
    [rsp.scramCredentials, req.describeUserScramCredentials(0, ['a'])],
    [rsp.transactions, req.listTransactions(0)],
  ]) {
    t.equal(thrown(() => read(reader, request, init)).errorCode, errorCode, `${request.apiName} v${request.version}`)
    refusesValue(t, () => read(reader, req.apiVersions(3), {}), 'request', new RegExp(request.apiName))
  }
})

t.test('an entry that failed is given with its error, and with no value that could be used', async (t) => {
  const failed = (reader, request, init) => withCodes(read(reader, request, init))
  const error = errorCode
  t.hasStrict(
    failed(rsp.producers, req.describeProducers(0, [P]), { topics: [{ name: 'orders', partitions: [{ errorCode }] }] }),
    [{ topic: 'orders', partition: 0, error, producerId: -1n, currentTxnStartOffset: -1n }],
  )
  t.hasStrict(
    failed(rsp.transactions, req.describeTransactions(0, ['t']), {
      transactionStates: [{ transactionalId: 't', errorCode }],
    }),
    [{ error, state: null, producerId: -1n, producerEpoch: -1, startTimestamp: -1n }],
  )
  t.hasStrict(failed(rsp.logDirs, req.describeLogDirs(4, 'all'), { results: [{ logDir: '/a', errorCode }, {}] }), [
    { nodeId: -1, logDir: '/a', error },
    { error: null },
  ])
  for (const build of [
    req.describeGroups,
    req.consumerGroupDescribe,
    req.shareGroupDescribe,
    req.streamsGroupDescribe,
  ]) {
    t.hasStrict(failed(rsp.groups, build(1, ['g']), { groups: [{ groupId: 'g', errorCode }] }), [
      { groupId: 'g', error, state: null, groupEpoch: -1, members: [], authorizedOperations: null },
    ])
  }
  const deletions = read(rsp.scramCredentials, req.describeUserScramCredentials(0, ['a']), {
    results: [{ user: 'a', errorCode }],
  })
  refusesValue(t, () => req.alterUserScramCredentials(0, { deletions }), 'deletions[0].mechanism', /with an error/)
})

t.test('an entry that was asked for and is missing is an error', async (t) => {
  const ids = ['a', 'b']
  const groups = [{ groupId: 'a' }]
  for (const [reader, request, init, missing = "'b'"] of [
    [rsp.groups, req.describeGroups(5, ids), { groups }],
    [rsp.groups, req.consumerGroupDescribe(1, ids), { groups }],
    [rsp.groups, req.shareGroupDescribe(1, ids), { groups }],
    [rsp.groups, req.streamsGroupDescribe(1, ids), { groups }],
    [rsp.transactions, req.describeTransactions(0, ids), { transactionStates: [{ transactionalId: 'a' }] }],
    [rsp.scramCredentials, req.describeUserScramCredentials(0, ids), { results: [{ user: 'a' }] }],
    [
      rsp.producers,
      req.describeProducers(0, [P, { ...P, partition: 1 }]),
      { topics: [{ name: 'orders', partitions: [{}] }] },
      "'orders' partition 1",
    ],
    [rsp.acls, req.deleteAcls(3, [ACL, ACL]), { filterResults: [{}] }, 'filters[1]'],
    [rsp.quorum, req.describeQuorum(2), {}, 'the metadata log'],
  ]) {
    const { code, message } = thrown(() => read(reader, request, init))
    t.strictSame([code, message], ['UNEXPECTED_RESPONSE', `${request.apiName}: ${missing} is not in the response`])
  }
})

t.test("a newer broker's numbers go back as they came, and no ACL matches others", async (t) => {
  const aclsWith = ({ resourceType = 2, patternType = 3, operation = 3, permissionType = 3 }) =>
    read(rsp.acls, req.describeAcls(3), {
      resources: [{ resourceType, patternType, acls: [{ operation, permissionType }] }],
    })
  const newer = { resourceType: 50, patternType: 51, operation: 52, permissionType: 53 }
  t.hasStrict(aclsWith(newer), [newer])
  const same = { operation: 52, permissionType: 53 }
  t.strictSame(req.deleteAcls(3, aclsWith(newer)).body.filters, [
    {
      ...same,
      resourceTypeFilter: 50,
      patternTypeFilter: 51,
      resourceNameFilter: '',
      principalFilter: '',
      hostFilter: '',
    },
  ])
  t.hasStrict(req.createAcls(3, aclsWith(newer)).body.creations, [
    { ...same, resourceType: 50, resourcePatternType: 51 },
  ])
  for (const field of Object.keys(newer)) {
    t.match(thrown(() => aclsWith({ [field]: 1 })).message, /has 'any', which only a filter can/)
    // Java reads every number that it lacks as 0.
    refusesValue(t, () => req.deleteAcls(3, aclsWith({ [field]: 0 })), `filters[0].${field}`)
    for (const wrong of [128, 52.5])
      refusesValue(t, () => req.deleteAcls(3, [{ [field]: wrong }]), `filters[0].${field}`)
  }
  t.match(thrown(() => aclsWith({ patternType: 2 })).message, /has 'match'/)

  const deletions = read(rsp.scramCredentials, req.describeUserScramCredentials(0, 'all'), {
    results: [{ user: 'a', credentialInfos: [{ mechanism: 3 }] }],
  })
  t.strictSame(req.alterUserScramCredentials(0, { deletions }).body.deletions, [{ name: 'a', mechanism: 3 }])

  const { authorizedOperations } = read(rsp.cluster, req.describeCluster(2), {
    clusterAuthorizedOperations: (1 << 7) | (1 << 30),
  })
  t.strictSame(authorizedOperations, ['alter', 30])
})

t.test("a newer broker's type of entity never becomes a wider entity", async (t) => {
  for (const entityType of ['tenant', '__proto__']) {
    const entity = [
      { entityType: 'user', entityName: 'a' },
      { entityType, entityName: null },
    ]
    const saved = read(rsp.quotas, req.describeClientQuotas(1), {
      entries: [{ entity, values: [{ key: 'k', value: 1 }] }],
    })
    t.match(thrown(() => req.alterClientQuotas(1, saved)).message, entityType)
  }
})

t.test("a token's HMAC is not printed", async (t) => {
  const [token] = ADMIN_RESULTS['rsp.delegationTokens']
  t.strictSame(token.hmac, BYTES)
  t.notMatch(inspect(token), /hmac/)
})

t.test("a classic member's bytes fail no other member", async (t) => {
  const assigning = (partitions) => encodeAssignment({ assignedPartitions: [{ topic: 'a', partitions }] })
  const membersOf = (protocolType, assignments, memberMetadata = encodeSubscription({ topics: ['a'], rackId: 'r' })) =>
    read(rsp.groups, req.describeGroups(5, ['g']), {
      groups: [
        {
          groupId: 'g',
          protocolType,
          members: assignments.map((memberAssignment) => ({ memberMetadata, memberAssignment })),
        },
      ],
    })[0].members
  const good = assigning([2])
  const partitions = [{ topic: 'a', partition: 2 }]
  const cut = Array.from(good.subarray(1), (_, index) => good.subarray(0, index + 1))
  t.hasStrict(membersOf('consumer', [...cut, good.with(0, 255), new Uint8Array(), Uint8Array.of(...good, 7), good]), [
    ...cut.map((assignment) => ({ topics: ['a'], partitions: null, assignment })),
    { partitions: null },
    { partitions: [] },
    { partitions },
    { rackId: 'r', topics: ['a'], partitions },
  ])
  t.hasStrict(membersOf('consumer', [good], BYTES), [{ topics: null, partitions }])
  t.hasStrict(membersOf('connect', [good]), [{ topics: null, partitions: null, assignment: good }])

  const large = assigning(Array(300_000).fill(0))
  t.strictSame(
    membersOf('consumer', [large, large, good]).map(({ partitions }) => partitions?.length),
    [300_000, undefined, 1],
    'they share one budget',
  )
})
