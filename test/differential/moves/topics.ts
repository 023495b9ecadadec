import { ErrorCode, req } from 'kafka-wire'
import {
  AlterPartitionReassignments,
  CreatePartitions,
  CreateTopics,
  DeleteTopics,
  DescribeTopicPartitions,
  ElectLeaders,
  ListPartitionReassignments,
  Metadata,
} from 'kafka-wire/schemas'
import { afterMetadata } from '../side.js'
import { UNKNOWN_ID } from '../world.js'

const NO_ID = 'AAAAAAAAAAAAAAAAAAAAAA'
const CONFIGS = [
  ['cleanup.policy', 'compact'],
  ['cleanup.policy', 'compact,delete'],
  ['compression.type', 'gzip'],
  ['compression.type', 'uncompressed'],
  ['compression.type', 'zstd'],
  ['max.message.bytes', '150'],
  ['message.timestamp.type', 'LogAppendTime'],
  ['message.timestamp.before.max.ms', '1000'],
  ['min.insync.replicas', '2'],
]

const some = (random, make) => random.list(random.pick([1, 1, 1, 2]), make)
const brokerIds = (random) => random.pick([[1], [1], [1], [1], [1], [2], [1, 1], [1, 2], []])
const mayCreate = ({ version, body }) => version < 4 || body.allowAutoTopicCreation
const autoCreated = (request, { topics = [] }) =>
  topics.filter(({ errorCode }) => mayCreate(request) && errorCode === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION)
const succeeded = ({ body }, results) => (body.validateOnly ? [] : results.filter(({ errorCode }) => errorCode === 0))

function newTopic(random, world) {
  const name = world.name(random.pick(['a', 'b', 'c', 'c', 'c', 'd', 'd', 'x.a', 'x_a']))
  const configs = random.list(random.pick([0, 0, 1, 2]), () => random.pick(CONFIGS))
  const shape = random.chance(0.25)
    ? {
        numPartitions: random.pick([-1, -1, -1, -1, 1]),
        replicationFactor: -1,
        assignments: some(random, (partitionIndex) => ({ partitionIndex, brokerIds: brokerIds(random) })),
      }
    : {
        numPartitions: random.pick([1, 1, 1, 2, 2, 3, -1, -1, 0, -2, 10_001]),
        replicationFactor: random.pick([1, 1, 1, -1]),
      }
  return { name, ...shape, configs: configs.map(([key, value]) => ({ name: key, value })) }
}

/** Waits until the broker leads the topics' partitions. */
async function settle(side, names) {
  await afterMetadata(side)
  for (const name of names) {
    const { partitions } = side.world.topics.get(name)
    for (let index = 0; index < partitions; index++) await side.ok(req.listOffsets(7, name, index, 'latest'))
  }
}

