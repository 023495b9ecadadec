import { checkObject } from '../codec/values.js'
import { mapList } from '../req/arguments.js'
import { nameAndId, type TopicPartition } from '../req/topics.js'
import type { Broker } from './common.js'
import type { PartitionLeader } from './leaders.js'

export interface LeaderGroup<Entry> {
  /** Null for the partitions that have no leader, or that the metadata does not list. */
  leader: Broker | null
  partitions: Entry[]
}

/** Splits a list of partitions into one for each broker, for the builders that go to a leader. `leaders` is from `rsp.leaders`. */
export function byLeader<Entry extends TopicPartition>(
  leaders: readonly PartitionLeader[],
  partitions: readonly Entry[],
): LeaderGroup<Entry>[] {
  const known = new Map<string, Broker | null>(
    mapList('leaders', leaders, ({ topic, partition, leader }) => [`${partition} ${topic}`, leader] as const),
  )
  const keys = mapList(
    'partitions',
    partitions,
    (entry) => `${checkObject('', entry).partition} ${nameAndId('topic', entry.topic).name}`,
  )
  const groups = new Map<number | undefined, LeaderGroup<Entry>>()
  for (const [index, key] of keys.entries()) {
    const leader = known.get(key) ?? null
    const group = groups.get(leader?.nodeId) ?? { leader, partitions: [] }
    group.partitions.push(partitions[index])
    groups.set(leader?.nodeId, group)
  }
  return [...groups.values()]
}
