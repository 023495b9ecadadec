import assert from 'node:assert/strict'
import { ErrorCode, decodeResponse, encodeResponse, encodeResponseChunks } from 'kafka-wire'
import * as schemas from 'kafka-wire/schemas'
import { sample } from 'kafka-wire/testing'
import { rolldown } from 'rolldown'
import t from 'tap'
import { hex, versionsOf } from '../support/bytes.js'
import { refusesValue, thrown } from '../support/errors.js'
import { MOVES, bodyWith } from '../support/moved-bodies.js'

const { DescribeConfigs, FindCoordinator, Heartbeat, JoinGroup, LeaveGroup, Metadata, OffsetFetch, apis, fieldsOf } =
  schemas
const OMIT = { omitAbsentFields: true }

const write = (api, version, body, options = OMIT) => encodeResponse({ api, version, correlationId: 1 }, body, options)
const read = (api, version, body) => decodeResponse({ api, version }, write(api, version, body)).body
const has = (range, version) => range !== undefined && version >= range[0] && version <= range[1]

/** A version without a code for the whole response, and a body that has the code where that version does. */
const failed = [{ errorCode: 16 }]
const OUTER_CODES = {
  AddPartitionsToTxn: [3, { resultsByTopicV3AndBelow: [{ resultsByPartition: [{ partitionErrorCode: 16 }] }] }],
  DescribeLogDirs: [2, { results: failed }],
  ElectLeaders: [0, { replicaElectionResults: [{ partitionResult: failed }] }],
  Fetch: [6, { responses: [{ partitions: failed }] }],
  FindCoordinator: [4, { coordinators: failed }],
  Metadata: [12, { topics: failed }],
  OffsetFetch: [1, { topics: [{ partitions: failed }] }],
}

/** What the option must do, worked out from the field tables. */
function cutTo(version, fields, struct, isFlexible) {
  const result = isFlexible ? { unknownTags: struct.unknownTags } : {}
  for (const field of fields.filter(({ versions }) => has(versions, version))) {
    const value = struct[field.name]
    if (value === undefined || (value === null && !has(field.nullableVersions, version))) continue
    const inner = (item) => (item && field.fields ? cutTo(version, field.fields, item, isFlexible) : item)
    result[field.name] = field.array && value ? value.map(inner) : inner(value)
  }
  return result
}

const strictly = (api, version, body) =>
  write(api, version, cutTo(version, fieldsOf(api.response), body, version >= api.response.firstFlexibleVersion), {})

t.test("each version's samples are written at every other, or refused where data moved", async (t) => {
  const refusing = new Set()
  for (const api of apis)
    for (const from of versionsOf(api))
      for (const seed of [1, 2, 3]) {
        const body = sample(api.response, from, seed)
        for (const version of versionsOf(api)) {
          let frame
          try {
            frame = write(api, version, body)
          } catch (error) {
            assert.match(error.message, /has its data in/)
            assert.notEqual(version, from, error.message)
            refusing.add(api.name)
            continue
          }
          assert.equal(hex(frame), hex(strictly(api, version, body)), `${api.name} v${from} at v${version}`)
        }
      }
  t.strictSame(
    [...refusing].filter((name) => !MOVES.some(({ api }) => api === name) && !(name in OUTER_CODES)),
    [],
  )
})

for (const move of MOVES) {
  const api = schemas[move.api]
  t.test(`data that moved in ${[api.name, ...move.path].join('.')}`, async (t) => {
    const both = bodyWith(move, { ...move.older, ...move.newer })
    for (const version of versionsOf(api).filter((version) => version >= (move.since ?? 0))) {
      const [own, other] = version >= move.movedIn ? ['newer', 'older'] : ['older', 'newer']
      t.equal(hex(write(api, version, both)), hex(strictly(api, version, both)))
      for (const body of [move[own], {}, ...(move.alone === other ? [move[other]] : [])].map((one) =>
        bodyWith(move, one),
      ))
        t.equal(hex(write(api, version, body)), hex(strictly(api, version, body)))
      if (move.alone === other) continue
      const path = [...move.path.map((name) => `${name}[0]`), Object.keys(move[other])[0]].join('.')
      const reason = new RegExp(`^${api.name} v${version} response: .* in ${Object.keys(move[own])[0]},`)
      refusesValue(t, () => write(api, version, bodyWith(move, move[other])), path, reason, { code: 'NOT_IN_VERSION' })
    }
  })
}

