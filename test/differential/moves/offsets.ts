import * as apis from 'kafka-wire/schemas'
import { afterCommit, anyGroupId, pickClient } from '../group-clients.js'

const { OffsetCommit, OffsetDelete, OffsetFetch } = apis
const METADATA = ['', '', '', null, 'note', 'é'.repeat(4096), 'x'.repeat(4097)]

function senderOf(random, world) {
  const client = pickClient(random, world)
  if (random.chance(0.3) || client.memberId === '') return { groupId: anyGroupId(random, world), epoch: -1 }
  const { group, memberId, instanceId: groupInstanceId, epoch, previous = epoch } = client
  const sent = random.pick([epoch, epoch, epoch, epoch, previous, epoch - 1, epoch + 1])
  return { groupId: world.name(group), memberId, groupInstanceId, epoch: sent }
}

const wantedOf = (random, world) =>
  random.chance(0.3)
    ? null
    : world.places(random).map(({ name, id, indexes }) => ({ name, topicId: id, partitionIndexes: indexes }))

export const area = {
  borrows: [
    ...[apis.JoinGroup, apis.SyncGroup, apis.LeaveGroup, apis.ConsumerGroupHeartbeat],
    ...[apis.ListGroups, apis.DeleteGroups, apis.CreateTopics, apis.DeleteTopics],
  ],
  moves: [
    {
      api: OffsetCommit,
      weight: 10,
      body(random, world) {
        const { epoch, ...sender } = senderOf(random, world)
        const topics = world.places(random).map(({ name, id, indexes }) => ({
          name,
          topicId: id,
          partitions: indexes.map((partitionIndex) => ({
            partitionIndex,
            committedOffset: BigInt(random.below(100)),
            committedLeaderEpoch: random.pick([-1, 0, 3]),
            committedMetadata: random.pick(METADATA),
          })),
        }))
        return { ...sender, generationIdOrMemberEpoch: epoch, topics }
      },
      settle: afterCommit,
    },
    {
      api: OffsetFetch,
      weight: 20,
      body(random, world) {
        const groups = random.list(random.pick([1, 1, 2]), () => {
          const { groupId, memberId, epoch } = senderOf(random, world)
          return { groupId, memberId, memberEpoch: epoch, topics: wantedOf(random, world) }
        })
        return { ...groups[0], groups, requireStable: random.chance(0.5) }
      },
    },
    {
      api: OffsetDelete,
      weight: 6,
      body: (random, world) => ({
        groupId: anyGroupId(random, world),
        topics: world.places(random).map(({ name, indexes }) => ({
          name,
          partitions: indexes.map((partitionIndex) => ({ partitionIndex })),
        })),
      }),
    },
  ],
  overlooked: [
    {
      text: "A commit that is refused for oversized metadata still creates its group. Kafka shows that group only after the coordinator's next write.",
    },
    {
      text: "With `versions: '3.9'`, v0 of OffsetCommit and OffsetFetch works like v1. Kafka 3.9 needs ZooKeeper for v0.",
      apis: [OffsetCommit, OffsetFetch],
      skips: ({ version }) => version === 0,
    },
  ],
}
