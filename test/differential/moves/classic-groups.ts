import { encodeAssignment, encodeSubscription } from 'kafka-wire/payloads'
import * as apis from 'kafka-wire/schemas'
import { LONG_MS, anyGroupId, clientsOf, forgetStaleIds, pickClient, removeGroups } from '../group-clients.js'

const {
  ConsumerGroupHeartbeat,
  DeleteGroups,
  DescribeGroups,
  Heartbeat,
  JoinGroup,
  LeaveGroup,
  ListGroups,
  SyncGroup,
} = apis
const PROTOCOLS = [
  ['range'],
  ['range', 'sticky'],
  ['sticky', 'range'],
  ['roundrobin', 'sticky', 'range'],
  ['sticky'],
  [],
]
const STATES = ['Empty', 'stable', ' Stable ', 'PreparingRebalance', 'CompletingRebalance', 'Assigning', 'Reconciling']
const RETENTION = { 'offsets.retention.check.interval.ms': 2 ** 30 }

const senderOf = (world, { groupId, memberId }) =>
  clientsOf(world).classic.find((client) => world.name(client.group) === groupId && client.memberId === memberId)

function identityOf(random, world, client) {
  const generationId = client.epoch + random.pick([0, 0, 0, 0, 0, 0, 0, 0, 1, -1])
  const groupInstanceId = random.chance(0.95) ? client.instanceId : random.pick([null, 'i1'])
  return { groupId: world.name(client.group), memberId: client.memberId, groupInstanceId, generationId }
}

function protocolsOf(random, world, client) {
  if (client.protocols && random.chance(0.6)) return client.protocols
  const version = random.below(4)
  const topics = random.pick([['a'], ['a'], ['a', 'b'], ['b', 'c'], []]).map((name) => world.name(name))
  const ownedPartitions = version > 0 && random.chance(0.5) ? [{ topic: world.name('a'), partitions: [0, 1] }] : []
  const metadata = random.chance(0.05)
    ? Uint8Array.of(0, 0, 1)
    : encodeSubscription({ version, topics, ownedPartitions, ...(version === 3 && { rackId: 'rack' }) })
  client.hasTopics = topics.length > 0
  const names = client.group === 'g' || random.chance(0.1) ? random.pick(PROTOCOLS) : ['range']
  return (client.protocols = names.map((name) => ({ name, metadata })))
}

const join = {
  api: JoinGroup,
  weight: 8,
  mayWait: true,
  // A join that is wrong in these makes one more member, or a timeout.
  keeps: ['groupId', 'memberId', 'groupInstanceId', 'sessionTimeoutMs', 'rebalanceTimeoutMs', 'protocols'],
  body(random, world, version) {
    const client = pickClient(random, world, 'classic')
    const [first, second] = clientsOf(world).classic
    const isNew = client.memberId === '' || (client.instanceId !== null && random.chance(0.3))
    if (isNew && client.instanceId !== null && version < 5) return undefined
    // Only a static member's restart ends a request that waits.
    if (client.waits > 0 && !(isNew && client.instanceId !== null)) return undefined
    // The third never leads.
    if (client.number === 2 && !(first.isIn && second.isIn)) return undefined
    if (client.instanceId !== null && version < 5 && client.group !== 'g') return undefined
    const body = {
      groupId: world.name(client.group),
      memberId: isNew ? '' : client.memberId,
      groupInstanceId: client.instanceId,
      sessionTimeoutMs: LONG_MS + client.number,
      rebalanceTimeoutMs: LONG_MS,
      protocolType: random.chance(0.93) ? 'consumer' : 'connect',
      protocols: protocolsOf(random, world, client),
    }
    // With no topics, it would meet a slip of Kafka's assignors, whose outcome goes by its random id.
    const hasConsumers = clientsOf(world).consumer.some(
      ({ group, epoch }) => group === 'r' && epoch !== 0 && epoch !== -1,
    )
    if (client.group === 'r' && hasConsumers && !client.hasTopics) return undefined
    const wrong = [{ sessionTimeoutMs: 5999 }, { sessionTimeoutMs: 1_800_001 }, { groupId: '', sessionTimeoutMs: 0 }]
    if (client.group === 'g') wrong.push({ memberId: 'nobody', sessionTimeoutMs: 6000 })
    if (random.chance(0.07)) return { ...body, ...random.pick(wrong) }
    client.waits++
    client.hasAsked = true
    return body
  },
  learn(world, { body }, answer) {
    const client = clientsOf(world).classic[body.sessionTimeoutMs - LONG_MS]
    if (client === undefined) return
    client.waits--
    const error = apis.errorName(answer.errorCode)
    if (error === 'MEMBER_ID_REQUIRED') client.memberId = answer.memberId
    if (error === 'UNKNOWN_MEMBER_ID' || error === 'GROUP_MAX_SIZE_REACHED')
      Object.assign(client, { memberId: '', isIn: false })
    if (error !== 'NONE') return
    const { memberId, generationId: epoch, protocolType, protocolName } = answer
    Object.assign(client, { memberId, epoch, protocolType, protocolName, isIn: true })
  },
}

