// Checks of single values that callers pass in. Each gives the value in its decoded form, or throws.

import { isLastAscii } from './ascii.js'
import { isBytes } from './bytes.js'
import { kindOf, nearest, printable, show } from './describe.js'
import { EncodeError, invalidValue } from './errors.js'
import { utf8Length } from './utf8.js'

export const MAX_STRING_BYTES = 0x7fff
/** V8 makes a new `bigint` each time that it meets `-1n`, which is the default of most offsets. */
export const MINUS_ONE = -1n

/** The parts of a `Long` of the `long` package that are read, so that a `Long` from any copy of it fits. */
export interface LongLike {
  readonly low: number
  readonly high: number
  readonly unsigned: boolean
}

/** What an int64 may be given as: a `bigint`, a safe-integer `number` or a `Long`. */
export type Int64 = bigint | number | LongLike

function isLong(value: unknown): value is LongLike {
  return (value as { __isLong__?: boolean } | null | undefined)?.__isLong__ === true
}

export function isInt64(value: unknown): value is bigint {
  return typeof value === 'bigint' && BigInt.asIntN(64, value) === value
}

export function isInt32(value: unknown): value is number {
  return typeof value === 'number' && (value | 0) === value
}

/** Well formed, and so short that it fits a string field whatever its characters are. */
export function isShortString(value: unknown): value is string {
  return (
    typeof value === 'string' && (isLastAscii(value) || (value.length * 3 <= MAX_STRING_BYTES && value.isWellFormed()))
  )
}

export function checkInt64(path: string, value: unknown): bigint {
  return isInt64(value) ? value : otherInt64(path, value)
}

/** Checks and stores. V8 has the wrapped value in a register already, and would unpack `value` once more. */
export function putInt64(view: DataView, at: number, value: unknown): void {
  if (typeof value === 'bigint') {
    const wrapped = BigInt.asIntN(64, value)
    if (wrapped === value) return view.setBigInt64(at, wrapped)
  }
  view.setBigInt64(at, otherInt64('', value))
}

function otherInt64(path: string, value: unknown): bigint {
  if (Number.isSafeInteger(value)) return BigInt(value as number)
  if (isLong(value)) {
    return checkInt64(path, (BigInt(value.unsigned ? value.high >>> 0 : value.high) << 32n) | BigInt(value.low >>> 0))
  }
  const hint = Number.isInteger(value) ? ': a number this large has lost digits, so pass a bigint' : ''
  throw invalidValue(path, `${show(value)} is not an int64${hint}`)
}

export function checkInt32(path: string, value: unknown): number {
  return isInt32(value) ? value | 0 : refuse(path, value, 'an int32')
}

export function checkInteger(path: string, value: unknown, min: number, max: number, type: string): number {
  const fits = typeof value === 'number' && Math.floor(value) === value && value >= min && value <= max
  // Adding 0 turns -0 into 0.
  return fits ? value + 0 : refuse(path, value, type)
}

/** Apart from the checks, which are then small enough for the compiler to inline. */
export function refuse(path: string, value: unknown, type: string): never {
  throw invalidValue(path, `${show(value)} is not ${type}`)
}

export function checkInt8(path: string, value: unknown): number {
  return typeof value === 'number' && (value << 24) >> 24 === value ? value | 0 : refuse(path, value, 'an int8')
}

export function checkInt16(path: string, value: unknown): number {
  return typeof value === 'number' && (value << 16) >> 16 === value ? value | 0 : refuse(path, value, 'an int16')
}

export function checkLimit(path: string, value: unknown): number {
  return value === Infinity ? value : checkInteger(path, value, 0, Number.MAX_SAFE_INTEGER, 'a number of bytes')
}

export function checkBoolean(path: string, value: unknown): boolean {
  return typeof value === 'boolean' ? value : refuse(path, value, 'a boolean')
}

export function checkText(path: string, value: unknown): string {
  return typeof value === 'string' && (isLastAscii(value) || value.isWellFormed()) ? value : refuseText(path, value)
}

/** For a value that may be a secret. */
function refuseKind(path: string, value: unknown, type: string): never {
  throw invalidValue(path, `${kindOf(value)} is not ${type}`)
}

