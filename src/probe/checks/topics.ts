// CreateTopics, CreatePartitions and DeleteTopics.

import { ZERO_UUID } from '../../codec/uuid.js'
import { CONFIG_SOURCES } from '../../facts/enums.js'
import * as req from '../../req/index.js'
import { CreatePartitions, type CreatePartitionsRequestInit } from '../../schemas/codecs/CreatePartitions.js'
import { CreateTopics, type CreateTopicsRequestInit } from '../../schemas/codecs/CreateTopics.js'
import { DeleteTopics } from '../../schemas/codecs/DeleteTopics.js'
import { ErrorCode, type ErrorName } from '../../schemas/errors.js'
import type { Check } from '../check.js'
import { SOME_ID, SOME_TEXT, atLeast, including, oneOf, partly } from '../expected.js'
import { ONE, write } from '../fixtures/records.js'
import {
  brokersOf,
  expectPartitions,
  leadersOf,
  newTopic,
  newTopicName,
  notFound,
  readyTopic,
  unchangedTopics,
} from '../fixtures/topics.js'
import type { ProbeClient } from '../probe-client.js'
import { Question, ask } from '../question.js'
import { expectSame, settingsIn } from '../verdicts.js'

const timeoutMs = 20_000
const SMALLEST = { numPartitions: 1, replicationFactor: 1 }

function refusesTopic(
  name: string,
  expected: ErrorName,
  topicOf: (client: ProbeClient) => Promise<Partial<req.NewTopic>> | Partial<req.NewTopic>,
): Check {
  return {
    api: CreateTopics,
    name,
    async run(client, version) {
      const topic = { name: newTopicName(client), ...SMALLEST, ...(await topicOf(client)) }
      await new Question(client, req.createTopics(version, [topic])).refused(expected)
    },
  }
}

async function expectLeaders(client: ProbeClient, name: string, nodeIds: readonly number[]): Promise<void> {
  const { partitions } = await readyTopic(client, name, nodeIds.length)
  const leaders = partitions.map(({ leader }) => leader.nodeId)
  expectSame('the leaders', leaders, nodeIds)
}

/** No broker has this id. */
const NO_BROKER = 0x7ffffff0

