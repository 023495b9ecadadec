import type { Api } from '../codec/api.js'
import type { Feature } from './features.js'
import type { ProbeClient } from './probe-client.js'

/** One behaviour of Apache Kafka, which the probe expects of a broker. */
export interface Check {
  api: Api
  /** Without a name it checks the API's basic use, at each version. With a name it runs at the highest version. */
  name?: string
  /** Runs a check with a name at each version too. */
  everyVersion?: true
  min?: number
  max?: number
  /** It waits for one of the broker's timers, so the quick mode skips it. */
  waits?: true
  /** A broker that lacks this skips the check. */
  needs?: Feature
  run(client: ProbeClient, version: number): Promise<unknown>
}

/** A check in a list that names the API for all. */
export type CheckBody = Omit<Check, 'api'>

export function checksOf(api: Api, checks: readonly CheckBody[]): Check[] {
  return checks.map((check) => ({ api, ...check }))
}

export function needing(feature: Feature, checks: readonly Check[]): Check[] {
  return checks.map((check) => ({ needs: feature, ...check }))
}
