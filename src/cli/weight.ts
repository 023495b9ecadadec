// Estimates the heap that decoding and printing a message takes. One byte on the wire can take hundreds there.

import { isBytes } from '../codec/bytes.js'
import { readSettingsOf } from '../codec/decode-options.js'
import type { DeviationCode } from '../codec/deviations.js'
import { DecodeError } from '../codec/errors.js'
import { stepsOf } from '../codec/message.js'
import { Reader, type ReadItem } from '../codec/reader.js'
import { ZERO_UUID } from '../codec/uuid.js'
import { apiOfRequest } from '../frame/decode-request.js'
import { responseBodyVersion } from '../frame/decode-response.js'
import { SIZE_BYTES } from '../frame/frame-size.js'
import { requestHeaderVersion, responseHeaderVersion } from '../frame/headers.js'
import { API_KEYS } from '../schemas/api-keys.js'
import { RequestHeader } from '../schemas/codecs/RequestHeader.js'
import { ResponseHeader } from '../schemas/codecs/ResponseHeader.js'
import type { Asked } from './body-json.js'
import { checkHeap } from './heap.js'

/** Whether the decoded value also goes through `toJson` and `rsp.errors`. */
export interface Conversions {
  json?: boolean
  errors?: boolean
}

// Sizes in V8 with 64-bit pointers, rounded up.
const SLOT_BYTES = 12
const VIEW_BYTES = 120
const ERROR_BYTES = 2500
const TAG_OR_DEVIATION_BYTES = 500
/** The most that a byte on the wire can take, decoded and not yet printed. */
const MAX_HEAP_PER_BYTE = 200

function slotBytes({ json, errors }: Conversions): number {
  // Looking for errors makes a string of each index.
  return SLOT_BYTES * (json ? 2 : 1) + (errors ? 32 : 0)
}

export function weightOf(value: unknown, use: Conversions): number {
  if (typeof value === 'string') return value.length < 2 || value === ZERO_UUID ? 0 : 24 + value.length * 2
  if (typeof value === 'bigint') return 64
  if (typeof value !== 'object' || value === null) return 0
  // Base64 is built in pieces, and then joined.
  if (isBytes(value)) return VIEW_BYTES + (use.json ? (value.length * 8) / 3 : 0)
  const copies = use.json ? 2 : 1
  if (Array.isArray(value))
    return value.reduce<number>((sum, item) => sum + slotBytes(use) + weightOf(item, use), 48 * copies)
  let weight = 32 * copies
  for (const [name, field] of Object.entries(value)) {
    weight += 8 * copies + weightOf(field, use)
    if (use.errors && field !== 0 && /errorCode$/i.test(name)) weight += ERROR_BYTES
  }
  return weight
}

/** Keeps no item of an array, and only adds up what they would take. */
class WeighingReader extends Reader {
  readonly #use: Conversions
  #weight: number

  constructor(frame: Uint8Array, use: Conversions, weight: number) {
    super(frame, SIZE_BYTES, readSettingsOf({ lenient: true }))
    this.#use = use
    this.#weight = weight
  }

  add(weight: number): void {
    checkHeap('the frame', (this.#weight += weight))
  }

  override array<Item>(name: string, read: ReadItem<Item>): Item[] {
    super.array(name, (reader, version) => this.add(slotBytes(this.#use) + weightOf(read(reader, version), this.#use)))
    return []
  }

  override int32Array(name: string): number[] {
    const count = this.count(name, 4)
    this.add(count * slotBytes(this.#use))
    this.slice(name, count * 4)
    return []
  }

  override slice(name: string, length: number): Uint8Array {
    if (name.startsWith('(tag')) this.add(TAG_OR_DEVIATION_BYTES)
    return super.slice(name, length)
  }

  override report(code: DeviationCode, name: string, offset: number): void {
    this.add(TAG_OR_DEVIATION_BYTES)
    super.report(code, name, offset)
  }
}

/** To find the version that it is really in, an ApiVersions response is decoded whole, by a reader that is not ours. */
export function checkTrialDecoding(frame: Uint8Array, asked: Asked | undefined): void {
  if (asked?.api.key === API_KEYS.ApiVersions) checkHeap('the frame', frame.length * MAX_HEAP_PER_BYTE)
}

/** Throws if a request, or the response to `asked`, would not fit into the heap beside what is `taken` of it. */
export function checkFrameFits(frame: Uint8Array, asked: Asked | undefined, use: Conversions, taken = 0): void {
  checkTrialDecoding(frame, asked)
  const reader = new WeighingReader(frame, use, taken)
  try {
    const { api, version } = asked ?? apiOfRequest(frame)
    const header = asked
      ? stepsOf(ResponseHeader).read(reader, responseHeaderVersion(api, version), false)
      : stepsOf(RequestHeader).read(reader, requestHeaderVersion(api, version), false)
    const body = asked
      ? stepsOf(api.response).read(reader, responseBodyVersion(api, version, frame, reader.offset), true)
      : stepsOf(api.request).read(reader, version, true)
    reader.add(weightOf([header, body], use))
  } catch (error) {
    // The decoder will stop at the same place, and report the error.
    if (!(error instanceof DecodeError)) throw error
  }
}
