// The assignor that Kafka calls "simple". Members share partitions only if there are more members than partitions.

import type { TopicPartition } from '../groups/topic-partitions.js'

export interface Assignee {
  /** What it was last meant to have. It keeps as much of that as an even spread allows. */
  target: ReadonlySet<TopicPartition>
}

/** The partitions of one topic, and the members that subscribe to it. */
interface Pool {
  partitions: TopicPartition[]
  subscribers: readonly Assignee[]
}

type Targets = Map<Assignee, Set<TopicPartition>>

function spread(partitions: readonly TopicPartition[], members: readonly Assignee[], targets: Targets): void {
  if (partitions.length === 0) return
  const sharing = Math.ceil(members.length / partitions.length)
  const seatsBefore = (rank: number): number => Math.ceil((sharing * partitions.length * rank) / members.length)
  const freeSeats = new Map(partitions.map((partition) => [partition, sharing]))
  const takers = members.map((member, rank) => ({
    member,
    target: targets.get(member)!,
    wanted: seatsBefore(rank + 1) - seatsBefore(rank),
  }))
  const fill = (taker: (typeof takers)[number], offered: Iterable<TopicPartition>): void => {
    for (const partition of offered) {
      if (taker.wanted === 0) return
      const free = freeSeats.get(partition)
      if (free === undefined || taker.target.has(partition)) continue
      taker.target.add(partition)
      taker.wanted--
      if (free > 1) freeSeats.set(partition, free - 1)
      else freeSeats.delete(partition)
    }
  }
  for (const taker of takers) {
    const { target } = taker.member
    fill(taker, target.size < partitions.length ? target : partitions.filter((partition) => target.has(partition)))
  }
  for (const taker of takers) fill(taker, freeSeats.keys())
}

/** Replaces each member's `target`. */
export function assignSimple(members: readonly Assignee[], pools: readonly Pool[]): void {
  const targets: Targets = new Map(members.map((member) => [member, new Set()]))
  const areAlike = pools.every(({ subscribers }) => subscribers.length === members.length)
  const shared = areAlike ? [{ partitions: pools.flatMap((pool) => pool.partitions), subscribers: members }] : pools
  for (const { partitions, subscribers } of shared) spread(partitions, subscribers, targets)
  for (const [member, target] of targets) member.target = target
}
