// What a test does to groups, without a client.

import { quote } from '../../codec/describe.js'
import { invalidValue } from '../../codec/errors.js'
import { checkText } from '../../codec/values.js'
import type { MockState } from '../state.js'
import type { MockGroup } from './group.js'

export type { MockGroup, MockMember } from './group.js'

export interface MockCommit {
  topic: string
  partition: number
  offset: bigint
  leaderEpoch: number
  metadata: string
}

export function committedOf({ groups, topics }: MockState, groupId: string): MockCommit[] {
  const offsets = groups.offsetsOf(checkText('groupId', groupId))
  return [...topics.byName.values()].flatMap((topic) =>
    topic.partitions.flatMap((_, partition) => {
      const commit = offsets?.get(topic, partition)
      if (commit === undefined) return []
      const { committedOffset: offset, committedLeaderEpoch: leaderEpoch, metadata } = commit
      return { topic: topic.name, partition, offset, leaderEpoch, metadata }
    }),
  )
}

export function groupOf({ groups }: MockState, groupId: string): MockGroup | undefined {
  const group = groups.get(checkText('groupId', groupId))
  return group && { groupId, type: group.type, state: group.state, ...group.view() }
}

export function expireMember({ groups }: MockState, groupId: string, memberId: string): void {
  const group = groups.get(checkText('groupId', groupId))
  if (group === undefined) throw invalidValue('groupId', `the mock has no group ${quote(groupId)}`)
  if (!group.expireMember(checkText('memberId', memberId)))
    throw invalidValue('memberId', `${quote(groupId)} has no member ${quote(memberId)}`)
}
