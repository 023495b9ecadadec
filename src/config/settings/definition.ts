// The definition of a config key, and how its value is parsed.

import { kindOf } from '../../codec/describe.js'
import { badSetting } from './errors.js'

/** A string is read as in a file. Undefined and null mean that the key is not set. */
export type ConfigValue = string | number | bigint | boolean | readonly string[] | null | undefined

export interface ValueOfType {
  short: number
  int: number
  long: bigint
  double: number
  boolean: boolean
  string: string
  password: string
  list: string[]
}

export type Value = ValueOfType[keyof ValueOfType]

/** Returns the rule that a value breaks, or undefined if the value is valid. */
export type Check = (value: Value) => string | undefined

export interface Definition {
  type: keyof ValueOfType
  default?: string | number | boolean | readonly string[] | null
  check?: Check
}

const BITS = { short: 16, int: 32, long: 64 }
const RULES = {
  short: 'it must be a whole number of 16 bits, in plain digits',
  int: 'it must be a whole number of 32 bits, in plain digits',
  long: 'it must be a whole number of 64 bits, in plain digits',
  double: 'it must be a decimal number',
  boolean: 'it must be true or false',
  string: 'it must be a string',
  password: 'it must be a string',
  list: 'it must be a list of strings, or one string with commas',
}

function integerOf(given: unknown, type: keyof typeof BITS): number | bigint | undefined {
  const isWhole =
    typeof given === 'string' ? /^[-+]?\d{1,99}$/.test(given) : typeof given === 'bigint' || Number.isSafeInteger(given)
  if (!isWhole) return undefined
  const value = BigInt(given as string | number | bigint)
  if (BigInt.asIntN(BITS[type], value) !== value) return undefined
  return type === 'long' ? value : Number(value)
}

function doubleOf(given: unknown): number | undefined {
  // Java takes the suffix of its own literals, as in 0.8d.
  const isDecimal = typeof given === 'string' && /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?[df]?$/i.test(given)
  const value = isDecimal ? parseFloat(given) : given
  return Number.isFinite(value) ? (value as number) : undefined
}

export function listOf(given: unknown): string[] | undefined {
  const items: unknown = typeof given === 'string' ? given.split(',') : given
  if (!Array.isArray(items) || items.some((item) => typeof item !== 'string')) return undefined
  return (items as string[]).map((item) => item.trim()).filter((item) => item !== '')
}

export function convert(type: Definition['type'], untrimmed: unknown): Value | undefined {
  const given = typeof untrimmed === 'string' ? untrimmed.trim() : untrimmed
  if (type === 'short' || type === 'int' || type === 'long') return integerOf(given, type)
  if (type === 'double') return doubleOf(given)
  if (type === 'list') return listOf(given)
  if (type !== 'boolean') return typeof given === 'string' ? given : undefined
  if (typeof given === 'boolean') return given
  return typeof given === 'string' && /^(true|false)$/i.test(given) ? given.toLowerCase() === 'true' : undefined
}

/**
 * Matches a secret in the wrong setting: a URL with a login or a query, a key or a token in place of a path, or a
 * password setting that is missing the line break before it.
 */
const MISPLACED_SECRET = /[:/].*[@?]|-----BEGIN|^\W*(MI|LS0t|eyJ)[\w+/.-]{30}|(password|passphrase|secret|token)\s*=/is

/** The text of a value, or undefined if it may be a secret. */
export function printableValue(type: Definition['type'], value: unknown): string | undefined {
  const isPlain = typeof value !== 'object' && typeof value !== 'function'
  const text = isPlain || listOf(value) ? String(value) : kindOf(value)
  return type === 'password' || MISPLACED_SECRET.test(text.slice(0, 1000)) ? undefined : text
}

/** `text` is what an error shows in place of `given`. */
export function parseValue(key: string, { type, check }: Definition, given: unknown, text: string | undefined): Value {
  const value = convert(type, given)
  const rule = value === undefined ? RULES[type] : check?.(value)
  if (rule !== undefined) throw badSetting(key, text, rule)
  return value!
}
