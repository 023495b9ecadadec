// Groups of the consumer protocol (KIP-848).

import { ConsumerGroupDescribe } from '../../schemas/codecs/ConsumerGroupDescribe.js'
import { ConsumerGroupHeartbeat } from '../../schemas/codecs/ConsumerGroupHeartbeat.js'
import { needing } from '../check.js'
import { partly } from '../expected.js'
import {
  assignedMember,
  beat,
  beatUntil,
  newMember,
  placesOf,
  soleMember,
  subscribing,
  untilAssigned,
  type AssignedMember,
} from '../fixtures/assigned-groups.js'
import { newGroup } from '../fixtures/groups.js'
import { newTopic, unchangedTopics } from '../fixtures/topics.js'
import type { ProbeClient } from '../probe-client.js'
import type { OwnTopic } from '../probed-cluster.js'
import { askAs } from '../question.js'
import { expectSame } from '../verdicts.js'
import { checksOfMembership } from './assigned-groups.js'

const api = ConsumerGroupHeartbeat
const STATIC_LEAVING_EPOCH = -2
const REBALANCE_TIMEOUT_MS = 500

/** Adds a second member, and returns once the first is told to give up partitions, which it has not done. */
async function startRevocation(
  client: ProbeClient,
  first: AssignedMember,
  topics: readonly OwnTopic[],
): Promise<AssignedMember> {
  const [second, owned] = [newMember(client, api, first), first.assigned]
  await beat(client, second, subscribing(topics))
  const hasLostSome = (): boolean => placesOf(first.assigned).length < placesOf(owned).length
  await beatUntil(client, [second, first], () =>
    expectSame('whether the first member has lost a partition', hasLostSome(), true),
  )
  return second
}

export const CONSUMER_GROUP_CHECKS = needing('the consumer protocol', [
  ...checksOfMembership(api, ConsumerGroupDescribe, 'consumer'),
  {
    api,
    name: 'a partition moves only after its owner has given it up',
    async run(client) {
      // Under the range assignor, the first member keeps one partition of each topic and loses the other.
      const [group, topics] = [await newGroup(client), [await newTopic(client, 2), await newTopic(client, 2)]]
      const first = await soleMember(client, api, group, topics, { serverAssignor: 'range' })
      const [owned, all] = [first.assigned, placesOf(first.assigned)]
      const second = await startRevocation(client, first, topics)
      // Any one of the revoked partitions holds the member back, wherever it stands in the list.
      const revoked = owned
        .flatMap(({ topicId, partitions }) => partitions.map((partition) => ({ topicId, partitions: [partition] })))
        .find((one) => !placesOf(first.assigned).includes(placesOf([one])[0]))!
      const kept = first.assigned.find(({ topicId }) => topicId === revoked.topicId)?.partitions ?? []
      const stillOwned = [
        ...first.assigned.filter(({ topicId }) => topicId !== revoked.topicId),
        { topicId: revoked.topicId, partitions: [...kept, ...revoked.partitions] },
      ]
      await beat(client, first, { topicPartitions: stillOwned })
      await beat(client, second)
      expectSame("the second member's assignment until then", placesOf(second.assigned), [])
      await beatUntil(client, [first, second], () =>
        expectSame('both assignments together', placesOf([...first.assigned, ...second.assigned]), all),
      )
    },
  },
  {
    api,
    name: 'a member that keeps a revoked partition past its rebalance timeout is removed',
    waits: true,
    async run(client) {
      const first = await assignedMember(client, api, { rebalanceTimeoutMs: REBALANCE_TIMEOUT_MS })
      const topics = await unchangedTopics(client)
      await untilAssigned(client, await startRevocation(client, first, topics), topics)
      await askAs(client, first, api).refused('UNKNOWN_MEMBER_ID')
    },
  },
  {
    api,
    name: 'a regular expression subscribes to the topics that it matches whole',
    min: 1,
    async run(client) {
      const [member, [matched, other]] = [newMember(client, api, await newGroup(client)), await unchangedTopics(client)]
      const init = { ...subscribing([]), subscribedTopicNames: null }
      await askAs(client, member, api, { ...init, subscribedTopicRegex: '(' }).refused('INVALID_REGULAR_EXPRESSION')
      await beat(client, member, { ...init, subscribedTopicRegex: `(${matched.name})|${other.name.slice(1)}` })
      await untilAssigned(client, member, [matched])
    },
  },
  {
    api,
    name: 'an unknown assignor is refused',
    async run(client) {
      const member = newMember(client, api, await newGroup(client))
      const init = { ...subscribing(await unchangedTopics(client)), serverAssignor: 'no-such-assignor' }
      await askAs(client, member, api, init).refused('UNSUPPORTED_ASSIGNOR')
    },
  },
  {
    api,
    name: 'a static member keeps its place while it is away',
    async run(client) {
      const instanceId = 'instance'
      const old = await assignedMember(client, api, { instanceId })
      const [next, init] = [newMember(client, api, old), { ...subscribing(await unchangedTopics(client)), instanceId }]
      await askAs(client, next, api, init).refused('UNRELEASED_INSTANCE_ID')
      await askAs(client, old, api, { instanceId, memberEpoch: STATIC_LEAVING_EPOCH }).expect(
        partly({ memberEpoch: STATIC_LEAVING_EPOCH }),
      )
      await beat(client, next, init)
      expectSame('the epoch', next.memberEpoch, old.memberEpoch)
      expectSame('the assignment', placesOf(next.assigned), placesOf(old.assigned))
    },
  },
])
