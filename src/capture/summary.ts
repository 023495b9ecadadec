// What the events of a capture add up to.

import { kindOf } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import { checkKeys } from '../codec/values.js'
import { Versions } from '../frame/versions.js'
import type { Struct } from '../inspect/fields.js'
import { apiByKey } from '../schemas/codecs/api-table.js'
import { errorName } from '../schemas/errors.js'
import { RELEASES } from '../schemas/releases.js'
import type {
  CaptureEvent,
  CapturedConnection,
  CapturedExchange,
  CapturedRequest,
  CapturedResponse,
  CaptureStats,
} from './events.js'
import { forEachError } from './field-search.js'
import type { Finding } from './findings/finding.js'
import { Findings } from './findings/findings.js'
import { notJudgedIn, type CaptureGaps } from './not-judged.js'
import { hostOf, membershipOf, type Membership } from './progress.js'
import { bodyOf } from './read-frames.js'
import { Latencies, OTHERS, Tally } from './tally.js'

interface Client {
  clientId: string | null
  /** As the client named itself in ApiVersions. */
  software: string | null
  host: string | null
}

/**
 * Each list has its largest row first. Past 1,000 rows, the rest is counted in one row that is called `(others)`. Null
 * stands for what is unknown or does not apply.
 */
export interface CaptureSummary {
  /** The worst first. */
  findings: Finding[]
  /** What could hide a finding, in words. A capture is healthy only if this is empty too. */
  notJudged: string[]
  connections: number
  requests: number
  /** The time of the first request, in ISO 8601. */
  start: string | null
  durationMs: number
  clients: (Client & { connections: number; requests: number; versions: Record<string, number[]> })[]
  apis: {
    api: string
    requests: number
    requestBytes: number
    responseBytes: number
    /** Responses with one or more errors. */
    failed: number
    unanswered: number
    /** Each is within 1% of the exact percentile. */
    latencyMs: { p50: number; p90: number; p99: number; max: number } | null
  }[]
  errors: {
    api: string
    errorCode: number | null
    error: string | null
    topic: string | null
    clientId: string | null
    count: number
  }[]
  throttles: { clientId: string | null; api: string | null; count: number; totalMs: number; maxMs: number }[]
  groups: {
    groupId: string
    protocol: string | null
    rebalances: number
    joins: number
    leaves: number
    /** The highest generation or member epoch. */
    epoch: number | null
  }[]
  release: string
  /** The requests that brokers of `release` would refuse, with those that are too old first. */
  refused: (Client & {
    api: string
    version: number
    requests: number
    supported: { min: number; max: number } | null
  })[]
  /** What the other numbers may lack. */
  capture: CaptureGaps
}

export interface CaptureSummaryOptions {
  /** The Kafka release whose refusals are listed, such as `4.0`. The default is the newest. */
  release?: string
}

interface ClientCounts {
  connections: number
  requests: number
  /** By `kindOfRequest`. */
  kinds: Map<number, number>
}

type ApiCounts = Omit<CaptureSummary['apis'][number], 'api' | 'latencyMs'> & { latencies: Latencies }

/** More APIs and versions than one real client uses. The rest count as one unknown API. */
const MAX_KINDS = 256
const MAX_API_KEY = 255
const OTHER_KEYS = -1
const VERSIONS_PER_KEY = 256

/** An API and a version as one number. */
function kindOfRequest({ apiKey, version }: CapturedRequest): number {
  return apiKey * VERSIONS_PER_KEY + version
}

function partsOf(kind: number): { key: number; version: number } {
  return { key: Math.floor(kind / VERSIONS_PER_KEY), version: kind & (VERSIONS_PER_KEY - 1) }
}

function nameOf(key: number): string {
  return key === OTHER_KEYS ? OTHERS : (apiByKey(key)?.name ?? `key ${key}`)
}

function apiCounts(): ApiCounts {
  return { requests: 0, requestBytes: 0, responseBytes: 0, failed: 0, unanswered: 0, latencies: new Latencies() }
}

