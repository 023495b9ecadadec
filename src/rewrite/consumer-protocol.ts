// A classic group's members send their subscriptions and assignments as bytes. The broker reads the topics in them, to
// tell whose offsets may be deleted, and to assign partitions in a group that also has the newer protocol.

import { MAX_RESPONSE_ELEMENTS, type Spent } from '../codec/budget.js'
import { int16At } from '../codec/bytes.js'
import { DecodeError, EncodeError } from '../codec/errors.js'
import {
  decodeAssignment,
  decodeSubscription,
  encodeAssignment,
  encodeSubscription,
} from '../payloads/consumer-protocol.js'
import { unmappable } from './name-rules.js'

/** Undefined drops the topic. */
type TopicMapper = (name: string) => string | undefined

export type PayloadRule = (bytes: Uint8Array, mapTopic: TopicMapper, spent: Spent) => Uint8Array

function mapEntries<Entry extends { topic: string }>(entries: readonly Entry[], mapTopic: TopicMapper): Entry[] {
  return entries.flatMap((entry) => {
    const topic = mapTopic(entry.topic)
    return topic === undefined ? [] : { ...entry, topic }
  })
}

/** Each payload is decoded by itself, so a message with many would otherwise have a budget for each. */
function spend(spent: Spent, topicCount: number, entries: readonly { partitions: readonly number[] }[]): void {
  spent.elements += entries.reduce((sum, { partitions }) => sum + 1 + partitions.length, topicCount)
  if (spent.elements > MAX_RESPONSE_ELEMENTS)
    throw new EncodeError(
      'LIMIT_EXCEEDED',
      `the members list more than ${MAX_RESPONSE_ELEMENTS} topics and partitions in all`,
    )
}

function readWhole<Value extends { version: number }>(bytes: Uint8Array, decode: (bytes: Uint8Array) => Value): Value {
  let value: Value
  try {
    value = decode(bytes)
  } catch (error) {
    if (!(error instanceof DecodeError)) throw error
    throw unmappable(`the bytes do not decode in the consumer protocol (${error.code} at byte ${error.offset})`)
  }
  const version = int16At(bytes, 0)
  if (version !== value.version) throw unmappable(`v${version} of the consumer protocol may have names in new fields`)
  return value
}

const subscription: PayloadRule = (bytes, mapTopic, spent) => {
  const { topics, ownedPartitions, ...rest } = readWhole(bytes, decodeSubscription)
  spend(spent, topics.length, ownedPartitions)
  return encodeSubscription({
    ...rest,
    topics: topics.flatMap((topic) => mapTopic(topic) ?? []),
    ownedPartitions: mapEntries(ownedPartitions, mapTopic),
  })
}

const assignment: PayloadRule = (bytes, mapTopic, spent) => {
  const { assignedPartitions, ...rest } = readWhole(bytes, decodeAssignment)
  spend(spent, 0, assignedPartitions)
  return encodeAssignment({ ...rest, assignedPartitions: mapEntries(assignedPartitions, mapTopic) })
}

/** SyncGroup has no protocol type below v5, but a JoinGroup of any other type than `consumer` has thrown by then. */
export const PAYLOAD_RULES: Readonly<Record<string, PayloadRule | undefined>> = {
  'JoinGroupRequest.protocols.metadata': subscription,
  'JoinGroupResponse.members.metadata': subscription,
  'SyncGroupRequest.assignments.assignment': assignment,
  'SyncGroupResponse.assignment': assignment,
  'DescribeGroupsResponse.groups.members.memberMetadata': subscription,
  'DescribeGroupsResponse.groups.members.memberAssignment': assignment,
}
