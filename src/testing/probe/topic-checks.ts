import { encode } from '../../frame/encode.js'
import { decodeResponse } from '../../frame/decode-response.js'
import { dataViewOf } from '../../codec/bytes.js'
import * as req from '../../req/index.js'
import * as rsp from '../../rsp/index.js'
import { AlterConfigs } from '../../schemas/codecs/AlterConfigs.js'
import { ApiVersions } from '../../schemas/codecs/ApiVersions.js'
import { CreatePartitions } from '../../schemas/codecs/CreatePartitions.js'
import { CreateTopics } from '../../schemas/codecs/CreateTopics.js'
import { DeleteTopics } from '../../schemas/codecs/DeleteTopics.js'
import { DescribeConfigs } from '../../schemas/codecs/DescribeConfigs.js'
import { IncrementalAlterConfigs } from '../../schemas/codecs/IncrementalAlterConfigs.js'
import { Metadata } from '../../schemas/codecs/Metadata.js'
import { ErrorCode, type ErrorName } from '../../schemas/errors.js'
import { expectSame, type Check } from './check.js'
import type { Lab } from './lab.js'
import type { OwnTopic } from './site.js'

const RETENTION = { 'retention.ms': '123456789' }
const unchanged = (lab: Lab): Promise<OwnTopic> => lab.shared('unchanged', () => lab.topic(2))

function hasPartitions(lab: Lab, name: string, count: number): Promise<void> {
  return lab.eventually(async () => expectSame('the count of partitions', (await lab.leaders(name)).length, count))
}

async function retentionOf(lab: Lab, versions: req.VersionChoice, name: string): Promise<string | null | undefined> {
  const { results } = await lab.ok(req.describeConfigs(versions, [{ type: 'topic', name, keys: ['retention.ms'] }]))
  return results[0]?.configs.find((config) => config.name === 'retention.ms')?.value
}

function alters(api: typeof AlterConfigs | typeof IncrementalAlterConfigs): Check {
  return {
    api,
    async run(lab, version) {
      const { name } = await lab.topic()
      const build = api === AlterConfigs ? req.alterConfigs : req.incrementalAlterConfigs
      await lab.ok<typeof api>(build(version, [{ type: 'topic', name, configs: RETENTION }]))
      await lab.eventually(async () =>
        expectSame(
          'retention.ms',
          await lab.setUp('DescribeConfigs', () => retentionOf(lab, lab.versions, name)),
          RETENTION['retention.ms'],
        ),
      )
    },
  }
}

function refusesTopic(
  name: string,
  expected: ErrorName,
  topicOf: (lab: Lab) => Promise<Partial<req.NewTopic>> | Partial<req.NewTopic>,
): Check {
  return {
    api: CreateTopics,
    name,
    async run(lab, version) {
      const topic = {
        name: lab.site.newName(lab.site.topics),
        numPartitions: 1,
        replicationFactor: 1,
        ...(await topicOf(lab)),
      }
      await lab.refused(req.createTopics(version, [topic]), undefined, expected)
    },
  }
}

export const TOPIC_CHECKS: Check[] = [
  {
    api: ApiVersions,
    async run(lab, version) {
      const { apiKeys } = await lab.ok(req.apiVersions(version))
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
    min: 3,
    async run(lab, version) {
      const frame = encode(null, 0x7fff0000, req.apiVersions(version))
      dataViewOf(frame).setInt16(6, 0x7fff)
      const { body } = decodeResponse({ api: ApiVersions, version: 0 }, (await (await lab.driver()).requestRaw(frame))!)
      expectSame('the error', body.errorCode, ErrorCode.UNSUPPORTED_VERSION)
    },
  },
  {
    api: Metadata,
    async run(lab, version) {
      const { name, id, leaders } = await unchanged(lab)
      const partitions = await lab.read(rsp.leaders, req.metadata(version, [{ name, id }]))
      expectSame(
        'the leaders',
        partitions.map(({ topic, leader }) => [topic, leader]),
        leaders.map((leader) => [name, leader]),
      )
    },
  },
  {
    api: Metadata,
    name: 'an unknown topic is reported',
    min: 4,
    run: (lab, version) =>
      lab.refused(req.metadata(version, [lab.site.newName(lab.site.topics)]), undefined, 'UNKNOWN_TOPIC_OR_PARTITION'),
  },
  {
    api: CreateTopics,
    async run(lab, version) {
      const name = lab.site.newName(lab.site.topics)
      await lab.ok(req.createTopics(version, [{ name, numPartitions: 2, replicationFactor: 1 }]))
      await hasPartitions(lab, name, 2)
    },
  },
  {
    api: CreateTopics,
    name: 'validateOnly creates nothing',
    min: 1,
    async run(lab, version) {
      const topics = [{ name: lab.site.newName(lab.site.topics), numPartitions: 1, replicationFactor: 1 }]
      for (const validateOnly of [true, false]) await lab.ok(req.createTopics(version, topics, { validateOnly }))
    },
  },
  refusesTopic('a topic that exists is refused', 'TOPIC_ALREADY_EXISTS', async (lab) => ({
    name: (await unchanged(lab)).name,
  })),
  refusesTopic('a bad name is refused', 'INVALID_TOPIC_EXCEPTION', (lab) => ({ name: `${lab.site.newName()}!` })),
  refusesTopic('more replicas than brokers are refused', 'INVALID_REPLICATION_FACTOR', () => ({
    replicationFactor: 0x7fff,
  })),
  refusesTopic('an unknown setting is refused', 'INVALID_CONFIG', () => ({ configs: { 'no.such.setting': '1' } })),
  {
    api: CreatePartitions,
    async run(lab, version) {
      const { name } = await lab.topic()
      await lab.ok(req.createPartitions(version, [{ name, count: 2 }]))
      await hasPartitions(lab, name, 2)
    },
  },
  {
    api: CreatePartitions,
    name: 'fewer partitions are refused',
    run: async (lab, version) =>
      lab.refused(
        req.createPartitions(version, [{ name: (await unchanged(lab)).name, count: 1 }]),
        undefined,
        'INVALID_PARTITIONS',
      ),
  },
  {
    api: DeleteTopics,
    async run(lab, version) {
      const { name } = await lab.topic()
      await lab.ok(req.deleteTopics(version, [name]))
      await hasPartitions(lab, name, 0)
    },
  },
  {
    api: DescribeConfigs,
    async run(lab, version) {
      const name = await lab.shared('configured', async () => {
        const topic = {
          name: lab.site.newName(lab.site.topics),
          numPartitions: 1,
          replicationFactor: 1,
          configs: RETENTION,
        }
        return lab.setUp('a topic', () => lab.ok(req.createTopics(lab.versions, [topic])).then(() => topic.name))
      })
      await lab.eventually(async () =>
        expectSame('retention.ms', await retentionOf(lab, version, name), RETENTION['retention.ms']),
      )
    },
  },
  alters(AlterConfigs),
  alters(IncrementalAlterConfigs),
]
