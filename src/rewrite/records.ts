import { spentOn } from '../codec/budget.js'
import { concat, viewOf } from '../codec/bytes.js'
import { codecToWrite } from '../codec/compression/built-in.js'
import type { CompressionCodec, Compressor } from '../codec/compression/codec.js'
import { kindOf } from '../codec/describe.js'
import { DecodeError, EncodeError, invalidValue, within } from '../codec/errors.js'
import { BatchWalker } from '../codec/records/batch-walker.js'
import { DECODE_BATCHES_OPTIONS, DecodeSettings, type DecodeBatchesOptions } from '../codec/records/decode-options.js'
import { decodeBatches, recordAt } from '../codec/records/decode.js'
import { emptiedBatch, rewriteBatch } from '../codec/records/rewrite-batch.js'
import type { BatchHeader, KafkaRecord, RecordInit } from '../codec/records/types.js'
import { checkBoolean, checkInt64, checkKeys, orDefault } from '../codec/values.js'

/**
 * Gives the record to write, or null to drop it. A field that it leaves out keeps its value. It cannot change an offset, or a
 * timestamp under LogAppendTime. It must not write into the bytes.
 */
export type RecordMapper = (record: KafkaRecord, batch: Readonly<BatchHeader>) => RecordInit | null

export interface MapRecordsOptions extends DecodeBatchesOptions {
  /** Used in place of the built-in codecs of the same names: for reading, and for writing too if they have `compress`. */
  codecs?: Partial<
    Record<CompressionCodec['name'], Pick<CompressionCodec, 'decompress'> & Partial<Pick<CompressionCodec, 'compress'>>>
  >
  /**
   * For a Produce, where Kafka takes no gaps and no empty batch. A drop from a batch with a producer id then throws, as
   * the producer's next sequence would be out of order. The default is false.
   */
  renumber?: boolean
}

interface MappedRecords {
  records: RecordInit[]
  /** Where each of them stood in the batch. */
  indexes: number[]
  isChanged: boolean
  hasNewTimestamps: boolean
  hasGaps: boolean
}

const OPTIONS = [...DECODE_BATCHES_OPTIONS, 'renumber'] as const
const RECORD_FIELDS = ['key', 'value', 'headers', 'timestamp', 'offset'] as const

function isSameRecord(mapped: RecordInit, { key, value, timestamp, headers }: KafkaRecord): boolean {
  const list = mapped.headers
  return (
    mapped.key === key &&
    mapped.value === value &&
    mapped.timestamp === timestamp &&
    Array.isArray(list) &&
    list.length === headers.length &&
    headers.every((header, index) => list[index]?.key === header.key && list[index].value === header.value)
  )
}

/** The mapper's result, with what it left out filled in. */
function completed(result: RecordInit, record: KafkaRecord, batch: BatchHeader): RecordInit {
  if (result === undefined) throw invalidValue('', 'the mapper gave undefined: give the record, or null to drop it')
  const { key = record.key, value = record.value, headers = record.headers } = checkKeys('', result, RECORD_FIELDS)
  if (checkInt64('offset', orDefault(result.offset, record.offset)) !== record.offset)
    throw invalidValue('offset', 'a record keeps its offset')
  const timestamp = checkInt64('timestamp', orDefault(result.timestamp, record.timestamp))
  if (timestamp !== record.timestamp) {
    if (batch.timestampType === 'log_append_time')
      throw invalidValue('timestamp', "under LogAppendTime every record has its batch's time")
    if (timestamp < -1n) throw invalidValue('timestamp', `${timestamp} is negative; only -1, for none, is allowed`)
  }
  return { offset: record.offset, timestamp, key, value, headers }
}

function mapEach(walker: BatchWalker, path: string, mapper: RecordMapper, renumber: boolean): MappedRecords {
  const batch = Object.freeze(walker.batch!)
  const mapped: MappedRecords = { records: [], indexes: [], isChanged: false, hasNewTimestamps: false, hasGaps: false }
  for (let index = 0; walker.recordsLeft > 0; index++) {
    walker.nextRecord()
    const record = recordAt(walker)
    // The mapper gets a copy, so that a field which it assigns to is seen as a change.
    const result = mapper({ ...record, headers: record.headers.map((header) => ({ ...header })) }, batch)
    try {
      if (result === null) {
        if (renumber && batch.producerId >= 0n)
          throw invalidValue(
            '',
            "a drop from a batch with a producer id would put its producer's sequence out of order",
          )
        mapped.isChanged = mapped.hasNewTimestamps = true
        continue
      }
      const kept = completed(result, record, batch)
      mapped.records.push(kept)
      mapped.indexes.push(index)
      mapped.isChanged ||= !isSameRecord(kept, record)
      mapped.hasNewTimestamps ||= kept.timestamp !== record.timestamp
      mapped.hasGaps ||= renumber && record.offset !== batch.baseOffset + BigInt(index)
    } catch (error) {
      throw within(error, `${path}.records[${index}]`)
    }
  }
  mapped.hasGaps ||= renumber && batch.lastOffsetDelta !== batch.recordCount - 1
  return mapped
}

