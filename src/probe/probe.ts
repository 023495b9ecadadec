import { printable } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import type { MessageCodec } from '../codec/message.js'
import { checkBoolean, checkObject, optionalFunction } from '../codec/values.js'
import { messageOf } from '../common/message-of.js'
import { count } from '../common/options.js'
import { callerAborted } from '../common/scope.js'
import { toJson } from '../inspect/json.js'
import { parseServers, type Address } from '../common/address.js'
import { connectToFirst } from '../node/connect-to-first.js'
import type { ConnectOptions } from '../node/connect.js'
import type { Check } from './check.js'
import { cleanUp } from './clean-up.js'
import { clipped } from './compare.js'
import { skipWithout } from './features.js'
import { checkPatterns, matches, plan, type PlannedCheck } from './plan.js'
import { ProbeClient, type Exchange } from './probe-client.js'
import { ProbedCluster } from './probed-cluster.js'
import { isTrouble, type ProbeCheck, type ProbeReport } from './report.js'
import { Blocked, isSkip } from './verdicts.js'

/**
 * `signal` stops the checks. What was made is still removed.
 *
 * A pattern is a check's name, that name without its version, or an API. `*` stands for any text.
 */
export interface ProbeOptions extends Omit<ConnectOptions, 'supervisor'> {
  /** Patterns. Other checks are left out of the report. */
  only?: readonly string[]
  /** Patterns of checks to report as skipped. */
  skip?: readonly string[]
  /** Patterns of checks that may fail or be blocked, with the report still `ok`. */
  expectedFailures?: readonly string[]
  /** Skips the checks that wait for a timeout of the broker's. */
  quick?: boolean
  /** How long a change may take to become visible. The default is 15,000. */
  settleTimeoutMs?: number
  /** Called with each check as it ends. */
  onProgress?: (done: number, total: number, check: ProbeCheck) => void
}

/** Most of a check's time is a wait, such as the three seconds of a group's first rebalance. */
const CHECKS_AT_ONCE = 8
const MAX_BODY_CHARS = 2000

/** `toJson` hides secrets. */
function bodyText(message: MessageCodec, body: object): string {
  return printable(clipped(JSON.stringify(toJson(message, body as never)), MAX_BODY_CHARS))
}

function exchangeText({
  request: { api, version, body },
  response,
}: Exchange): Pick<ProbeCheck, 'request' | 'response'> {
  return {
    request: `${api.name} v${version} ${bodyText(api.request, body as object)}`,
    ...(response && { response: bodyText(api.response, response) }),
  }
}

type Outcome = Omit<ProbeCheck, 'api' | 'version' | 'name'>

async function runCheck(check: Check, version: number, client: ProbeClient): Promise<Outcome> {
  try {
    if (check.needs) await skipWithout(client, check.needs)
    await check.run(client, version)
    return { status: 'passed' }
  } catch (error) {
    // A check reads the items that it asked for without testing that each is there.
    const isMissingItem =
      error instanceof TypeError && /properties of undefined|not iterable|destructure/.test(error.message)
    const cause = printable(messageOf(error))
    const detail = isMissingItem ? `a response lacks an item that Apache Kafka gives (${cause})` : cause
    if (isSkip(error)) return { status: 'skipped', detail }
    const exchange = client.lastExchange && exchangeText(client.lastExchange)
    return { status: error instanceof Blocked ? 'blocked' : 'failed', detail, ...exchange }
  } finally {
    await client.close()
  }
}

/**
 * Tells how a broker differs from Apache Kafka. It makes topics and groups named `kafka-wire-probe-…`, and removes them
 * with their settings. If the broker has no CreateTopics, it asks Metadata to create the topics.
 *
 * The checks of a feature are skipped if the broker does not advertise its APIs, or answers them with
 * `UNSUPPORTED_VERSION`. The features are groups, idempotence, transactions, the consumer protocol and share groups. The
 * checks of fetch sessions are skipped if the broker declines one, and those of group settings if it refuses them.
 *
 * A response's field that a check does not mention must have its default. A throttle time must be 0, unless the cluster
 * has quotas or does not tell whether it has.
 */
export async function probe(
  bootstrapServers: string | readonly (string | Address)[],
  options: ProbeOptions = {},
): Promise<ProbeReport> {
  const {
    only,
    skip,
    expectedFailures,
    quick = false,
    settleTimeoutMs,
    onProgress,
    signal,
    ...connectOptions
  } = checkObject('options', options)
  const listedIn = (path: string, patterns: readonly string[] | undefined): ((check: PlannedCheck) => boolean) => {
    const checked = checkPatterns(path, patterns) ?? []
    return (check) => checked.some((pattern) => matches(check, pattern))
  }
  const [isChosen, isSkipped, mayFail] = [
    listedIn('only', only),
    listedIn('skip', skip),
    listedIn('expectedFailures', expectedFailures),
  ]
  if (only?.length === 0) throw invalidValue('only', 'is empty, so nothing would be checked')
  checkBoolean('quick', quick)
  const [settleMs, report] = [
    count('settleTimeoutMs', settleTimeoutMs, 15_000),
    optionalFunction('onProgress', onProgress),
  ]
  const seeds = parseServers('bootstrapServers', bootstrapServers)
  const { seed, driver } = await connectToFirst(seeds, { ...connectOptions, signal })
  await driver.close()
  const cluster = new ProbedCluster(seed, driver.versions, settleMs, connectOptions)

  const outcomeOf = async (planned: PlannedCheck): Promise<Outcome> => {
    const { check, version } = planned
    if (version === undefined) return { status: 'skipped', detail: 'the broker does not advertise it' }
    if (isSkipped(planned)) return { status: 'skipped', detail: 'the option skip lists it' }
    if (quick && check.waits) return { status: 'skipped', detail: 'it waits, and this is a quick run' }
    return runCheck(check, version, new ProbeClient(cluster, { api: check.api, version }, signal))
  }
  const chosen = plan(cluster.versions).filter((planned) => only === undefined || isChosen(planned))
  if (chosen.length === 0) throw invalidValue('only', 'matches only versions that the broker does not advertise')
  const checks: ProbeCheck[] = []
  let done = 0
  const work = async (queue: Iterable<[number, PlannedCheck]>): Promise<void> => {
    for (const [index, planned] of queue) {
      if (signal?.aborted) return
      const { check, version, name } = planned
      checks[index] = {
        api: check.api.name,
        ...(version !== undefined && { version }),
        name,
        ...(await outcomeOf(planned)),
        ...(mayFail(planned) && { expectedToFail: true }),
      }
      if (!signal?.aborted) report?.(++done, chosen.length, checks[index])
    }
  }
  // The checks that wait have workers of their own, so that their waits overlap with the rest.
  const workers = [true, undefined].flatMap((waits) => {
    const queue = [...chosen.entries()].filter(([, { check }]) => check.waits === waits).values()
    return Array.from({ length: CHECKS_AT_ONCE }, () => work(queue))
  })
  const results = await Promise.allSettled(workers)
  const leftBehind = await cleanUp(cluster).finally(() => cluster.close())
  for (const result of results) if (result.status === 'rejected') throw result.reason
  if (signal?.aborted) throw callerAborted(signal.reason)
  return { ok: checks.every((check) => !isTrouble(check) || check.expectedToFail), checks, leftBehind }
}
