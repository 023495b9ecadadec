import { ApiVersions, Fetch, RequestHeader, apiByKey, apiByName, apis, fieldsOf } from 'kafka-wire/schemas'
import t from 'tap'
import { range, versionsOf } from '../support/bytes.js'

function fieldAt(message, path) {
  return path
    .split('.')
    .reduce((parent, name) => parent.fields.find((field) => field.name === name), { fields: fieldsOf(message) })
}

t.test('all the APIs', async (t) => {
  t.strictSame(
    apis.map(({ key }) => key),
    range(0, 94),
  )
  t.equal(apis.flatMap(versionsOf).length, 364)
  t.strictSame(
    apis.filter((api) => api.maxStableVersion < api.maxVersion).map(({ name }) => name),
    ['InitProducerId'],
  )
  t.equal(apiByKey(1), Fetch)
  t.equal(apiByName('ApiVersions'), ApiVersions)
  t.equal(apiByKey(74).name, 'ListConfigResources')
  t.strictSame([apiByKey(95), apiByKey(-1), apiByName('fetch'), apiByName('constructor')], Array(4).fill(undefined))
})

t.test('fields that Kafka 4 removed with their versions are back', async (t) => {
  const restored = [
    ['ListOffsets', 'request', 'topics.partitions.maxNumOffsets', [0, 0]],
    ['ListOffsets', 'response', 'topics.partitions.oldStyleOffsets', [0, 0]],
    ['OffsetCommit', 'request', 'topics.partitions.commitTimestamp', [1, 1]],
    ['DescribeConfigs', 'response', 'results.configs.isDefault', [0, 0]],
    ['AlterPartition', 'request', 'topics.topicName', [0, 1]],
  ]
  for (const [name, type, path, versions] of restored)
    t.strictSame(fieldAt(apiByName(name)[type], path).versions, versions)
})

t.test('the fields as data', async (t) => {
  t.strictSame(fieldAt(Fetch.request, 'clusterId'), {
    name: 'clusterId',
    type: 'string',
    versions: [12, 18],
    nullableVersions: [12, 18],
    tag: 0,
    taggedVersions: [12, 18],
    default: null,
    ignorable: true,
  })
  t.hasStrict(fieldAt(Fetch.request, 'topics'), { type: 'struct', array: true, structName: 'FetchRequestFetchTopic' })
  t.strictSame(
    fieldAt(Fetch.response, 'responses.partitions.snapshotId.epoch').versions,
    [12, 18],
    "cut to the parent's",
  )
  t.equal(fieldAt(RequestHeader, 'clientId').firstCompactVersion, Infinity)
  t.equal(fieldsOf({ name: 'toString' }), undefined)
  for (const message of apis.flatMap(({ request, response }) => [request, response])) {
    const decoded = message.decode(message.encode({}, message.maxVersion), message.maxVersion)
    t.strictSame(
      fieldsOf(message).map(({ name }) => name),
      Object.keys(decoded),
      message.name,
    )
  }
})
