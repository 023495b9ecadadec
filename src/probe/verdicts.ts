// What a check throws when it does not pass.

import { inspect, isDeepStrictEqual } from 'node:util'
import { EncodeError } from '../codec/errors.js'
import { HIDDEN, isSecret } from '../inspect/secrets.js'

/** The check does not apply to this broker. */
export class Skip extends Error {}

/** The check's setup failed. Another check reports that failure. */
export class Blocked extends Error {}

const MAX_SHOWN_CHARS = 400

export function shown(value: unknown): string {
  return inspect(value, { depth: 6, breakLength: Infinity, compact: true }).slice(0, MAX_SHOWN_CHARS)
}

export function difference(what: string, got: string, wanted: string): string {
  return `${what}: got ${got}, and Apache Kafka gives ${wanted}`
}

export function expectSame(what: string, actual: unknown, expected: unknown): void {
  if (!isDeepStrictEqual(actual, expected)) throw new Error(difference(what, shown(actual), shown(expected)))
}

/** Settings by name, in the form that a failure may show. */
export function settingsIn(configs: readonly { name: string; value: string | null }[]): Record<string, string | null> {
  return Object.fromEntries(configs.map((config) => [config.name, isSecret('value', config) ? HIDDEN : config.value]))
}

/** The result of a step that Kafka holds back for `waitMs`. There is no upper bound, since a machine may be busy. */
export async function expectWait<Result>(waitMs: number, step: () => Promise<Result>): Promise<Result> {
  const startedAt = performance.now()
  const result = await step()
  const tookMs = Math.round(performance.now() - startedAt)
  if (tookMs < waitMs * 0.8) throw new Error(difference('the wait', `${tookMs} ms`, `about ${waitMs} ms`))
  return result
}

/** A builder that finds no version to carry its arguments has met a broker that lacks something. */
export function isSkip(error: unknown): boolean {
  const lacksVersion = error instanceof EncodeError && ['UNSUPPORTED_VERSION', 'NOT_IN_VERSION'].includes(error.code)
  return error instanceof Skip || lacksVersion
}
