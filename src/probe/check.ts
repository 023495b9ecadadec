import type { Api } from '../codec/api.js'
import type { Feature } from './features.js'
import type { ProbeClient } from './probe-client.js'

/** One behaviour of Apache Kafka, which the probe expects of a broker. */
export interface Check {
  api: Api
  /** Without a name it is the API's plainest use, and runs at each version. With one it runs at the highest. */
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

export function needing(feature: Feature, checks: readonly Check[]): Check[] {
  return checks.map((check) => ({ needs: feature, ...check }))
}
