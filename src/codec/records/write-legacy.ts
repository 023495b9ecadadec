import { allocate } from '#platform'
import { NO_BYTES, dataViewOf } from '../bytes.js'
import { COMPRESSION_NAMES, type Compressor } from '../compression/codec.js'
import { checkSize } from '../room.js'
import { setCrc } from './batch-crc.js'
import * as layout from './layout.js'
import { putData } from './record-data.js'
import type { RecordWriter } from './record-writer.js'
import type { RecordData, RecordInit } from './types.js'
import { compressWith } from './write-batch.js'

interface LegacyMessage {
  offset: bigint
  timestamp: bigint
  attributes: number
  key: RecordData
  keyLength: number
  value: RecordData
  valueLength: number
}

function writeMessages(messages: readonly LegacyMessage[], magic: 0 | 1): Uint8Array<ArrayBuffer> {
  let size = 0
  for (const { keyLength, valueLength } of messages) {
    size += layout.leastLegacyBytes(magic) + Math.max(0, keyLength) + Math.max(0, valueLength)
  }
  const bytes = allocate(checkSize(size))
  const view = dataViewOf(bytes)
  let start = 0
  for (const { offset, timestamp, attributes, key, keyLength, value, valueLength } of messages) {
    view.setBigInt64(start + layout.OFFSET_AT, offset)
    view.setInt8(start + layout.MAGIC_AT, magic)
    view.setInt8(start + layout.LEGACY_ATTRIBUTES_AT, attributes)
    if (magic === 1) view.setBigInt64(start + layout.LEGACY_TIMESTAMP_AT, timestamp)
    const keyAt = start + layout.legacyKeyAt(magic)
    view.setInt32(keyAt, keyLength)
    const valueAt = putData(bytes, keyAt + 4, key, keyLength)
    view.setInt32(valueAt, valueLength)
    const end = putData(bytes, valueAt + 4, value, valueLength)
    view.setInt32(start + layout.LENGTH_AT, end - start - layout.LENGTH_END)
    setCrc(bytes, start, end)
    start = end
  }
  return bytes
}

/** Magic 0 or 1: a message for each record, or one compressed message that wraps them. */
export function writeLegacy(
  writer: RecordWriter,
  records: readonly RecordInit[],
  codec: Compressor | undefined,
  magic: 0 | 1,
  maxTimestamp?: bigint,
): Uint8Array<ArrayBuffer> {
  const { legacy, baseOffset, lastOffsetDelta } = writer.appendAll(records, NO_BYTES)
  const hasRelativeOffsets = codec !== undefined && magic === 1
  const messages = legacy!.map(({ offsetDelta, timestamp, key, keyLength, value, valueLength }) => ({
    offset: (hasRelativeOffsets ? 0n : baseOffset) + BigInt(offsetDelta),
    timestamp: BigInt(timestamp),
    attributes: 0,
    key,
    keyLength,
    value,
    valueLength,
  }))
  const plain = writeMessages(messages, magic)
  if (codec === undefined) return plain

  const compressed = compressWith(codec, plain, magic)
  const wrapper = {
    offset: baseOffset + BigInt(lastOffsetDelta),
    timestamp: maxTimestamp ?? BigInt(writer.maxTimestamp),
    attributes: COMPRESSION_NAMES.indexOf(codec.name),
    key: null,
    keyLength: -1,
    value: compressed,
    valueLength: compressed.length,
  }
  return writeMessages([wrapper], magic)
}
