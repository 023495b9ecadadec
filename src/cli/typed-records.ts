// The records of a Produce request as a user types them: a list, in the place of an encoded batch.

import { fromBase64, toBase64 } from '../codec/base64.js'
import { kindOf, printable } from '../codec/describe.js'
import { invalidValue, within } from '../codec/errors.js'
import { encodeBatch } from '../codec/records/encode.js'
import type { RecordInit } from '../codec/records/types.js'
import { checkKeys, checkObject, isDecimalInt64 } from '../codec/values.js'
import type { Struct } from '../inspect/fields.js'
import { mapEntries, mapList } from '../req/arguments.js'
import { magicOf } from '../req/produce.js'

/** The reverse of how `dump --json` prints a key or a value. */
function dataOf(path: string, json: unknown): string | Uint8Array | null {
  if (json === undefined || json === null || typeof json === 'string') return json ?? null
  const { base64 } = json as Struct
  const bytes = typeof base64 === 'string' && Object.keys(json).length === 1 ? fromBase64(base64) : undefined
  if (bytes !== undefined) return bytes
  throw invalidValue(path, `${kindOf(json)} is given; give text, null, or bytes as {"base64": "AAE="}`)
}

function headersOf(json: unknown): RecordInit['headers'] {
  if (Array.isArray(json))
    return mapEntries('headers', json as { key: string; value: unknown }[], ['key', 'value'], ({ key, value }) => ({
      key,
      value: dataOf('value', value),
    }))
  const headers = Object.entries(checkObject('headers', json as Struct))
  return headers.map(([key, value]) => ({ key, value: dataOf(`headers.${printable(key)}`, value) }))
}

function recordOf(json: unknown): RecordInit {
  if (typeof json === 'string') return { value: json }
  const { key, value, headers, timestamp } = checkKeys('', json as Struct, ['key', 'value', 'headers', 'timestamp'])
  if (value === undefined) throw invalidValue('value', 'is missing; give null for a tombstone, which deletes its key')
  return {
    key: dataOf('key', key),
    value: dataOf('value', value),
    headers: headers === undefined ? undefined : headersOf(headers),
    timestamp: isDecimalInt64(timestamp) ? BigInt(timestamp) : (timestamp as number | undefined),
  }
}

const isEncoded = (records: unknown): boolean => typeof records === 'string' && fromBase64(records) !== undefined

function batchOf(records: unknown, version: number, isInTransaction: boolean): Uint8Array {
  if (!Array.isArray(records))
    throw invalidValue(
      'records',
      `${kindOf(records)} is given; give a list such as [{"value": "hi"}], or a batch as base64`,
    )
  // A broker would write them at once, and an abort would not take them back.
  if (isInTransaction)
    throw invalidValue('records', 'a list has no producer id, so it cannot be in a transaction; give a batch as base64')
  return encodeBatch(mapList('records', records, recordOf), { magic: magicOf(version) })
}

/** `fromJson` refuses a body of another shape, with the better error. */
function itemsAt(struct: unknown, name: string): [number, unknown][] {
  const list = (struct as Struct | null)?.[name]
  return Array.isArray(list) ? [...list.entries()] : []
}

/** Replaces each list of records in the JSON of a Produce request with its batch, in the format of `version`. */
export function encodeTypedRecords(json: unknown, version: number): void {
  for (const [topicAt, topic] of itemsAt(json, 'topicData')) {
    for (const [partitionAt, item] of itemsAt(topic, 'partitionData')) {
      const partition = item as Struct | null
      if (partition?.records == null || isEncoded(partition.records)) continue
      try {
        partition.records = toBase64(batchOf(partition.records, version, (json as Struct).transactionalId != null))
      } catch (error) {
        throw within(error, `topicData[${topicAt}].partitionData[${partitionAt}]`, 'ProduceRequest')
      }
    }
  }
}
