import { encodeBatch, req } from 'kafka-wire'
import {
  AddOffsetsToTxn,
  AddPartitionsToTxn,
  DescribeProducers,
  DescribeTransactions,
  EndTxn,
  Fetch,
  InitProducerId,
  ListOffsets,
  ListTransactions,
  OffsetFetch,
  Produce,
  TxnOffsetCommit,
  WriteTxnMarkers,
} from 'kafka-wire/schemas'
import { afterCommit } from '../group-clients.js'
import { TIME } from '../world.js'

const IDEMPOTENT = null
/** A marker is years newer than the records, so it would begin a segment, and Kafka reads one segment at a time. */
const ONE_SEGMENT = { 'log.roll.ms': 2 ** 50 }
const STATES = ['Empty', 'Ongoing', 'Ongoing', 'CompleteCommit', 'CompleteAbort', 'PrepareAbort', 'Dead', 'ongoing', '']
const PATTERNS = [
  null,
  null,
  '',
  '.*',
  '.*-t',
  't',
  '.*-[tu]',
  'k.{6}-(t|v)',
  '(?i).*-T',
  '(',
  '.*(?=t)',
  '(.*)\\1',
  '*',
]

/** By transactional id. */
const producersOf = (world) => world.notes('producers')
const someId = (random, world) => world.name(random.pick(['t', 't', 't', 'u']))
const groupOf = (random, world) => world.name(random.pick(['txn-g', 'txn-g', 'txn-h']))

/** Now and then as it was one epoch ago. */
function producerOf(random, world, transactionalId = someId(random, world)) {
  const known = producersOf(world).get(transactionalId)
  const isBehind = random.chance(0.08)
  return known && { ...known, transactionalId, producerEpoch: Math.max(0, known.producerEpoch - Number(isBehind)) }
}

function learnProducer(world, { body }, { errorCode, producerId, producerEpoch }) {
  if (errorCode === 0 && producerId >= 0n) producersOf(world).set(body.transactionalId, { producerId, producerEpoch })
}

const withProducer = (body) => (random, world, version) => {
  const producer = producerOf(random, world)
  return producer && body(producer, random, world, version)
}

/** Kafka writes the markers after it has answered. */
async function afterMarkers(side, { body: { transactionalId } }) {
  if (!transactionalId) return
  await side.until(
    req.describeTransactions(0, [transactionalId]),
    ({ transactionStates: [{ transactionState }] }) => !transactionState.startsWith('Prepare'),
  )
}

const sequenceKey = ({ producerId, producerEpoch }, name, index) => `${producerId} ${producerEpoch} ${name} ${index}`

export const produceInTransaction = {
  api: Produce,
  weight: 10,
  keeps: ['timeoutMs', 'acks', 'records', 'topicData', 'partitionData', 'index'],
  body(random, world, version) {
    const producer = producerOf(random, world, random.chance(0.2) ? IDEMPOTENT : undefined)
    if (!producer || version < 3) return undefined
    const { transactionalId, producerId, producerEpoch } = producer
    const transactional = transactionalId !== IDEMPOTENT && random.chance(0.95)
    const sent = []
    const batchFor = (name, index) => {
      const key = sequenceKey(producer, name, index)
      const { next = 0, count: lastCount = 1 } = world.notes('sequences').get(key) ?? {}
      const isRepeat = random.chance(0.1)
      const count = isRepeat ? lastCount : 1 + random.below(3)
      const firstSequence = Math.max(0, isRepeat ? next - count : next + (random.chance(0.08) ? 1 : 0))
      sent.push({ key, name, index, count, next: firstSequence + count })
      const records = Array.from({ length: count }, () => ({ key: 'k', value: 'v', timestamp: TIME }))
      return encodeBatch(records, { producerId, producerEpoch, firstSequence, transactional })
    }
    const topicData = world.places(random).map(({ name, id, indexes }) => ({
      name,
      topicId: id,
      partitionData: indexes.map((index) => ({ index, records: batchFor(name, index) })),
    }))
    world.notes('produced').set('last', sent)
    return { transactionalId, acks: -1, timeoutMs: 30_000, topicData }
  },
  learn(world, _, { responses }) {
    for (const { key, name, index, count, next } of world.notes('produced').get('last')) {
      const topic = responses.find((each) => each.name === name || each.topicId === world.topics.get(name)?.id)
      const isTaken = topic?.partitionResponses.some((each) => each.index === index && each.errorCode === 0)
      if (isTaken) world.notes('sequences').set(key, { next, count })
    }
  },
}

export const initProducer = {
  api: InitProducerId,
  weight: 3,
  body(random, world) {
    const transactionalId = random.chance(0.2) ? IDEMPOTENT : someId(random, world)
    const resumed = random.chance(0.5) ? producerOf(random, world, transactionalId) : undefined
    return { ...resumed, transactionalId, transactionTimeoutMs: random.pick([60_000, 900_000, 900_000, 900_001]) }
  },
  learn: learnProducer,
  settle: afterMarkers,
}

export const endTransaction = {
  api: EndTxn,
  weight: 4,
  body: withProducer((producer, random) => ({ ...producer, committed: random.chance(0.55) })),
  learn: learnProducer,
  settle: afterMarkers,
}

const isolationLevel = (random) => random.pick([1, 1, 1, 0])

