// How the bytes of a span are written, so that another value can take their place.

import { NO_BYTES, concat, dataViewOf, isBytes } from '../codec/bytes.js'
import { kindOf } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import type { BatchHeader } from '../codec/records/types.js'
import { utf8Bytes } from '../codec/utf8.js'
import { bytesOfUuid } from '../codec/uuid.js'
import {
  checkBoolean,
  checkBytes,
  checkInt64,
  checkInteger,
  checkText,
  isDecimalInt64,
  refuse,
} from '../codec/values.js'
import { putUnsignedVarint, putVarint, putVarlong } from '../codec/varint.js'

/** `compact` is the length or count of a flexible version: an unsigned varint of one more. */
export const INTEGER_RANGES = {
  int8: [-0x80, 0x7f],
  uint8: [0, 0xff],
  int16: [-0x8000, 0x7fff],
  uint16: [0, 0xffff],
  int32: [-0x80000000, 0x7fffffff],
  uint32: [0, 0xffffffff],
  varint: [-0x80000000, 0x7fffffff],
  unsignedVarint: [0, 0xffffffff],
  compact: [-1, 0xfffffffe],
} as const

export type IntegerType = keyof typeof INTEGER_RANGES

export interface Wire {
  readonly type: IntegerType | 'int64' | 'varlong' | 'float64' | 'bool' | 'uuid' | 'string' | 'bytes'
  /** What comes before a string or bytes. Missing where the span is just the bytes. */
  readonly prefix?: IntegerType
  /** What the span says about other bytes. A `length` counts those that follow it, and `presence` starts a nullable struct. */
  readonly role?:
    'length' | 'count' | 'tags' | 'presence' | 'baseOffset' | 'crc' | 'magic' | 'attributes' | 'compressed'
  /** Where a tagged field's value ended, once it is read. A lenient reader allows a size that says otherwise. */
  valueEnd?: number
  /** The wire has a null here, and the protocol does not allow it. */
  readonly forbidsNull?: boolean
  /** The batch, for the fields of its header and for its compressed records. */
  readonly batch?: { header: BatchHeader; bytes: Uint8Array }
}

export const BARE_BYTES: Wire = { type: 'bytes' }

const FIXED_SIZES = { int8: 1, uint8: 1, int16: 2, uint16: 2, int32: 4, uint32: 4 }
const MAX_VARLONG_BYTES = 10

function filled(size: number, put: (bytes: Uint8Array) => number | void): Uint8Array {
  const bytes = new Uint8Array(size)
  return bytes.subarray(0, put(bytes) ?? size)
}

export function integerBytes(type: IntegerType, value: unknown): Uint8Array {
  const [min, max] = INTEGER_RANGES[type]
  const number = checkInteger('', value, min, max, `a whole number from ${min} to ${max}`)
  if (type === 'varint') return filled(MAX_VARLONG_BYTES, (bytes) => putVarint(bytes, 0, number))
  if (type === 'unsignedVarint' || type === 'compact')
    return filled(MAX_VARLONG_BYTES, (bytes) => putUnsignedVarint(bytes, 0, number - min))
  return filled(4, (bytes) => dataViewOf(bytes).setInt32(0, number)).subarray(-FIXED_SIZES[type])
}

function int64Of(value: unknown): bigint {
  return checkInt64('', isDecimalInt64(value) ? BigInt(value) : value)
}

/** The value may be a secret, so an error names only its type. */
function prefixedBytes(prefix: IntegerType | undefined, value: unknown): Uint8Array {
  if (value === null && prefix !== undefined) return integerBytes(prefix, -1)
  if (typeof value !== 'string' && !isBytes(value))
    throw invalidValue('', `${kindOf(value)} is not a string or a Uint8Array`)
  const data = typeof value === 'string' ? utf8Bytes(checkText('', value)) : checkBytes('', value)
  const most = prefix === undefined ? Infinity : INTEGER_RANGES[prefix][1]
  if (data.length > most) throw invalidValue('', `the value has ${data.length} bytes, and at most ${most} fit`)
  return concat([prefix === undefined ? NO_BYTES : integerBytes(prefix, data.length), data])
}

/** Takes any value that the wire can hold, whether or not the protocol allows it. */
export function wireBytes({ type, prefix, role }: Wire, value: unknown): Uint8Array {
  switch (type) {
    case 'string':
    case 'bytes':
      return prefixedBytes(prefix, value)
    case 'bool':
      return integerBytes('int8', typeof value === 'number' ? value : Number(checkBoolean('', value)))
    case 'uuid':
      return bytesOfUuid('', value)
    case 'float64':
      if (typeof value !== 'number') refuse('', value, 'a number')
      return filled(8, (bytes) => dataViewOf(bytes).setFloat64(0, value))
    case 'int64':
      return filled(8, (bytes) => dataViewOf(bytes).setBigInt64(0, int64Of(value)))
    case 'varlong':
      return filled(MAX_VARLONG_BYTES, (bytes) => putVarlong(bytes, 0, int64Of(value)))
  }
  if (role === 'presence' && typeof value !== 'number') {
    const isPresent = value !== null && checkBoolean('', value)
    // A tagged struct has 0 for null.
    return integerBytes(type, isPresent ? 1 : type === 'int8' ? -1 : 0)
  }
  return integerBytes(type, value === null && (role === 'length' || role === 'count') ? -1 : value)
}
