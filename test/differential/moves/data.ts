import { encodeBatch, scanBatches } from 'kafka-wire'
import {
  AlterReplicaLogDirs,
  DeleteRecords,
  DescribeLogDirs,
  DescribeProducers,
  DescribeTopicPartitions,
  Fetch,
  ListOffsets,
  OffsetForLeaderEpoch,
  Produce,
  CreatePartitions,
  CreateTopics,
  DeleteTopics,
} from 'kafka-wire/schemas'
import { setCrc } from '../../../src/codec/records/batch-crc.js'
import { TIME } from '../world.js'

/** Too high for a broker to give out, so the same on both sides. */
const PRODUCER_IDS = [2n ** 41n, 2n ** 41n + 1n]
const LARGE = 1 << 20

const nameOf = (world, { name, topic, topicId }) =>
  name || topic || [...world.topics.values()].find(({ id }) => id === topicId)?.name

/** What a script knows of a partition. It goes with its topic. */
function logOf(world, name, index) {
  const logs = ((world.topics.get(name) ?? {}).logs ??= [])
  return (logs[index] ??= { end: 0n, producers: new Map() })
}

/** Each changes a batch in place. Its CRC is set afterwards. */
const DAMAGE = [
  (view) => view.setBigInt64(35, -1n),
  (view) => view.setBigInt64(35, BigInt(TIME + 60_000)),
  (view) => view.setBigInt64(27, 2n * BigInt(TIME)),
  (view) => view.setBigInt64(0, 5n),
  (view) => view.setInt32(12, 7),
  (view) => view.setInt32(23, view.getInt32(23) + 1),
  (view) => view.setInt32(53, -1),
  (view) => view.setInt32(57, 0),
  (view) => [23, 57].forEach((at) => view.setInt32(at, view.getInt32(at) + 1)),
  (view) => [23, 57].forEach((at) => view.setInt32(at, view.getInt32(at) - 1)),
  (view) => view.setInt16(21, view.getInt16(21) | 0x08),
  (view) => view.setInt16(21, view.getInt16(21) | 0x20),
  (view) => view.getInt16(21) === 0 && view.setInt8(64, 4),
]

function damaged(random, batch) {
  const kind = random.below(DAMAGE.length + 4)
  if (kind === DAMAGE.length) return batch.subarray(0, -1)
  if (kind === DAMAGE.length + 1) return Buffer.concat([batch, batch])
  if (kind === DAMAGE.length + 2) return Buffer.concat([batch, batch.subarray(0, 20)])
  if (kind === DAMAGE.length + 3) return batch.with(-1, batch.at(-1) ^ 1)
  DAMAGE[kind](new DataView(batch.buffer, batch.byteOffset))
  setCrc(batch, 0, batch.length)
  return batch
}

function producerFields(random, { producers }) {
  const producerId = random.pick(PRODUCER_IDS)
  const { epoch = 0, next = 0, last = 0 } = producers.get(producerId) ?? {}
  const [producerEpoch, firstSequence] = random.pick([
    ...Array(5).fill([epoch, next]),
    [epoch, last],
    [epoch, last],
    [epoch, (next + 1) % 2 ** 31],
    [epoch + 1, 0],
    [epoch + 1, next],
    [Math.max(0, epoch - 1), next],
    [epoch, 2 ** 31 - 2],
  ])
  return { producerId, producerEpoch, firstSequence }
}

function batchOf(random, log, version) {
  const records = random.list(random.pick([1, 1, 1, 2, 3, 5]), () => ({
    key: random.pick(['k', 'k', 'k', 'l', 'l', 'm', '', null]),
    value: random.pick(['v', 'w'.repeat(40), '', null]),
    headers: random.chance(0.2) ? { h: random.pick(['x', null]) } : {},
    timestamp: random.chance(0.03) ? -1 : TIME + 1000 * random.below(10),
  }))
  const compression = random.pick(['none', 'none', 'none', 'gzip', 'snappy', 'lz4'])
  if (version < 3 || random.chance(0.02))
    return encodeBatch(
      records.map(({ key, value }) => ({ key, value, timestamp: TIME })),
      { magic: 1, compression },
    )
  const batch = encodeBatch(records, { compression, ...(random.chance(0.3) && producerFields(random, log)) })
  return random.chance(0.12) ? damaged(random, batch) : batch
}

