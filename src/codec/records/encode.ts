import { allocate } from '#platform'
import { isBytes, viewOf } from '../bytes.js'
import { codecToWrite } from '../compression/built-in.js'
import { checkRoom, overlaps } from '../room.js'
import { MINUS_ONE, checkInt64, checkInteger, checkKeys, orDefault } from '../values.js'
import { cleanedBatch, cleanedOptionOf } from './cleaned-batch.js'
import { ENCODE_OPTIONS, batchFieldsOf, type EncodeBatchOptions } from './encode-options.js'
import { RecordWriter, notInMagic, type RecordWriterOptions } from './record-writer.js'
import type { Magic, RecordInit } from './types.js'
import { writeBatch } from './write-batch.js'
import { writeLegacy } from './write-legacy.js'

export function encodeRecords(
  records: readonly RecordInit[],
  options: EncodeBatchOptions,
  renumber: boolean,
  allocateBatch?: RecordWriterOptions['allocate'],
): Uint8Array<ArrayBuffer> {
  const magic = checkInteger('magic', orDefault(options.magic, 2), 0, 2, '0, 1 or 2') as Magic
  const codec = codecToWrite(options.compression, options.compressionLevel)
  const baseOffset = options.baseOffset === undefined ? undefined : checkInt64('baseOffset', options.baseOffset)
  const fields = batchFieldsOf(options)
  if (magic < 2 && fields.producerId !== MINUS_ONE) throw notInMagic('producerId', magic, 2)
  if (magic < 2 && codec?.name === 'zstd') throw notInMagic('compression', magic, 2)
  const cleanedOption = cleanedOptionOf(options)
  if (cleanedOption !== undefined) {
    if (magic === 2) return cleanedBatch(records, codec, fields, options)
    throw notInMagic(cleanedOption, magic, 2)
  }

  const writer = new RecordWriter({
    magic,
    baseOffset,
    renumber,
    // Other records are written once more, into the batch.
    allocate: magic === 2 && codec === undefined ? allocateBatch : undefined,
  })
  return magic === 2 ? writeBatch(writer, records, codec, fields) : writeLegacy(writer, records, codec, magic)
}

/** Writes records as one batch, or under magic 0 and 1 as a message set. */
export function encodeBatch(records: readonly RecordInit[], options: EncodeBatchOptions = {}): Uint8Array<ArrayBuffer> {
  return encodeRecords(records, checkKeys('options', options, ENCODE_OPTIONS), false)
}

function liesIn(data: unknown, room: Uint8Array): boolean {
  if (isBytes(data)) return overlaps(data, room, 0, room.length)
  return typeof data === 'object' && data !== null && Object.values(data).some((part) => liesIn(part, room))
}

/**
 * Writes the bytes of `encodeBatch` to `target` from `offset` on, and gives the offset where they end. If they do not fit,
 * it throws a `NoRoomError` with `neededBytes`, and the target is as it was.
 */
export function encodeBatchInto(
  target: Uint8Array,
  offset: number,
  records: readonly RecordInit[],
  options: EncodeBatchOptions = {},
): number {
  let room: Uint8Array | undefined
  const batch = encodeRecords(records, checkKeys('options', options, ENCODE_OPTIONS), false, (size, unread) => {
    room = viewOf(target, offset, checkRoom(target, offset, size))
    // Records that were decoded from the target would be overwritten before they are copied.
    return unread.some(({ key, value, headers }) => liesIn([key, value, headers], room!)) ? allocate(size) : room
  })
  const end = checkRoom(target, offset, batch.length)
  if (batch !== room) target.set(batch, offset)
  return end
}
