import { allocate } from '#platform'
import { NO_BYTES, Scratch, dataViewOf } from '../bytes.js'
import { COMPRESSION_NAMES, type Compressor } from '../compression/codec.js'
import { checkSize } from '../room.js'
import { checkBytes } from '../values.js'
import { setCrc } from './batch-crc.js'
import * as layout from './layout.js'
import type { RecordWriter } from './record-writer.js'
import type { RecordInit } from './types.js'

/** What a batch's header says besides its records and its codec. */
export interface BatchFields {
  producerId: bigint
  producerEpoch: number
  firstSequence: number
  /** The attributes other than the codec. */
  flags: number
  /** These two are the records' own unless they are given. */
  lastOffsetDelta?: number
  maxTimestamp?: bigint
}

/** Up to this size a batch stays in the processor's cache, so that a copy costs less than measuring it first. */
const SCRATCH_BYTES = 256 << 10

const scratch = /* @__PURE__ */ new Scratch(SCRATCH_BYTES)
/** Every header is written here, before the scratch's records: a view for each batch would cost more than the writing. */
const headerView = /* @__PURE__ */ (() => dataViewOf(scratch.bytes))()
/** A record's getter or a caller's codec may write a batch too. */
let isWriting = false

export function compressWith(codec: Compressor, content: Uint8Array, magic: number): Uint8Array {
  return checkBytes('compression.compress()', codec.compress(content, magic))
}

function setTime(at: number, time: number | bigint): void {
  if (typeof time === 'bigint') return headerView.setBigInt64(at, time)
  headerView.setInt32(at, Math.floor(time / 2 ** 32))
  headerView.setInt32(at + 4, time | 0)
}

function writeHeader(size: number, writer: RecordWriter, codec: Compressor | undefined, fields: BatchFields): void {
  const view = headerView
  view.setBigInt64(layout.OFFSET_AT, writer.baseOffset)
  view.setInt32(layout.LENGTH_AT, size - layout.LENGTH_END)
  view.setInt32(layout.LEADER_EPOCH_AT, -1)
  view.setInt8(layout.MAGIC_AT, 2)
  view.setInt16(layout.ATTRIBUTES_AT, fields.flags | (codec ? COMPRESSION_NAMES.indexOf(codec.name) : 0))
  view.setInt32(layout.LAST_OFFSET_DELTA_AT, fields.lastOffsetDelta ?? writer.lastOffsetDelta)
  setTime(layout.BASE_TIMESTAMP_AT, writer.baseTimestamp)
  setTime(layout.MAX_TIMESTAMP_AT, fields.maxTimestamp ?? writer.maxTimestamp)
  view.setBigInt64(layout.PRODUCER_ID_AT, fields.producerId)
  view.setInt16(layout.PRODUCER_EPOCH_AT, fields.producerEpoch)
  view.setInt32(layout.FIRST_SEQUENCE_AT, fields.firstSequence)
  view.setInt32(layout.RECORD_COUNT_AT, writer.count)
}

/** Gives `batch`, which has its records, a header. With a `start` that is longer, it gets the scratch's records too. */
function seal(
  batch: Uint8Array<ArrayBuffer>,
  writer: RecordWriter,
  codec: Compressor | undefined,
  fields: BatchFields,
  start: number = layout.RECORDS_AT,
): Uint8Array<ArrayBuffer> {
  writeHeader(batch.length, writer, codec, fields)
  batch.set(scratch.start(start))
  setCrc(batch, 0, batch.length)
  return batch
}

/** A batch of magic 2 with a copy of the records that `writer` has. */
export function batchOf(
  writer: RecordWriter,
  codec: Compressor | undefined,
  fields: BatchFields,
): Uint8Array<ArrayBuffer> {
  const plain = writer.bytes.subarray(layout.RECORDS_AT, writer.end)
  const content = codec ? compressWith(codec, plain, 2) : plain
  const batch = allocate(checkSize(layout.RECORDS_AT + content.length))
  batch.set(content, layout.RECORDS_AT)
  return seal(batch, writer, codec, fields)
}

/** Magic 2. `writer` is new. */
export function writeBatch(
  writer: RecordWriter,
  records: readonly RecordInit[],
  codec: Compressor | undefined,
  fields: BatchFields,
): Uint8Array<ArrayBuffer> {
  const wasWriting = isWriting
  const room = wasWriting ? NO_BYTES : (codec?.room?.() ?? scratch.bytes)
  isWriting = true
  try {
    const { bytes, end } = writer.appendAll(records, room)
    if (codec === undefined && bytes === scratch.bytes)
      return seal(writer.allocate(end, []), writer, codec, fields, end)
    const isWhole = codec === undefined && bytes !== room && bytes.length === end
    return isWhole ? seal(bytes as Uint8Array<ArrayBuffer>, writer, codec, fields) : batchOf(writer, codec, fields)
  } finally {
    isWriting = wasWriting
  }
}