export const area = {
  overlooked: [
    {
      // Beside an error it is the schema's default, and not the id that the mock gives its first producer.
      apis: [DescribeTransactions],
      apply({ transactionStates }) {
        for (const each of transactionStates) if (each.errorCode !== 0 && each.producerId === 0n) each.producerId = null
      },
    },
  ],
  kafka: { ...ONE_SEGMENT, 'transaction.abort.timed.out.transaction.cleanup.interval.ms': 2 ** 30 },
  mock: { configs: ONE_SEGMENT },
  moves: [
    initProducer,
    produceInTransaction,
    endTransaction,
    {
      api: AddPartitionsToTxn,
      weight: 5,
      body: withProducer(({ transactionalId, producerId, producerEpoch }, random, world) => ({
        v3AndBelowTransactionalId: transactionalId,
        v3AndBelowProducerId: producerId,
        v3AndBelowProducerEpoch: producerEpoch,
        v3AndBelowTopics: random.chance(0.5)
          ? [{ name: world.name('a'), partitions: [0, 1] }]
          : world.places(random).map(({ name, indexes }) => ({ name, partitions: indexes })),
      })),
    },
    {
      api: AddOffsetsToTxn,
      weight: 2,
      body: withProducer((producer, random, world) => ({ ...producer, groupId: groupOf(random, world) })),
    },
    {
      api: TxnOffsetCommit,
      weight: 3,
      body: withProducer((producer, random, world) => ({
        ...producer,
        groupId: groupOf(random, world),
        topics: world.places(random).map(({ name, id, indexes }) => ({
          name,
          topicId: id,
          partitions: indexes.map((partitionIndex) => ({
            partitionIndex,
            committedOffset: BigInt(random.below(9)),
            committedLeaderEpoch: random.pick([-1, 0]),
            committedMetadata: random.pick([null, '', 'm', 'm', 'x'.repeat(4097)]),
          })),
        })),
      })),
      settle: afterCommit,
    },
    {
      api: OffsetFetch,
      weight: 2,
      keeps: ['groupId', 'groups'],
      body(random, world) {
        const groupId = groupOf(random, world)
        const topics = random.chance(0.3)
          ? null
          : world.places(random).map(({ name, id, indexes }) => ({ name, topicId: id, partitionIndexes: indexes }))
        return { groupId, topics, groups: [{ groupId, topics }], requireStable: random.chance(0.6) }
      },
    },
    {
      api: WriteTxnMarkers,
      // A marker with a newer epoch would fence Kafka's coordinator, whose transaction would then never end.
      // And Kafka never answers if a partition comes twice.
      keeps: ['producerEpoch', 'coordinatorEpoch', 'topics', 'partitionIndexes'],
      body: withProducer(({ producerId, producerEpoch }, random, world) => ({
        markers: [
          {
            producerId,
            producerEpoch,
            transactionResult: random.chance(0.2),
            coordinatorEpoch: random.pick([0, 0, 0, -1]),
            transactionVersion: random.below(3),
            topics: world.places(random).map(({ name, indexes }) => ({ name, partitionIndexes: indexes })),
          },
        ],
      })),
    },
    {
      api: DescribeTransactions,
      weight: 2,
      body: (random, world) => ({ transactionalIds: random.list(1 + random.below(2), () => someId(random, world)) }),
    },
    {
      api: ListTransactions,
      weight: 2,
      keeps: ['durationFilter', 'producerIdFilters'],
      body: (random, world) => ({
        stateFilters: random.list(random.pick([0, 0, 1, 3]), () => random.pick(STATES)),
        producerIdFilters: random.list(random.pick([0, 0, 1]), () => producerOf(random, world)?.producerId ?? -1n),
        durationFilter: random.pick([-1n, -1n, -2n, 3_600_000n, 2n ** 62n]),
        transactionalIdPattern: random.pick(PATTERNS),
      }),
    },
    {
      api: DescribeProducers,
      weight: 2,
      body: (random, world) => ({
        topics: world.places(random).map(({ name, indexes }) => ({ name, partitionIndexes: indexes })),
      }),
    },
    {
      api: Fetch,
      weight: 3,
      keeps: [
        'maxWaitMs',
        'replicaId',
        'sessionId',
        'sessionEpoch',
        'isolationLevel',
        'topics',
        'partitions',
        'partition',
      ],
      body: (random, world) => ({
        maxWaitMs: 0,
        sessionEpoch: -1,
        isolationLevel: isolationLevel(random),
        topics: world
          .places(random)
          .slice(0, 1)
          .map(({ name, id, indexes }) => ({
            topic: name,
            topicId: id,
            partitions: indexes.map((partition) => ({
              partition,
              fetchOffset: BigInt(random.pick([0, 0, 1, 3, 6])),
              partitionMaxBytes: 1 << 20,
            })),
          })),
      }),
    },
    {
      api: ListOffsets,
      keeps: ['replicaId', 'timeoutMs', 'timestamp'],
      body: (random, world) => ({
        replicaId: -1,
        timeoutMs: 30_000,
        isolationLevel: isolationLevel(random),
        topics: world.places(random).map(({ name, indexes }) => ({
          name,
          partitions: indexes.map((partitionIndex) => ({
            partitionIndex,
            timestamp: random.pick([-1n, -1n, -2n, BigInt(TIME), BigInt(TIME + 1)]),
          })),
        })),
      }),
    },
  ],
}
