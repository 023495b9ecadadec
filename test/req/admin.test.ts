import { req } from 'kafka-wire'
import t from 'tap'
import { refusesValue } from '../support/errors.js'
import { ORDERS, TOPIC_ID } from '../support/versions.js'

const COUNTS = { name: 'a', numPartitions: 1, replicationFactor: 1 }

t.test('createTopics', async (t) => {
  t.strictSame(req.createTopics(0, [{ name: 'a', assignments: [[1, 2]], configs: { 'retention.ms': '5' } }]).body, {
    topics: [
      {
        name: 'a',
        numPartitions: -1,
        replicationFactor: -1,
        assignments: [{ partitionIndex: 0, brokerIds: [1, 2] }],
        configs: [{ name: 'retention.ms', value: '5' }],
      },
    ],
    timeoutMs: 30_000,
    validateOnly: false,
  })
  t.equal(req.createTopics(4, [{ name: 'a' }]).body.topics[0].numPartitions, -1)
  refusesValue(t, () => req.createTopics(3, [{ name: 'a', numPartitions: 1 }]), 'replicationFactor', /needs v4/)
  refusesValue(t, () => req.createTopics(0, [COUNTS], { validateOnly: true }), 'validateOnly', /needs v1/)
  refusesValue(
    t,
    () => req.createTopics(7, [{ ...COUNTS, assignments: [[1]] }]),
    'topics[0].numPartitions',
    /assignments/,
  )
  refusesValue(t, () => req.createTopics(7, [{ name: 'a', partitions: 3 }]), 'topics[0].partitions', /numPartitions/)
  refusesValue(t, () => req.createTopics(7, [{ name: 'a', assignments: [1] }]), 'topics[0].assignments[0]')
  refusesValue(t, () => req.createTopics(7, ['a']), 'topics[0]')
  refusesValue(t, () => req.createTopics(7, [{}]), 'topics[0].name')
  refusesValue(t, () => req.createTopics(7, [COUNTS, COUNTS]), 'topics[1]', /twice/)
  for (const value of [60000, undefined]) {
    refusesValue(
      t,
      () => req.createTopics(7, [{ name: 'a', configs: { 'retention.ms': value } }]),
      'topics[0].configs.retention.ms',
    )
  }
})

t.test('createPartitions', async (t) => {
  const assignmentsFor = (assignments) =>
    req.createPartitions(3, [{ name: 'a', count: 2, assignments }]).body.topics[0].assignments
  t.strictSame([undefined, [], [[1]]].map(assignmentsFor), [null, null, [{ brokerIds: [1] }]])
  refusesValue(t, () => req.createPartitions(3, [{ name: 'a' }]), 'topics[0].count')
})

t.test('deleteTopics', async (t) => {
  t.strictSame(req.deleteTopics(5, ['a', ORDERS]).body.topicNames, ['a', 'orders'])
  t.strictSame(req.deleteTopics(6, ['a', ORDERS]).body.topics, [
    { name: 'a', topicId: 'A'.repeat(22) },
    { name: null, topicId: TOPIC_ID },
  ])
  refusesValue(t, () => req.deleteTopics(5, [{ id: TOPIC_ID }]), 'topics', /needs v6/)
  refusesValue(t, () => req.deleteTopics(5, 'a'), 'topics')
  refusesValue(t, () => req.deleteTopics(5, ['a'], { validateOnly: true }), 'validateOnly')
})

t.test('configs', async (t) => {
  const types = ['topic', 'broker', 'broker_logger', 'client_metrics', 'group', 4]
  const { resources } = req.describeConfigs(
    4,
    types.map((type) => ({ type, name: '1' })),
  ).body
  t.strictSame(
    resources.map(({ resourceType }) => resourceType),
    [2, 4, 8, 16, 32, 4],
  )
  t.equal(resources[0].configurationKeys, null)
  const described = (version) =>
    req.describeConfigs(version, [{ type: 'broker', name: 1 }], { includeSynonyms: true }).body
  t.strictSame(
    [0, 1].map((version) => described(version).includeSynonyms),
    [false, true],
  )
  t.equal(described(1).resources[0].resourceName, '1')
  refusesValue(t, () => req.describeConfigs(1, [{ type: 'cluster', name: '' }]), 'resources[0].type')

  const resource = { type: 'topic', name: 'a', configs: { a: 'b' } }
  refusesValue(t, () => req.alterConfigs(2, [{ type: 'topic', name: 'a' }]), 'resources[0].configs')
  refusesValue(
    t,
    () => req.alterConfigs(2, [{ ...resource, configs: new Map([['a', 'b']]) }]),
    'resources[0].configs',
    /Map/,
  )
  refusesValue(t, () => req.alterConfigs(2, [resource, resource]), 'resources[1]', /twice/)
})
