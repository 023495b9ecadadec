import { NO_BYTES, dataViewOf, int32At, viewOf } from '../codec/bytes.js'
import { DecodeError, joinPath } from '../codec/errors.js'
import { verifyCrc } from '../codec/records/batch-crc.js'
import { BatchWalker } from '../codec/records/batch-walker.js'
import { DecodeSettings, type DecodeBatchesOptions } from '../codec/records/decode-options.js'
import { decodeBatchesWith } from '../codec/records/decode.js'
import * as layout from '../codec/records/layout.js'
import { headerAt, wholeBatchSize } from '../codec/records/scan.js'
import type { BatchHeader } from '../codec/records/types.js'
import { lenientUtf8At } from '../codec/utf8.js'
import { TRAILING, Utf8Bytes, unsignedVarintAt, type Spans } from './spans.js'
import { BARE_BYTES, type Wire } from './wire.js'

type Field = [name: string, end: number, value: unknown, wire: Wire]

/**
 * In parts, one batch is in memory at a time, so the limit on a frame's decompressed bytes only bounds the time. What
 * inflates by no more than this is given back to it.
 */
const USUAL_RATIO = 16

function attributesOf({ compression, timestampType, transactional, control, hasDeleteHorizon }: BatchHeader): string {
  const flags = Object.entries({ transactional, control, hasDeleteHorizon }).filter(([, isSet]) => isSet)
  return [compression === 'none' ? 'uncompressed' : compression, timestampType, ...flags.map(([name]) => name)].join(
    ', ',
  )
}

function headerFields(header: BatchHeader, bytes: Uint8Array): Field[] {
  const batch = { header, bytes }
  const own = (name: keyof BatchHeader, end: number, type: Wire['type'], role?: Wire['role']): Field => [
    name,
    end,
    header[name],
    { type, role, batch },
  ]
  const attributes = (end: number, type: Wire['type']): Field => [
    'attributes',
    end,
    attributesOf(header),
    { type, role: 'attributes', batch },
  ]
  const start: Field[] = [
    own('baseOffset', layout.LENGTH_AT, 'int64', 'baseOffset'),
    ['(length)', layout.LENGTH_END, bytes.length - layout.LENGTH_END, { type: 'int32', role: 'length' }],
  ]
  if (header.magic < 2) {
    const timestamp: Field = ['timestamp', layout.legacyKeyAt(1), header.maxTimestamp, { type: 'int64' }]
    return [
      ...start,
      own('crc', layout.MAGIC_AT, 'uint32', 'crc'),
      own('magic', layout.LEGACY_ATTRIBUTES_AT, 'int8', 'magic'),
      attributes(layout.LEGACY_TIMESTAMP_AT, 'int8'),
      ...(header.magic === 1 ? [timestamp] : []),
    ]
  }
  return [
    ...start,
    own('partitionLeaderEpoch', layout.MAGIC_AT, 'int32'),
    own('magic', layout.CRC_AT, 'int8', 'magic'),
    own('crc', layout.ATTRIBUTES_AT, 'uint32', 'crc'),
    attributes(layout.LAST_OFFSET_DELTA_AT, 'int16'),
    own('lastOffsetDelta', layout.BASE_TIMESTAMP_AT, 'int32'),
    own('baseTimestamp', layout.MAX_TIMESTAMP_AT, 'int64'),
    own('maxTimestamp', layout.PRODUCER_ID_AT, 'int64'),
    own('producerId', layout.PRODUCER_EPOCH_AT, 'int64'),
    own('producerEpoch', layout.FIRST_SEQUENCE_AT, 'int16'),
    own('firstSequence', layout.RECORD_COUNT_AT, 'int32'),
    own('recordCount', layout.RECORDS_AT, 'int32', 'count'),
  ]
}

/** Reads records that were checked, so their lengths are known to be sound. */
class RecordFields {
  at: number
  readonly #bytes: Uint8Array

  constructor(bytes: Uint8Array, at: number) {
    this.#bytes = bytes
    this.at = at
  }

