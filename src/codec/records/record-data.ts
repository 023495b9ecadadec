// Keys, values and headers on their way into a batch.

import { isBytes } from '../bytes.js'
import { kindOf, printable } from '../describe.js'
import { invalidValue, within } from '../errors.js'
import { putUtf8, utf8Bytes, utf8Length } from '../utf8.js'
import { checkAttached, checkKeys, checkObject, checkText } from '../values.js'
import { putVarint, varintSize } from '../varint.js'
import type { RecordData, RecordInit } from './types.js'

/** It is -1 for null. */
export function lengthOf(path: string, data: unknown): number {
  return data instanceof Uint8Array && data.length > 0 ? data.length : otherLength(path, data)
}

function textLength(path: string, text: unknown): number {
  const length = utf8Length(typeof text === 'string' ? text : checkText(path, text))
  // Text with one byte for each character is ASCII, and needs no search for a lone surrogate.
  if (length !== (text as string).length) checkText(path, text)
  return length
}

function otherLength(path: string, data: unknown): number {
  if (typeof data === 'string') return textLength(path, data)
  if (data === null) return -1
  if (isBytes(data)) return data.length || checkAttached(path, data).length
  throw invalidValue(path, `${kindOf(data)} is not a Uint8Array, a string or null`)
}

export function sizeWithLength(length: number): number {
  return varintSize(length) + (length > 0 ? length : 0)
}

/** Gives the position after the data. */
export function putData(bytes: Uint8Array, at: number, data: RecordData, length: number): number {
  if (length <= 0) return at
  if (typeof data === 'string') putUtf8(bytes, at, data, length)
  else bytes.set(data!, at)
  return at + length
}

/** One record's headers, checked and measured. */
export class MeasuredHeaders {
  count = 0
  /** Without their count. */
  size = 0
  /** Each key, then its value. */
  private readonly given: RecordData[] = []
  private readonly data: RecordData[] = []
  private readonly lengths: number[] = []

  measure(headers: NonNullable<RecordInit['headers']>): this {
    this.count = this.size = 0
    if (Array.isArray(headers)) {
      try {
        while (this.count < headers.length) {
          const header = headers[this.count] as { key: string; value: RecordData }
          const { key, value } = checkKeys('', header, ['key', 'value'])
          this.add(key, 'value', value)
        }
      } catch (error) {
        throw within(error, `headers[${this.count}]`)
      }
    } else {
      const byKey = checkObject('headers', headers) as Record<string, RecordData>
      for (const key of Object.keys(byKey)) {
        try {
          this.add(key, '', byKey[key])
        } catch (error) {
          throw within(error, `headers.${printable(key)}`)
        }
      }
    }
    return this
  }

  /** Writes them with their count. */
  put(bytes: Uint8Array, at: number): void {
    const { count, data, lengths } = this
    at = putVarint(bytes, at, count)
    for (let part = 0; part < count * 2; part++)
      at = putData(bytes, putVarint(bytes, at, lengths[part]), data[part], lengths[part])
  }

  private add(key: string, valuePath: string, value: RecordData): void {
    const part = this.count * 2
    if (!this.repeats(part, key)) this.set(part, key, textLength('key', key))
    if (!this.repeats(part + 1, value)) this.set(part + 1, value, lengthOf(valuePath, value))
    this.size += sizeWithLength(this.lengths[part]) + sizeWithLength(this.lengths[part + 1])
    this.count++
  }

  /** Most headers have the text that they had in the record before, which is then encoded only once. */
  private repeats(part: number, given: unknown): boolean {
    if (typeof given !== 'string' || this.given[part] !== given) return false
    if (this.data[part] === given) this.data[part] = utf8Bytes(given)
    return true
  }

  private set(part: number, given: RecordData, length: number): void {
    this.given[part] = this.data[part] = given
    this.lengths[part] = length
  }
}
