// A member of a consumer group, in either protocol. It prints each record of a topic at least once, until Ctrl-C.
//
//   npx jiti examples/group-member.ts --broker host:port --group billing --topic orders [--protocol consumer]
//
// One loop heartbeats, fetches, prints and commits in turn, so nothing is left to commit when a partition is revoked.
// Work that may outlast the session timeout needs the heartbeats on a timer.

import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { parseArgs, promisify } from 'node:util'
import { BrokerError, ErrorCode, req, rsp, type EncodableRequest, type ResponseOf } from 'kafka-wire'
import { NoBrokerAvailable, SendError, connectCluster, type Cluster, type RequestSource } from 'kafka-wire/cluster'
import { ConnectionError } from 'kafka-wire/conn'
import * as payloads from 'kafka-wire/payloads'

const text = { type: 'string' } as const
const { values } = parseArgs({ options: { broker: text, group: text, topic: text, protocol: text } })
const { broker = '', group = '', topic = '', protocol = 'classic' } = values
let cluster: Cluster
/** The next offset of each partition, with the leader epoch of the batch before it. */
const positions = new Map<number, { offset: bigint; leaderEpoch: number }>()
let leaders: rsp.PartitionLeader[] = []
let owned: { topic: string; partition: number }[] = []

/** Gives the request and its response's body, as a reader takes them. An error in the response is thrown. */
async function send<R extends EncodableRequest>(build: RequestSource<R>): Promise<[R, ResponseOf<R['api']>]> {
  const { request, body } = await cluster.send(build)
  return [request, rsp.check(request, body as ResponseOf<R['api']>)]
}

async function leadersOf(topics: string[]): Promise<rsp.PartitionLeader[]> {
  const { request, body } = await cluster.send((v) => req.metadata(v, topics))
  return rsp.leaders(request, body)
}

const partitionsIn = (list: rsp.PartitionLeader[]): string =>
  String(list.map(({ topic, partition }) => `${topic} ${partition}`).sort())

/** Gives whether the assignment has changed. */
function own(partitions: number[], how: string): boolean {
  if (partitions.length === owned.length && owned.every(({ partition }) => partitions.includes(partition))) return false
  owned = partitions.toSorted((a, b) => a - b).map((partition) => ({ topic, partition }))
  for (const partition of positions.keys()) if (!partitions.includes(partition)) positions.delete(partition)
  console.error(`owns [${owned.map(({ partition }) => partition).join()}] ${how}`)
  return true
}

/** The members rebalance together, and the one that the coordinator makes their leader assigns the partitions. */
const classic = {
  member: { memberId: '', generationId: -1 },
  previous: {} as payloads.StickyUserDataInit,
  /** As the leader, every member's topics, and their partitions when it assigned them. Undefined while a join is due. */
  watched: undefined as { topics: string[]; partitions: string } | undefined,
  async heartbeat(): Promise<number> {
    const { watched } = this
    if (watched === undefined || watched.partitions !== partitionsIn(await leadersOf(watched.topics))) await this.join()
    else await send((v) => req.heartbeat(v, group, this.member))
    return 1000
  },
  async join(): Promise<void> {
    this.revoke()
    const userData = payloads.encodeStickyUserData(this.previous)
    const metadata = payloads.encodeSubscription({ topics: [topic], userData })
    const protocols = ['sticky', 'range'].map((name) => ({ name, metadata }))
    const { memberId } = this.member
    const { request, body: joined } = await cluster.send((v) => req.joinGroup(v, group, protocols, { memberId }))
    this.member.memberId = joined.memberId || memberId
    if (joined.errorCode === ErrorCode.MEMBER_ID_REQUIRED) return this.join()
    this.member = rsp.check(request, joined)
    // Only the leader is told of the members, who may have other topics than ours.
    const topics = new Set(joined.members.flatMap((member) => payloads.decodeSubscription(member.metadata).topics))
    const assign = joined.protocolName === 'sticky' ? payloads.assignSticky : payloads.assignRange
    const partitions = await leadersOf([...topics])
    const assignments = topics.size > 0 ? assign(joined.members, partitions) : []
    const [, synced] = await send((v) => req.syncGroup(v, group, joined, assignments))
    const { assignedPartitions } = payloads.decodeAssignment(synced.assignment)
    this.previous = { previousAssignment: assignedPartitions, generationId: joined.generationId }
    this.watched = { topics: [...topics], partitions: partitionsIn(partitions) }
    const how = `as ${joined.leader === joined.memberId ? 'leader' : 'follower'}, by ${joined.protocolName}`
    own(assignedPartitions.find((entry) => entry.topic === topic)?.partitions ?? [], how)
  },
  revoke(isUnknown = false): void {
    if (isUnknown) this.member = { memberId: '', generationId: -1 }
    this.watched = undefined
    own([], 'until it has joined again')
  },
  leave: () => cluster.send((v) => req.leaveGroup(v, group, [{ memberId: classic.member.memberId }])),
}

/** KIP-848: the coordinator assigns the partitions, and each heartbeat acknowledges what the last one brought. */
const consumer = {
  member: { memberId: randomUUID() as string, memberEpoch: 0 },
  ownedPartitions: [] as rsp.AssignedPartition[],
  async heartbeat(): Promise<number> {
    // With all of these the coordinator repeats the assignment, so a lost response does no harm.
    const state = { topics: [topic], ownedPartitions: this.ownedPartitions, rebalanceTimeoutMs: 300_000 }
    const exchange = await send((v) => req.consumerGroupHeartbeat(v, group, this.member, state))
    const { partitions, heartbeatIntervalMs, memberEpoch } = (this.member = rsp.assigned(...exchange))
    this.ownedPartitions = partitions ?? this.ownedPartitions
    const numbers = this.ownedPartitions.map(({ partition }) => partition)
    return own(numbers, `in epoch ${memberEpoch}`) ? 0 : heartbeatIntervalMs
  },
  revoke(): void {
    this.member.memberEpoch = 0
    this.ownedPartitions = []
    own([], 'until it has joined again')
  },
  leave: () => cluster.send((v) => req.consumerGroupHeartbeat(v, group, { ...consumer.member, memberEpoch: -1 })),
}

