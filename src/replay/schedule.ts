// The order of a replay. No I/O.
//
// A request took effect at some moment between its first byte and its response, and a capture does not say which. So
// writes go one at a time, in the order of their responses, and a read is tried in each state that it may have seen.

import { groupBy } from '../codec/group-by.js'
import { factsOf } from '../facts/apis.js'
import type { ProduceResponse } from '../schemas/codecs/Produce.js'
import { createsTopics, type Step } from './steps.js'

export type Action =
  /** `earlierViews` are later reads that may not have seen this write. */
  | { type: 'write'; time: number; step: Step; earlierViews: Step[] }
  /** `answer` waits for a write that the broker holds. From `open` to `close`, a read is tried before each write. */
  | { type: 'answer' | 'open' | 'close'; time: number; step: Step }

type Write = Extract<Action, { type: 'write' }>

/** How long after its response a write may still be invisible. */
const MAX_LAG_MS = 2000
/** Bounds the tries of a read, in a capture with many writes a second. */
const MAX_LAGGING_WRITES = 8
/** Less than the microsecond between two packets. */
const INSTANT_MS = 0.0005

/** The coordinator holds it until other members have sent theirs. */
export function isHeld({ request: { api } }: Step): boolean {
  return factsOf(api).waits === true && factsOf(api).goesTo === 'group'
}

/** Markers, replicas and the controller's changes follow the response. */
function lagOf({ request: { api, body } }: Step): number {
  if (api.name === 'Produce') return body.acks === -1 ? 0 : MAX_LAG_MS
  return api.name === 'EndTxn' || api.name === 'CreateTopics' || !factsOf(api).isRoutine ? MAX_LAG_MS : 0
}

/** For a read that came after the write's response. Each try in an earlier state could hide a fault, so they are few. */
function mayMiss({ request: read }: Step, { request: write }: Step): boolean {
  const { goesTo } = factsOf(read.api)
  if (write.api.name === 'Produce') return goesTo === 'leader'
  if (write.api.name === 'CreateTopics') return !['leader', 'group', 'transaction'].includes(goesTo)
  if (write.api.name !== 'EndTxn') return true
  return read.api.name === 'OffsetFetch' ? !read.body.requireStable : ['leader', 'transaction', 'all'].includes(goesTo)
}

/** Where two producers raced for a partition, the offsets tell who was first. */
function orderByOffsets(writes: readonly Write[]): void {
  const all: { key: string; write: Write; baseOffset: bigint }[] = []
  for (const write of writes) {
    if (write.step.request.api.name !== 'Produce' || write.step.answer === undefined) continue
    for (const { name, topicId, partitionResponses } of (write.step.answer as unknown as ProduceResponse).responses) {
      for (const { index, baseOffset } of partitionResponses)
        if (baseOffset >= 0n) all.push({ key: `${index} ${topicId} ${name}`, write, baseOffset })
    }
  }
  for (const appends of groupBy(all, ({ key }) => key).values()) {
    appends.sort((a, b) => Number(a.baseOffset - b.baseOffset))
    for (let index = appends.length - 2; index >= 0; index--) {
      const [{ write }, { write: next }] = [appends[index], appends[index + 1]]
      if (next.time > write.step.sentAt) write.time = Math.min(write.time, next.time - INSTANT_MS)
    }
  }
}

export function scheduleOf(steps: readonly Step[]): Action[] {
  const [actions, writes] = [[] as Action[], [] as Write[]]
  const lastOnConnection = new Map<number, number>()
  let lagging: Write[] = []
  let lastWriteAt = -Infinity
  const byRequestTime = [...steps].sort((a, b) => a.sentAt - b.sentAt)
  for (const step of byRequestTime) {
    const { connectionId, answeredAt, sentAt, appliedAt } = step
    if (step.isRead) continue
    const ownTime = isHeld(step) || answeredAt === Infinity ? sentAt : (appliedAt ?? answeredAt)
    const time = Math.max(ownTime, lastOnConnection.get(connectionId) ?? ownTime)
    lastOnConnection.set(connectionId, time)
    writes.push({ type: 'write', time, step, earlierViews: [] })
  }
  orderByOffsets(writes)
  for (const write of writes) {
    const { step } = write
    actions.push(write)
    if (isHeld(step) && step.answer) actions.push({ type: 'answer', time: Math.max(write.time, step.answeredAt), step })
  }

  const reads = byRequestTime.filter(({ isRead }) => isRead)
  const visibleAt = ({ step, time }: Write): number => (step.answer ? step.answeredAt : time) + lagOf(step)
  let begun = 0
  for (const step of reads) {
    const time = step.sentAt
    while (begun < writes.length && writes[begun].step.sentAt < time) lagging.push(writes[begun++])
    lagging = lagging.filter((write) => visibleAt(write) > time).slice(-MAX_LAGGING_WRITES)
    // To try such a Metadata early would create its topics early.
    for (const write of createsTopics(step.request) ? [] : lagging) {
      const wasPending = write.step.answer !== undefined && write.step.answeredAt > time
      if (write.time < time && (wasPending || mayMiss(step, write.step))) write.earlierViews.push(step)
    }
    actions.push({ type: 'open', time, step })
  }
  begun = 0
  for (const step of reads.sort((a, b) => a.answeredAt - b.answeredAt)) {
    while (begun < writes.length && writes[begun].step.sentAt < step.answeredAt)
      lastWriteAt = Math.max(lastWriteAt, writes[begun++].time)
    actions.push({ type: 'close', time: Math.max(step.sentAt, step.answeredAt, lastWriteAt), step })
  }
  return actions.sort((a, b) => a.time - b.time)
}
