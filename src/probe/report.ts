export interface ProbeCheck {
  api: string
  /** Missing if the broker has no version at which the check could run. */
  version?: number
  /** Such as `Fetch v12`, or `Produce: a bad CRC is refused`. */
  name: string
  /** `skipped` does not apply to this broker. `blocked` could not run, since something that it needs failed. */
  status: 'passed' | 'failed' | 'skipped' | 'blocked'
  /** Why it did not pass. For a failure, what came and what Apache Kafka gives. */
  detail?: string
  /** The last request of a check that failed or was blocked: its API, its version, and its body as JSON. */
  request?: string
  /** The body of the response to that request as JSON, if one came. Both are cut at 2,000 characters. */
  response?: string
  /** `expectedFailures` lists the check. Its status is still what happened. */
  expectedToFail?: true
}

export interface ProbeReport {
  /** No check failed or was blocked, other than those of `expectedFailures`. */
  ok: boolean
  checks: ProbeCheck[]
  /** Topics and groups of the probe's own that it could not remove. */
  leftBehind: string[]
}

export function isTrouble({ status }: ProbeCheck): boolean {
  return status === 'failed' || status === 'blocked'
}

/** The lines that explain a check which did not pass. */
export function explanationOf({ detail = '', request, response }: ProbeCheck): string[] {
  return [detail, ...(request ? [`request: ${request}`] : []), ...(response ? [`response: ${response}`] : [])]
}
