import { dataViewOf, int32At } from '../codec/bytes.js'
import { DecodeError } from '../codec/errors.js'
import { verifyCrc } from '../codec/records/batch-crc.js'
import type { DecodeSettings } from '../codec/records/decode-options.js'
import { decodeBatchesWith } from '../codec/records/decode.js'
import * as layout from '../codec/records/layout.js'
import { headerAt, wholeBatchSize } from '../codec/records/scan.js'
import type { BatchHeader, KafkaRecord } from '../codec/records/types.js'
import { unsignedVarintAt, type Spans } from './spans.js'

type Field = [name: string, end: number, value: unknown]

function attributesOf({ compression, timestampType, transactional, control, hasDeleteHorizon }: BatchHeader): string {
  const flags = Object.entries({ transactional, control, hasDeleteHorizon }).filter(([, isSet]) => isSet)
  return [compression === 'none' ? 'uncompressed' : compression, timestampType, ...flags.map(([name]) => name)].join(
    ', ',
  )
}

function headerFields(header: BatchHeader, size: number): Field[] {
  const own = (name: keyof BatchHeader, end: number): Field => [name, end, header[name]]
  const start: Field[] = [
    own('baseOffset', layout.LENGTH_AT),
    ['(length)', layout.LENGTH_END, size - layout.LENGTH_END],
  ]
  if (header.magic < 2) {
    const timestamp: Field[] = header.magic === 1 ? [['timestamp', layout.legacyKeyAt(1), header.maxTimestamp]] : []
    return [
      ...start,
      own('crc', layout.MAGIC_AT),
      own('magic', layout.LEGACY_ATTRIBUTES_AT),
      ['attributes', layout.LEGACY_TIMESTAMP_AT, attributesOf(header)],
      ...timestamp,
    ]
  }
  return [
    ...start,
    own('partitionLeaderEpoch', layout.MAGIC_AT),
    own('magic', layout.CRC_AT),
    own('crc', layout.ATTRIBUTES_AT),
    ['attributes', layout.LAST_OFFSET_DELTA_AT, attributesOf(header)],
    own('lastOffsetDelta', layout.BASE_TIMESTAMP_AT),
    own('baseTimestamp', layout.MAX_TIMESTAMP_AT),
    own('maxTimestamp', layout.PRODUCER_ID_AT),
    own('producerId', layout.PRODUCER_EPOCH_AT),
    own('producerEpoch', layout.FIRST_SEQUENCE_AT),
    own('firstSequence', layout.RECORD_COUNT_AT),
    own('recordCount', layout.RECORDS_AT),
  ]
}

/** The batch was decoded, so its lengths are known to be sound. */
function* recordFields(batch: Uint8Array, magic: number, records: readonly KafkaRecord[]): Generator<Field> {
  let at = magic === 2 ? layout.RECORDS_AT : layout.legacyKeyAt(magic)
  const varlong = (): bigint => {
    const { value, end } = unsignedVarintAt(batch, at)
    at = end
    return (value >> 1n) ^ -(value & 1n)
  }
  const number = (name: string, value: unknown = Number(varlong())): Field => [name, at, value]
  const sized = (name: string, value: unknown): Field => {
    const length = magic === 2 ? Number(varlong()) : int32At(batch, (at += 4) - 4)
    return [name, (at += Math.max(0, length)), value]
  }
  for (const [index, { key, value, headers }] of records.entries()) {
    const path = `records[${index}]`
    if (magic === 2) {
      yield number(`${path}.(length)`)
      yield number(`${path}.attributes`, batch[at++])
      yield number(`${path}.timestampDelta`, varlong())
      yield number(`${path}.offsetDelta`)
    }
    yield sized(`${path}.key`, key)
    yield sized(`${path}.value`, value)
    if (magic === 2) yield number(`${path}.headers.(count)`)
    for (const [place, header] of headers.entries()) {
      yield sized(`${path}.headers[${place}].key`, header.key)
      yield sized(`${path}.headers[${place}].value`, header.value)
    }
  }
}

/** What `step` throws, with its offset counted from the frame's start. */
function faultOf(start: number, step: () => void): DecodeError | undefined {
  try {
    return void step()
  } catch (error) {
    if (!(error instanceof DecodeError)) throw error
    return new DecodeError(error.code, error.reason, start + error.offset, {
      path: error.path.replace(/^batches\[0\]\.?/, ''),
    })
  }
}

function explainBatch(path: string, batch: Uint8Array, settings: DecodeSettings, spans: Spans): void {
  const start = spans.end
  const error = faultOf(start, () => {
    const header = headerAt(dataViewOf(batch), 0, batch.length)
    const badCrc = faultOf(start, () => verifyCrc(batch, 0, batch.length))
    const add = ([name, end, value]: Field): void =>
      spans.add(`${path}.${name}`, start + end, value, name === 'crc' ? badCrc : undefined)
    headerFields(header, batch.length).forEach(add)
    const [{ records }] = decodeBatchesWith(batch, settings).batches
    if (header.compression !== 'none') add(['records', batch.length, records])
    else for (const field of recordFields(batch, header.magic, records)) add(field)
  })
  if (error) spans.add(`${path}.(unread)`, start + batch.length, batch.subarray(spans.end - start), error)
}

/** A batch that is corrupt is one span with an error, and the rest of the frame is still read. */
export function explainBatches(path: string, bytes: Uint8Array, settings: DecodeSettings, spans: Spans): void {
  const [start, view] = [spans.end, dataViewOf(bytes)]
  let at = 0
  const error = faultOf(start, () => {
    for (let index = 0, size; (size = wholeBatchSize(view, at)) !== undefined; at += size)
      explainBatch(`${path}[${index++}]`, bytes.subarray(at, at + size), settings, spans)
  })
  if (at < bytes.length)
    spans.add(`${path}.${error ? '(unread)' : '(cut off)'}`, start + bytes.length, bytes.subarray(at), error)
}