const sync = {
  api: SyncGroup,
  weight: 6,
  mayWait: true,
  keeps: ['groupId', 'memberId'],
  body(random, world) {
    const client = pickClient(random, world, 'classic')
    if (client.waits > 0 || (client.memberId === '' && random.chance(0.9))) return undefined
    const peers = clientsOf(world).classic.filter(({ group }) => group === client.group)
    const assignments = peers.flatMap(({ memberId }, index) => {
      const assignedPartitions = [{ topic: world.name('a'), partitions: [index] }]
      const userData = random.chance(0.1) ? Uint8Array.of(1) : null
      return random.chance(0.85) ? { memberId, assignment: encodeAssignment({ assignedPartitions, userData }) } : []
    })
    if (client.memberId !== '') Object.assign(client, { syncsAs: client.memberId, waits: 1 })
    const [protocolType, protocolName] = [client.protocolType ?? 'consumer', client.protocolName ?? 'range']
    return { ...identityOf(random, world, client), protocolType, protocolName, assignments }
  },
  learn(world, { body }) {
    const client = clientsOf(world).classic.find(({ syncsAs }) => syncsAs === body.memberId)
    if (client) Object.assign(client, { waits: client.waits - 1, syncsAs: undefined })
  },
}

const leave = {
  api: LeaveGroup,
  weight: 2,
  keeps: ['groupInstanceId'],
  body(random, world) {
    const client = pickClient(random, world)
    const [first, second, third] = clientsOf(world).classic
    // Kafka never answers the SyncGroup of a member that leaves.
    if (client.syncsAs || (third.hasAsked && (client === first || client === second))) return undefined
    const member = { memberId: client.memberId, groupInstanceId: client.instanceId }
    const named = client.instanceId !== null && random.chance(0.3) ? { ...member, memberId: '' } : member
    const members = random.chance(0.8) ? [named] : [{ memberId: 'nobody' }, named]
    return { groupId: world.name(client.group), memberId: client.memberId, members }
  },
  learn(world, { body, version }, answer) {
    const answers = version < 3 ? [{ ...answer, memberId: body.memberId }] : answer.members
    for (const { memberId, groupInstanceId } of answers.filter(({ errorCode }) => errorCode === 0)) {
      const client = memberId
        ? senderOf(world, { ...body, memberId })
        : clientsOf(world).classic.find(({ instanceId }) => instanceId === groupInstanceId)
      if (client) Object.assign(client, { memberId: '', isIn: false, hasAsked: false })
      if (body.groupId !== world.name('g')) forgetStaleIds(world, body.groupId)
    }
  },
}

const groupIds = (random, world) => random.list(random.pick([1, 1, 2]), () => anyGroupId(random, world))

export const area = {
  borrows: [ConsumerGroupHeartbeat, apis.OffsetCommit],
  kafka: RETENTION,
  mock: { configs: RETENTION },
  cleanUp: removeGroups,
  moves: [
    join,
    sync,
    leave,
    {
      api: Heartbeat,
      weight: 3,
      body: (random, world) => identityOf(random, world, pickClient(random, world, 'classic')),
    },
    { api: DescribeGroups, weight: 3, body: (random, world) => ({ groups: groupIds(random, world) }) },
    { api: DeleteGroups, body: (random, world) => ({ groupsNames: groupIds(random, world) }) },
    {
      api: ListGroups,
      body: (random) => ({
        statesFilter: random.list(random.pick([0, 0, 1, 3]), () => random.pick(STATES)),
        typesFilter: random.list(random.pick([0, 0, 1, 2]), () => random.pick(['classic', 'Consumer', 'share', 'x'])),
      }),
    },
  ],
  overlooked: [
    {
      text: "The mock may choose a different group leader or assignment where Kafka's choice depends on random ids.",
    },
    {
      text: 'A waiting JoinGroup or SyncGroup gets an error if its member sends another or leaves. Kafka never answers it.',
    },
  ],
}
