// The facts, and the routing that has no I/O.

import { ErrorCode, make, req, rsp } from 'kafka-wire'
import { destinationsOf, effectOf, factsOf, joinResponses, judgeResponse, routeRequest } from 'kafka-wire/cluster'
import { errorResponse } from 'kafka-wire/inspect'
import * as schemas from 'kafka-wire/schemas'
import { sample } from 'kafka-wire/testing'
import t from 'tap'
import { API_FACTS } from '../../src/facts/apis.js'
import { TOPIC_NAME_FIELDS, isTopicName } from '../../src/facts/places.js'
import { range } from '../support/bytes.js'
import { refusesValue } from '../support/errors.js'
import { ORDERS, TOPIC_ID, TXN } from '../support/versions.js'

const { apis, fieldsOf } = schemas
const versionsOf = (api) => range(api.minVersion, api.maxVersion)
const decoded = ({ api, version }, body) => api.response.decode(api.response.encode(body, version), version)
const flatten = (fields) => fields.flatMap((field) => [field, ...flatten(field.fields ?? [])])
const at = (partition, more) => ({ topic: ORDERS, partition, ...more })
const produce = (count, options, more) =>
  req.produceMany(
    13,
    range(0, count - 1).map((partition) => at(partition, { records: [{}], ...more })),
    options,
  )

t.test('every API is classified, and its facts agree with its schema', async (t) => {
  t.strictSame(Object.keys(API_FACTS).sort(), apis.map(({ name }) => name).sort(), 'add a new API to src/facts/apis.ts')
  const having = (test) => apis.filter((api) => fieldsOf(api.request).some(test)).map(({ name }) => name)
  const failing = (names, test) => names.filter((name) => !test(API_FACTS[name]))
  t.strictSame(
    failing(
      having(({ entityType }) => entityType === 'groupId'),
      ({ goesTo }) => goesTo === 'group',
    ),
    ['AddOffsetsToTxn', 'ShareFetch', 'ShareAcknowledge'],
  )
  t.strictSame(
    failing(
      having(({ name }) => name === 'maxWaitMs'),
      ({ waits }) => waits,
    ),
    [],
  )
  const topicFields = apis.flatMap(({ request, response }) => flatten([...fieldsOf(request), ...fieldsOf(response)]))
  const spellings = new Set(topicFields.filter((field) => isTopicName(field) && !field.array).map(({ name }) => name))
  t.strictSame(
    [...spellings].sort(),
    [...TOPIC_NAME_FIELDS, 'sinkTopic'].sort(),
    'a sink is not what its entry is about',
  )
  t.strictSame(factsOf({ name: 'constructor' }), { goesTo: 'any', effect: 'changes' }, 'an API of your own')
})

t.test('at every version, a request finds its brokers, and its refusal is judged for all of it', async (t) => {
  const EXPECTED = { leader: 'leader', group: 'coordinator', transaction: 'coordinator', share: 'coordinator' }
  const [lost, misjudged] = [[], []]
  for (const api of apis.filter((api) => factsOf(api).goesTo in EXPECTED)) {
    for (const version of versionsOf(api)) {
      const requests = range(1, 30).map((seed) => ({ api, version, body: sample(api.request, version, seed) }))
      const isRouted = (request) => destinationsOf(request).every(({ type }) => type === EXPECTED[factsOf(api).goesTo])
      // An empty list leaves no place for a code.
      const refusalOf = (request) => errorResponse(request, ErrorCode.INVALID_REQUEST)
      const request = requests.find((one) => isRouted(one) && rsp.errors(one, refusalOf(one)).length > 0)
      if (request === undefined) lost.push(`${api.name} v${version}`)
      else if (judgeResponse(request, refusalOf(request)).some(({ action }) => action !== 'giveUp'))
        misjudged.push(`${api.name} v${version}`)
    }
  }
  t.strictSame({ lost, misjudged }, { lost: [], misjudged: [] })
})

t.test('destinationsOf', async (t) => {
  const coordinator = (keyType, key) => ({ type: 'coordinator', keyType, key })
  const share = make(schemas.ReadShareGroupState, 0, {
    groupId: 'g',
    topics: [{ topicId: TOPIC_ID, partitions: [{ partition: 2 }] }],
  })
  const configs = req.describeConfigs(4, [
    { type: 'broker', name: '2' },
    { type: 'topic', name: '2' },
    { type: 'broker', name: '' },
  ])
  for (const [request, expected] of [
    [produce(1), [{ type: 'leader', topic: 'orders', topicId: TOPIC_ID, partition: 0 }]],
    [req.describeGroups(5, ['a', '']), [coordinator('group', 'a'), coordinator('group', '')]],
    [req.txnOffsetCommit(3, TXN, 'g', [at(0, { offset: 1 })]), [coordinator('group', 'g')]],
    [req.addOffsetsToTxn(3, TXN, 'g'), [coordinator('transaction', 'tx')]],
    [req.initProducerId(4, null), [{ type: 'any' }]],
    [share, [coordinator('share', `g:${TOPIC_ID}:2`)]],
    [configs, [{ type: 'broker', nodeId: 2 }, { type: 'any' }, { type: 'any' }]],
    [req.deleteTopics(5, ['a']), [{ type: 'controller' }]],
    [req.listGroups(4), [{ type: 'all' }]],
    [make(schemas.Fetch, 12, { sessionId: 1, sessionEpoch: 1 }), [{ type: 'named' }]],
  ])
    t.strictSame(destinationsOf(request), expected, request.apiName)
})

