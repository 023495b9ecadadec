import type { CONFIG_TYPES } from '../../facts/enums.js'
import { refuseIf } from '../refusal.js'

export interface ConfigKey {
  type: Exclude<keyof typeof CONFIG_TYPES, 'unknown'>
  default?: string
  min?: number
  max?: number
  /** What the value, or each item of a list, may be. */
  oneOf?: readonly string[]
  ignoresCase?: boolean
  rule?: keyof typeof RULES
  /** For a topic or a group, the broker's setting that it falls back on. For a broker, all its names, the strongest first. */
  synonyms?: readonly string[]
  /** For a time in minutes or hours. */
  unitMs?: number
  /** A broker's setting without one is read-only. */
  updateMode?: 'cluster-wide' | 'per-broker'
  /** It is described only once it is set. */
  isInternal?: boolean
}

export type ConfigDef = Readonly<Record<string, ConfigKey>>

/** How another release's definitions differ. Null is for a setting that it lacks. */
export type ConfigChanges = Readonly<Record<string, ConfigKey | null>>

export function withChanges(definitions: ConfigDef, changes: ConfigChanges): ConfigDef {
  const entries = Object.entries({ ...definitions, ...changes })
  return Object.fromEntries(entries.filter((entry): entry is [string, ConfigKey] => entry[1] !== null))
}

const DURATION = /^\+?P(?!$)(\+?\d+D)?(T(?!$)(\+?\d+H)?(\+?\d+M)?(\+?\d+([.,]\d{0,9})?S)?)?$/i

const RULES = {
  set: (text: string): boolean => !itemsOf(text).includes(''),
  nonEmptySet: (text: string): boolean => !text.split(',').includes(''),
  release: (text: string): boolean => /^(0\.(8|9|10|11)\.\d|[1-3]\.\d)(-IV\d|\..*)?$/.test(text),
  gzipLevel: (text: string): boolean => /^(-1|[1-9])$/.test(text),
  replicas: (text: string): boolean => text === '*' || itemsOf(text).every((item) => /^(\d+:\d+)?$/.test(item)),
  offsetReset: (text: string): boolean =>
    text.startsWith('by_duration:')
      ? DURATION.test(text.slice('by_duration:'.length))
      : text === 'earliest' || text === 'latest',
}

const INTEGER_BITS = { short: 16, int: 32, long: 64 } as const

export function keyOf(definitions: ConfigDef, name: string): ConfigKey | undefined {
  return Object.hasOwn(definitions, name) ? definitions[name] : undefined
}

export function itemsOf(list: string): string[] {
  return list === '' ? [] : list.split(',').map((item) => item.trim())
}

/** As Java prints it. */
function doubleText(value: number): string {
  const withPoint = (digits: string): string => (digits.includes('.') ? digits : `${digits}.0`)
  if (!Number.isFinite(value)) return String(value)
  if (value === 0 || (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e7)) return withPoint(String(value))
  const [digits, exponent] = value.toExponential().split('e')
  return `${withPoint(digits)}E${Number(exponent)}`
}

function typedText({ type, rule }: ConfigKey, text: string): string | undefined {
  switch (type) {
    case 'boolean':
      return /^(true|false)$/i.test(text) ? text.toLowerCase() : undefined
    case 'short':
    case 'int':
    case 'long': {
      if (!/^[+-]?\d+$/.test(text)) return undefined
      const value = BigInt(text)
      return BigInt.asIntN(INTEGER_BITS[type], value) === value ? String(value) : undefined
    }
    case 'double':
      return /^[+-]?(NaN|Infinity|(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?[dDfF]?)$/.test(text)
        ? doubleText(parseFloat(text))
        : undefined
    case 'list':
      return (rule === 'set' || rule === 'nonEmptySet' ? [...new Set(itemsOf(text))] : itemsOf(text)).join()
    default:
      return text
  }
}

/** Gives the value as Kafka would describe it, or refuses it. */
export function parseValue(name: string, key: ConfigKey, given: string): string {
  const { type, min = -Infinity, max = Infinity, oneOf, ignoresCase, rule } = key
  const text = typedText(key, given.trim())!
  refuseIf(text === undefined, 'INVALID_CONFIG', `${name} must be of the type ${type}`)
  refuseIf(Number(text) < min, 'INVALID_CONFIG', `${name} must be at least ${min}`)
  refuseIf(Number(text) > max, 'INVALID_CONFIG', `${name} must be at most ${max}`)
  const words = type === 'list' ? itemsOf(text) : [ignoresCase ? text.toUpperCase() : text]
  const hasUnknownWord = oneOf && words.some((word) => !oneOf.includes(word))
  refuseIf(hasUnknownWord, 'INVALID_CONFIG', `${name} takes only ${oneOf?.join(', ')}`)
  refuseIf(rule && !RULES[rule](text), 'INVALID_CONFIG', `${name} cannot have that value`)
  return text
}
