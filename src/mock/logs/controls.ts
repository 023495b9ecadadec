// What a test does to topics and logs, without a client.

import { concat, isBytes } from '../../codec/bytes.js'
import { quote } from '../../codec/describe.js'
import { KafkaWireError, invalidValue } from '../../codec/errors.js'
import { decodeBatches } from '../../codec/records/decode.js'
import { encodeBatch } from '../../codec/records/encode.js'
import type { KafkaRecord, RecordInit } from '../../codec/records/types.js'
import { lenientUtf8At } from '../../codec/utf8.js'
import { checkArray, checkInt64, checkInteger, checkKeys, checkText, type Int64 } from '../../codec/values.js'
import { count as checkCount, timer } from '../../common/options.js'
import { waitAtMost } from '../../common/timers.js'
import { ISOLATION_LEVELS } from '../../facts/enums.js'
import { wireNumber } from '../../req/arguments.js'
import type { IsolationLevel } from '../../req/isolation.js'
import { BatchFilter, visibleRecords } from '../../rsp/visible-records.js'
import { configEntriesIn, type MockTopicOptions } from '../options.js'
import { orInvalid } from '../refusal.js'
import type { MockState } from '../state.js'
import type { Partition } from './partition.js'
import { batchesIn } from './rewrite.js'
import type { Topic } from './topics.js'
import { inCodecOf } from './validate-batch.js'

export interface MockRecord extends KafkaRecord {
  partition: number
}

export interface MockRecordsOptions {
  /** The default is all of them, one after the other. */
  partition?: number
  /** The default is `'read_committed'`. */
  isolationLevel?: IsolationLevel
  /** Leaves out the records before this offset, and takes no time for them. It needs a `partition`. */
  fromOffset?: Int64
}

export interface WaitForRecordsOptions extends MockRecordsOptions {
  /** In real time. The default is 3,000. */
  timeoutMs?: number
}

const RECORDS_OPTIONS = ['partition', 'isolationLevel', 'fromOffset'] as const
const POLL_MS = 5

function topicOf({ topics }: MockState, name: string): Topic {
  const topic = topics.find({ name: checkText('topic', name) })
  if (topic === undefined) throw invalidValue('topic', `the mock has no topic ${quote(name)}`)
  return topic
}

export function partitionOf(state: MockState, topic: string, index: number): Partition {
  const { partitions } = topicOf(state, topic)
  const { length } = partitions
  return partitions[checkInteger('partition', index, 0, length - 1, `one of its ${length} partitions`)]
}

export function createTopic(state: MockState, path: string, name: string, given: number | MockTopicOptions): Topic {
  const { topics, nodes } = state
  const options =
    typeof given === 'object'
      ? checkKeys(path, given, ['partitions', 'replicationFactor', 'configs'])
      : { partitions: given }
  const { partitions = 1, replicationFactor = Math.min(3, nodes.live.length), configs } = options
  checkInteger(path, partitions, 1, 0x7fffffff, 'a count of partitions')
  checkInteger(`${path}.replicationFactor`, replicationFactor, 1, 0x7fff, 'a count of replicas')
  const entries = configEntriesIn(`${path}.configs`, configs)
  return orInvalid(path, () => topics.plan(name, () => topics.spread(0, partitions, replicationFactor), entries))
}

function checkStorable(bytes: Uint8Array): Uint8Array {
  const { batches, missingBytes } = decodeBatches(bytes)
  if (batches.length !== 1 || missingBytes > 0 || batches[0].magic !== 2 || batches[0].lastOffsetDelta < 0)
    throw invalidValue('records', 'bytes must be one whole batch of magic 2')
  return bytes
}

export function produce(
  state: MockState,
  topic: string,
  index: number,
  records: readonly RecordInit[] | Uint8Array,
): bigint {
  const { log, leaderEpoch } = partitionOf(state, topic, index)
  const append = (batch: Uint8Array): bigint => orInvalid('records', () => log.append(batch, leaderEpoch).baseOffset)
  if (isBytes(records)) return append(checkStorable(records))
  if (checkArray('records', records).some((record) => record?.offset !== undefined))
    throw invalidValue('records', 'the log gives each its offset')
  return append(inCodecOf(topicOf(state, topic).settings, encodeBatch(records)))
}

