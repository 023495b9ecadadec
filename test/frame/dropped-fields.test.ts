// Every field of a request that its schema calls ignorable, at every version that lacks it.

import assert from 'node:assert/strict'
import { encode, make } from 'kafka-wire'
import { DeleteTopics, Produce, apis, fieldsOf } from 'kafka-wire/schemas'
import t from 'tap'
import { hex, range } from '../support/bytes.js'
import { refusesValue } from '../support/errors.js'
import { TOPIC_ID } from '../support/versions.js'

/** The request does the same without these. `docs/messages.md` lists them too. */
const DROPPED = [
  'ApiVersions.clientSoftwareName',
  'ApiVersions.clientSoftwareVersion',
  'Fetch.maxBytes',
  'Fetch.rackId',
  'Fetch.sessionEpoch',
  'Fetch.topics.partitions.highWatermark',
  'Fetch.topics.partitions.logStartOffset',
  'JoinGroup.reason',
  'LeaveGroup.members.reason',
  'ListOffsets.timeoutMs',
  'OffsetForLeaderEpoch.replicaId',
  'SyncGroup.protocolName',
  'SyncGroup.protocolType',
]

const VALUES = { bool: true, string: 'a', uuid: TOPIC_ID, struct: {} }
const inField = ({ name, array }, value) => ({ [name]: array ? [value] : value })

/** Gives `[path, version, body]`, where the body has only that field. */
function* absentFields(fields, [first, last]) {
  for (const field of fields) {
    const [min, max] = field.versions
    const absent = field.ignorable ? range(first, last).filter((version) => version < min || version > max) : []
    for (const version of absent) yield [field.name, version, inField(field, VALUES[field.type] ?? 1)]
    for (const [path, version, body] of absentFields(field.fields ?? [], field.versions))
      yield [`${field.name}.${path}`, version, inField(field, body)]
  }
}

function isRefused(build, path) {
  try {
    build()
    return false
  } catch (error) {
    assert.deepEqual([error.code, error.path.replaceAll('[0]', '')], ['NOT_IN_VERSION', path])
    return true
  }
}

t.test('make and encode drop only what changes nothing, and a codec drops all, as Java does', async (t) => {
  const dropped = new Set()
  for (const api of apis) {
    for (const [path, version, body] of absentFields(fieldsOf(api.request), [api.minVersion, api.maxVersion])) {
      const refuses = isRefused(() => make(api, version, body), path)
      assert.equal(
        isRefused(() => encode(null, 1, { api, version, body }), path),
        refuses,
      )
      if (!refuses) dropped.add(`${api.name}.${path}`)
      assert.doesNotThrow(() => api.request.encode(body, version))
    }
  }
  t.strictSame([...dropped].sort(), DROPPED, 'add a new field here, or to src/gen/kept-fields.ts')
})

t.test('data that is only where another version has it', async (t) => {
  refusesValue(t, () => make(DeleteTopics, 6, { topicNames: ['a'] }), 'topicNames', /v0 to v5/)
  const produce = (version, topic) => encode(null, 1, make(Produce, version, { topicData: [topic] }))
  const [byName, byId] = [{ name: 'a' }, { topicId: TOPIC_ID }]
  refusesValue(t, () => produce(13, byName), 'topicData[0].name', /Fill topicId/)
  refusesValue(t, () => produce(12, byId), 'topicData[0].topicId', /Fill name/)
  t.equal(hex(produce(13, { ...byName, ...byId })), hex(produce(13, byId)))
  t.equal(hex(produce(12, { ...byName, ...byId })), hex(produce(12, byName)))
})
