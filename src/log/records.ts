// Records and headers one at a time, since a few kilobytes can inflate to millions of either.

import { int16At } from '../codec/bytes.js'
import type { BatchWalker } from '../codec/records/batch-walker.js'
import type { KafkaRecord, RecordHeader } from '../codec/records/types.js'
import { lenientUtf8At } from '../codec/utf8.js'
import { headersAt } from '../inspect/explain-batches.js'

export interface LazyRecord extends Omit<KafkaRecord, 'headers'> {
  /** An array, unless there are more than 1,000. */
  headers: Iterable<RecordHeader>
}

const MAX_LISTED_HEADERS = 1000

export function int16IfAny(bytes: Uint8Array | null, at: number): number | undefined {
  return bytes !== null && bytes.length >= at + 2 ? int16At(bytes, at) : undefined
}

/** Of a control batch, by the key of its first record. Undefined if the cleaner has emptied it. */
export function controlTypeIn([first]: Iterable<LazyRecord>): number | undefined {
  return first && int16IfAny(first.key, 2)
}

/** Unlike a generator's, its items can be iterated again. */
export const iterable = <Item>(start: () => Iterator<Item>): Iterable<Item> => ({ [Symbol.iterator]: start })

function* headersFrom(bytes: Uint8Array, at: number): Generator<RecordHeader> {
  for (const { key, value } of headersAt(bytes, at)) yield { key: lenientUtf8At(key, 0, key.length), value }
}

function headersOf(bytes: Uint8Array, at: number, count: number): Iterable<RecordHeader> {
  return count > MAX_LISTED_HEADERS ? iterable(() => headersFrom(bytes, at)) : [...headersFrom(bytes, at)]
}

/** Each iteration keeps its own place, since they share the walker. */
function* recordsFrom(walker: BatchWalker, position: number, left: number): Generator<LazyRecord> {
  const { parser } = walker
  while (left > 0) {
    parser.position = position
    walker.recordsLeft = left
    walker.nextRecord()
    position = parser.position
    left = walker.recordsLeft
    const { bytes, keyStart, keyLength, valueStart, valueLength, headerCount } = parser
    yield {
      offset: walker.offset(),
      timestamp: walker.timestamp(),
      key: parser.view(keyStart, keyLength),
      value: parser.view(valueStart, valueLength),
      headers: headerCount === 0 ? [] : headersOf(bytes, valueStart + Math.max(0, valueLength), headerCount),
    }
  }
}

/** The rest of the walker's batch, which was checked. */
export function recordsOf(walker: BatchWalker): Iterable<LazyRecord> {
  const [{ position }, left] = [walker.parser, walker.recordsLeft]
  return iterable(() => recordsFrom(walker, position, left))
}
