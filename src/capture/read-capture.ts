// A capture file as a stream of events.

import { gunzipChunks } from '#zlib'
import { checkMaxElements } from '../codec/budget.js'
import { isBytes } from '../codec/bytes.js'
import { kindOf } from '../codec/describe.js'
import { KafkaWireError, invalidValue } from '../codec/errors.js'
import { checkBoolean, checkBytes, checkKeys } from '../codec/values.js'
import { messageOf } from '../common/message-of.js'
import { peekChunks } from '../common/peek-chunks.js'
import { waitAtMost } from '../common/timers.js'
import { isGzip } from './containers.js'
import type { CaptureEvent, CaptureStats } from './events.js'
import { CaptureReader } from './reader.js'

export interface ReadCaptureOptions {
  /** The packets are being captured now, so a lost one is given up after a time even if no other comes. */
  live?: boolean
  /** As in `DecodeOptions`, for each frame. */
  maxElements?: number
  /** Topics' names by their ids, for those that the capture may not tell. The map is copied. */
  topicNames?: ReadonlyMap<string, string>
}

/** It can be iterated once. */
export interface Capture extends AsyncIterable<CaptureEvent> {
  /** Topics' names by their ids, as far as the capture has told them. */
  readonly topicNames: ReadonlyMap<string, string>
  /** They are complete when the iteration has ended. */
  readonly stats: Readonly<CaptureStats>
}

type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>

const MAX_CHUNK_BYTES = 256 << 10
const IDLE_CHECK_MS = 500

async function* uncompressed(source: Chunks): AsyncGenerator<Uint8Array> {
  let hasSourceFailed = false
  const chunks = (async function* () {
    try {
      for await (const chunk of source) {
        const { length } = checkBytes('chunks[]', chunk)
        for (let at = 0; at < length; at += MAX_CHUNK_BYTES) yield chunk.subarray(at, at + MAX_CHUNK_BYTES)
      }
    } catch (error) {
      hasSourceFailed = true
      throw error
    }
  })()
  const { start, chunks: all } = await peekChunks(chunks, 1)
  try {
    yield* isGzip(start) ? gunzipChunks(all) : all
  } catch (cause) {
    if (hasSourceFailed) throw cause
    throw new KafkaWireError('MALFORMED', `the gzip data is damaged: ${messageOf(cause)}`, { cause })
  } finally {
    stop(chunks)
  }
}

/** It does not wait, since a read that is under way may never end. */
function stop(chunks: AsyncGenerator<Uint8Array>): void {
  chunks.return(undefined).catch(() => {})
}

/** While no chunk comes, it yields now and then how many milliseconds have passed since the last. */
async function* withIdleTimes(chunks: AsyncGenerator<Uint8Array>): AsyncGenerator<Uint8Array | number> {
  try {
    for (;;) {
      const askedAt = performance.now()
      let isPending = true
      const next = chunks.next().finally(() => (isPending = false))
      while (isPending) {
        await waitAtMost(IDLE_CHECK_MS, undefined, next)
        if (isPending) yield performance.now() - askedAt
      }
      const { done, value } = await next
      if (done) return
      yield value
    }
  } finally {
    stop(chunks)
  }
}

async function* eventsOf(
  reader: CaptureReader,
  inputs: AsyncIterable<Uint8Array | number>,
): AsyncGenerator<CaptureEvent> {
  let failure: { error: unknown } | undefined
  try {
    for await (const input of inputs) {
      if (typeof input === 'number') reader.idle(input)
      else reader.push(input)
      while (reader.hasEvent()) yield reader.events.shift()!
    }
    reader.checkEnd()
  } catch (error) {
    failure = { error }
  }
  reader.end()
  while (reader.hasEvent()) yield reader.events.shift()!
  if (failure) throw failure.error
}

/**
 * Reads a pcap or pcapng file, gzipped or not, and yields the events of its Kafka connections as they are completed.
 * Its memory is bounded for a file of any length, and you may keep any event. For a file that is damaged, it yields all
 * that comes before the damage, and then throws `MALFORMED`. Outside Node, a gzip file that is cut off or has several
 * members may count as damaged.
 */
export function readCapture(chunks: Chunks, options: ReadCaptureOptions = {}): Capture {
  const {
    live = false,
    maxElements,
    topicNames = new Map<string, string>(),
  } = checkKeys('options', options, ['live', 'maxElements', 'topicNames'])
  if (typeof topicNames?.get !== 'function') throw invalidValue('topicNames', `${kindOf(topicNames)} is not a Map`)
  const isIterable =
    typeof chunks === 'object' && [Symbol.asyncIterator, Symbol.iterator].some((key) => key in Object(chunks))
  if (!isIterable || isBytes(chunks))
    throw invalidValue('chunks', `${kindOf(chunks)} is not a stream of a file's bytes, or a list such as [bytes]`)
  const reader = new CaptureReader(checkMaxElements(maxElements))
  for (const [id, name] of topicNames) reader.topicNames.set(id, name)
  const bytes = uncompressed(chunks)
  const events = eventsOf(reader, checkBoolean('live', live) ? withIdleTimes(bytes) : bytes)
  return { topicNames: reader.topicNames, stats: reader.stats, [Symbol.asyncIterator]: () => events }
}