function refuseText(path: string, value: unknown): never {
  if (typeof value !== 'string') refuseKind(path, value, 'a string')
  throw invalidValue(path, 'the string has a lone surrogate, which UTF-8 cannot hold')
}

/** Text that also fits a string field of a message. */
export function checkString(path: string, value: unknown): string {
  return value === '' || (typeof value === 'string' && isLastAscii(value)) ? value : checkOtherString(path, value)
}

function checkOtherString(path: string, value: unknown): string {
  if (isShortString(value)) return value
  const text = checkText(path, value)
  if (utf8Length(text) <= MAX_STRING_BYTES) return text
  throw invalidValue(path, `the string has ${utf8Length(text)} bytes, and at most ${MAX_STRING_BYTES} fit`)
}

export function checkBytes(path: string, value: unknown): Uint8Array {
  if (!isBytes(value)) return refuseKind(path, value, 'a Uint8Array')
  return value.length > 0 ? value : checkAttached(path, value)
}

/** An array whose buffer was transferred looks empty, and its data would be lost. */
export function checkAttached(path: string, empty: Uint8Array): Uint8Array {
  try {
    new Uint8Array(empty.buffer, 0, 0)
    return empty
  } catch {
    throw invalidValue(path, 'its buffer is detached, as after a transfer to another thread')
  }
}

export function checkArray<Item>(path: string, value: readonly Item[] | undefined): readonly Item[] {
  return Array.isArray(value) ? (value as readonly Item[]) : refuseKind(path, value, 'an array')
}

/** A `Map`, a `Promise` or a `Date` has no keys of its own, so it would pass as an object with nothing set. */
export function checkObject<Value>(path: string, value: Value): Value & object {
  return typeof value === 'object' && value?.constructor === Object ? value : checkInstance(path, value)
}

function checkInstance<Value>(path: string, value: Value): Value & object {
  if (Object.prototype.toString.call(value) === '[object Object]') return value as Value & object
  return refuseKind(path, value, 'a plain object')
}

/** Keys by which a result of a reader or a decoder is told from an object that the caller wrote. */
const RESULT_KEYS = /^(error|errorCode|nodeId|host|leaderEpoch|crc|headers|flow|heartbeatIntervalMs|userData|topicId)$/

/** `holder` is the object that has the key. */
export function unknownField(key: string, known: readonly string[], holder: object = {}): EncodeError {
  const keys = Object.keys(holder)
  // Types let a result pass wherever it shares one optional field, though that may mean something else here.
  if (keys.length > 1 && keys.some((name) => RESULT_KEYS.test(name) && !known.includes(name))) {
    const reason = `has no meaning here; of a reader's result, pass just what you mean of ${known.join(', ')}`
    return new EncodeError('UNKNOWN_FIELD', reason, { path: printable(key) })
  }
  const meant = nearest(key, known)
  const hint = meant === undefined ? `the known ones are ${known.join(', ') || 'none'}` : `did you mean ${meant}?`
  return new EncodeError('UNKNOWN_FIELD', `unknown name; ${hint}`, { path: printable(key) })
}

/** A misspelt option would otherwise be silently ignored. */
export function checkKeys<Value extends object>(path: string, value: Value, known: readonly (keyof Value)[]): Value {
  for (const key in checkObject(path, value)) {
    if (!known.includes(key) && value[key] !== undefined) throw unknownField(key, known as readonly string[], value)
  }
  return value
}

export function optionalFunction<Call>(path: string, value: Call | undefined): Call | undefined {
  return value === undefined || typeof value === 'function' ? value : refuseKind(path, value, 'a function')
}

/** `??` would take null for a value left out, and null is a wrong value that must be reported. */
export function orDefault<Value>(value: Value | undefined, fallback: Value): Value {
  return value === undefined ? fallback : value
}

/** An int64 as JSON must give it, whose numbers stop at 2^53. `checkInt64` still has to check its range. */
export function isDecimalInt64(value: unknown): value is string {
  return typeof value === 'string' && /^-?\d{1,19}$/.test(value)
}
