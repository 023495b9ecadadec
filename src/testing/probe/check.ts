import { inspect, isDeepStrictEqual } from 'node:util'
import type { Api } from '../../codec/api.js'
import type { Lab } from './lab.js'

/** One thing that Apache Kafka does. */
export interface Check {
  api: Api
  /** An edge case has a name, and runs at one version. The others run at each. */
  name?: string
  min?: number
  max?: number
  run(lab: Lab, version: number): Promise<void>
}

/** The check does not apply to this broker. */
export class Skip extends Error {}

/** What the check needs could not be set up, which is another check's fault to report. */
export class Blocked extends Error {}

export function expectSame(what: string, actual: unknown, expected: unknown): void {
  if (isDeepStrictEqual(actual, expected)) return
  const [got, wanted] = [actual, expected].map((value) =>
    inspect(value, { depth: 4, breakLength: Infinity, compact: true }).slice(0, 300),
  )
  throw new Error(`${what}: got ${got}, and Apache Kafka gives ${wanted}`)
}