/** `heartbeat` gives the time until the next. */
const membership = protocol === 'classic' ? classic : consumer
const write = promisify<string, void>(process.stdout.write.bind(process.stdout))
/** A record may hold anything, a terminal's control characters too. */
const printable = (value: Uint8Array | null): string =>
  String(Buffer.from(value ?? [])).replace(/\p{Cc}/gu, encodeURIComponent)

function seek(offsets: readonly { partition: number; offset: bigint; leaderEpoch?: number }[]): void {
  for (const { partition, offset, leaderEpoch = -1 } of offsets) positions.set(partition, { offset, leaderEpoch })
}

async function consumeFrom({ leader, partitions }: rsp.LeaderGroup<(typeof owned)[number]>): Promise<void> {
  if (leader === null) throw new BrokerError(ErrorCode.LEADER_NOT_AVAILABLE, { place: topic })
  const wanted = partitions.map(({ partition }) => ({ topic, partition, ...positions.get(partition)! }))
  const unset = wanted.filter(({ offset }) => offset < 0n).map((entry) => ({ ...entry, time: 'earliest' as const }))
  if (unset.length > 0) return seek(rsp.offsets(...(await send((v) => req.listOffsetsMany(v, unset)))))
  // With the epoch of what was read last, the leader can tell whether its log still has that.
  const entries = wanted.map(({ leaderEpoch, ...entry }) => ({ ...entry, lastFetchedEpoch: leaderEpoch }))
  const { request, body } = await cluster.send((v) => req.fetchMany(v, entries, { minBytes: 1, maxWaitMs: 250 }))
  const fetched = rsp.fetched(request, body)
  const advanced = fetched.filter(({ partition, nextOffset }) => nextOffset > positions.get(partition)!.offset)
  for (const { partition, records } of advanced)
    await write(records.map(({ offset, value }) => `${partition} ${offset} ${printable(value)}\n`).join(''))
  const offsets = advanced.map(({ partition, nextOffset: offset, lastBatchEpoch: leaderEpoch }) => ({
    topic,
    partition,
    offset,
    leaderEpoch,
  }))
  if (offsets.length > 0) await send((v) => req.offsetCommit(v, group, offsets, membership.member))
  seek(offsets)
  for (const { partition, error, divergingEpoch, nextOffset } of fetched) {
    if (divergingEpoch) {
      const offset = divergingEpoch.endOffset < nextOffset ? divergingEpoch.endOffset : nextOffset
      console.error(`partition ${partition} was truncated: going back from offset ${nextOffset} to ${offset}`)
      seek([{ partition, offset, leaderEpoch: divergingEpoch.epoch }])
    } else if (error?.errorName === 'OFFSET_OUT_OF_RANGE') {
      console.error(`partition ${partition} no longer has offset ${nextOffset}: going to its head`)
      seek([{ partition, offset: -1n }])
    } else if (error) throw error
  }
}

async function consume(): Promise<void> {
  if (owned.length === 0) return sleep(100)
  const added = owned.filter(({ partition }) => !positions.has(partition))
  if (added.length > 0) seek(rsp.committed(...(await send((v) => req.offsetFetch(v, group, added)))))
  // Each leader gets a Fetch of its own, so one that fails does not stop the others. All end before the next heartbeat.
  const results = await Promise.allSettled(rsp.byLeader(leaders, owned).map(consumeFrom))
  for (const result of results) if (result.status === 'rejected') throw result.reason
}

async function recover(error: unknown): Promise<void> {
  const name = error instanceof BrokerError ? error.errorName : null
  if (name === 'UNKNOWN_MEMBER_ID' || name === 'FENCED_MEMBER_EPOCH') return membership.revoke(true)
  if (name === 'REBALANCE_IN_PROGRESS' || name === 'ILLEGAL_GENERATION') return membership.revoke()
  if (name === 'STALE_MEMBER_EPOCH') return
  const cause = error instanceof SendError ? error.cause : error
  const isUnreachable = cause instanceof ConnectionError || cause instanceof NoBrokerAvailable
  if (!isUnreachable && !(cause instanceof BrokerError && cause.retriable)) throw error
  console.error(`retrying: ${cause.message}`)
  await sleep(250)
}

let isStopping = false
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => (isStopping = true))
try {
  if (!broker || !group || !topic || !['classic', 'consumer'].includes(protocol))
    throw new Error('Give --broker host:port --group GROUP --topic TOPIC [--protocol classic|consumer]')
  // A broker that is down must not keep the loop from its next heartbeat for long.
  cluster = await connectCluster({ bootstrapServers: broker, operationTimeoutMs: 5000, responseTimeoutMs: 10_000 })
  for (let heartbeatAt = 0; !isStopping;) {
    try {
      if (performance.now() >= heartbeatAt) {
        leaders = await leadersOf([topic])
        if (leaders[0].partition < 0) throw leaders[0].error!
        heartbeatAt = (await membership.heartbeat()) + performance.now()
      }
      await consume()
    } catch (error) {
      heartbeatAt = 0
      await recover(error)
    }
  }
  // After a failure the group drops the member when its session times out.
  if (leaders.length > 0 && membership.member.memberId) await membership.leave()
  await cluster.close()
} catch (error) {
  console.error((error as Error).message)
  process.exitCode = 1
}
