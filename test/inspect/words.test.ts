import { encode, encodeResponse, make, req } from 'kafka-wire'
import { explain, fromJson, toJson } from 'kafka-wire/inspect'
import { CreateAcls, DescribeGroups, ListConfigResources, ListOffsets } from 'kafka-wire/schemas'
import t from 'tap'

const wordsIn = (spans) => spans.filter(({ word }) => word !== undefined).map(({ value, word }) => [value, word])
const listing = (timestamp) => ({ topics: [{ partitions: [{ timestamp }] }] })

t.test('explain gives the word beside the number', async (t) => {
  t.strictSame(wordsIn(explain(encode('c', 1, req.listOffsets(7, 'a', 0, 'earliest')))), [
    [2, 'ListOffsets'],
    [1, 'read_committed'],
    [-2n, 'earliest'],
  ])
  const listed = make(ListConfigResources, 1, { resourceTypes: [2, 64, 32] })
  t.strictSame(
    wordsIn(explain(encode('c', 1, listed))).slice(1),
    [
      [2, 'topic'],
      [32, 'group'],
    ],
    'for the items of a list that have one',
  )

  const offsets = { api: ListOffsets, version: 7, correlationId: 1 }
  t.strictSame(
    wordsIn(explain(encodeResponse(offsets, listing(-1)), offsets)),
    [[0, 'NONE']],
    "a response's timestamp is no position",
  )
  const described = { api: DescribeGroups, version: 5, correlationId: 1 }
  const groups = [{ authorizedOperations: (1 << 3) | (1 << 20) }, { authorizedOperations: 0 }, { errorCode: 16 }]
  t.strictSame(
    wordsIn(explain(encodeResponse(described, { groups }), described)).map(([, word]) => word),
    ['NONE', 'read, 20', 'NONE', 'none', 'NOT_COORDINATOR', 'left out'],
  )
})

t.test('fromJson takes words, and toJson keeps numbers', async (t) => {
  const body = fromJson(CreateAcls.request, { creations: [{ operation: 'write', resourceType: 99 }] })
  t.strictSame(toJson(CreateAcls.request, body), { creations: [{ resourceType: 99, operation: 4 }] })
  t.strictSame(fromJson(ListConfigResources.request, { resourceTypes: ['topic', 4] }), { resourceTypes: [2, 4] })
  for (const given of ['latest', '-1', -1]) t.strictSame(fromJson(ListOffsets.request, listing(given)), listing(-1n))
  t.strictSame(
    fromJson(DescribeGroups.response, {
      groups: [{ errorCode: 'NOT_COORDINATOR', authorizedOperations: ['read', 20] }],
    }),
    { groups: [{ errorCode: 16, authorizedOperations: (1 << 3) | (1 << 20) }] },
  )
})

t.test('a wrong word gets an error with the field and the choices', async (t) => {
  const group = (fields) => [DescribeGroups.response, { groups: [fields] }]
  for (const [[message, json], text] of [
    [
      [CreateAcls.request, { creations: [{ permissionType: 'constructor' }] }],
      "creations[0].permissionType: 'constructor' is not a number or one of 'any', 'deny', 'allow'",
    ],
    [[ListOffsets.request, listing('newest')], "timestamp: 'newest' is not a number or one of 'latest', 'earliest'"],
    [[ListOffsets.response, listing('latest')], "timestamp: 'latest' is not an int64"],
    [group({ errorCode: 'NOT_CORDINATOR' }), "a name in ErrorCode; did you mean 'NOT_COORDINATOR'?"],
    [group({ authorizedOperations: ['read', 'wirte'] }), "groups[0].authorizedOperations[1]: 'wirte' is not"],
    [group({ authorizedOperations: [32] }), "authorizedOperations[0]: 32 is not a bit's position"],
    [group({ authorizedOperations: 'read' }), "'read' is not a number or a list"],
  ])
    t.throws(() => fromJson(message, json), { code: 'INVALID_VALUE', message: text })
})
