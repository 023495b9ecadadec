// How `dump` shows a batch and its records.

import { printable } from '../codec/describe.js'
import { HIDDEN } from '../inspect/secrets.js'
import { asText, mapLazily, writeJson } from './json-writer.js'
import type { LazyRecord } from './lazy-records.js'
import { color, isText, writeData } from './output.js'
import { meaningOf, type Log, type Meaning } from './record-meaning.js'
import type { SegmentBatch } from './segment.js'
import { write } from './stdio.js'

export { PAYLOAD_DECODERS, type Log } from './record-meaning.js'

const LATEST_DATE = 8.64e15

function dataJson(bytes: Uint8Array | null): unknown {
  return bytes && (isText(bytes) ? asText(bytes) : { base64: bytes })
}

export function writeBatchJson(log: Log, { position, size, batch, records }: SegmentBatch): void {
  const recordJson = (record: LazyRecord): object => {
    const { marker, isHidden, decoded, notDecoded } = meaningOf(log, batch.control, record)
    return {
      offset: record.offset,
      timestamp: record.timestamp,
      key: dataJson(record.key),
      value: isHidden ? HIDDEN : dataJson(record.value),
      headers: mapLazily(record.headers, ({ key, value }) => ({ key, value: dataJson(value) })),
      marker,
      decoded,
      notDecoded,
    }
  }
  writeJson(write, { position, size, ...batch, records: mapLazily(records, recordJson) })
  write('\n')
}

function writeRecordLine(record: LazyRecord, { marker, isHidden, decoded, notDecoded }: Meaning): void {
  const { offset, timestamp, key, value, headers } = record
  const time = timestamp < 0n || timestamp > LATEST_DATE ? String(timestamp) : new Date(Number(timestamp)).toISOString()
  write(`  ${color.cyan(String(offset))}  ${color.dim(time)}  `)
  if (marker !== undefined) write(`${color.yellow(`${marker} marker`)}  `)
  if (decoded !== undefined) {
    write(`${decoded.type} `)
    if (decoded.key !== undefined) {
      writeJson(write, decoded.key)
      write(' = ')
    }
    writeJson(write, decoded.value)
  } else {
    if (notDecoded !== undefined) write(`${color.yellow(`(${printable(notDecoded)})`)}  `)
    writeData(write, key)
    write(' = ')
    if (isHidden) write(HIDDEN)
    else writeData(write, value)
  }
  let hasHeaders = false
  for (const header of headers) {
    write(hasHeaders ? ', ' : '  {')
    writeJson(write, header.key)
    write(': ')
    writeData(write, header.value)
    hasHeaders = true
  }
  write(hasHeaders ? '}\n' : '\n')
}

export function writeBatchText(log: Log, { position, size, batch, records }: SegmentBatch): void {
  const { recordCount, magic, compression, partitionLeaderEpoch, producerId, producerEpoch, firstSequence } = batch
  const facts = [
    `${recordCount} ${recordCount === 1 ? 'record' : 'records'}`,
    `${size} bytes at ${position}`,
    magic < 2 ? `magic ${magic}` : `leader epoch ${partitionLeaderEpoch}`,
    compression !== 'none' && compression,
    batch.timestampType === 'log_append_time' && 'log append time',
    producerId >= 0n &&
      `producer ${producerId} epoch ${producerEpoch}${firstSequence < 0 ? '' : ` sequence ${firstSequence}`}`,
    batch.control ? 'control' : batch.transactional && 'transactional',
  ]
  write(`${color.bold(`batch ${batch.baseOffset}-${batch.nextOffset - 1n}`)}: ${facts.filter(Boolean).join(', ')}\n`)
  for (const record of records) writeRecordLine(record, meaningOf(log, batch.control, record))
}
