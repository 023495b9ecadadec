// The assignor that Kafka calls "simple". Members share partitions only if there are more members than partitions.

import type { Partition } from '../logs/partition.js'

export interface Subscriber {
  topicNames: ReadonlySet<string>
  /** What it was last meant to have. It keeps as much of that as an even spread allows. */
  target: ReadonlySet<Partition>
}

type Targets = Map<Subscriber, Set<Partition>>

function spread(partitions: readonly Partition[], members: readonly Subscriber[], targets: Targets): void {
  if (partitions.length === 0) return
  const sharing = Math.ceil(members.length / partitions.length)
  const seatsBefore = (rank: number): number => Math.ceil((sharing * partitions.length * rank) / members.length)
  const freeSeats = new Map(partitions.map((partition) => [partition, sharing]))
  const takers = members.map((member, rank) => ({
    member,
    target: targets.get(member)!,
    wanted: seatsBefore(rank + 1) - seatsBefore(rank),
  }))
  const offer = (taker: (typeof takers)[number], partition: Partition): void => {
    const free = freeSeats.get(partition)
    if (free === undefined || taker.target.has(partition)) return
    taker.target.add(partition)
    taker.wanted--
    if (free > 1) freeSeats.set(partition, free - 1)
    else freeSeats.delete(partition)
  }
  const fill = (taker: (typeof takers)[number], offered: Iterable<Partition>): void => {
    for (const partition of offered) {
      if (taker.wanted === 0) return
      offer(taker, partition)
    }
  }
  for (const taker of takers) {
    const { target } = taker.member
    fill(taker, target.size < partitions.length ? target : partitions.filter((partition) => target.has(partition)))
  }
  for (const taker of takers) fill(taker, freeSeats.keys())
}

/** `assignable` has the partitions by the name of their topic, and only topics that someone subscribes to. */
export function assign(members: readonly Subscriber[], assignable: ReadonlyMap<string, Partition[]>): Targets {
  const targets: Targets = new Map(members.map((member) => [member, new Set()]))
  const pools = [...assignable].map(([name, partitions]) => ({
    partitions,
    subscribers: members.filter(({ topicNames }) => topicNames.has(name)),
  }))
  if (pools.every(({ subscribers }) => subscribers.length === members.length))
    spread([...assignable.values()].flat(), members, targets)
  else for (const { partitions, subscribers } of pools) spread(partitions, subscribers, targets)
  return targets
}
