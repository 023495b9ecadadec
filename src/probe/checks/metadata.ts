// ApiVersions, Metadata and DescribeTopicPartitions.

import { dataViewOf } from '../../codec/bytes.js'
import { decodeResponse } from '../../frame/decode-response.js'
import { encode } from '../../frame/encode.js'
import * as req from '../../req/index.js'
import * as rsp from '../../rsp/index.js'
import { ApiVersions } from '../../schemas/codecs/ApiVersions.js'
import { CreateTopics } from '../../schemas/codecs/CreateTopics.js'
import { DescribeCluster } from '../../schemas/codecs/DescribeCluster.js'
import { DescribeTopicPartitions } from '../../schemas/codecs/DescribeTopicPartitions.js'
import { Metadata } from '../../schemas/codecs/Metadata.js'
import { ErrorCode } from '../../schemas/errors.js'
import type { Check } from '../check.js'
import { OPERATIONS, SOME_TEXT, atLeast, including, oneOf, partly } from '../expected.js'
import { filled, read } from '../fixtures/records.js'
import { brokersOf, newTopic, newTopicName, notFound, unchangedTopics } from '../fixtures/topics.js'
import type { ProbeClient } from '../probe-client.js'
import { newId, type OwnTopic } from '../probed-cluster.js'
import { ask } from '../question.js'
import { Skip, expectSame } from '../verdicts.js'

/** A topic with one replica of each partition. */
function described({ name, id, partitions }: OwnTopic, more: object = {}): object {
  return {
    name,
    topicId: id,
    partitions: partitions.map(({ leader: { nodeId }, leaderEpoch }, partitionIndex) => ({
      partitionIndex,
      leaderId: nodeId,
      leaderEpoch,
      replicaNodes: [nodeId],
      isrNodes: [nodeId],
    })),
    ...more,
  }
}

/** A topic that the broker made by itself has as many replicas as the broker chose. */
function createdTopics(client: ProbeClient): Promise<OwnTopic[]> {
  if (!client.has(CreateTopics)) throw new Skip('it needs CreateTopics')
  return unchangedTopics(client)
}

