// How `dump` and `decode --records` show a batch and its records.

import { printable } from '../codec/describe.js'
import { HIDDEN } from '../inspect/secrets.js'
import type { LogBatch, LogRecord } from '../log/index.js'
import { inWords } from './body-json.js'
import { asText, mapLazily, writeJson } from './json-writer.js'
import { color, counted, isText, timeText, writeData, writeJsonLine } from './output.js'
import { write } from './stdio.js'

function dataJson(bytes: Uint8Array | null): unknown {
  return bytes && (isText(bytes) ? asText(bytes) : { base64: bytes })
}

function recordJson({ isHidden, ...record }: LogRecord): object {
  const headers = mapLazily(record.headers, ({ key, value }) => ({ key, value: dataJson(value) }))
  return { ...record, key: dataJson(record.key), value: dataJson(record.value), headers }
}

export function writeBatchJson(batch: LogBatch, place?: object): void {
  const records = mapLazily(batch.records, recordJson)
  writeJsonLine({ ...place, ...batch, file: batch.file || undefined, records, ...place })
}

function writeRecordLine(record: LogRecord): void {
  const { offset, timestamp, key, value, headers, marker, isHidden, decoded, notDecoded } = record
  write(`  ${color.cyan(String(offset))}  ${color.dim(timeText(timestamp))}  `)
  if (marker !== undefined) write(`${color.yellow(`${marker} marker`)}  `)
  if (decoded !== undefined) {
    write(`${decoded.type} `)
    if (decoded.key !== undefined) {
      writeJson(write, decoded.key)
      write(' = ')
    }
    // The schema of a record with a key has two messages.
    writeJson(write, inWords(decoded.key === undefined ? decoded.type : `${decoded.type}Value`, decoded.value))
  } else {
    const hint = notDecoded === 'malformed' ? ', and --secrets shows how' : ''
    if (notDecoded !== undefined) write(`${color.yellow(`(${printable(notDecoded)}${hint})`)}  `)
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

export function writeBatchText(batch: LogBatch): void {
  const { recordCount, magic, compression, partitionLeaderEpoch, producerId, producerEpoch, firstSequence } = batch
  const facts = [
    counted(recordCount, 'record'),
    `${batch.size} bytes at ${batch.position}`,
    magic < 2 ? `magic ${magic}` : `leader epoch ${partitionLeaderEpoch}`,
    compression !== 'none' && compression,
    batch.timestampType === 'log_append_time' && 'log append time',
    producerId >= 0n &&
      `producer ${producerId} epoch ${producerEpoch}${firstSequence < 0 ? '' : ` sequence ${firstSequence}`}`,
    batch.control ? 'control' : batch.transactional && 'transactional',
  ]
  write(`${color.bold(`batch ${batch.baseOffset}-${batch.nextOffset - 1n}`)}: ${facts.filter(Boolean).join(', ')}\n`)
  for (const record of batch.records) writeRecordLine(record)
}
