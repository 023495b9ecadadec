// A segment's offset, time and transaction indexes, and the snapshots of producers.

import { dataViewOf } from '../codec/bytes.js'
import { crc32c } from '../codec/checksums/crc32c.js'
import { DamageError, Window, readWhole, type Read } from './file.js'

/** `position` is the byte in the segment at which a search for `offset` can start. */
export type OffsetEntry = { offset: bigint; position: number }
/** `timestamp` is the segment's latest up to `offset`. */
export type TimeEntry = { timestamp: bigint; offset: bigint }
export type TransactionEntry = {
  version: number
  producerId: bigint
  firstOffset: bigint
  /** Of the abort marker. */
  lastOffset: bigint
  lastStableOffset: bigint
}
/** What a broker knew of a producer before the offset in the snapshot's name. */
export type ProducerState = {
  producerId: bigint
  producerEpoch: number
  /** Of its last batch of records. These are -1 if it has written none in this epoch. */
  lastSequence: number
  lastOffset: bigint
  offsetDelta: number
  timestamp: bigint
  coordinatorEpoch: number
  /** -1 with no open transaction. */
  currentTxnFirstOffset: bigint
}

/** It returns whether the file ends in zeros, which a broker preallocates for the active segment. */
export type Entries<Entry> = Generator<Entry, boolean>

const CHUNK_ENTRIES = 8192
const MAX_SNAPSHOT_MEBIBYTES = 1024
const [CRC_AT, COUNT_AT, ENTRIES_AT, ENTRY_BYTES] = [2, 6, 10, 46]

/** `keepsLoneZero` is for a format in which a file's only entry may be all zeros. */
function* entriesOf<Entry>(
  read: Read,
  size: number,
  parse: (view: DataView, at: number) => Entry,
  keepsLoneZero = false,
): Entries<Entry> {
  const window = new Window(read)
  const zero = (): Entry => parse(new DataView(new ArrayBuffer(size)), 0)
  let [count, zeros] = [0, 0]
  for (let bytes; (bytes = window.peek(CHUNK_ENTRIES * size)).length > 0; window.skip(bytes.length)) {
    const view = dataViewOf(bytes)
    for (let at = 0; at + size <= bytes.length; at += size, count++) {
      let used = 0
      while (used < size && bytes[at + used] === 0) used++
      // There may be 10 MiB of zeros in each index of thousands of partitions.
      if (used === size && ++zeros === CHUNK_ENTRIES) return true
      if (used === size) continue
      for (; zeros > 0; zeros--) yield zero()
      yield parse(view, at)
    }
    if (bytes.length % size > 0)
      throw new DamageError(`the file is cut off: entry ${count + 1} has ${bytes.length % size} of its ${size} bytes`)
  }
  if (!keepsLoneZero || count !== 1 || zeros !== 1) return zeros > 0
  yield zero()
  return false
}

export const offsetEntries = (read: Read, baseOffset: bigint): Entries<OffsetEntry> =>
  entriesOf(read, 8, (view, at) => ({
    offset: baseOffset + BigInt(view.getInt32(at)),
    position: view.getInt32(at + 4),
  }))

export const timeEntries = (read: Read, baseOffset: bigint): Entries<TimeEntry> =>
  entriesOf(
    read,
    12,
    (view, at) => ({ timestamp: view.getBigInt64(at), offset: baseOffset + BigInt(view.getInt32(at + 8)) }),
    true,
  )

export function* abortedTransactions(read: Read): Entries<TransactionEntry> {
  const endsInZeros = yield* entriesOf(read, 34, (view, at) => {
    const version = view.getInt16(at)
    if (version !== 0) throw new DamageError(`an entry has version ${version}, and only 0 is known`)
    return {
      version,
      producerId: view.getBigInt64(at + 2),
      firstOffset: view.getBigInt64(at + 10),
      lastOffset: view.getBigInt64(at + 18),
      lastStableOffset: view.getBigInt64(at + 26),
    }
  })
  if (endsInZeros) throw new DamageError('the file ends in zeros, and a transaction index is never preallocated')
  return false
}

/** Reads the entries that are left. */
export function endsInZeros(entries: Entries<unknown>): boolean {
  for (;;) {
    const step = entries.next()
    if (step.done) return step.value === true
  }
}

export function* producersOf(bytes: Uint8Array): Generator<ProducerState> {
  if (bytes.length < ENTRIES_AT) throw new DamageError(`the file is cut off: it has ${bytes.length} bytes`)
  const view = dataViewOf(bytes)
  const [version, count] = [view.getInt16(0), view.getInt32(COUNT_AT)]
  if (version !== 1) throw new DamageError(`the file has version ${version}, and only 1 is known`)
  if (ENTRIES_AT + count * ENTRY_BYTES !== bytes.length)
    throw new DamageError(`the file says ${count} producers, which does not fit its ${bytes.length} bytes`)
  if (crc32c(bytes.subarray(COUNT_AT)) !== view.getUint32(CRC_AT))
    throw new DamageError('the file is corrupt: its crc does not match the bytes')
  for (let at = ENTRIES_AT; at < bytes.length; at += ENTRY_BYTES)
    yield {
      producerId: view.getBigInt64(at),
      producerEpoch: view.getInt16(at + 8),
      lastSequence: view.getInt32(at + 10),
      lastOffset: view.getBigInt64(at + 14),
      offsetDelta: view.getInt32(at + 22),
      timestamp: view.getBigInt64(at + 26),
      coordinatorEpoch: view.getInt32(at + 34),
      currentTxnFirstOffset: view.getBigInt64(at + 38),
    }
}

export const readProducers = (path: string): Generator<ProducerState> =>
  producersOf(readWhole(path, MAX_SNAPSHOT_MEBIBYTES))
