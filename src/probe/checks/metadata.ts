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
import { brokersOf, newTopic, newTopicName, unchangedTopics } from '../fixtures/topics.js'
import type { ProbeClient } from '../probe-client.js'
import { newId, type OwnTopic } from '../probed-cluster.js'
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
      expectSame(
        'it lists itself',
        apiKeys.some(({ apiKey }) => apiKey === ApiVersions.key),
        true,
      )
    },
  },
  {
    api: ApiVersions,
    name: 'a version that is too new is refused in v0',
    async run(client) {
      // Every later version has the header of v3.
      const frame = encode(null, 0x7fff0000, req.apiVersions(3))
      dataViewOf(frame).setInt16(6, 0x7fff)
      const { body } = decodeResponse(
        { api: ApiVersions, version: 0 },
        (await (await client.driver()).requestRaw(frame))!,
      )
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
      const init = { topics: [{ name }], allowAutoTopicCreation: false }
      await client.expect(
        Metadata,
        undefined,
        init,
        partly({ topics: [{ name, errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION }] }),
      )
      // A broker that creates it anyway answers alike at first, and topics are created in order.
      if (client.has(CreateTopics)) await newTopic(client)
      await client.refuses(Metadata, undefined, init, 'UNKNOWN_TOPIC_OR_PARTITION')
    },
  },
  {
    api: Metadata,
    name: 'several topics are described',
    everyVersion: true,
    async run(client) {
      const [topics, brokers] = [await createdTopics(client), await brokersOf(client)]
      await client.expect(
        Metadata,
        undefined,
        { topics: topics.map(({ name }) => ({ name })) },
        {
          brokers,
          clusterId: SOME_TEXT,
          controllerId: oneOf(...brokers.map(({ nodeId }) => nodeId)),
          topics: topics.map((topic) => described(topic)),
        },
      )
    },
  },
  {
    api: Metadata,
    name: 'the leader agrees on its epoch',
    min: 7,
    async run(client) {
      const own = await filled(client)
      const { batches } = await read(client, own)
      const partitions = including(
        partly({ partitionIndex: own.partition, leaderEpoch: batches.at(-1)?.partitionLeaderEpoch }),
      )
      await client.expect(
        Metadata,
        undefined,
        { topics: [{ name: own.topic.name }] },
        partly({ topics: [partly({ partitions })] }),
      )
    },
  },
  {
    api: Metadata,
    name: 'null asks for all topics, and an empty list for none',
    min: 1,
    async run(client) {
      const topics = (await unchangedTopics(client)).map(({ name }) => partly({ name }))
      await client.expect(Metadata, undefined, { topics: null }, partly({ topics: including(...topics) }))
      await client.expect(Metadata, undefined, { topics: [] }, partly({ topics: [] }))
    },
  },
  {
    api: Metadata,
    name: 'a topic is found by its id',
    min: 12,
    async run(client) {
      const [[{ name, id }], unknown] = [await unchangedTopics(client), newId()]
      const topics = [partly({ name, topicId: id }), { topicId: unknown, errorCode: ErrorCode.UNKNOWN_TOPIC_ID }]
      await client.expect(
        Metadata,
        undefined,
        { topics: [id, unknown].map((topicId) => ({ name: null, topicId })) },
        partly({ topics }),
      )
    },
  },
  {
    api: Metadata,
    name: 'authorized operations come when asked for',
    min: 8,
    max: 10,
    async run(client) {
      const [{ name }] = await unchangedTopics(client)
      const init = {
        topics: [{ name }],
        includeClusterAuthorizedOperations: true,
        includeTopicAuthorizedOperations: true,
      }
      // A principal may be allowed nothing on the cluster.
      const clusterAuthorizedOperations = atLeast(0)
      await client.expect(
        Metadata,
        undefined,
        init,
        partly({ clusterAuthorizedOperations, topics: [partly({ topicAuthorizedOperations: OPERATIONS })] }),
      )
    },
  },
  {
    api: Metadata,
    name: 'it agrees with DescribeCluster',
    min: 2,
    async run(client) {
      const { clusterId, brokers } = await client.setUp('DescribeCluster', () =>
        client.call(DescribeCluster, undefined, {}),
      )
      const expected = { clusterId, brokers: brokers.map((broker) => ({ ...broker, nodeId: broker.brokerId })) }
      await client.expect(Metadata, undefined, { topics: [] }, partly(expected))
    },
  },
  {
    api: DescribeTopicPartitions,
    async run(client) {
      const [topics, unknown] = [await createdTopics(client), newTopicName(client)]
      await client.expect(
        DescribeTopicPartitions,
        undefined,
        { topics: [...topics, { name: unknown }].map(({ name }) => ({ name })) },
        {
          topics: [
            ...topics.map((topic) => described(topic, { topicAuthorizedOperations: OPERATIONS })),
            { name: unknown, errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION },
          ],
        },
      )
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
        const init = {
          topics: topics.map(({ name }) => ({ name })),
          responsePartitionLimit: 1,
          cursor: index === 0 ? null : page,
        }
        await client.expect(DescribeTopicPartitions, undefined, init, {
          topics: [partly({ name: page.topicName, partitions: [partly(page)] })],
          nextCursor: pages[index + 1] ?? null,
        })
      }
    },
  },
]
