import { isTransient } from '../cluster/errors.js'
import { pause } from '../common/timers.js'
import type { Broker } from '../rsp/common.js'
import type { PartitionLeader } from '../rsp/leaders.js'
import type { ClientCluster } from './cluster.js'

/** By topic and partition. A partition with no leader has null, and a topic that does not exist is left out. */
export type LeaderMap = Map<string, Map<number, Broker | null>>

function leaderMapOf(entries: readonly PartitionLeader[]): LeaderMap {
  const map: LeaderMap = new Map()
  for (const { topic, partition, leader, error } of entries) {
    if (partition >= 0) map.set(topic, (map.get(topic) ?? new Map<number, Broker | null>()).set(partition, leader))
    else if (!isTransient(error)) throw error
  }
  return map
}

export async function* pollLeaders(
  cluster: ClientCluster,
  topics: readonly string[] | 'all',
  delayMs: number,
  signal: AbortSignal | undefined,
): AsyncGenerator<LeaderMap, void> {
  const excludesInternalTopics = topics === 'all' && cluster.settings.excludeInternalTopics
  for (let isFirst = true; ; isFirst = false) {
    let entries: PartitionLeader[]
    try {
      entries = await cluster.scope(signal, Infinity).run(async (bounded) => {
        if (!isFirst) await pause(delayMs, bounded)
        return (await cluster.metadata(topics, { seedsOnly: true, excludesInternalTopics }, bounded)).partitions
      })
    } catch (error) {
      if (cluster.closed.aborted) return
      throw error
    }
    yield leaderMapOf(entries)
  }
}
