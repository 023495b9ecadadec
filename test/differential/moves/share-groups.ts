import { encodeBatch, make } from 'kafka-wire'
import {
  AlterShareGroupOffsets,
  CreatePartitions,
  DeleteGroups,
  DeleteRecords,
  DeleteShareGroupOffsets,
  DeleteTopics,
  DescribeShareGroupOffsets,
  IncrementalAlterConfigs,
  ListGroups,
  Produce,
  ShareAcknowledge,
  ShareFetch,
  ShareGroupDescribe,
  ShareGroupHeartbeat,
} from 'kafka-wire/schemas'
import { afterMetadata } from '../side.js'
import { TIME, UNKNOWN_ID } from '../world.js'
import { learnDeleted } from './data.js'
import { endTransaction, initProducer, produceInTransaction } from './transactions.js'

const [GAP, ACCEPT, RELEASE, REJECT, RENEW] = [0, 1, 2, 3, 4]
const GROUP_RESOURCE = 32
/** It never has a second member, so its assignments can be compared. */
const SOLO = 'share-solo'
const SETTINGS = {
  'share.auto.offset.reset': ['earliest', 'earliest', 'latest', 'by_duration:P36500D', 'by_duration:PT1H'],
  'share.isolation.level': ['read_committed', 'read_committed', 'read_uncommitted'],
  'share.delivery.count.limit': ['2', '3', '4'],
  'share.partition.max.record.locks': ['100'],
  'share.record.lock.duration.ms': ['60000'],
  'share.renew.acknowledge.enable': ['false', 'true'],
  'share.heartbeat.interval.ms': ['6000'],
  'share.session.timeout.ms': ['60000'],
}

const groupOf = (random, world) => world.name(random.pick([SOLO, SOLO, SOLO, SOLO, 'share-many']))
const noted = (world, kind, key, make) => {
  const notes = world.notes(kind)
  return notes.get(key) ?? notes.set(key, make()).get(key)
}
const placeKey = (topicId, index) => `${topicId} ${index}`
/** Older versions of CreateTopics do not tell a topic's id. */
const topicsWithIds = (world) => [...world.topics.values()].filter(({ id }) => id !== UNKNOWN_ID)
const allPlaces = (world) =>
  topicsWithIds(world).flatMap(({ id, partitions }) =>
    Array.from({ length: partitions }, (_, index) => placeKey(id, index)),
  )

/** The partitions that the broker has loaded for the group. */
const loadedIn = (world, groupId) => noted(world, 'loaded shares', groupId, () => new Set())
const sessionOf = (world, { groupId, memberId }) =>
  noted(world, 'share sessions', `${groupId} ${memberId}`, () => ({ epoch: 0, places: new Set(), held: new Map() }))
const fetcherOf = (random, world) => ({ groupId: groupOf(random, world), memberId: random.pick(['m', 'm', 'm', 'n']) })

const topicsOf = (places, batchesOf = () => []) =>
  [...new Set(places.map((key) => key.split(' ')[0]))].map((topicId) => ({
    topicId,
    partitions: places
      .filter((key) => key.startsWith(topicId))
      .map((key) => ({ partitionIndex: Number(key.split(' ')[1]), acknowledgementBatches: batchesOf(key) })),
  }))

/** Of ranges that the member was given: whole or in part, with one type or several. */
function acknowledgementsOf(random, held = [], types) {
  const ranges = held.length > 0 || random.chance(0.7) ? held : [{ firstOffset: 1n, lastOffset: 1n }]
  return ranges
    .filter(() => random.chance(0.85))
    .map(({ firstOffset: first, lastOffset: last }) => {
      const firstOffset = first + BigInt(random.chance(0.15) ? random.below(Number(last - first) + 1) : 0)
      const lastOffset = last - BigInt(random.chance(0.15) ? random.below(Number(last - firstOffset) + 1) : 0)
      const count = random.chance(0.25) ? Number(lastOffset - firstOffset) + 1 : 1
      return { firstOffset, lastOffset, acknowledgeTypes: random.list(count, () => random.pick(types)) }
    })
}

function without(held, { firstOffset, lastOffset }) {
  return held
    .flatMap((range) => [
      { ...range, lastOffset: range.lastOffset < firstOffset ? range.lastOffset : firstOffset - 1n },
      { ...range, firstOffset: range.firstOffset > lastOffset ? range.firstOffset : lastOffset + 1n },
    ])
    .filter((range) => range.firstOffset <= range.lastOffset)
}