t.test('a refusal never goes out as a success', async (t) => {
  for (const [name, [version, inside]] of Object.entries(OUTER_CODES)) {
    const api = schemas[name]
    refusesValue(t, () => write(api, version, { errorCode: 16 }), 'errorCode', /has no error/, {
      code: 'NOT_IN_VERSION',
    })
    t.equal(hex(write(api, version, { ...inside, errorCode: 16 })), hex(write(api, version, inside)))
  }
  refusesValue(t, () => write(OffsetFetch, 1, { errorCode: 16, topics: [{ partitions: [{}] }] }), 'errorCode')
  refusesValue(t, () => write(OffsetFetch, 8, { errorCode: 16 }), 'errorCode')
})

/** Fields that look as if their data could have moved, and that are left out with no check. */
const LEFT_OUT = {
  'the text of an error': ['FindCoordinator.errorMessage'],
  'moved to another API': ['Metadata.clusterAuthorizedOperations'],
  'new data': [
    'CreateTopics.topics.topicConfigErrorCode',
    'CreateTopics.topics.topicId',
    'DescribeConfigs.results.configs.synonyms',
    'DescribeQuorum.topics.partitions.currentVoters.replicaDirectoryId',
    'DescribeQuorum.topics.partitions.observers.replicaDirectoryId',
    'ListOffsets.topics.partitions.timestamp',
    'StreamsGroupHeartbeat.topologyDescriptionRequired',
  ],
}

t.test('every field that is not plainly additive is classified', async (t) => {
  const holdsCode = ({ name, fields }) => /errorCode$/i.test(name) || fields?.some(holdsCode)
  const suspects = (path, fields, [first, last]) =>
    fields.flatMap((field) => {
      const [min, max] = field.versions
      const replaces = fields.some(({ versions }) => versions[1] === min - 1)
      const isSuspect = max < last || (min > first && (replaces || field.type === 'uuid' || holdsCode(field)))
      const own = `${path}.${field.name}`
      return [...(isSuspect ? [own] : []), ...suspects(own, field.fields ?? [], field.versions)]
    })
  const found = apis.flatMap((api) => suspects(api.name, fieldsOf(api.response), [api.minVersion, api.maxVersion]))
  const moved = MOVES.flatMap((move) =>
    ['older', 'newer']
      .filter((shape) => shape !== move.alone)
      .flatMap((shape) => Object.keys(move[shape]).map((name) => [move.api, ...move.path, name].join('.'))),
  )
  t.strictSame(
    found.sort(),
    [
      ...moved,
      ...Object.keys(OUTER_CODES).map((name) => `${name}.errorCode`),
      ...Object.values(LEFT_OUT).flat(),
    ].sort(),
    'add a new one to LEFT_OUT, or to MOVES and src/frame/moved-fields.ts',
  )
})

