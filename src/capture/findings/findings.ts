// Gives each exchange to the rules, and makes one short list of what they found.

import { ISOLATION_LEVELS } from '../../facts/enums.js'
import type { Versions } from '../../frame/versions.js'
import type { CapturedConnection, CapturedExchange } from '../events.js'
import { hostOf, offsetsOf } from '../progress.js'
import { bodyOf } from '../read-frames.js'
import type { Finding } from './finding.js'
import { Lag } from './lag.js'
import { LastingErrors } from './lasting-errors.js'
import { Members } from './members.js'
import { OldVersions } from './old-versions.js'
import { Retries } from './retries.js'
import {
  Context,
  groupsOf,
  periodOf,
  short,
  sumOf,
  unique,
  type Client,
  type Draft,
  type Place,
  type Rule,
} from './rule.js'
import { StuckOffsets } from './stuck-offsets.js'
import { Throttles } from './throttles.js'
import { Unanswered } from './unanswered.js'
import { isoTime, listText } from './wording.js'

const SEVERITIES: Finding['severity'][] = ['critical', 'warning', 'notice']
/** Within a severity, what tends to be a cause comes before what tends to be its effect. */
const KINDS: Finding['kind'][] = [
  'unanswered',
  'stuckTransaction',
  'lastingError',
  'leavingGroup',
  'throttled',
  'retries',
  'growingLag',
  'refusedVersion',
]
const MAX_ALIKE = 2
const MAX_GROUPS_OF_CLIENT = 8
/** An admin client names groups too, and is no member. */
const MEMBER_APIS = /Heartbeat$|^(JoinGroup|OffsetCommit)$/

const byWorst = (a: Draft, b: Draft): number =>
  SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
  KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind) ||
  b.weight - a.weight

/** Retries after an error that lasts say nothing that the error's finding does not. */
function isExplained(draft: Draft, errors: Draft[]): boolean {
  const explains = (cause: string): boolean =>
    errors.some(
      (other) =>
        other.kind === 'lastingError' &&
        other.evidence.api === 'Produce' &&
        other.evidence.error === cause &&
        other.clientIds.includes(draft.clientIds[0]),
    )
  return draft.kind === 'retries' && draft.evidence.causes.every(({ cause }) => explains(cause))
}

export class Findings {
  readonly #contexts: Context[] = []
  /** For the clients. */
  readonly #context: Context
  readonly #clients = new Map<string, Client>()
  readonly #latestClients = new WeakMap<CapturedConnection, Client>()
  readonly #rules: Rule[]
  readonly #stuckOffsets: StuckOffsets
  readonly #lastingErrors: LastingErrors
  readonly #lag: Lag

  constructor(topicNames: ReadonlyMap<string, string>, release: string, versions: Versions) {
    const context = (maxEntries: number): Context => {
      this.#contexts.push(new Context(topicNames, maxEntries))
      return this.#contexts.at(-1)!
    }
    this.#context = context(20_000)
    this.#lastingErrors = new LastingErrors(context(20_000))
    this.#stuckOffsets = new StuckOffsets(context(20_000))
    this.#lag = new Lag(context(60_000), this.#stuckOffsets)
    this.#rules = [
      new Throttles(context(10_000)),
      new Members(context(20_000)),
      new Retries(context(50_000)),
      new Unanswered(context(5000)),
      new OldVersions(context(5000), release, versions),
    ]
  }

  /** How often the rules passed something over, at the limit on what they remember. */
  get overflows(): number {
    return sumOf(this.#contexts, ({ overflows }) => overflows)
  }

  add(exchange: CapturedExchange, connection: CapturedConnection, hasError: boolean): void {
    const client = this.#clientOf(exchange.request.clientId, connection)
    if (client === undefined) return
    const { api, time } = exchange.request
    const asked = bodyOf(exchange.request)
    if (api?.name === 'Fetch') {
      client.fetchedAt = time
      client.isReadCommitted = asked?.isolationLevel === ISOLATION_LEVELS.read_committed
    } else if (
      typeof asked?.groupId === 'string' &&
      client.groupIds.size < MAX_GROUPS_OF_CLIENT &&
      MEMBER_APIS.test(api!.name)
    )
      client.groupIds.add(short(asked.groupId))
    for (const rule of this.#rules) rule.add(exchange, client, connection)
    if (hasError) this.#lastingErrors.addErrors(exchange, client)
    else this.#lastingErrors.addSuccesses(exchange, client)
    const readings = offsetsOf(exchange)
    if (readings.length === 0) return
    this.#stuckOffsets.add(exchange, client, readings)
    this.#lag.add(readings, client, connection.id)
  }

  addLeftOut(exchange: CapturedExchange, connection: CapturedConnection): void {
    const client = this.#clientOf(exchange.request.clientId, connection)
    if (client !== undefined) this.#lastingErrors.addSuccesses(exchange, client)
    this.#lag.addLogEnds(offsetsOf(exchange))
  }

  unknownLag(): Pick<Finding, 'groupIds' | 'topics'> {
    return this.#lag.unknown()
  }

  list(): Finding[] {
    const all = [...this.#rules, this.#lastingErrors, this.#stuckOffsets, this.#lag].flatMap((rule) => rule.drafts())
    const errors = all.filter(({ kind }) => kind === 'lastingError')
    const drafts = all.filter((draft) => !isExplained(draft, errors)).sort(byWorst)
    return groupsOf(drafts, ({ kind, severity, cause }) => `${kind} ${severity} ${cause}`)
      .flatMap((alike) => (alike.length > MAX_ALIKE ? [alike] : alike.map((draft) => [draft])))
      .sort(([a], [b]) => byWorst(a, b))
      .map((alike) => this.#fold(alike))
  }

  /** Undefined at the limit. */
  #clientOf(id: string | null | undefined, connection: CapturedConnection): Client | undefined {
    const latest = this.#latestClients.get(connection)
    if (latest !== undefined && (id === undefined || id === latest.clientId)) return latest
    const clientId = id ? short(id) : (id ?? null)
    const client = this.#context.entry(this.#clients, JSON.stringify([clientId, hostOf(connection)]), () => ({
      clientId,
      groupIds: new Set<string>(),
      fetchedAt: -Infinity,
      isReadCommitted: undefined,
      heardAt: -Infinity,
      movedAt: -Infinity,
    }))
    if (client) this.#latestClients.set(connection, client)
    return client
  }

  #fold(alike: Draft[]): Finding {
    const [{ kind, severity, sentence, evidence }, ...others] = alike
    const { start, end } = periodOf(alike)
    const places = alike
      .flatMap(({ topics }) => topics)
      .flatMap(({ topic, partitions }): Place[] => [
        [topic],
        ...partitions.map((partition): Place => [topic, partition]),
      ])
    const more = others.length > 0 ? ` The same goes for ${listText(others.map(({ subject }) => subject))}.` : ''
    return {
      kind,
      severity,
      sentence: sentence + more,
      start: isoTime(start),
      end: isoTime(end),
      clientIds: unique(alike.flatMap(({ clientIds }) => clientIds)),
      groupIds: unique(alike.flatMap(({ groupIds }) => groupIds)),
      topics: this.#context.topicsOf(places),
      folded: others.length,
      evidence,
    } as Finding
  }
}