export const TOPIC_CHECKS: Check[] = [
  {
    api: CreateTopics,
    async run(client, version) {
      const name = newTopicName(client)
      await client.ok(req.createTopics(version, [{ name, numPartitions: 2, replicationFactor: 1 }]))
      await expectPartitions(client, name, 2)
    },
  },
  {
    api: CreateTopics,
    name: 'validateOnly creates nothing',
    min: 1,
    async run(client, version) {
      const topics = [{ name: newTopicName(client), ...SMALLEST }]
      for (const validateOnly of [true, false]) await client.ok(req.createTopics(version, topics, { validateOnly }))
    },
  },
  refusesTopic('a topic that exists is refused', 'TOPIC_ALREADY_EXISTS', async (client) => ({
    name: (await unchangedTopics(client))[0].name,
  })),
  refusesTopic('a bad name is refused', 'INVALID_TOPIC_EXCEPTION', (client) => ({
    name: `${client.cluster.newName()}!`,
  })),
  refusesTopic('more replicas than brokers are refused', 'INVALID_REPLICATION_FACTOR', () => ({
    replicationFactor: 0x7fff,
  })),
  refusesTopic('an unknown setting is refused', 'INVALID_CONFIG', () => ({ configs: { 'no.such.setting': '1' } })),
  {
    api: CreatePartitions,
    async run(client, version) {
      const { name } = await newTopic(client)
      await client.ok(req.createPartitions(version, [{ name, count: 2 }]))
      await expectPartitions(client, name, 2)
    },
  },
  {
    api: CreatePartitions,
    name: 'fewer partitions are refused',
    async run(client, version) {
      const [{ name }] = await unchangedTopics(client)
      await new Question(client, req.createPartitions(version, [{ name, count: 1 }])).refused('INVALID_PARTITIONS')
    },
  },
  {
    api: DeleteTopics,
    async run(client, version) {
      const { name } = await newTopic(client)
      await client.ok(req.deleteTopics(version, [name]))
      await expectPartitions(client, name, 0)
    },
  },
  refusesTopic('no partitions are refused', 'INVALID_PARTITIONS', () => ({ numPartitions: 0 })),
  refusesTopic('a bad value of a setting is refused', 'INVALID_CONFIG', () => ({
    configs: { 'retention.ms': 'soon' },
  })),
  {
    api: CreateTopics,
    name: 'several topics are created and described, and one fails alone',
    everyVersion: true,
    async run(client, version) {
      const [names, [existing]] = [[newTopicName(client), newTopicName(client)], await unchangedTopics(client)]
      const configs = [
        { name: 'retention.ms', value: '123456789' },
        { name: 'cleanup.policy', value: 'compact' },
      ]
      const topics = [...names, existing.name].map((name, index) => ({
        name,
        numPartitions: index + 1,
        replicationFactor: 1,
        configs,
      }))
      const created = {
        topicId: SOME_ID,
        replicationFactor: 1,
        configs: including(...configs.map((config) => ({ ...config, configSource: CONFIG_SOURCES.topic }))),
      }
      const answer = await ask(client, CreateTopics, { topics, timeoutMs }).expect({
        topics: [
          ...names.map((name, index) => ({ name, numPartitions: index + 1, ...created })),
          { name: existing.name, errorCode: ErrorCode.TOPIC_ALREADY_EXISTS, errorMessage: SOME_TEXT },
        ],
      })
      for (const [index, name] of names.entries()) {
        await expectPartitions(client, name, index + 1)
        const { topicId } = answer.topics.find((topic) => topic.name === name)!
        if (version >= 7) expectSame("the topic's id in Metadata", (await leadersOf(client, name))[0].topicId, topicId)
      }
    },
  },
  {
    api: CreateTopics,
    name: 'the response has the settings that DescribeConfigs gives',
    min: 5,
    async run(client) {
      const name = newTopicName(client)
      const { topics } = await ask(client, CreateTopics, { topics: [{ name, ...SMALLEST }], timeoutMs }).ok()
      const { results } = await client.setUp('DescribeConfigs', () =>
        client.ok(req.describeConfigs(client.versions, [{ type: 'topic', name }])),
      )
      const [created, described] = [settingsIn(topics[0]?.configs ?? []), settingsIn(results[0].configs)]
      for (const key of Object.keys(described)) expectSame(key, created[key], described[key])
    },
  },
  {
    api: CreateTopics,
    name: 'assignments place the partitions',
    async run(client) {
      const [name, brokers] = [newTopicName(client), await brokersOf(client)]
      const nodeIds = [brokers.at(-1)!.nodeId, brokers.at(-1)!.nodeId, brokers[0].nodeId]
      const placing = (brokerIds: number[][]): CreateTopicsRequestInit => {
        const assignments = brokerIds.map((ids, partitionIndex) => ({ partitionIndex, brokerIds: ids }))
        return { topics: [{ name, numPartitions: -1, replicationFactor: -1, assignments }], timeoutMs }
      }
      await ask(client, CreateTopics, placing([[nodeIds[0], NO_BROKER]])).refused('INVALID_REPLICA_ASSIGNMENT')
      await ask(client, CreateTopics, placing(nodeIds.map((nodeId) => [nodeId]))).ok()
      await expectLeaders(client, name, nodeIds)
    },
  },
  {
    api: CreateTopics,
    name: "-1 stands for the broker's defaults",
    min: 5,
    async run(client) {
      const name = newTopicName(client)
      const init = { topics: [{ name, numPartitions: -1, replicationFactor: -1 }], timeoutMs }
      const { topics } = await ask(client, CreateTopics, init).expect({
        topics: [partly({ name, numPartitions: atLeast(1), replicationFactor: atLeast(1) })],
      })
      await expectPartitions(client, name, topics[0].numPartitions)
    },
  },
  {
    api: CreatePartitions,
    name: 'several topics grow, but not under validateOnly',
    async run(client) {
      const names = [(await newTopic(client)).name, (await newTopic(client)).name]
      const unknown = newTopicName(client)
      const topics = names.map((name, index) => ({ name, count: index + 2, assignments: null }))
      const init = { topics: [...topics, { name: unknown, count: 2, assignments: null }], timeoutMs }
      const results = [...names.map((name) => ({ name })), notFound(unknown)]
      // Had the first request taken effect, the second would be refused.
      for (const validateOnly of [true, false])
        await ask(client, CreatePartitions, { ...init, validateOnly }).expect({ results })
      for (const { name, count } of topics) await expectPartitions(client, name, count)
    },
  },
  {
    api: CreatePartitions,
    name: 'assignments place the new partitions',
    async run(client) {
      const [{ name, partitions }, brokers] = [await newTopic(client), await brokersOf(client)]
      const { nodeId } = brokers.at(-1)!
      const placing = (...lists: number[][]): CreatePartitionsRequestInit => ({
        topics: [{ name, count: 3, assignments: lists.map((brokerIds) => ({ brokerIds })) }],
        timeoutMs,
      })
      for (const wrong of [[NO_BROKER], [nodeId, NO_BROKER]])
        await ask(client, CreatePartitions, placing([nodeId], wrong)).refused('INVALID_REPLICA_ASSIGNMENT')
      await ask(client, CreatePartitions, placing([nodeId], [nodeId])).ok()
      await expectLeaders(client, name, [partitions[0].leader.nodeId, nodeId, nodeId])
    },
  },
  {
    api: DeleteTopics,
    name: 'several topics are deleted, and an unknown one fails alone',
    everyVersion: true,
    async run(client) {
      const [topics, unknown] = [[await newTopic(client), await newTopic(client)], client.cluster.newName()]
      const topicNames = [...topics.map(({ name }) => name), unknown]
      await ask(client, DeleteTopics, { topicNames, topics: topicNames.map((name) => ({ name })), timeoutMs }).expect({
        responses: [...topics.map(({ name, id }) => ({ name, topicId: oneOf(id, ZERO_UUID) })), notFound(unknown)],
      })
      for (const { name } of topics) await expectPartitions(client, name, 0)
    },
  },
  {
    api: DeleteTopics,
    name: 'a topic is deleted by its id',
    min: 6,
    async run(client) {
      const { name, id } = await newTopic(client)
      const deletion = ask(client, DeleteTopics, { topics: [{ name: null, topicId: id }], timeoutMs })
      await deletion.expect({ responses: [{ name, topicId: id }] })
      await expectPartitions(client, name, 0)
      await deletion.refused('UNKNOWN_TOPIC_ID')
    },
  },
  {
    api: DeleteTopics,
    name: 'a topic that is created again is empty, and has a new id',
    async run(client, version) {
      const { name, id, partitions } = await newTopic(client)
      await write(client, partitions[0], ONE)
      await client.ok(req.deleteTopics(version, [name]))
      await expectPartitions(client, name, 0)
      const request = req.createTopics(client.versions, [{ name, ...SMALLEST }])
      await client.eventually(() => client.ok(request))
      const again = await readyTopic(client, name, 1)
      if (id !== ZERO_UUID) expectSame('whether the id is new', again.id !== id, true)
      expectSame('the first offset', await write(client, again.partitions[0], ONE), 0n)
    },
  },
]