function learnFromProduce(world, { body }, { responses }) {
  for (const topic of responses) {
    const name = nameOf(world, topic)
    const sent = body.topicData.filter((each) => nameOf(world, each) === name).flatMap((each) => each.partitionData)
    for (const { index, baseOffset } of topic.partitionResponses.filter(({ errorCode }) => errorCode === 0)) {
      const [batch] = scanBatches(sent.findLast((each) => each.index === index).records).batches
      const log = logOf(world, name, index)
      if (baseOffset < log.end) continue
      log.end = baseOffset + BigInt(Math.max(1, batch.recordCount))
      const { producerId, producerEpoch: epoch, firstSequence: last, recordCount } = batch
      log.producers.set(producerId, { epoch, last, next: (last + recordCount) % 2 ** 31 })
    }
  }
}

const offsetIn = (random, { end }) =>
  random.pick([0n, end, BigInt(random.below(Number(end) + 1)), BigInt(random.below(Number(end) + 2))])
const epochOf = (random) => random.pick([-1, -1, -1, 0, 0, 0, 0, 0, 0, 1])
const hasRecompressed = (world) => [...world.topics.values()].some(({ recompresses }) => recompresses)
export function learnDeleted(world, _, { topics }) {
  for (const { name, partitions } of topics)
    if (partitions.some(({ lowWatermark }) => lowWatermark > 0n)) world.topics.get(name).hasDeleted = true
}

const hasDeleted = (world, name) => world.topics.get(name)?.hasDeleted

function fetchBody(random, world, version) {
  const session = world.notes('fetch session', () => ({ id: 0, epoch: 0 }))
  const [sessionId, sessionEpoch] = random.pick([
    [0, -1],
    [session.id, random.pick([0, 0, -1])],
    ...Array(4).fill([session.id, session.epoch]),
  ])
  const limit = () => random.pick([LARGE, LARGE, LARGE, 0, 1, ...(hasRecompressed(world) ? [] : [100, 200, 400])])
  const places = () => world.places(random).map((place) => ({ ...place, topic: place.name, topicId: place.id }))
  return {
    maxWaitMs: random.pick([0, 0, 0, 1]),
    minBytes: random.pick([0, 1, 1, LARGE]),
    maxBytes: limit(),
    isolationLevel: random.below(2),
    ...(version >= 7 && { sessionId, sessionEpoch }),
    topics: (sessionEpoch > 0 && random.chance(0.3) ? [] : places()).map((place) => ({
      ...place,
      partitions: place.indexes.map((partition) => ({
        partition,
        currentLeaderEpoch: epochOf(random),
        fetchOffset: offsetIn(random, logOf(world, place.name, partition)),
        lastFetchedEpoch: epochOf(random),
        partitionMaxBytes: limit(),
      })),
    })),
    forgottenTopicsData: random.chance(0.2) ? places().map((place) => ({ ...place, partitions: place.indexes })) : [],
  }
}

const eachPartition = (random, world, make) =>
  world.places(random).map(({ name, indexes }) => ({
    name,
    topic: name,
    partitionIndexes: indexes,
    partitions: indexes.map((index) => make(index, logOf(world, name, index))),
  }))