export function truncateLog(state: MockState, topic: string, index: number, given: Int64): void {
  const partition = partitionOf(state, topic, index)
  const [offset, { startOffset, endOffset }] = [checkInt64('offset', given), partition.log]
  if (offset < startOffset || offset > endOffset)
    throw invalidValue('offset', `${offset} is not within the log, which goes from ${startOffset} to ${endOffset}`)
  partition.truncateTo(offset)
}

function fromOffsetOf({ partition, fromOffset }: MockRecordsOptions): bigint {
  if (fromOffset === undefined) return 0n
  if (partition === undefined) throw invalidValue('fromOffset', 'needs a partition')
  const offset = checkInt64('fromOffset', fromOffset)
  if (offset < 0n) throw invalidValue('fromOffset', `${offset} is negative`)
  return offset
}

export function recordsOf(state: MockState, topic: string, options: MockRecordsOptions): MockRecord[] {
  const { partition: only, isolationLevel = 'read_committed' } = checkKeys('options', options, RECORDS_OPTIONS)
  const isCommitted = wireNumber('isolationLevel', ISOLATION_LEVELS, isolationLevel) === ISOLATION_LEVELS.read_committed
  const fromOffset = fromOffsetOf(options)
  return (only === undefined ? [...topicOf(state, topic).partitions.keys()] : [only]).flatMap((partition) => {
    const { log } = partitionOf(state, topic, partition)
    const start = fromOffset > log.startOffset ? fromOffset : log.startOffset
    const end = isCommitted ? log.lastStableOffset : log.highWatermark
    // A copy, so that a test cannot change the log through a record.
    const batches = batchesIn(
      concat(log.batches.viewsBetween(log.batches.positionOf(start), log.batches.positionOf(end))),
    )
    const aborted = isCommitted ? log.transactions.abortedBetween(start, end) : []
    const records = visibleRecords(batches, start, new BatchFilter(aborted))
    return records.map(({ offset, timestamp, key, value, headers }) => ({
      partition,
      offset,
      timestamp,
      key,
      value,
      headers,
    }))
  })
}

function describeArrived(records: readonly MockRecord[]): string {
  const shown = records.slice(-5).map(({ partition, offset, value }) => {
    const text = value && quote(lenientUtf8At(value, 0, Math.min(value.length, 200)), 40)
    return `${text} at offset ${offset} of partition ${partition}`
  })
  return `${records.length} arrived${records.length > 5 ? ', ending in' : records.length > 0 ? ':' : ''} ${shown.join(', ')}`.trim()
}

/** The topic may be created, and the state reset, while this waits. */
export async function waitForRecords(
  currentState: () => MockState,
  closed: AbortSignal,
  topic: string,
  count: number,
  options: WaitForRecordsOptions,
): Promise<MockRecord[]> {
  const { timeoutMs: given, ...which } = checkKeys('options', options, [...RECORDS_OPTIONS, 'timeoutMs'])
  const timeoutMs = timer('timeoutMs', given, 3000)
  const deadline = performance.now() + timeoutMs
  checkCount('count', count, NaN)
  const neededOffset = fromOffsetOf(which) + BigInt(count)
  for (let records: MockRecord[] = [], seen = -1n; ; await waitAtMost(POLL_MS, closed)) {
    if (closed.aborted)
      throw new KafkaWireError(
        'ABORTED',
        `the mock closed during a wait for ${quote(topic)}: ${describeArrived(records)}`,
      )
    const state = currentState()
    const partitions = state.topics.find({ name: checkText('topic', topic) })?.partitions
    const written = partitions?.reduce((sum, { log }) => sum + log.highWatermark, 0n) ?? -1n
    const isLate = performance.now() >= deadline
    // Decoding is left until the offsets allow for enough records.
    if (partitions && (isLate || (written !== seen && written >= neededOffset)))
      records = recordsOf(state, topic, which)
    seen = written
    if (records.length >= count) return records
    if (!isLate) continue
    const uncommitted = partitions
      ? recordsOf(state, topic, { ...which, isolationLevel: 'read_uncommitted' }).length - records.length
      : 0
    const more = uncommitted > 0 ? `; ${uncommitted} more are aborted or behind an open transaction` : ''
    const outcome = partitions ? describeArrived(records) + more : 'the mock has no such topic'
    throw new KafkaWireError('TIMEOUT', `waited ${timeoutMs} ms for ${count} records in ${quote(topic)}: ${outcome}`)
  }
}