export const METADATA_CHECKS: Check[] = [
  {
    api: ApiVersions,
    async run(client, version) {
      const { apiKeys } = await client.ok(req.apiVersions(version))
      const listsItself = apiKeys.some(({ apiKey }) => apiKey === ApiVersions.key)
      expectSame('it lists itself', listsItself, true)
    },
  },
  {
    api: ApiVersions,
    name: 'a version that is too new is refused in v0',
    async run(client) {
      // Every later version has the header of v3.
      const frame = encode(null, 0x7fff0000, req.apiVersions(3))
      dataViewOf(frame).setInt16(6, 0x7fff)
      const response = await (await client.driver()).requestRaw(frame)
      const { body } = decodeResponse({ api: ApiVersions, version: 0 }, response!)
      expectSame('the error', body.errorCode, ErrorCode.UNSUPPORTED_VERSION)
    },
  },
  {
    api: Metadata,
    async run(client, version) {
      const [{ name, id, partitions }] = await unchangedTopics(client)
      const leaders = await client.read(rsp.leaders, req.metadata(version, [{ name, id }]))
      expectSame(
        'the leaders',
        leaders.map(({ topic, leader }) => [topic, leader]),
        partitions.map(({ leader }) => [name, leader]),
      )
    },
  },
  {
    api: Metadata,
    name: 'an unknown topic is reported',
    min: 4,
    async run(client) {
      const name = newTopicName(client)
      const lookup = ask(client, Metadata, { topics: [{ name }], allowAutoTopicCreation: false })
      await lookup.expect(partly({ topics: [notFound(name)] }))
      // A broker that creates it anyway answers alike at first, and topics are created in order.
      if (client.has(CreateTopics)) await newTopic(client)
      await lookup.refused('UNKNOWN_TOPIC_OR_PARTITION')
    },
  },
  {
    api: Metadata,
    name: 'several topics are described',
    everyVersion: true,
    async run(client) {
      const [topics, brokers] = [await createdTopics(client), await brokersOf(client)]
      await ask(client, Metadata, { topics: topics.map(({ name }) => ({ name })) }).expect({
        brokers,
        clusterId: SOME_TEXT,
        controllerId: oneOf(...brokers.map(({ nodeId }) => nodeId)),
        topics: topics.map((topic) => described(topic)),
      })
    },
  },
  {
    api: Metadata,
    name: 'the leader agrees on its epoch',
    min: 7,
    async run(client) {
      const own = await filled(client)
      const { batches } = await read(client, own)
      const partition = partly({ partitionIndex: own.partition, leaderEpoch: batches.at(-1)?.partitionLeaderEpoch })
      const topics = [partly({ partitions: including(partition) })]
      await ask(client, Metadata, { topics: [{ name: own.topic.name }] }).expect(partly({ topics }))
    },
  },
  {
    api: Metadata,
    name: 'null asks for all topics, and an empty list for none',
    min: 1,
    async run(client) {
      const topics = (await unchangedTopics(client)).map(({ name }) => partly({ name }))
      await ask(client, Metadata, { topics: null }).expect(partly({ topics: including(...topics) }))
      await ask(client, Metadata, { topics: [] }).expect(partly({ topics: [] }))
    },
  },
  {
    api: Metadata,
    name: 'a topic is found by its id',
    min: 12,
    async run(client) {
      const [[{ name, id }], unknown] = [await unchangedTopics(client), newId()]
      const topics = [partly({ name, topicId: id }), { topicId: unknown, errorCode: ErrorCode.UNKNOWN_TOPIC_ID }]
      const init = { topics: [id, unknown].map((topicId) => ({ name: null, topicId })) }
      await ask(client, Metadata, init).expect(partly({ topics }))
    },
  },
  {
    api: Metadata,
    name: 'authorized operations come when asked for',
    min: 8,
    max: 10,
    async run(client) {
      const [{ name }] = await unchangedTopics(client)
      const flags = { includeClusterAuthorizedOperations: true, includeTopicAuthorizedOperations: true }
      const topics = [partly({ topicAuthorizedOperations: OPERATIONS })]
      // A principal may be allowed nothing on the cluster.
      const expected = partly({ clusterAuthorizedOperations: atLeast(0), topics })
      await ask(client, Metadata, { topics: [{ name }], ...flags }).expect(expected)
    },
  },
  {
    api: Metadata,
    name: 'it agrees with DescribeCluster',
    min: 2,
    async run(client) {
      const { clusterId, brokers } = await client.setUp('DescribeCluster', () => ask(client, DescribeCluster, {}).ok())
      const expected = { clusterId, brokers: brokers.map((broker) => ({ ...broker, nodeId: broker.brokerId })) }
      await ask(client, Metadata, { topics: [] }).expect(partly(expected))
    },
  },
  {
    api: DescribeTopicPartitions,
    async run(client) {
      const [topics, unknown] = [await createdTopics(client), newTopicName(client)]
      const names = [...topics, { name: unknown }].map(({ name }) => ({ name }))
      await ask(client, DescribeTopicPartitions, { topics: names }).expect({
        topics: [
          ...topics.map((topic) => described(topic, { topicAuthorizedOperations: OPERATIONS })),
          notFound(unknown),
        ],
      })
    },
  },
  {
    api: DescribeTopicPartitions,
    name: 'a limit and a cursor page through the partitions',
    async run(client) {
      const topics = (await createdTopics(client)).toSorted((a, b) => (a.name < b.name ? -1 : 1))
      const pages = topics.flatMap(({ name, partitions }) =>
        partitions.map(({ partition }) => ({ topicName: name, partitionIndex: partition })),
      )
      for (const [index, page] of pages.entries()) {
        const init = { topics, responsePartitionLimit: 1, cursor: index === 0 ? null : page }
        await ask(client, DescribeTopicPartitions, init).expect({
          topics: [partly({ name: page.topicName, partitions: [partly(page)] })],
          nextCursor: pages[index + 1] ?? null,
        })
      }
    },
  },
]