function learnSession(world, { api, body }, { errorCode, responses }) {
  if (errorCode !== 0) return
  const session = sessionOf(world, body)
  session.epoch = body.shareSessionEpoch + 1
  if (body.shareSessionEpoch <= 0) session.places.clear()
  if (body.shareSessionEpoch < 0) return session.held.clear()
  const asked = new Map(
    body.topics.flatMap(({ topicId, partitions }) =>
      partitions.map((each) => [placeKey(topicId, each.partitionIndex), each.acknowledgementBatches]),
    ),
  )
  if (api === ShareFetch) for (const key of asked.keys()) session.places.add(key)
  for (const { topicId, partitions } of body.shareSessionEpoch > 0 ? (body.forgottenTopicsData ?? []) : [])
    for (const index of partitions) session.places.delete(placeKey(topicId, index))
  for (const { topicId, partitions } of responses) {
    for (const { partitionIndex, errorCode: code, acknowledgeErrorCode = code, acquiredRecords = [] } of partitions) {
      const key = placeKey(topicId, partitionIndex)
      const ended = (acknowledgeErrorCode === 0 ? (asked.get(key) ?? []) : []).filter(
        ({ acknowledgeTypes }) => !acknowledgeTypes.includes(RENEW),
      )
      const held = [...[...ended, ...acquiredRecords].reduce(without, session.held.get(key) ?? []), ...acquiredRecords]
      session.held.set(
        key,
        held.sort((a, b) => Number(a.firstOffset - b.firstOffset)),
      )
    }
  }
}

const offsetsOf = (groupId) => make(DescribeShareGroupOffsets, 1, { groups: [{ groupId, topics: null }] })

/** A release is saved after the answer, through the same queue as these reads. */
async function afterRelease(side, { body }) {
  if (body.shareSessionEpoch === -1 && body.groupId)
    for (let reads = 0; reads < 3; reads++) await side.send(offsetsOf(body.groupId))
}

/** Kafka gives the subscribed partitions their state a moment after the heartbeat. */
async function afterInitializing(side, { body: { groupId } }, { errorCode, memberEpoch }) {
  if (errorCode !== 0 || memberEpoch < 0) return
  const { groups } = await side.ok(make(ShareGroupDescribe, 1, { groupIds: [groupId] }))
  const topics = groups[0].members.flatMap(({ subscribedTopicNames }) =>
    subscribedTopicNames.flatMap((name) => side.world.topics.get(name) ?? []),
  )
  await side.until(offsetsOf(groupId), ({ groups: [group] }) =>
    topics.every(({ name, partitions }) =>
      group.topics.some((each) => each.topicName === name && each.partitions.length >= partitions),
    ),
  )
}

const heartbeat = {
  api: ShareGroupHeartbeat,
  weight: 5,
  keeps: ['memberId'],
  body(random, world) {
    const groupId = groupOf(random, world)
    const memberId = random.pick(groupId.endsWith(SOLO) ? ['m'] : ['m', 'm', 'n', 'n', 'o', '', 'x'.repeat(37)])
    const known = world.notes('share epochs').get(`${groupId} ${memberId}`) ?? 0
    const memberEpoch = known === 0 ? 0 : random.pick([known, known, known, known, known - 1, 0, -1, -1])
    const names = random
      .pick([['a'], ['a', 'b'], ['a', 'b'], ['b', 'c'], ['a', 'b', 'a'], []])
      .map((name) => world.name(name))
    const subscribedTopicNames = memberEpoch === 0 || random.chance(0.25) ? names : null
    return { groupId, memberId, memberEpoch, rackId: random.pick([null, null, 'r']), subscribedTopicNames }
  },
  learn(world, { body }, { errorCode, memberEpoch }) {
    if (errorCode === 0) world.notes('share epochs').set(`${body.groupId} ${body.memberId}`, Math.max(0, memberEpoch))
  },
  settle: afterInitializing,
}

/**
 * Kafka loads a partition beside the first fetch of it, and may answer before that is done. So a first fetch is of one
 * partition, and waits for it.
 */
const firstFetch = {
  api: ShareFetch,
  weight: 5,
  keeps: [
    'groupId',
    'maxWaitMs',
    'minBytes',
    'maxBytes',
    'maxRecords',
    'batchSize',
    'shareAcquireMode',
    'topics',
    'partitions',
    'partitionIndex',
    'shareSessionEpoch',
  ],
  body(random, world) {
    const fetcher = fetcherOf(random, world)
    const unloaded = allPlaces(world).filter((key) => !loadedIn(world, fetcher.groupId).has(key))
    if (unloaded.length === 0 || (!world.notes('share epochs').has(`${fetcher.groupId} m`) && random.chance(0.9)))
      return undefined
    const topics = topicsOf([random.pick(unloaded)])
    return { ...fetcher, maxWaitMs: 300, maxRecords: random.pick([1, 3, 500]), batchSize: 500, topics }
  },
  learn(world, request, response) {
    learnSession(world, request, response)
    for (const { topicId, partitions } of response.responses)
      for (const { partitionIndex, errorCode } of partitions)
        if (errorCode === 0) loadedIn(world, request.body.groupId).add(placeKey(topicId, partitionIndex))
  },
}

