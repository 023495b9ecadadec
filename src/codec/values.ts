// Checks of single values that callers pass in. Each gives the value in its decoded form, or throws.

import { isBytes } from './bytes.js'
import { kindOf, nearest, printable, show } from './describe.js'
import { EncodeError, invalidValue } from './errors.js'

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

export function checkInt64(path: string, value: unknown): bigint {
  if (typeof value === 'bigint' && BigInt.asIntN(64, value) === value) return value
  if (Number.isSafeInteger(value)) return BigInt(value as number)
  if (isLong(value)) {
    return checkInt64(path, (BigInt(value.unsigned ? value.high >>> 0 : value.high) << 32n) | BigInt(value.low >>> 0))
  }
  const hint = Number.isInteger(value) ? ': a number this large has lost digits, so pass a bigint' : ''
  throw invalidValue(path, `${show(value)} is not an int64${hint}`)
}

export function checkInt32(path: string, value: unknown): number {
  if (typeof value === 'number' && (value | 0) === value) return value | 0
  throw invalidValue(path, `${show(value)} is not an int32`)
}

export function checkInteger(path: string, value: unknown, min: number, max: number, type: string): number {
  if (Number.isInteger(value) && (value as number) >= min && (value as number) <= max) return (value as number) + 0
  throw invalidValue(path, `${show(value)} is not ${type}`)
}

export function checkInt16(path: string, value: unknown): number {
  return checkInteger(path, value, -0x8000, 0x7fff, 'an int16')
}

export function checkLimit(path: string, value: unknown): number {
  return value === Infinity ? value : checkInteger(path, value, 0, Number.MAX_SAFE_INTEGER, 'a number of bytes')
}

export function checkBoolean(path: string, value: unknown): boolean {
  if (typeof value === 'boolean') return value
  throw invalidValue(path, `${show(value)} is not a boolean`)
}

export function checkText(path: string, value: unknown): string {
  if (typeof value !== 'string') throw invalidValue(path, `${kindOf(value)} is not a string`)
  if (!value.isWellFormed()) throw invalidValue(path, 'the string has a lone surrogate, which UTF-8 cannot hold')
  return value
}

export function checkBytes(path: string, value: unknown): Uint8Array {
  if (isBytes(value)) return value
  throw invalidValue(path, `${kindOf(value)} is not a Uint8Array`)
}

export function checkArray<Item>(path: string, value: readonly Item[] | undefined): readonly Item[] {
  if (Array.isArray(value)) return value as readonly Item[]
  throw invalidValue(path, `${kindOf(value)} is not an array`)
}

/** A `Map`, a `Promise` or a `Date` has no keys of its own, so it would pass as an object with nothing set. */
export function checkObject<Value>(path: string, value: Value): Value & object {
  if (typeof value === 'object' && value !== null) {
    if (value.constructor === Object || Object.prototype.toString.call(value) === '[object Object]') return value
  }
  throw invalidValue(path, `${kindOf(value)} is not a plain object`)
}

export function unknownField(key: string, known: readonly string[]): EncodeError {
  const meant = nearest(key, known)
  const hint = meant === undefined ? `the known ones are ${known.join(', ') || 'none'}` : `did you mean ${meant}?`
  return new EncodeError('UNKNOWN_FIELD', `unknown name; ${hint}`, { path: printable(key) })
}

/** A misspelt option would otherwise be dropped in silence. */
export function checkKeys<Value extends object>(path: string, value: Value, known: readonly (keyof Value)[]): Value {
  for (const key in checkObject(path, value)) {
    if (!known.includes(key) && value[key] !== undefined) throw unknownField(key, known as readonly string[])
  }
  return value
}

/** `??` would take null for a value left out, and null is a wrong value that must be reported. */
export function orDefault<Value>(value: Value | undefined, fallback: Value): Value {
  return value === undefined ? fallback : value
}