t.test('routeRequest and joinResponses', async (t) => {
  const request = req.describeGroups(5, ['a', 'b', 'c'])
  const parts = routeRequest(request, ({ key }) => (key === 'b' ? 2 : 1))
  t.strictSame(
    [...parts].map(([nodeId, { body }]) => [nodeId, body.groups]),
    [
      [1, ['a', 'c']],
      [2, ['b']],
    ],
  )
  const answers = [...parts.values()].map(({ body }) => ({ groups: body.groups.map((groupId) => ({ groupId })) }))
  t.strictSame(joinResponses(request, answers).groups, [{ groupId: 'a' }, { groupId: 'b' }, { groupId: 'c' }])

  const folder = (name) => ({ results: [{ logDir: '/data', topics: [{ name }] }] })
  t.equal(joinResponses(req.describeLogDirs(4, 'all'), [folder('a'), folder('b')]).results.length, 2)

  const { body } = req.fetchMany(12, [at(0, { offset: 0 }), at(1, { offset: 0 })])
  const inSession = make(schemas.Fetch, 12, { ...body, sessionEpoch: 0 })
  refusesValue(t, () => routeRequest(inSession, ({ partition }) => partition), 'request', /session is with one broker/)
  t.equal(routeRequest(inSession, () => 1).get(1), inSession)
})

t.test('effectOf', async (t) => {
  const idempotent = produce(2, { txn: { ...TXN, transactionalId: null } }, { firstSequence: 0 })
  const mixed = produce(2)
  mixed.body.topicData[0].partitionData[0] = idempotent.body.topicData[0].partitionData[0]
  const cases = {
    changes: [
      produce(1),
      mixed,
      req.deleteRecords(2, [at(0, { offset: 'latest' })]),
      make(schemas.Fetch, 12, { sessionId: 1 }),
    ],
    idempotent: [idempotent, req.deleteRecords(2, [at(0, { offset: 1 })])],
    reads: [req.createTopics(7, [{ name: 'a' }], { validateOnly: true }), req.fetch(12, 'a', 0, 0)],
  }
  for (const [effect, requests] of Object.entries(cases))
    t.strictSame(requests.map(effectOf), Array(requests.length).fill(effect))
})

t.test('judgeResponse', async (t) => {
  const ANSWERS = [
    { baseOffset: 7 },
    { errorCode: ErrorCode.NOT_LEADER_OR_FOLLOWER, baseOffset: -1 },
    { errorCode: ErrorCode.NOT_LEADER_OR_FOLLOWER, baseOffset: 7 },
    { errorCode: ErrorCode.NOT_ENOUGH_REPLICAS, baseOffset: -1 },
    { errorCode: ErrorCode.REQUEST_TIMED_OUT, baseOffset: -1 },
    { errorCode: ErrorCode.MESSAGE_TOO_LARGE, baseOffset: -1 },
  ]
  const judge = (request) => {
    const partitionResponses = ANSWERS.map((answer, index) => ({ ...answer, index }))
    const body = decoded(request, { responses: [{ topicId: TOPIC_ID, partitionResponses }] })
    return judgeResponse(request, body).map(({ action, mayHaveBeenApplied, request }) => [
      action,
      mayHaveBeenApplied,
      request.body.topicData[0].partitionData.map(({ index }) => index),
    ])
  }
  t.strictSame(judge(produce(6)), [
    ['done', false, [0]],
    ['lookUp', false, [1]],
    ['giveUp', true, [2, 4]],
    ['wait', false, [3]],
    ['giveUp', false, [5]],
  ])
  t.strictSame(judge(produce(6, { txn: { ...TXN, transactionalId: null } }, { firstSequence: 0 })), [
    ['done', false, [0]],
    ['lookUp', false, [1]],
    ['lookUp', true, [2]],
    ['wait', false, [3]],
    ['wait', true, [4]],
    ['giveUp', false, [5]],
  ])

  const actionsOf = (request, body) => judgeResponse(request, decoded(request, body)).map(({ action }) => action)
  const twice = { responses: [{ topicId: TOPIC_ID, partitionResponses: [ANSWERS[2], ANSWERS[1]] }] }
  t.strictSame(actionsOf(produce(1), twice), ['giveUp'], 'two answers for one partition')
  const deletion = req.deleteAcls(3, [{ resourceType: 'topic' }, { resourceType: 'group' }])
  const filterResults = (...codes) => ({ filterResults: codes.map((errorCode) => ({ errorCode })) })
  t.strictSame(actionsOf(deletion, filterResults(41, 41)), ['lookUp'])
  t.strictSame(actionsOf(deletion, filterResults(0, 41)), ['giveUp'], 'a list that answers by position is not split')
  t.strictSame(actionsOf(req.metadata(12, ['a']), { topics: [{ name: 'a', errorCode: 5 }] }), ['giveUp'])
  const inSession = make(schemas.Fetch, 12, { ...req.fetch(12, 'a', 0, 0).body, sessionId: 1, sessionEpoch: 1 })
  t.strictSame(actionsOf(inSession, errorResponse(inSession, ErrorCode.NOT_LEADER_OR_FOLLOWER)), ['giveUp'])
})
