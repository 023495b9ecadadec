// How `dump` shows a batch and its records.

import { dataViewOf } from '../codec/bytes.js'
import { DecodeError } from '../codec/errors.js'
import type { KafkaRecord, RecordBatch } from '../codec/records/types.js'
import {
  decodeConsumerOffsetsRecord,
  decodeTransactionStateRecord,
  type KeyAndValue,
} from '../payloads/internal-topics.js'
import { toBase64 } from '../codec/base64.js'
import { color, jsonText, showData, textIn } from './output.js'

export type PayloadDecoder = (record: KeyAndValue) => { type: string; key: unknown; value: unknown }

export const PAYLOAD_DECODERS = new Map<string, PayloadDecoder>([
  ['__consumer_offsets', decodeConsumerOffsetsRecord],
  ['__transaction_state', decodeTransactionStateRecord],
])

const CONTROL_TYPES = ['abort', 'commit']
const LATEST_DATE = 8.64e15

function meaningOf(
  batch: RecordBatch,
  record: KafkaRecord,
  decoder: PayloadDecoder | undefined,
): { marker: string } | ReturnType<PayloadDecoder> | undefined {
  if (batch.control) {
    const marker =
      record.key !== null && record.key.length >= 4 ? CONTROL_TYPES[dataViewOf(record.key).getInt16(2)] : undefined
    return marker === undefined ? undefined : { marker }
  }
  try {
    const decoded = decoder?.(record)
    return decoded?.type === 'unknown' ? undefined : decoded
  } catch (error) {
    if (error instanceof DecodeError) return undefined
    throw error
  }
}

function dataJson(bytes: Uint8Array | null): unknown {
  return bytes && (textIn(bytes) ?? { base64: toBase64(bytes) })
}

export function batchJson(
  batch: RecordBatch,
  position: number,
  size: number,
  decoder: PayloadDecoder | undefined,
): string {
  const records = batch.records.map((record) => ({
    offset: String(record.offset),
    timestamp: String(record.timestamp),
    key: dataJson(record.key),
    value: dataJson(record.value),
    headers: record.headers.map(({ key, value }) => ({ key, value: dataJson(value) })),
    ...meaningOf(batch, record, decoder),
  }))
  return jsonText({ position, size, ...batch, records })
}

function recordLine(batch: RecordBatch, record: KafkaRecord, decoder: PayloadDecoder | undefined): string {
  const { offset, timestamp, key, value, headers } = record
  const time = timestamp < 0n || timestamp > LATEST_DATE ? String(timestamp) : new Date(Number(timestamp)).toISOString()
  const meaning = meaningOf(batch, record, decoder)
  let content: string
  if (meaning === undefined) content = `${showData(key)} = ${showData(value)}`
  else
    content =
      'marker' in meaning
        ? color.yellow(`${meaning.marker} marker`)
        : `${meaning.type} ${jsonText(meaning.key)} = ${jsonText(meaning.value)}`
  const shownHeaders = headers.map((header) => `${jsonText(header.key)}: ${showData(header.value)}`).join(', ')
  return `  ${color.cyan(String(offset))}  ${color.dim(time)}  ${content}${shownHeaders && `  {${shownHeaders}}`}`
}

export function batchText(
  batch: RecordBatch,
  position: number,
  size: number,
  decoder: PayloadDecoder | undefined,
): string {
  const {
    baseOffset,
    nextOffset,
    records,
    magic,
    compression,
    partitionLeaderEpoch,
    producerId,
    producerEpoch,
    firstSequence,
  } = batch
  const facts = [
    `${records.length} ${records.length === 1 ? 'record' : 'records'}`,
    `${size} bytes at ${position}`,
    magic < 2 ? `magic ${magic}` : `leader epoch ${partitionLeaderEpoch}`,
    compression !== 'none' && compression,
    batch.timestampType === 'log_append_time' && 'log append time',
    producerId >= 0n &&
      `producer ${producerId} epoch ${producerEpoch}${firstSequence < 0 ? '' : ` sequence ${firstSequence}`}`,
    batch.control ? 'control' : batch.transactional && 'transactional',
  ]
  const title = `${color.bold(`batch ${baseOffset}-${nextOffset - 1n}`)}: ${facts.filter(Boolean).join(', ')}`
  return [title, ...records.map((record) => recordLine(batch, record, decoder))].join('\n')
}
