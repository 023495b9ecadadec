// Whether Kafka's Java library reads a frame. Our readers can take just what it takes, but for a few faults in batches.

import type { Api } from '../codec/api.js'
import { NO_BYTES, dataViewOf, int32At } from '../codec/bytes.js'
import { malformed, type CompressionCodec } from '../codec/compression/codec.js'
import { LIKE_JAVA } from '../codec/deviations.js'
import { DecodeError } from '../codec/errors.js'
import { stepsOf } from '../codec/message.js'
import { Reader } from '../codec/reader.js'
import { verifyCrc } from '../codec/records/batch-crc.js'
import { BatchWalker } from '../codec/records/batch-walker.js'
import { DecodeSettings } from '../codec/records/decode-options.js'
import { MAGIC_AT, RECORDS_AT, RECORD_COUNT_AT } from '../codec/records/layout.js'
import { RecordParser } from '../codec/records/record-parser.js'
import { headerAt, missingBytesAt, wholeBatchSize } from '../codec/records/scan.js'
import type { BatchHeader } from '../codec/records/types.js'
import { isInt32 } from '../codec/values.js'
import { SIZE_BYTES } from '../frame/frame-size.js'
import { requestHeaderVersion, responseHeaderVersion } from '../frame/headers.js'
import { API_KEYS } from '../schemas/api-keys.js'
import { RequestHeader } from '../schemas/codecs/RequestHeader.js'
import { ResponseHeader } from '../schemas/codecs/ResponseHeader.js'
import { checkRecords } from './explain-batches.js'

function succeeds(read: () => unknown): boolean {
  try {
    read()
    return true
  } catch (error) {
    if (error instanceof DecodeError) return false
    throw error
  }
}

/** Java reads a compressed message of magic 0 or 1 as far as its messages are whole, and wants at least one. */
function readWrapper(wrapper: Uint8Array, { magic, compression }: BatchHeader, settings: DecodeSettings): void {
  const parser = new RecordParser(() => true, false)
  parser.open(wrapper, 0, wrapper.length)
  parser.parseLegacyMessage(magic, 0n, 0n)
  const compressed = parser.view(parser.valueStart, parser.valueLength) ?? NO_BYTES
  const { content } = settings.inflater.inflate(compression as CompressionCodec['name'], compressed, magic, 0)
  if (readBatches(content) === 0) throw malformed('no whole message', 0)
}

function readBatch(batch: Uint8Array): void {
  verifyCrc(batch, 0, batch.length)
  // Java looks no further into a batch that says it has no records, not even at its codec.
  if (batch[MAGIC_AT] === 2 && batch.length >= RECORDS_AT && int32At(batch, RECORD_COUNT_AT) === 0) return
  const header = headerAt(dataViewOf(batch), 0, batch.length)
  const settings = new DecodeSettings({ maxElements: Infinity, lenient: true, checkCrc: false })
  if (header.magic < 2 && header.compression !== 'none') return readWrapper(batch, header, settings)
  const walker = new BatchWalker(batch, settings)
  walker.nextBatch()
  checkRecords(walker)
}

/** Gives how many are whole. Java passes over a last one that is cut off, unless its size overflows an int. */
function readBatches(bytes: Uint8Array): number {
  const view = dataViewOf(bytes)
  let [at, count] = [0, 0]
  for (let size; (size = wholeBatchSize(view, at)) !== undefined; at += size, count++)
    readBatch(bytes.subarray(at, at + size))
  if (!isInt32(missingBytesAt(view, at) + bytes.length - at)) throw malformed('too long for a batch', at)
  return count
}

class JavaReader extends Reader {
  constructor(frame: Uint8Array, position: number) {
    super(frame, position, { maxElements: Infinity, tolerance: LIKE_JAVA })
  }

  override records(name: string): Uint8Array {
    const bytes = super.records(name)
    if (name !== 'unalignedRecords') readBatches(bytes)
    return bytes
  }
}

/** Of the frame that the size describes: its header, its body, and each record of each batch. */
export function javaReads(
  bytes: Uint8Array,
  { api, version }: { api: Api; version: number },
  isResponse: boolean,
): boolean {
  const end = SIZE_BYTES + int32At(bytes, 0)
  if (end < SIZE_BYTES || end > bytes.length) return false
  const readsAs = (bodyVersion: number): boolean =>
    succeeds(() => {
      const reader = new JavaReader(bytes.subarray(0, end), SIZE_BYTES)
      if (isResponse) stepsOf(ResponseHeader).read(reader, responseHeaderVersion(api, version), false)
      else stepsOf(RequestHeader).read(reader, requestHeaderVersion(api, version), false)
      stepsOf(isResponse ? api.response : api.request).read(reader, bodyVersion, false)
    })
  // A broker that lacks a version of ApiVersions answers in version 0.
  return readsAs(version) || (isResponse && api.key === API_KEYS.ApiVersions && readsAs(0))
}
