import type { Topics, TopicSurroundings } from '../logs/topics.js'
import { GroupOffsets } from './group-offsets.js'
import { commitsOffsets, type Group } from './group.js'

export interface GroupSurroundings extends TopicSurroundings {
  topics: Topics
}

interface Entry {
  group: Group
  offsets: GroupOffsets
}

const MAX_GROUPS = 10_000

/** Every group of every type, by its id. Committed offsets belong to the id, so they outlive a change of type. */
export class GroupRegistry {
  readonly #cluster: GroupSurroundings
  readonly #entries = new Map<string, Entry>()
  #isRetentionScheduled = false

  constructor(cluster: GroupSurroundings) {
    this.#cluster = cluster
  }

  *[Symbol.iterator](): Generator<[groupId: string, group: Group]> {
    for (const [groupId, { group }] of this.#entries) yield [groupId, group]
  }

  get(groupId: string): Group | undefined {
    return this.#entries.get(groupId)?.group
  }

  /** Adds the group, or puts it in the place of another. */
  set<Added extends Group>(groupId: string, group: Added): Added {
    const known = this.#entries.get(groupId)
    this.#cluster.checkCap(!known && this.#entries.size >= MAX_GROUPS, `${MAX_GROUPS} groups`)
    if (known?.group !== group) known?.group.dispose()
    this.#entries.set(groupId, { group, offsets: known?.offsets ?? new GroupOffsets(this.#cluster.topics) })
    if (!this.#isRetentionScheduled) this.#scheduleRetentionCheck()
    return group
  }

  delete(groupId: string): void {
    this.get(groupId)?.dispose()
    this.#entries.delete(groupId)
  }

  offsetsOf(groupId: string): GroupOffsets | undefined {
    return this.#entries.get(groupId)?.offsets
  }

  /** Runs a change of the coordinators, and tells the groups that it moves. */
  followCoordinators(change: () => void): void {
    const coordinatorOf = (groupId: string): number => this.#cluster.nodes.coordinatorIdOf('group', groupId)
    const before = [...this].map(([groupId, group]) => ({ groupId, group, nodeId: coordinatorOf(groupId) }))
    change()
    for (const { groupId, group, nodeId } of before) if (coordinatorOf(groupId) !== nodeId) group.loseCoordinator()
  }

  dispose(): void {
    for (const [, group] of this) group.dispose()
  }

  #scheduleRetentionCheck(): void {
    const { clock, configs } = this.#cluster
    this.#isRetentionScheduled = true
    clock.after(configs.broker.number('offsets.retention.check.interval.ms'), () => {
      this.#expireOffsets()
      this.#isRetentionScheduled = false
      if ([...this].some(([, group]) => commitsOffsets(group))) this.#scheduleRetentionCheck()
    })
  }

  /** An empty group goes with its last offset. */
  #expireOffsets(): void {
    const now = this.#cluster.clock.now()
    const retentionMs = this.#cluster.configs.broker.number('offsets.retention.minutes') * 60_000
    for (const [groupId, { group, offsets }] of this.#entries) {
      if (!commitsOffsets(group)) continue
      const from = group.retainsFrom
      if (from === undefined) continue
      for (const { topic, index, offset } of offsets.all()) {
        const expiresAt = offset.expiresAt ?? (from === 'commit' ? offset.committedAt : from) + retentionMs
        if (now >= expiresAt && !group.isSubscribedTo(topic.name) && !offsets.isStaged(topic, index))
          offsets.delete(topic, index)
      }
      if (group.isEmpty && offsets.isEmpty) this.delete(groupId)
    }
  }
}