export const area = {
  borrows: [CreateTopics, CreatePartitions, DeleteTopics],
  kafka: { 'producer.id.expiration.check.interval.ms': 2 ** 30, 'max.incremental.fetch.session.cache.slots': 100_000 },
  moves: [
    {
      api: Produce,
      weight: 8,
      keeps: ['timeoutMs'],
      body: (random, world, version) => ({
        acks: random.pick([-1, -1, 1]),
        timeoutMs: 30_000,
        topicData: world.places(random).map(({ name, id, indexes }) => ({
          name: random.chance(0.02) ? '__consumer_offsets' : name,
          topicId: id,
          partitionData: indexes.map((index) => ({
            index,
            records: batchOf(random, logOf(world, name, index), version),
          })),
        })),
      }),
      learn: learnFromProduce,
    },
    {
      api: Fetch,
      weight: 8,
      keeps: ['maxWaitMs'],
      body: fetchBody,
      learn(world, { body }, { errorCode, sessionId }) {
        if (errorCode !== 0 || (body.sessionId === 0 && sessionId === 0)) return
        const epoch = sessionId === 0 ? 0 : body.sessionEpoch + 1
        Object.assign(world.notes('fetch session'), { id: sessionId, epoch })
      },
    },
    {
      api: ListOffsets,
      weight: 4,
      keeps: ['timeoutMs'],
      body: (random, world) => ({
        replicaId: -1,
        isolationLevel: random.below(2),
        timeoutMs: 30_000,
        topics: eachPartition(random, world, (partitionIndex) => ({
          partitionIndex,
          currentLeaderEpoch: epochOf(random),
          timestamp: BigInt(
            random.pick([
              -1,
              -2,
              -3,
              -1 - random.below(7),
              TIME + 500 * random.below(22),
              TIME + 500 * random.below(22),
            ]),
          ),
          maxNumOffsets: 1 + random.below(3),
        })),
      }),
    },
    {
      api: OffsetForLeaderEpoch,
      body: (random, world) => ({
        replicaId: -1,
        topics: eachPartition(random, world, (partition) => ({
          partition,
          currentLeaderEpoch: epochOf(random),
          leaderEpoch: epochOf(random),
        })),
      }),
    },
    {
      api: DeleteRecords,
      keeps: ['timeoutMs'],
      body: (random, world) => ({
        timeoutMs: 30_000,
        topics: eachPartition(random, world, (partitionIndex, log) => ({
          partitionIndex,
          offset: random.chance(0.1) ? -1n : offsetIn(random, log),
        })),
      }),
      learn: learnDeleted,
    },
    { api: DescribeProducers, body: (random, world) => ({ topics: eachPartition(random, world, (index) => index) }) },
    {
      api: DescribeLogDirs,
      body: (random, world) => ({ topics: eachPartition(random, world, (index) => index) }),
      learn: (world, _, { results }) => world.notes('log dir').set('path', results[0]?.logDir),
    },
    {
      api: AlterReplicaLogDirs,
      body: (random, world) => ({
        dirs: [
          {
            path: world.notes('log dir').get('path') ?? '/no-such-log-dir',
            topics: eachPartition(random, world, (index) => index),
          },
        ],
      }),
    },
  ],
  overlooked: [
    {
      text: 'A Fetch returns only whole batches, while Kafka truncates the last one. A fetch session may therefore rotate its partitions differently.',
      apis: [Fetch],
      endsScript: ({ sessionId, responses }) =>
        sessionId !== 0 &&
        responses.some(({ partitions }) =>
          partitions.some(({ records }) => records?.length > 0 && scanBatches(records).batches.length === 0),
        ),
    },
    {
      text: "The mock has no disk, so DescribeLogDirs reports `maxLogBytes` as the volume's size.",
      apis: [DescribeLogDirs],
      apply: ({ results }) =>
        results.forEach((each) => Object.assign(each, { logDir: '', totalBytes: 0, usableBytes: 0 })),
    },
    {
      text: 'Deleted records immediately stop counting towards sizes and the highest timestamp. Kafka counts them until their segment is removed.',
      apis: [DescribeLogDirs, ListOffsets],
      skips: ({ api, body }, world) =>
        api === DescribeLogDirs
          ? (body.topics?.map(({ topic }) => topic) ?? [...world.topics.keys()]).some((name) => hasDeleted(world, name))
          : body.topics.some(
              ({ name, partitions }) =>
                hasDeleted(world, name) && partitions.some(({ timestamp }) => timestamp === -3n),
            ),
    },
    {
      text: 'A batch that is recompressed for `compression.type` may have a different size.',
      apis: [DescribeLogDirs, Produce],
      skips: ({ api, body }, world) =>
        api === DescribeLogDirs
          ? hasRecompressed(world)
          : body.topicData
              .map((key) => world.topics.get(nameOf(world, key)))
              .some((topic) => topic?.recompresses && topic.isTight),
    },
    {
      // This one is in `malformed.ts`.
      text: 'Every batch with unreadable records gets `INVALID_RECORD`. Kafka sometimes answers `UNKNOWN_SERVER_ERROR`, and stores a compressed batch whose records have wrong lengths.',
    },
    {
      text: 'The mock accepts Produce v0 to v2, which Kafka 4 advertises but refuses.',
      apis: [Produce],
      skips: ({ version }) => version < 3,
    },
    {
      text: 'The mock answers some requests that cause an internal error in Kafka: null records, an all-zero topic id, an empty topic name, and a cursor that overflows.',
      apis: [Produce, Fetch, DescribeTopicPartitions],
      skips: ({ api, version, body }) =>
        api === Produce
          ? body.topicData.some(({ partitionData }) => partitionData.some(({ records }) => records === null))
          : body.cursor?.partitionIndex === 2 ** 31 - 1 ||
            [...body.topics, ...(body.forgottenTopicsData ?? [])].some(({ name, topicId }) =>
              api === Fetch ? version >= 13 && /^A+$/.test(topicId) : name === '',
            ),
    },
  ],
}
