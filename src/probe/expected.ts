// How a check describes a whole response. A field that it leaves out must have its default, so none goes unchecked.

import { ZERO_UUID } from '../codec/uuid.js'
import { ACL_OPERATIONS } from '../facts/enums.js'
import { shown } from './verdicts.js'

export type Rule =
  | { kind: 'test'; description: string; test: (value: never) => boolean }
  | { kind: 'view'; view: (value: never) => unknown; expected: unknown }
  | { kind: 'including'; items: readonly unknown[] }
  | { kind: 'partly'; fields: object }

/** Stands for a value that a check cannot state exactly. */
export class Matcher {
  readonly rule: Rule

  constructor(rule: Rule) {
    this.rule = rule
  }
}

/** Arrays may come in any order. Beside an error code, the fields that are left out may hold anything. */
export type Expected<Value> =
  | Matcher
  | (Value extends Uint8Array
      ? Uint8Array
      : Value extends readonly (infer Item)[]
        ? readonly Expected<Item>[]
        : Value extends object
          ? { [Name in keyof Value]?: Expected<Value[Name]> }
          : Value)

export function satisfying<Value>(description: string, test: (value: Value) => boolean): Matcher {
  return new Matcher({ kind: 'test', description, test })
}

/** Compares what `view` makes of the value. */
export function viewed<Value>(view: (value: Value) => unknown, expected: unknown): Matcher {
  return new Matcher({ kind: 'view', view, expected })
}

/** An array that may have other items too. */
export function including(...items: unknown[]): Matcher {
  return new Matcher({ kind: 'including', items })
}

/** A struct whose other fields are another check's concern. Its error code must still be right. */
export function partly(fields: object): Matcher {
  return new Matcher({ kind: 'partly', fields })
}

export function oneOf(...values: unknown[]): Matcher {
  return satisfying(values.map(shown).join(' or '), (value) => values.includes(value))
}

export function atLeast(min: number | bigint): Matcher {
  return satisfying<number | bigint>(`${min} or more`, (value) => value >= min)
}

export const ANYTHING = satisfying('anything', () => true)
export const SOME_TEXT = satisfying<string | null>('some text', (text) => Boolean(text))
export const SOME_ID = satisfying<string>('an id', (id) => id !== ZERO_UUID)
export const CLIENT_HOST = satisfying<string>('a slash and an IP address', (host) =>
  /^\/[\d.]+$|^\/[\da-f:]+(%\w+)?$/.test(host),
)

const CLOCK_SKEW_MS = 3_600_000
export const ABOUT_NOW = satisfying<bigint>(
  'the present time',
  (time) => Math.abs(Number(time) - Date.now()) < CLOCK_SKEW_MS,
)

const DESCRIBE_BIT = 1 << ACL_OPERATIONS.describe
/** Those of UNKNOWN, ANY and ALL, which are no operations. */
const UNUSED_BITS = 0b111
/** Which others the probe may do depends on the cluster's ACLs. */
export const OPERATIONS = satisfying<number>(
  'a bit for each operation, DESCRIBE among them',
  (bits) => bits > 0 && (bits & DESCRIBE_BIT) !== 0 && (bits & UNUSED_BITS) === 0,
)