/** A partition whose state could not be saved is unloaded. */
function learnAnswer(world, request, response) {
  learnSession(world, request, response)
  const { groupId, shareSessionEpoch } = request.body
  if (shareSessionEpoch === -1 && world.notes('altered shares').has(groupId)) loadedIn(world, groupId).clear()
  for (const { topicId, partitions } of response.responses)
    for (const { partitionIndex, errorCode, acknowledgeErrorCode = errorCode } of partitions)
      if ([-1, 3, 6].includes(acknowledgeErrorCode)) loadedIn(world, groupId).delete(placeKey(topicId, partitionIndex))
}

const fetch = {
  api: ShareFetch,
  weight: 14,
  keeps: [
    'groupId',
    'memberId',
    'maxWaitMs',
    'maxBytes',
    'maxRecords',
    'batchSize',
    'partitionIndex',
    'acknowledgeTypes',
  ],
  body(random, world, version) {
    const fetcher = fetcherOf(random, world)
    const [session, loaded] = [sessionOf(world, fetcher), loadedIn(world, fetcher.groupId)]
    if (loaded.size === 0) return undefined
    const isUsable = (key) => loaded.has(key) || !allPlaces(world).includes(key)
    const epoch = [...session.places].every(isUsable) ? random.pick([...Array(14).fill(session.epoch), 0, -1]) : 0
    const strays = random.chance(0.05) ? [placeKey(world.topic(random).id, 99)] : []
    const places = [
      ...allPlaces(world).filter((key) => loaded.has(key) && random.chance(epoch === 0 ? 0.6 : 0.3)),
      ...strays,
    ]
    const forgotten = [...session.places].filter(() => random.chance(0.15))
    const kept = new Set([...places, ...(epoch === 0 ? [] : session.places)])
    const isRenewAck = version >= 2 && random.chance(0.07)
    const onlyAcknowledges = isRenewAck || epoch === -1 || random.chance(0.1)
    // Kafka fetches while it saves the request's acknowledgements, so whether it sees what they free is chance.
    const types = onlyAcknowledges ? [ACCEPT, RELEASE, isRenewAck ? RENEW : REJECT] : [ACCEPT, REJECT, GAP]
    const mayAcknowledge = onlyAcknowledges || !world.notes('altered shares').has(fetcher.groupId)
    const acknowledges = epoch !== 0 && mayAcknowledge && random.chance(0.4)
    // In what order Kafka fills several partitions depends on their ids, so only one is given tight limits.
    const [maxRecords, maxBytes] =
      kept.size > 1 ? [5000, 1 << 20] : [random.pick([1, 2, 3, 7, 500, -1]), random.pick([1, 200, 1 << 20, 1 << 20])]
    return {
      ...fetcher,
      shareSessionEpoch: epoch,
      isRenewAck,
      maxWaitMs: 0,
      minBytes: onlyAcknowledges ? 0 : random.below(2),
      maxBytes: isRenewAck ? 0 : maxBytes,
      maxRecords: onlyAcknowledges ? 0 : maxRecords,
      batchSize: random.pick([1, 2, 4, 500]),
      shareAcquireMode: random.below(2),
      topics: topicsOf(places, (key) => (acknowledges ? acknowledgementsOf(random, session.held.get(key), types) : [])),
      forgottenTopicsData: topicsOf(forgotten).map(({ topicId, partitions }) => ({
        topicId,
        partitions: partitions.map(({ partitionIndex }) => partitionIndex),
      })),
    }
  },
  learn: learnAnswer,
  settle: afterRelease,
}

const acknowledge = {
  api: ShareAcknowledge,
  weight: 10,
  body(random, world, version) {
    const fetcher = fetcherOf(random, world)
    const { epoch, held } = sessionOf(world, fetcher)
    if (epoch === 0 && random.chance(0.9)) return undefined
    const isRenewAck = version >= 2 && random.chance(0.2)
    const types = random.pick([[RELEASE], [RELEASE], [ACCEPT], [GAP, ACCEPT, RELEASE, isRenewAck ? RENEW : REJECT]])
    const places = allPlaces(world).filter((key) => random.chance(held.get(key)?.length ? 0.9 : 0.15))
    return {
      ...fetcher,
      shareSessionEpoch: random.chance(0.06) ? -1 : epoch,
      isRenewAck,
      topics: topicsOf(places, (key) => acknowledgementsOf(random, held.get(key), types)),
    }
  },
  learn: learnAnswer,
  settle: afterRelease,
}

const noteAltered = (world, { body }) => world.notes('altered shares').set(body.groupId ?? body.groupsNames[0], true)