  varint(): number {
    const { value, end } = unsignedVarintAt(this.#bytes, this.at)
    this.at = end
    return (value >>> 1) ^ -(value & 1)
  }

  varlong(): bigint {
    let zigzag = 0n
    for (let [shift, byte] = [0n, 0x80]; byte >= 0x80; shift += 7n)
      zigzag |= BigInt((byte = this.#bytes[this.at++]) & 0x7f) << shift
    return (BigInt.asUintN(64, zigzag) >> 1n) ^ -(zigzag & 1n)
  }

  data(length = this.varint()): Uint8Array | null {
    return length < 0 ? null : viewOf(this.#bytes, this.at, (this.at += length))
  }
}

/** The headers of a checked record, from their count at `at`. */
export function* headersAt(bytes: Uint8Array, at: number): Generator<{ key: Uint8Array; value: Uint8Array | null }> {
  const fields = new RecordFields(bytes, at)
  for (let left = fields.varint(); left > 0; left--) yield { key: fields.data()!, value: fields.data() }
}

const RECORD_DATA: Wire = { type: 'bytes', prefix: 'varint' }
const HEADER_KEY: Wire = { type: 'string', prefix: 'varint', forbidsNull: true }

function* recordFields(
  bytes: Uint8Array,
  start: number,
  count: number,
  textOf: (bytes: Uint8Array) => unknown,
): Generator<Field> {
  const fields = new RecordFields(bytes, start)
  const field = (name: string, value: unknown, wire: Wire): Field => [name, fields.at, value, wire]
  for (let index = 0; index < count; index++) {
    const path = `records[${index}]`
    yield field(`${path}.(length)`, fields.varint(), { type: 'varint', role: 'length' })
    yield field(`${path}.attributes`, bytes[fields.at++], { type: 'uint8' })
    yield field(`${path}.timestampDelta`, fields.varlong(), { type: 'varlong' })
    yield field(`${path}.offsetDelta`, fields.varint(), { type: 'varint' })
    yield field(`${path}.key`, fields.data(), RECORD_DATA)
    yield field(`${path}.value`, fields.data(), RECORD_DATA)
    const headerCount = fields.varint()
    yield field(`${path}.headers.(count)`, headerCount, { type: 'varint', role: 'count', forbidsNull: true })
    for (let place = 0; place < headerCount; place++) {
      yield field(`${path}.headers[${place}].key`, textOf(fields.data()!), HEADER_KEY)
      yield field(`${path}.headers[${place}].value`, fields.data(), RECORD_DATA)
    }
  }
}

function* legacyFields(message: Uint8Array, magic: number, path: string): Generator<Field> {
  const fields = new RecordFields(message, layout.legacyKeyAt(magic))
  for (const name of ['key', 'value']) {
    const data = fields.data(int32At(message, (fields.at += 4) - 4))
    yield [joinPath(path, name), fields.at, data, { type: 'bytes', prefix: 'int32' }]
  }
  if (fields.at < message.length)
    yield [joinPath(path, TRAILING), message.length, message.subarray(fields.at), BARE_BYTES]
}

const textOfKey = (key: Uint8Array): string => lenientUtf8At(key, 0, key.length)

/**
 * The spans of what a checked batch inflates to. They have the paths that its records would have with no compression. A
 * message of magic 0 or 1 has its header's fields too.
 */
export function explainInflated(spans: Spans, batchPath: string, header: BatchHeader, content: Uint8Array): void {
  if (header.magic === 2) {
    for (const [name, end, value, wire] of recordFields(content, 0, header.recordCount, textOfKey))
      spans.add(`${batchPath}.${name}`, end, value, wire)
    return
  }
  const view = dataViewOf(content)
  for (let index = 0, at = 0, size; (size = wholeBatchSize(view, at)) !== undefined; at += size, index++) {
    const [message, inner] = [content.subarray(at, at + size), headerAt(view, at, size)]
    for (const [name, end, value, wire] of [...headerFields(inner, message), ...legacyFields(message, inner.magic, '')])
      spans.add(`${batchPath}.records[${index}].${name}`, at + end, value, wire)
  }
}

/** Throws for any fault in the batch that the walker has just opened, and leaves the walker where it was. */
export function checkRecords(walker: BatchWalker): void {
  const { parser, recordsLeft } = walker
  const { position } = parser
  walker.count(1 + recordsLeft)
  while (walker.recordsLeft > 0) {
    walker.nextRecord()
    walker.count(parser.headerCount)
  }
  parser.position = position
  walker.recordsLeft = recordsLeft
}

/** For a batch that was read on its own. */
export function pathInBatch({ path }: { path: string }): string {
  return path.replace(/^batches\[0\]\.?/, '')
}

/** What `step` throws, with its offset counted from the frame's start. */
function faultOf(start: number, step: () => void): DecodeError | undefined {
  try {
    return void step()
  } catch (error) {
    if (!(error instanceof DecodeError)) throw error
    return new DecodeError(error.code, error.reason, start + error.offset, { path: pathInBatch(error) })
  }
}

/** Explains the records fields of one frame, which share its limits. */
export class BatchExplainer {
  readonly #spans: Spans
  readonly #settings: DecodeSettings
  readonly #isInParts: boolean
  /** A batch's records are then one span that is not read, and so is all of a batch whose checksum is wrong. */
  readonly #skipsRecords: boolean
  /** The batch that is being checked. Its records may be walked again later, and a deviation counts once. */
  #checking: { path: string; start: number } | undefined

  constructor(
    spans: Spans,
    { onDeviation, ...options }: DecodeBatchesOptions,
    isInParts: boolean,
    skipsRecords = false,
  ) {
    this.#spans = spans
    this.#skipsRecords = skipsRecords
    this.#isInParts = isInParts
    this.#settings = new DecodeSettings({
      ...options,
      checkCrc: false,
      ...(isInParts && { maxElements: Infinity }),
      onDeviation:
        onDeviation &&
        ((deviation) => {
          if (this.#checking === undefined) return
          const { path, start } = this.#checking
          onDeviation({ ...deviation, path: joinPath(path, pathInBatch(deviation)), offset: start + deviation.offset })
        }),
    })
  }

  /** A batch that is corrupt is one span with an error, and the rest of the frame is still read. */
  explain(path: string, bytes: Uint8Array): void {
    const [start, view] = [this.#spans.end, dataViewOf(bytes)]
    let at = 0
    const error = faultOf(start, () => {
      for (let index = 0, size; (size = wholeBatchSize(view, at)) !== undefined; at += size)
        this.#explainBatch(`${path}[${index++}]`, bytes.subarray(at, at + size))
    })
    if (at < bytes.length)
      this.#spans.add(
        `${path}.${error ? '(unread)' : '(cut off)'}`,
        start + bytes.length,
        bytes.subarray(at),
        BARE_BYTES,
        error,
      )
  }

  #explainBatch(path: string, batch: Uint8Array): void {
    const spans = this.#spans
    const start = spans.end
    const error = faultOf(start, () => {
      const header = headerAt(dataViewOf(batch), 0, batch.length)
      const badCrc = faultOf(start, () => verifyCrc(batch, 0, batch.length))
      // After a wrong length, what looks like a header may be part of a record.
      if (badCrc && this.#skipsRecords) throw new DecodeError(badCrc.code, badCrc.reason, 0)
      const add = ([name, end, value, wire]: Field): void =>
        spans.add(`${path}.${name}`, start + end, value, wire, name === 'crc' ? badCrc : undefined)
      headerFields(header, batch).forEach(add)
      this.#checking = { path, start }
      const fields = this.#contentOf(header, batch)
      this.#checking = undefined
      for (const field of fields) add(field)
    })
    if (error) spans.add(`${path}.(unread)`, start + batch.length, batch.subarray(spans.end - start), BARE_BYTES, error)
  }

  #contentOf(header: BatchHeader, batch: Uint8Array): Iterable<Field> {
    if (this.#skipsRecords) return [['records', batch.length, NO_BYTES, BARE_BYTES]]
    const { magic, compression, recordCount } = header
    const compressed: Wire = { type: 'bytes', role: 'compressed', batch: { header, bytes: batch } }
    if (compression !== 'none' && !this.#isInParts)
      return [['records', batch.length, decodeBatchesWith(batch, this.#settings).batches[0].records, compressed]]
    const { spent } = this.#settings
    if (this.#isInParts) spent.decompressedBytes = Math.max(0, spent.decompressedBytes - batch.length * USUAL_RATIO)
    const walker = new BatchWalker(batch, this.#settings)
    walker.nextBatch()
    checkRecords(walker)
    if (compression !== 'none') return [['records', batch.length, walker, compressed]]
    if (magic < 2) return legacyFields(batch, magic, 'records[0]')
    return recordFields(
      batch,
      layout.RECORDS_AT,
      recordCount,
      this.#isInParts ? (key) => new Utf8Bytes(key) : textOfKey,
    )
  }
}
