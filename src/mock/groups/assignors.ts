// The server-side assignors of consumer groups.

import type { Topic } from '../logs/topics.js'
import type { Subscriber, Subscriptions } from './subscriptions.js'
import { inHashOrder } from './tally.js'
import { partitionsOf, type TopicPartition } from './topic-partitions.js'

/** An assignor replaces `target`, and may go by what it was. */
export interface Assignee extends Subscriber {
  readonly memberId: string
  readonly groupInstanceId: string | null
  target: TopicPartition[]
}

type Assignor = (members: readonly Assignee[], subscriptions: Subscriptions) => void

const MOST_BALANCING_ROUNDS = 16

const compare = (a: string, b: string): number => (a < b ? -1 : Number(a > b))

/** Static members come first, by instance id, so that one which restarts gets the same partitions. */
function inRangeOrder(a: Assignee, b: Assignee): number {
  if (a.groupInstanceId === null) return b.groupInstanceId === null ? compare(a.memberId, b.memberId) : 1
  return b.groupInstanceId === null ? -1 : compare(a.groupInstanceId, b.groupInstanceId)
}

/** Cuts each topic into runs, so that a member has the same indexes of topics that are alike. */
const range: Assignor = (members, subscriptions) => {
  for (const member of members) member.target = []
  for (const [topic, subscribers] of subscriptions.subscribersAmong([...members].sort(inRangeOrder))) {
    const partitions = partitionsOf(topic)
    const [least, spare] = [Math.floor(partitions.length / subscribers.length), partitions.length % subscribers.length]
    let next = 0
    for (const [rank, { target }] of subscribers.entries())
      for (let left = least + Number(rank < spare); left > 0; left--) target.push(partitions[next++])
  }
}

function unassignedOf(topics: Iterable<Topic>, members: readonly Assignee[]): TopicPartition[] {
  const taken = new Set<TopicPartition>()
  for (const { target } of members) for (const partition of target) taken.add(partition)
  return [...topics].flatMap((topic) => partitionsOf(topic).filter((partition) => !taken.has(partition)))
}

/** For members that all have the same topics. Each keeps what it has up to its quota, and the rest is dealt out. */
function spreadEvenly(members: readonly Assignee[], topics: readonly Topic[]): void {
  const free = unassignedOf(topics, members)
  const total = topics.reduce((sum, { partitions }) => sum + partitions.length, 0)
  const least = Math.floor(total / members.length)
  let spare = total % members.length
  const quotas = members.map(({ target }, rank) => {
    // One more than the least goes to a member that has it already, or else to the last ones.
    const getsSpare = spare > 0 && (target.length > least || members.length - rank <= spare)
    spare -= Number(getsSpare)
    const quota = least + Number(getsSpare)
    if (target.length > quota)
      for (const partition of target.sort((a, b) => a.index - b.index).splice(quota)) free.push(partition)
    return quota
  })
  let next = 0
  for (const [rank, { target }] of members.entries()) while (target.length < quotas[rank]) target.push(free[next++])
}

/** Gives the subscribers with the fewest partitions in turn, supposing that each is given one. */
function* leastLoaded(sorted: readonly Assignee[]): Generator<{ member: Assignee; load: number }, never> {
  const loads = sorted.map(({ target }) => target.length)
  for (let load = loads[0], count = 0; ; load++) {
    while (loads[count] <= load) count++
    for (const member of sorted.slice(0, count)) yield { member, load }
  }
}

const byLoad = (members: readonly Assignee[]): Assignee[] =>
  [...members].sort((a, b) => a.target.length - b.target.length)

/** Moves a topic's partitions from its busiest subscribers to its idlest. Gives whether any moved. */
function balance({ id }: Topic, subscribers: readonly Assignee[]): boolean {
  const sorted = byLoad(subscribers)
  const most = sorted.at(-1)!.target.length
  if (most - sorted[0].target.length <= 1) return false
  // Each partition is offered at the load that its holder would have by then.
  const offers = [...sorted].reverse().flatMap((giver) =>
    giver.target
      .filter(({ topicId }) => topicId === id)
      .sort((a, b) => b.index - a.index)
      .map((partition, given) => ({ giver, partition, load: giver.target.length - given })),
  )
  const takers = leastLoaded(sorted)
  const moved = new Set<TopicPartition>()
  const gains: [Assignee, TopicPartition][] = []
  for (const { partition, load } of offers.sort((a, b) => b.load - a.load)) {
    const taker = takers.next().value
    if (load - taker.load <= 1) break
    moved.add(partition)
    gains.push([taker.member, partition])
  }
  for (const member of sorted) member.target = member.target.filter((partition) => !moved.has(partition))
  for (const [taker, partition] of gains) taker.target.push(partition)
  return moved.size > 0
}

/** For members with different topics. The topics with the most partitions for each subscriber go first. */
function spreadBySubscription(members: readonly Assignee[], subscribersOf: Map<Topic, Assignee[]>): void {
  const shareOf = ([topic, subscribers]: [Topic, Assignee[]]): number => topic.partitions.length / subscribers.length
  const topics = [...subscribersOf].sort((a, b) => shareOf(b) - shareOf(a) || a[1].length - b[1].length)
  const free = new Set(unassignedOf(subscribersOf.keys(), members))
  for (const [topic, subscribers] of topics) {
    const takers = leastLoaded(byLoad(subscribers))
    for (const partition of partitionsOf(topic))
      if (free.has(partition)) takers.next().value.member.target.push(partition)
  }
  for (let round = 0; round < MOST_BALANCING_ROUNDS; round++)
    if (!topics.map(([topic, subscribers]) => balance(topic, subscribers)).includes(true)) return
}

/** Gives the members as equal counts as their subscriptions allow, and moves as few partitions as it can. */
const uniform: Assignor = (unordered, subscriptions) => {
  const members = inHashOrder(unordered, ({ memberId }) => memberId)
  const subscribersOf = subscriptions.subscribersAmong(members)
  const isAlike = subscriptions.areAlike
  const allowed = new Map([...subscribersOf].map(([{ id }, some]) => [id, isAlike ? undefined : new Set(some)]))
  for (const member of members)
    member.target = member.target.filter(({ topicId }) => allowed.get(topicId)?.has(member) ?? allowed.has(topicId))
  if (isAlike) spreadEvenly(members, [...subscribersOf.keys()])
  else spreadBySubscription(members, subscribersOf)
}

export const ASSIGNORS: ReadonlyMap<string, Assignor> = new Map(Object.entries({ uniform, range }))