t.test('a body that is empty or has only an error code', async (t) => {
  const errorCode = ErrorCode.NOT_COORDINATOR
  for (const api of apis) {
    const code = fieldsOf(api.response).find(({ name }) => name === 'errorCode')
    for (const version of versionsOf(api))
      for (const body of [{}, ...(has(code?.versions, version) ? [{ errorCode }] : [])])
        assert.equal(hex(write(api, version, body)), hex(strictly(api, version, body)))
  }
  t.equal(read(FindCoordinator, 3, { errorCode, coordinators: [{ errorCode }] }).errorCode, errorCode)
  t.strictSame(read(FindCoordinator, 4, { host: 'h', coordinators: [] }).coordinators, [], 'no key was asked for')
  t.strictSame(read(OffsetFetch, 7, { topics: [], groups: [{ groupId: 'g' }] }).topics, [], 'nothing is committed')
  t.equal(read(LeaveGroup, 2, { members: [{ memberId: 'm' }] }).errorCode, 0)
  t.equal(
    read(DescribeConfigs, 0, { results: [{ configs: [{ configSource: 1 }] }] }).results[0].configs[0].isDefault,
    false,
  )

  refusesValue(t, () => write(OffsetFetch, 7, { groups: [{ groupId: 'g' }] }), 'groups')
  refusesValue(t, () => write(OffsetFetch, 7, { topics: [], groups: [{ topics: [{ name: 'orders' }] }] }), 'groups')
  refusesValue(t, () => write(OffsetFetch, 7, { topics: [], groups: [{ errorCode }] }), 'groups')
  refusesValue(t, () => write(OffsetFetch, 8, { topics: [{ name: 'orders' }], groups: [] }), 'topics')
})

t.test('a null that the version does not allow becomes the default', async (t) => {
  const body = Object.freeze({ protocolName: null, memberId: 'm', unknownTags: [{ tag: 9, data: Uint8Array.of(1) }] })
  t.hasStrict(read(JoinGroup, 6, body), { ...body, protocolName: '' })
  t.hasStrict(read(JoinGroup, 7, body), body)
  t.strictSame(
    read(Metadata, 11, { topics: [{ name: null }, { name: 'b' }] }).topics.map(({ name }) => name),
    ['', 'b'],
  )
  refusesValue(t, () => write(JoinGroup, 6, { memberId: null }), 'memberId')
  refusesValue(t, () => write(JoinGroup, 6, { protocolName: null, membrId: 'm' }), 'membrId')
})

t.test('tags are left out where the version has none', async (t) => {
  const tags = [{ tag: 9, data: Uint8Array.of(1) }]
  const tagged = (version) => write(Heartbeat, version, { unknownTags: tags }, { ...OMIT, headerTags: tags })
  t.equal(hex(tagged(3)), hex(write(Heartbeat, 3, {}, {})))
  t.hasStrict(decodeResponse({ api: Heartbeat, version: 4 }, tagged(4)), {
    headerTags: tags,
    body: { unknownTags: tags },
  })
})

t.test('mistakes are still refused', async (t) => {
  refusesValue(t, () => write(Heartbeat, 0, { errorCod: 1 }), 'errorCod', /errorCode/, { code: 'UNKNOWN_FIELD' })
  refusesValue(t, () => write(Heartbeat, 0, { throttleTimeMs: 'long' }), 'throttleTimeMs')
  refusesValue(t, () => write(Heartbeat, 0, {}, { omitAbsentFields: 1 }), 'omitAbsentFields')
  t.equal(
    thrown(() => write(JoinGroup, 8, { skipAssignment: true }, { omitAbsentFields: false })).code,
    'NOT_IN_VERSION',
  )
})

t.test('in chunks', async (t) => {
  const chunks = encodeResponseChunks({ api: JoinGroup, version: 8, correlationId: 1 }, { skipAssignment: true }, OMIT)
  t.equal(hex(Buffer.concat(chunks)), hex(write(JoinGroup, 8, {}, {})))
})

t.test('a bundle holds no field table for it', async (t) => {
  const entry = `${process.cwd()}/entry.js`
  const source = `
    import { encodeResponse } from 'kafka-wire'
    import { Fetch } from 'kafka-wire/schemas'
    globalThis.result = encodeResponse({ api: Fetch, version: 4, correlationId: 1 }, {}, { omitAbsentFields: true })`
  const plugin = {
    name: 'entry',
    resolveId: (id) => (id === entry ? id : null),
    load: (id) => (id === entry ? source : null),
  }
  const bundle = await rolldown({ input: entry, platform: 'browser', plugins: [plugin] })
  const [{ code }] = (await bundle.generate({ minify: true })).output
  t.match(code, /FetchResponse/)
  t.notMatch(code, /structName|MetadataResponse/)
})