function compressorOf({ compression: name }: BatchHeader, codecs: MapRecordsOptions['codecs']): Compressor | undefined {
  if (name === 'none') return undefined
  const own = codecs?.[name]
  return own?.compress ? { name, compress: (bytes, magic) => own.compress!(bytes, magic) } : codecToWrite(name)
}

/** The writer counts only the records that were kept, and knows nothing of the option `codecs`. */
function inCallersTerms(error: unknown, path: string, { indexes }: MappedRecords): unknown {
  if (!(error instanceof EncodeError)) return error
  if (error.code === 'UNSUPPORTED_COMPRESSION') {
    const reason = "this runtime cannot write zstd: pass `codecs: { zstd: await loadZstd() }` from 'kafka-wire/zstd'"
    return new EncodeError(error.code, reason, { path: `${path}.compression` })
  }
  const inner = error.path.replace(/^records\[(\d+)\]/, (_, kept) => `records[${indexes[Number(kept)]}]`)
  return within(new EncodeError(error.code, error.reason, { path: inner }), path)
}

/** `bytes` itself if nothing changes, and undefined if nothing is left of the batch. */
function mapBatch(
  walker: BatchWalker,
  bytes: Uint8Array,
  path: string,
  mapper: RecordMapper,
  { renumber = false, ...decodeOptions }: MapRecordsOptions,
): Uint8Array | undefined {
  const header = walker.batch!
  if (header.control) return bytes
  const mapped = mapEach(walker, path, mapper, renumber)
  const { records } = mapped
  // Magic 0 and 1 have no empty batch.
  if (records.length === 0 && (renumber || header.magic < 2)) return undefined
  if (!mapped.isChanged && !mapped.hasGaps) return bytes
  // New CRCs would hide any damage that the old ones show, also inside a wrapper of magic 0 or 1.
  if (decodeOptions.checkCrc === false)
    decodeBatches(bytes, { ...decodeOptions, checkCrc: true, onDeviation: undefined })
  if (records.length === 0) return emptiedBatch(bytes)
  try {
    const codec = compressorOf(header, decodeOptions.codecs)
    return rewriteBatch({ bytes, header, records, codec, renumber, keepsMaxTimestamp: !mapped.hasNewTimestamps })
  } catch (error) {
    throw inCallersTerms(error, path, mapped)
  }
}

/**
 * A partition's bytes with each record changed or dropped, and all else kept: offsets, producer fields, timestamp
 * types, codecs, markers, and batches that end up empty. A cut-off last batch is left out. If no batch changes, the
 * result is a view of `bytes`. A batch that changes has its CRC checked, even with `checkCrc: false`.
 *
 * Magic 0 and 1 have no empty batch and no `lastOffsetDelta`, so a consumer fetches their dropped records again until a
 * later one is kept.
 *
 * The partitions of a decoded Produce share the limits, and past them this throws. Those of a Fetch response in a proxy
 * share them too, and past them the batches are left out, so that the consumer fetches them again.
 */
export function mapRecords(bytes: Uint8Array, mapper: RecordMapper, options: MapRecordsOptions = {}): Uint8Array {
  const { renumber, ...decodeOptions } = checkKeys('options', options, OPTIONS)
  checkBoolean('renumber', orDefault(renumber, false))
  if (typeof mapper !== 'function') throw invalidValue('mapper', `${kindOf(mapper)} is not a function`)
  const spent = spentOn(bytes)
  const walker = new BatchWalker(bytes, new DecodeSettings(decodeOptions, spent))
  const batches: Uint8Array[] = []
  let isChanged = false
  let end = 0
  while (!spent.isOver) {
    const mayWait = spent.isFetchedAgain && !spent.isNothing
    try {
      if (walker.nextCountedBatch() === undefined) break
      const batch = viewOf(bytes, end, bytes.length - walker.bytesLeft)
      const mapped = mapBatch(walker, batch, `batches[${walker.batchIndex}]`, mapper, options)
      if (mapped !== undefined) batches.push(mapped)
      isChanged ||= mapped !== batch
      end += batch.length
    } catch (error) {
      if (!mayWait || !(error instanceof DecodeError) || error.code !== 'LIMIT_EXCEEDED') throw error
      spent.isOver = true
    }
  }
  return isChanged ? concat(batches) : viewOf(bytes, 0, end)
}
