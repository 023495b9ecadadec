// Who keeps leaving a group, and why.

import { quote } from '../../codec/describe.js'
import type { Struct } from '../../inspect/fields.js'
import { ErrorCode } from '../../schemas/errors.js'
import type { CapturedExchange } from '../events.js'
import { membershipOf, type Membership } from '../progress.js'
import { bodyOf } from '../read-frames.js'
import { LASTING_MS, countsOf, extend, groupsOf, maxOf, periodOf, short, sumOf, unique } from './rule.js'
import type { Client, Context, Draft, Rule } from './rule.js'
import { capitalized, causesText, clientsText, durationText, errorText, periodText, timesText } from './wording.js'

/** One member's time in its group. */
interface Stay {
  clientId: string | null
  /** Unknown if it joined before the capture began. */
  joinedAt?: number
  maxPollMs?: number
  /** A member that is silent for longer is gone. */
  maxSilenceMs: number
  seenAt: number
  hasLeft: boolean
  /** 1 more than that of the latest stay that had ended when it began. Members that run side by side have the same. */
  round: number
}

/** The members of a group that one application has, one after another or side by side. */
interface Application {
  groupId: string
  protocol: string
  /** By member id. */
  stays: Map<string, Stay>
  endedRounds: number
  /** How often it came back after all of its earlier rounds. */
  returns: number
  /** A member left or was removed against its will. */
  wasForced: boolean
  start: number
  end: number
  reasons: Map<string, { count: number }>
  clientIds: Map<string | null, { count: number }>
}

const MAX_STAYS = 256
/** A restart makes one. */
const MIN_RETURNS = 2
const DEFAULT_SESSION_MS = 45_000
const MISSED_HEARTBEATS = 3
/** The last Fetch may follow the last poll a little. */
const POLL_SHARE = 0.75
const REMOVALS: number[] = [ErrorCode.UNKNOWN_MEMBER_ID, ErrorCode.FENCED_MEMBER_EPOCH, ErrorCode.FENCED_INSTANCE_ID]
const POLL_TIMEOUT = /poll timeout|max\.poll\.interval/i
const VANISHED = 'it fell silent without leaving, as after a crash, and a new member joined'

/** Java numbers the default client ids of the consumers that a process makes. */
const applicationOf = (clientId: string | null): string | undefined => clientId?.replace(/^(consumer-.*)-\d+$/, '$1')

export const isRemoval = (errorCode: number): boolean => REMOVALS.includes(errorCode)

/** Only a LeaveGroup of v5 or later states a reason. Without one, a lack of fetches shows that polls stopped. */
function reasonOf(
  stated: string | null,
  stay: Stay,
  client: Client,
  time: number,
): [reason: string, isForced: boolean] {
  if (stated !== null) return [`it said ${quote(stated.replace(/\.$/, ''), 120)}`, POLL_TIMEOUT.test(stated)]
  const { joinedAt = Infinity, maxPollMs = Infinity } = stay
  const fetchedAt = client.fetchedAt
  if (fetchedAt < joinedAt || time - fetchedAt < maxPollMs * POLL_SHARE) return ['it gave no reason', false]
  return [
    `it had stopped fetching, and probably exceeded its max.poll.interval.ms of ${durationText(maxPollMs)}`,
    false,
  ]
}

export class Members implements Rule {
  readonly #context: Context
  readonly #applications = new Map<string, Application>()

  constructor(context: Context) {
    this.#context = context
  }

  add(exchange: CapturedExchange, client: Client): void {
    const membership = membershipOf(exchange)
    if (membership === undefined) return
    const { action, members, errorCode } = membership
    const app = this.#applicationOf(membership, client)
    if (app === undefined) return
    const time = (action === 'leave' ? undefined : exchange.response?.time) ?? exchange.request.time
    client.heardAt = time
    if (action !== 'stay' || errorCode !== 0 || bodyOf(exchange.response)?.assignment) client.movedAt = time
    for (const { memberId, reason } of members) {
      // The first JoinGroup only asks for an id.
      if (memberId === '' || errorCode === ErrorCode.MEMBER_ID_REQUIRED) continue
      const stay = this.#stayOf(app, short(memberId), action === 'join', client, time)
      if (stay === undefined || stay.hasLeft) continue
      if (action === 'leave') this.#leave(app, stay, time, ...reasonOf(reason, stay, client, time))
      else if (isRemoval(errorCode))
        this.#leave(app, stay, time, `the coordinator had removed it, and answered ${errorText(errorCode)}`, true)
      else this.#hear(stay, time, bodyOf(exchange.request)!, bodyOf(exchange.response))
    }
  }

