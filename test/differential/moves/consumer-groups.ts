import { setTimeout as sleep } from 'node:timers/promises'
import { decodeAssignment, encodeAssignment } from 'kafka-wire/payloads'
import * as apis from 'kafka-wire/schemas'
import { LONG_MS, anyGroupId, clientsOf, forgetStaleIds, pickClient } from '../group-clients.js'

const { ConsumerGroupDescribe, ConsumerGroupHeartbeat } = apis
const WRONG_PATTERNS = ['(', 'a**', '(?=a)', '(a)\\1', '[b-a]', 'a{1001}', '\\p{Nope}']
const ANY_CASE = '(?i:A)'
const SETTINGS = { 'group.consumer.assignment.interval.ms': 0 }

function subscriptionOf(random, world, { group, memberId }, version) {
  // With two topics in common, the uniform assignor goes by the order of their ids.
  const mayHaveBoth = group !== 'u' || memberId === 'one'
  const choices = [
    ['a'],
    ['a'],
    ['a'],
    ['b'],
    [],
    ['a', 'none'],
    ...(mayHaveBoth
      ? [
          ['a', 'b'],
          ['b', 'c', 'a'],
        ]
      : []),
  ]
  const names = random.pick(group === 'u' ? choices.slice(0, 7) : choices).map((name) => world.name(name))
  // Kafka matches a group's patterns at most every ten seconds, so a group has one, and its topics are there.
  const hasTopics = ['a', 'b'].every((name) => world.topics.has(world.name(name)))
  if (version === 0 || !hasTopics || random.chance(0.75))
    return { subscribedTopicNames: names, subscribedTopicRegex: random.pick([null, '', '']) }
  const regex = random.chance(0.2) ? random.pick(WRONG_PATTERNS) : world.name(group === 'u' ? ANY_CASE : '[a-b]+')
  world.notes('patterns').set(regex, group)
  return { subscribedTopicNames: group === 'u' ? [] : random.pick([null, [], names]), subscribedTopicRegex: regex }
}