export const area = {
  borrows: [CreatePartitions, DeleteTopics],
  kafka: { 'group.share.assignment.interval.ms': 0 },
  moves: [
    heartbeat,
    firstFetch,
    fetch,
    acknowledge,
    { ...initProducer, weight: 1 },
    { ...produceInTransaction, weight: 4 },
    { ...endTransaction, weight: 2 },
    {
      api: Produce,
      weight: 6,
      keeps: ['timeoutMs', 'acks', 'records', 'topicData', 'partitionData'],
      body(random, world, version) {
        const batch = () => random.list(random.pick([1, 2, 3, 5, 9, 70]), () => ({ key: 'k', timestamp: TIME }))
        const topicData = [...world.topics.values()].map(({ name, id, partitions }) => ({
          name,
          topicId: id,
          partitionData: Array.from({ length: partitions }, (_, index) => ({ index, records: encodeBatch(batch()) })),
        }))
        return version < 3 ? undefined : { acks: -1, timeoutMs: 30_000, topicData }
      },
    },
    {
      api: IncrementalAlterConfigs,
      weight: 2,
      keeps: ['resources', 'resourceType', 'resourceName', 'configs', 'name', 'configOperation', 'value'],
      body(random, world) {
        const resourceName = groupOf(random, world)
        const configs = Object.entries(SETTINGS)
          .filter(() => random.chance(0.4))
          .map(([name, values]) => ({ name, value: random.pick(values) }))
        if (configs.some(({ name }) => name.endsWith('locks'))) world.notes('altered shares').set(resourceName, true)
        return { resources: [{ resourceType: GROUP_RESOURCE, resourceName, configs }] }
      },
      settle: afterMetadata,
    },
    {
      api: DeleteRecords,
      keeps: ['timeoutMs'],
      body: (random, world) => ({
        timeoutMs: 30_000,
        topics: world.places(random).map(({ name, indexes }) => ({
          name,
          partitions: indexes.map((partitionIndex) => ({ partitionIndex, offset: BigInt(random.below(12)) })),
        })),
      }),
      learn: learnDeleted,
    },
    { api: ShareGroupDescribe, body: (random, world) => ({ groupIds: [groupOf(random, world)] }) },
    { api: ListGroups, body: (random) => ({ typesFilter: random.pick([[], ['share'], ['Share']]) }) },
    {
      api: DeleteGroups,
      keeps: ['groupsNames'],
      body: (random, world) => (random.chance(0.5) ? { groupsNames: [groupOf(random, world)] } : undefined),
      learn: noteAltered,
    },
    {
      api: DescribeShareGroupOffsets,
      weight: 4,
      // Kafka retries for many seconds before it answers about a partition that a topic lacks.
      keeps: ['partitions'],
      body: (random, world) => ({
        groups: random.list(random.pick([1, 1, 2]), () => ({
          groupId: groupOf(random, world),
          topics: random.chance(0.6)
            ? null
            : world.places(random).map(({ name, partitions }) => ({
                topicName: name,
                partitions: random.list(random.pick([1, 1, 1, 2, 2, 0]), () =>
                  random.chance(0.03) ? -1 : random.below(partitions),
                ),
              })),
        })),
      }),
    },
    {
      api: AlterShareGroupOffsets,
      // After a negative one, Kafka waits half a minute before it gives the request's other partitions a state.
      keeps: ['partitionIndex'],
      body: (random, world) => ({
        groupId: groupOf(random, world),
        topics: world.places(random).map(({ name, indexes }) => ({
          topicName: name,
          partitions: indexes.map((partitionIndex) => ({ partitionIndex, startOffset: BigInt(random.below(5)) })),
        })),
      }),
      learn: noteAltered,
    },
    {
      api: DeleteShareGroupOffsets,
      body: (random, world) => ({
        groupId: groupOf(random, world),
        topics: world.places(random).map(({ name }) => ({ topicName: name })),
      }),
      learn: noteAltered,
    },
  ],
  overlooked: [
    {
      text: 'An unknown topic id in a share session always gets `UNKNOWN_TOPIC_ID`. Kafka fails the whole request if it has an authorizer.',
      apis: [ShareFetch, ShareAcknowledge],
      skips: ({ body }, world) =>
        body.topics.some(({ topicId }) => !topicsWithIds(world).some(({ id }) => id === topicId)),
    },
    {
      text: "A share group's partitions are spread by Kafka's rules, but may go to different members.",
      apis: [ShareGroupHeartbeat, ShareGroupDescribe],
      apply(body, request) {
        const members = body.groups?.flatMap(({ groupId, members }) => (groupId.endsWith(SOLO) ? [] : members))
        for (const each of members ?? (request.body.groupId.endsWith(SOLO) ? [] : [body])) delete each.assignment
      },
    },
  ],
}