export const area = {
  moves: [
    {
      api: CreateTopics,
      weight: 2,
      // A hundred partitions would take Kafka long.
      keeps: ['timeoutMs', 'numPartitions'],
      body: (random, world) => ({
        topics: some(random, () => newTopic(random, world)),
        timeoutMs: 30_000,
        validateOnly: random.chance(0.15),
      }),
      learn(world, request, response) {
        for (const { name, topicId } of succeeded(request, response.topics)) {
          const { numPartitions, assignments, configs } = request.body.topics.find((topic) => topic.name === name)
          // Below v7 the id is not told, and stays one that no topic has.
          const id = topicId === NO_ID ? UNKNOWN_ID : topicId
          const recompresses = configs.some(
            ({ name: key, value }) => key === 'compression.type' && value !== 'uncompressed',
          )
          world.topics.set(name, {
            name,
            id,
            partitions: assignments.length || Math.max(1, numPartitions),
            recompresses,
            isTight: configs.some(({ name: key }) => key === 'max.message.bytes'),
          })
        }
      },
      settle: (side, request, response) =>
        settle(
          side,
          succeeded(request, response.topics ?? []).map(({ name }) => name),
        ),
    },
    {
      api: CreatePartitions,
      keeps: ['timeoutMs', 'count'],
      body: (random, world) => ({
        topics: some(random, () => {
          const { name, partitions } = world.topic(random)
          const more = partitions > 4 ? 0 : random.pick([1, 1, 1, 2, 0, -1, -9])
          const assignments = random.chance(0.3) ? some(random, () => ({ brokerIds: brokerIds(random) })) : null
          return { name, count: partitions + more, assignments }
        }),
        timeoutMs: 30_000,
        validateOnly: random.chance(0.15),
      }),
      learn(world, request, response) {
        for (const { name } of succeeded(request, response.results))
          world.topics.get(name).partitions = request.body.topics.find((topic) => topic.name === name).count
      },
      settle: (side, request, response) =>
        settle(
          side,
          succeeded(request, response.results ?? []).map(({ name }) => name),
        ),
    },
    {
      api: DeleteTopics,
      keeps: ['timeoutMs'],
      body(random, world) {
        // Topic `a` mostly stays, so that scripts have something to work on.
        const topics = some(random, () => world.topic(random)).filter(
          ({ name }) => name !== world.name('a') || random.chance(0.15),
        )
        const keyOf = ({ name, id }) =>
          random.pick([
            { name },
            { name },
            { name: null, topicId: id },
            { name: null, topicId: id },
            { name, topicId: id },
          ])
        return { topicNames: topics.map(({ name }) => name), topics: topics.map(keyOf), timeoutMs: 30_000 }
      },
      learn(world, request, response) {
        for (const { name } of succeeded(request, response.responses)) world.topics.delete(name)
      },
      settle: afterMetadata,
    },
    {
      api: Metadata,
      weight: 2,
      body(random, world, version) {
        const byId = version >= 10 && random.chance(0.3)
        const keyOf = ({ name, id }) =>
          byId && random.chance(0.8) ? { name: random.pick([null, name]), topicId: id } : { name }
        return {
          topics: random.chance(0.1) ? null : random.list(1 + random.below(3), () => keyOf(world.topic(random))),
          allowAutoTopicCreation: random.chance(0.2),
        }
      },
      learn(world, request, response) {
        for (const { name } of autoCreated(request, response))
          world.topics.set(name, { name, id: UNKNOWN_ID, partitions: 1 })
      },
      async settle(side, request, response) {
        for (const { name } of autoCreated(request, response)) await side.ok(req.listOffsets(7, name, 0, 'latest'))
      },
    },
    {
      api: DescribeTopicPartitions,
      weight: 2,
      body(random, world) {
        const topics = random.list(1 + random.below(4), () => ({ name: world.topic(random).name }))
        const cursor = { topicName: random.pick(topics).name, partitionIndex: random.below(3) }
        return {
          topics,
          responsePartitionLimit: random.pick([1, 2, 3, 4, 2000]),
          cursor: random.chance(0.5) ? cursor : null,
        }
      },
    },
    {
      api: AlterPartitionReassignments,
      keeps: ['timeoutMs'],
      body: (random, world) => ({
        allowReplicationFactorChange: random.chance(0.5),
        topics: world.places(random).map(({ name, indexes }) => ({
          name,
          partitions: indexes.map((partitionIndex) => ({
            partitionIndex,
            replicas: random.chance(0.2) ? null : brokerIds(random),
          })),
        })),
      }),
    },
    {
      api: ListPartitionReassignments,
      keeps: ['timeoutMs'],
      body: (random, world) => ({
        topics: world.places(random).map(({ name, indexes }) => ({ name, partitionIndexes: indexes })),
      }),
    },
    {
      api: ElectLeaders,
      keeps: ['timeoutMs'],
      body: (random, world) => ({
        electionType: random.below(2),
        topicPartitions: random.chance(0.1)
          ? null
          : world.places(random).map(({ name, indexes }) => ({ topic: name, partitions: indexes })),
      }),
    },
  ],
  overlooked: [
    {
      // A topic with a spoiled name would stay on Kafka, and reach into the next script.
      apis: [Metadata],
      skips: (request, { prefix }) =>
        mayCreate(request) &&
        request.body.topics?.some(({ name }) => /^[\w.-]{1,249}$/.test(name ?? '') && !name.startsWith(prefix)),
    },
    {
      // A page of all topics would have those of other scripts.
      apis: [DescribeTopicPartitions],
      skips: ({ body }) => body.topics.length === 0,
    },
  ],
}