const heartbeat = {
  api: ConsumerGroupHeartbeat,
  weight: 20,
  // A heartbeat that is wrong in these makes one more member, a timeout, or an assignment that goes by random ids.
  keeps: [
    'groupId',
    'memberId',
    'instanceId',
    'rebalanceTimeoutMs',
    'serverAssignor',
    'subscribedTopicRegex',
    'subscribedTopicNames',
  ],
  body(random, world, version) {
    const client = pickClient(random, world, 'consumer')
    const { group, instanceId, epoch, previous = 0 } = client
    const [a, b] = ['a', 'b'].map((name) => world.topics.get(world.name(name)))
    if (group === 'u' && a?.partitions === b?.partitions) return undefined
    const identity = { groupId: world.name(group), memberId: client.memberId, instanceId }
    const mayVote = group === 's' || client.memberId === 'one'
    const full = () => ({
      ...subscriptionOf(random, world, client, version),
      rebalanceTimeoutMs: LONG_MS,
      rackId: random.pick([null, null, 'rack']),
      serverAssignor: group === 'r' ? 'range' : random.pick(mayVote ? [null, 'uniform', 'range'] : [null]),
    })
    function join() {
      const body = { ...identity, ...full(), memberEpoch: 0, topicPartitions: [] }
      if (group !== 's' && !body.subscribedTopicNames?.length) body.subscribedTopicNames = [world.name('a')]
      return body
    }
    const beat = { ...identity, memberEpoch: epoch, topicPartitions: client.owned }
    if (random.chance(0.05)) {
      const wrong = [
        { groupId: ' ' },
        { instanceId: '' },
        { rebalanceTimeoutMs: -1 },
        { serverAssignor: 'sticky' },
        { subscribedTopicNames: null, subscribedTopicRegex: null },
      ]
      return { ...join(), ...random.pick(wrong) }
    }
    if (epoch <= 0 && random.chance(0.9)) {
      const restarted = group === 's' ? random.pick(['', 'first', 'second']) : random.pick(['~3', '~4'])
      return { ...join(), ...(instanceId && group !== 'u' && { memberId: restarted }) }
    }
    return random.pick([
      ...Array(5).fill(() => beat),
      ...Array(2).fill(() => ({ ...beat, topicPartitions: null })),
      ...Array(2).fill(() => ({ ...beat, ...full() })),
      () => ({ ...beat, ...full(), topicPartitions: client.ownedBefore ?? [] }),
      () => ({ ...beat, memberEpoch: previous, topicPartitions: random.pick([client.owned, client.ownedBefore]) }),
      () => ({ ...beat, ...random.pick([{ memberId: 'nobody' }, { instanceId: 'nobody' }, { instanceId: null }]) }),
      () => ({ ...identity, memberEpoch: -1 }),
      () => ({ ...identity, memberEpoch: instanceId ? -2 : epoch }),
      join,
    ])()
  },
  learn(world, { body }, { errorCode, memberId, memberEpoch, assignment }) {
    const client = clientsOf(world).consumer.find(
      ({ group, instanceId, memberId }) =>
        world.name(group) === body.groupId &&
        (memberId === body.memberId || (instanceId && instanceId === body.instanceId)),
    )
    if (client === undefined) return
    const isOut = ['UNKNOWN_MEMBER_ID', 'GROUP_ID_NOT_FOUND', 'FENCED_INSTANCE_ID'].includes(apis.errorName(errorCode))
    if (isOut) client.epoch = 0
    if (errorCode !== 0) return
    if (client.group === 's' && body.memberEpoch === 0) clientsOf(world).classic.at(-1).isIn = false
    if (memberEpoch === -1) forgetStaleIds(world, body.groupId)
    if (memberEpoch !== client.epoch) client.previous = client.epoch
    Object.assign(client, { memberId, epoch: memberEpoch })
    if (assignment === null) return
    // An assignment may outlive its topic.
    const names = world.notes('topic names')
    for (const { id, name } of world.topics.values()) names.set(id, name)
    const nameOf = (id) => names.get(id)
    const owned = assignment.topicPartitions.map(({ topicId, partitions }) => ({
      topicId,
      partitions: [...partitions].sort(),
    }))
    client.ownedBefore = client.owned
    client.owned = owned.sort((a, b) => (nameOf(a.topicId) < nameOf(b.topicId) ? -1 : 1))
  },
  // Kafka matches a pattern on another thread.
  settle: (_, { body }) => body.subscribedTopicRegex && sleep(25),
}

function sorted(bytes) {
  try {
    const assignment = decodeAssignment(bytes)
    assignment.assignedPartitions.sort((a, b) => (a.topic < b.topic ? -1 : 1))
    return bytes.length === 0 ? bytes : encodeAssignment(assignment)
  } catch {
    return bytes
  }
}

export const area = {
  borrows: [
    ...[apis.JoinGroup, apis.SyncGroup, apis.Heartbeat, apis.LeaveGroup, apis.ListGroups, apis.DeleteGroups],
    ...[apis.OffsetCommit, apis.CreateTopics, apis.CreatePartitions, apis.DeleteTopics],
  ],
  kafka: SETTINGS,
  moves: [
    heartbeat,
    {
      api: ConsumerGroupDescribe,
      weight: 6,
      body: (random, world) => ({ groupIds: random.list(random.pick([1, 1, 2]), () => anyGroupId(random, world)) }),
    },
  ],
  overlooked: [
    {
      text: "The mock does not copy three bugs of Kafka 4.4: (1) A tie between assignors can raise a group's epoch at every heartbeat. (2) A member that joins with no topic names can take the others' partitions, or leave them with none. (3) A JoinGroup with an unknown member id removes an empty consumer group.",
    },
    {
      // The topics inside an assignment are a list too.
      apis: [apis.SyncGroup, apis.DescribeGroups],
      apply(body) {
        body.assignment &&= sorted(body.assignment)
        for (const member of body.groups?.flatMap(({ members }) => members) ?? [])
          member.memberAssignment = sorted(member.memberAssignment)
      },
    },
    {
      text: 'A regex subscription finds a new topic at once. Kafka takes up to ten seconds.',
      apis: [apis.CreateTopics],
      // Only a spoiled request has this name.
      skips: ({ body }, world) =>
        world.notes('patterns').has(world.name(ANY_CASE)) && body.topics.some(({ name }) => name === world.name('A')),
    },
  ],
}