  drafts(): Draft[] {
    const troubled = [...this.#applications.values()]
      .map(withVanished)
      .filter((app) => app.wasForced || app.returns >= MIN_RETURNS)
    return groupsOf(troubled, ({ groupId }) => groupId).map((apps) => {
      const [{ groupId, protocol }] = apps
      const { start, end } = periodOf(apps)
      const reasons = countsOf(apps.map((app) => app.reasons))
      const leaves = sumOf(reasons, ([, count]) => count)
      const clientIds = unique(apps.flatMap((app) => [...app.clientIds.keys()]))
      const subject = `group ${quote(groupId)}`
      return {
        kind: 'leavingGroup',
        severity: leaves > MIN_RETURNS ? 'critical' : 'warning',
        sentence:
          `${capitalized(clientsText(clientIds))} left ${subject} ${timesText(leaves)} ${periodText(start, end)}: ` +
          `${causesText(reasons)}.`,
        start,
        end,
        clientIds,
        groupIds: [groupId],
        topics: [],
        subject,
        cause: reasons[0]?.[0],
        weight: leaves,
        evidence: { protocol, leaves, reasons: reasons.map(([reason, count]) => ({ reason, count })) },
      }
    })
  }

  #applicationOf({ groupId, protocol }: Membership, client: Client): Application | undefined {
    const key = JSON.stringify([short(groupId), applicationOf(client.clientId)])
    return this.#context.entry(this.#applications, key, () => ({
      groupId: short(groupId),
      protocol,
      endedRounds: 0,
      returns: 0,
      wasForced: false,
      start: Infinity,
      end: -Infinity,
      stays: new Map(),
      reasons: new Map(),
      clientIds: new Map(),
    }))
  }

  #stayOf(app: Application, memberId: string, isJoin: boolean, client: Client, time: number): Stay | undefined {
    if (isJoin && app.stays.get(memberId)?.hasLeft) this.#context.remove(app.stays, memberId)
    return this.#context.entry(app.stays, memberId, () => {
      this.#context.removeOldest(app.stays, MAX_STAYS, ({ seenAt }) => seenAt)
      if (isJoin) app.returns = app.endedRounds
      return {
        clientId: client.clientId,
        seenAt: time,
        hasLeft: false,
        maxSilenceMs: DEFAULT_SESSION_MS,
        ...(isJoin ? { joinedAt: time, round: app.endedRounds + 1 } : { round: 1 }),
      }
    })
  }

  #hear(stay: Stay, time: number, asked: Struct, answer: Struct | undefined): void {
    stay.seenAt = time
    const { rebalanceTimeoutMs, sessionTimeoutMs } = asked as Record<string, number>
    const intervalMs = answer?.heartbeatIntervalMs as number
    if (rebalanceTimeoutMs > 0) stay.maxPollMs = rebalanceTimeoutMs
    if (sessionTimeoutMs > 0) stay.maxSilenceMs = sessionTimeoutMs
    if (intervalMs > 0) stay.maxSilenceMs = Math.max(intervalMs * MISSED_HEARTBEATS, LASTING_MS)
  }

  #leave(app: Application, stay: Stay, time: number, reason: string, isForced: boolean): void {
    stay.hasLeft = true
    app.endedRounds = Math.max(app.endedRounds, stay.round)
    app.wasForced ||= isForced
    extend(app, time)
    this.#context.count(app.reasons, reason)
    this.#context.count(app.clientIds, stay.clientId)
  }
}

/** Only later traffic shows that a member is gone, so those that never said so are added at the end. */
function withVanished(app: Application): Application {
  const stays = [...app.stays.values()]
  const [now, lastJoin] = [maxOf(stays, ({ seenAt }) => seenAt), maxOf(stays, ({ joinedAt = -Infinity }) => joinedAt)]
  const gone = stays
    .filter(({ hasLeft, seenAt, maxSilenceMs }) => !hasLeft && seenAt < lastJoin && now - seenAt > maxSilenceMs)
    .sort((a, b) => a.seenAt - b.seenAt)
  if (gone.length === 0) return app
  // Members that ran side by side and went together are one restart.
  const rounds = gone.filter(({ joinedAt = -Infinity }, index) => index === 0 || joinedAt > gone[index - 1].seenAt)
  return {
    ...app,
    ...periodOf([app, { start: gone[0].seenAt, end: gone.at(-1)!.seenAt }]),
    returns: Math.max(app.returns, rounds.length),
    reasons: new Map(app.reasons).set(VANISHED, { count: gone.length }),
    clientIds: new Map([...app.clientIds, ...gone.map(({ clientId }) => [clientId, { count: 1 }] as const)]),
  }
}