/** Adds up the events of a capture. It keeps no frame, and its memory is bounded. */
export class CaptureSummarizer {
  readonly #topicNames: ReadonlyMap<string, string>
  readonly #stats: Readonly<CaptureStats> | undefined
  readonly #release: string
  readonly #versions: Versions
  readonly #latestClients = new WeakMap<CapturedConnection, { clientId: string | null; counts: ClientCounts }>()
  readonly #findings: Findings
  readonly #totals = { connections: 0, requests: 0, firstTime: Infinity, lastTime: -Infinity }
  readonly #apis = new Map<number, ApiCounts>()
  readonly #clients = new Tally<Client, ClientCounts>(
    { clientId: OTHERS, software: null, host: null },
    { connections: 0, requests: 0, kinds: new Map() },
  )
  readonly #errors = new Tally(
    { api: OTHERS, errorCode: null, topic: null, clientId: null } as Omit<
      CaptureSummary['errors'][0],
      'error' | 'count'
    >,
    { count: 0 },
  )
  readonly #throttles = new Tally(
    { clientId: OTHERS as string | null, api: null as string | null },
    { count: 0, totalMs: 0, maxMs: 0 },
  )
  readonly #groups = new Tally(
    { groupId: OTHERS, protocol: null as string | null },
    { rebalances: 0, joins: 0, leaves: 0, epoch: null as number | null },
  )
  readonly #capture: Omit<CaptureSummary['capture'], 'findingOverflows' | 'unknownLag' | 'passedOver'> = {
    skippedBytes: 0,
    gaps: 0,
    cutFrames: 0,
    unreadFrames: 0,
    deviatingFrames: 0,
    unpairedResponses: 0,
    missedResponses: 0,
    doubtfulExchanges: 0,
  }

  /** `capture` is what `readCapture` gave, or anything else that has its topics' names. */
  constructor(
    capture: { topicNames: ReadonlyMap<string, string>; stats?: Readonly<CaptureStats> },
    options: CaptureSummaryOptions = {},
  ) {
    if (typeof capture?.topicNames?.get !== 'function')
      throw invalidValue('capture', `${kindOf(capture)} is not what readCapture gives`)
    this.#topicNames = capture.topicNames
    this.#stats = capture.stats
    this.#release = checkKeys('options', options, ['release']).release ?? Object.keys(RELEASES).at(-1)!
    this.#versions = Versions.release(this.#release)
    this.#findings = new Findings(this.#topicNames, this.#release, this.#versions)
  }

  /** Takes the exchanges that are to count, and all other events, which say what the capture lacks. */
  add(event: CaptureEvent): void {
    if (event.type === 'exchange') this.#addExchange(event, event.connection)
    else if (event.type === 'unpaired') this.#capture.unpairedResponses++
    else if (event.type === 'skipped') {
      this.#capture.skippedBytes += event.bytes
      if (event.missingBytes !== 0) this.#capture.gaps++
    }
  }

  /**
   * Takes an exchange that your filter leaves out. It is not counted and causes no finding, but it may tell how far a log
   * has grown, or that an error has ended.
   */
  addLeftOut(event: CaptureEvent): void {
    if (event.type === 'exchange') this.#findings.addLeftOut(event, event.connection)
  }

  /** Of the events so far. */
  summary(): CaptureSummary {
    const { firstTime, lastTime, ...totals } = this.#totals
    const clients = this.#clients.rows(({ requests }) => requests)
    const findings = this.#findings.list()
    const summary = {
      ...totals,
      start: new Date(firstTime).toJSON(),
      durationMs: totals.requests > 0 ? Number((lastTime - firstTime).toFixed(3)) : 0,
      clients: clients.map(({ kinds, ...client }) => {
        const versions: Record<string, number[]> = {}
        for (const { key, version } of [...kinds.keys()].sort((a, b) => a - b).map(partsOf))
          if (key !== OTHER_KEYS) (versions[nameOf(key)] ??= []).push(version)
        return { ...client, versions }
      }),
      apis: [...this.#apis]
        .map(([key, { latencies, ...counts }]) => ({ api: nameOf(key), ...counts, latencyMs: latencies.percentiles() }))
        .sort((a, b) => b.requests - a.requests),
      errors: this.#errorRows(),
      throttles: this.#throttles.rows(({ totalMs }) => totalMs),
      groups: this.#groups.rows(({ rebalances }) => rebalances),
      release: this.#release,
      refused: this.#refusedRows(clients),
      capture: {
        ...this.#capture,
        findingOverflows: this.#findings.overflows,
        unknownLag: this.#findings.unknownLag(),
        passedOver: structuredClone(this.#stats?.passedOver ?? []),
      },
    }
    return { findings, notJudged: notJudgedIn(summary), ...summary }
  }

  /** Those that are too old come first, since no negotiation helps them. */
  #refusedRows(clients: (Client & ClientCounts)[]): CaptureSummary['refused'] {
    const rows = clients.flatMap(({ clientId, software, host, kinds }) =>
      [...kinds].flatMap(([kind, requests]) => {
        const { key, version } = partsOf(kind)
        const range = this.#versions.rangeOfKey(key)
        if (key === OTHER_KEYS || (range && version >= range[0] && version <= range[1])) return []
        const supported = range ? { min: range[0], max: range[1] } : null
        return [{ clientId, software, host, api: nameOf(key), version, requests, supported }]
      }),
    )
    const isTooOld = ({ version, supported }: (typeof rows)[number]): number => Number(version < (supported?.min ?? 0))
    return rows.sort((a, b) => isTooOld(b) - isTooOld(a))
  }

  /** A topic's name may be learned after its errors were counted, so rows by id and by name are joined only now. */
  #errorRows(): CaptureSummary['errors'] {
    const rows = new Map<string, CaptureSummary['errors'][number]>()
    for (const { api, errorCode, topic: label, clientId, count } of this.#errors.rows(() => 0)) {
      const topic = label === null ? null : (this.#topicNames.get(label) ?? label)
      const key = JSON.stringify([api, errorCode, topic, clientId])
      const error = errorCode === null ? null : (errorName(errorCode) ?? null)
      rows.set(key, { api, errorCode, error, topic, clientId, count: count + (rows.get(key)?.count ?? 0) })
    }
    return [...rows.values()].sort((a, b) => b.count - a.count)
  }

  #addExchange(exchange: CapturedExchange, connection: CapturedConnection): void {
    const { request, response, latencyMs, noResponse } = exchange
    const totals = this.#totals
    totals.requests++
    totals.firstTime = Math.min(totals.firstTime, request.time)
    totals.lastTime = Math.max(totals.lastTime, request.time, response?.time ?? -Infinity)
    this.#addClient(request, connection)

    const key = request.apiKey > MAX_API_KEY && this.#apis.size > MAX_API_KEY ? OTHER_KEYS : request.apiKey
    let api = this.#apis.get(request.apiKey) ?? this.#apis.get(key)
    if (api === undefined) this.#apis.set(key, (api = apiCounts()))
    api.requests++
    api.requestBytes += request.size
    api.responseBytes += response?.size ?? 0
    if (latencyMs !== undefined && latencyMs >= 0 && !exchange.doubts.includes('REPEATED_CORRELATION_ID'))
      api.latencies.add(latencyMs)
    if (noResponse === 'UNANSWERED') api.unanswered++
    else if (noResponse !== undefined && noResponse !== 'ACKS_0') this.#capture.missedResponses++
    if (exchange.doubts.length > 0) this.#capture.doubtfulExchanges++
    this.#addFrame(request)
    if (response) this.#addFrame(response)

    const answer = bodyOf(response)
    const hasError = answer !== undefined && this.#addAnswer(request, answer)
    if (hasError) api.failed++
    this.#findings.add(exchange, connection, hasError)
    const membership = membershipOf(exchange)
    if (membership && !['Heartbeat', 'SyncGroup'].includes(request.api!.name)) this.#addGroup(membership)
  }

  #addClient(request: CapturedRequest, connection: CapturedConnection): void {
    let latest = this.#latestClients.get(connection)
    const { clientId = latest?.clientId ?? null } = request
    if (latest === undefined) this.#totals.connections++
    if (latest?.clientId !== clientId) {
      const counts = this.#clients.of({ clientId, software: connection.clientSoftware, host: hostOf(connection) })
      if (latest === undefined || counts.connections === 0) counts.connections++
      this.#latestClients.set(connection, (latest = { clientId, counts }))
    }
    const { kinds } = latest.counts
    latest.counts.requests++
    const kind = kinds.size < MAX_KINDS || kinds.has(kindOfRequest(request)) ? kindOfRequest(request) : OTHER_KEYS
    kinds.set(kind, (kinds.get(kind) ?? 0) + 1)
  }

  #addFrame({ frame, size, decoded }: CapturedRequest | CapturedResponse): void {
    if (frame.length < size) this.#capture.cutFrames++
    else if (decoded === undefined) this.#capture.unreadFrames++
    else if (decoded.deviations) this.#capture.deviatingFrames++
  }

  /** Says whether it has an error. */
  #addAnswer({ api, clientId = null }: CapturedRequest, answer: Struct): boolean {
    const ms = answer.throttleTimeMs
    if (typeof ms === 'number' && ms > 0) {
      const throttle = this.#throttles.of({ clientId, api: api!.name })
      throttle.count++
      throttle.totalMs += ms
      throttle.maxMs = Math.max(throttle.maxMs, ms)
    }
    let hasError = false
    forEachError(api!.response, answer, (errorCode, topic) => {
      hasError = true
      this.#errors.of({ api: api!.name, errorCode, topic, clientId }).count++
    })
    return hasError
  }

  /** A rebalance is a generation, or an epoch, that a member was moved to and that is above all those before. */
  #addGroup({ groupId, protocol, action, members, epoch, hasMoved }: Membership): void {
    const group = this.#groups.of({ groupId, protocol })
    if (action === 'leave') group.leaves += members.length
    if (action === 'join') group.joins++
    if (epoch === undefined || epoch <= (group.epoch ?? 0)) return
    if (hasMoved) group.rebalances++
    group.epoch = epoch
  }
}
