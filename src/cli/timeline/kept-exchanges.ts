// The exchanges that a page holds: all if they fit, and otherwise first those that matter.

import type { Finding } from '../../capture/index.js'
import type { OffsetReading } from '../../capture/progress.js'
import { clientText, type ClientLane } from './client-lanes.js'
import { framesOf } from './fields.js'
import type { Row } from './model.js'
import { jsonLine } from './page-file.js'
import { rowOf, type Exchange, type Outcome, type Subjects } from './rows.js'
import { Sample, type Kind, type Pin } from './sample.js'

export interface Kept {
  row: Row
  subjects: Subjects
  /** `Frames` as a line of JSON. As a string it would count towards the heap, which V8 lets grow fourfold. */
  frames: Uint8Array
}

interface Options {
  records: boolean
  topicNames: ReadonlyMap<string, string>
  findingsSoFar: () => Finding[]
}

export const SLOWEST_KEPT = 10
/** Before compression, which leaves about a tenth. */
const MAX_BYTES = 64e6
const ROW_BYTES = 400
const MAX_KINDS = 100_000
const TROUBLE_WEIGHT = 64
const FINDING_WEIGHT = 16

/** A last stable offset below the log's end may become the evidence of a stuck transaction. */
const isHeldBack = (readings: OffsetReading[]): boolean =>
  readings.some(({ kind, offset }, index) => kind === 'lastStable' && offset < readings[index - 1]?.offset)

export class KeptExchanges {
  readonly sample = new Sample<Kept>(MAX_BYTES, () => this.#favourFindings())
  readonly #kinds = new Map<string, Kind & { clientId: string; ownWeight: number }>()
  /** By API key, the slowest first. */
  readonly #slowest = new Map<number, (Pin & { latencyMs: number })[]>()
  readonly #options: Options

  constructor(options: Options) {
    this.#options = options
  }

  add(exchange: Exchange, lane: ClientLane, outcome: Outcome, readings: OffsetReading[]): void {
    const { records, topicNames } = this.#options
    this.sample.offer(this.#kindOf(exchange, lane, outcome, readings), this.#pinIfSlowest(exchange), () => {
      const frames = jsonLine(framesOf(exchange, { records, topicNames, hasErrors: Boolean(outcome.errors) }))
      return { item: { ...rowOf(exchange, lane.index, outcome, topicNames), frames }, bytes: frames.length + ROW_BYTES }
    })
  }

  #kindOf(
    exchange: Exchange,
    lane: ClientLane,
    { errors, throttleMs, rebalance }: Outcome,
    readings: OffsetReading[],
  ): Kind {
    const { request, latencyMs = 0, noResponse } = exchange
    const trouble =
      errors?.[0] ?? (rebalance ? 'rebalance' : throttleMs ? 'throttle' : noResponse === 'UNANSWERED' ? noResponse : '')
    // Latencies of one kind are within a factor of four, so a rare slow one is a kind of its own.
    const speed = trouble ? '' : Math.clz32(latencyMs) >> 1
    let key = `${lane.index} ${request.apiKey} ${request.version} ${trouble} ${speed} ${isHeldBack(readings)}`
    if (this.#kinds.size >= MAX_KINDS && !this.#kinds.has(key)) key = trouble
    let kind = this.#kinds.get(key)
    if (kind === undefined) {
      const weight = trouble ? TROUBLE_WEIGHT : 1
      // If each kind kept its first exchange, thousands of clients would fill the page with the capture's start.
      const firstDraw = trouble ? 0 : ((this.#kinds.size + 1) * Math.SQRT2) % 1
      this.#kinds.set(key, (kind = { count: 0, weight, firstDraw, ownWeight: weight, clientId: lane.clientId }))
    }
    return kind
  }

  #pinIfSlowest({ request: { api }, latencyMs }: Exchange): Pin | undefined {
    if (api === undefined || latencyMs === undefined) return undefined
    const slowest = this.#slowest.get(api.key) ?? []
    if (latencyMs <= slowest[SLOWEST_KEPT - 1]?.latencyMs) return undefined
    const pin = { latencyMs, holds: true }
    slowest.push(pin)
    slowest.sort((a, b) => b.latencyMs - a.latencyMs)
    if (slowest.length > SLOWEST_KEPT) slowest.pop()!.holds = false
    this.#slowest.set(api.key, slowest)
    return pin
  }

  #favourFindings(): void {
    const named = new Set(this.#options.findingsSoFar().flatMap(({ clientIds }) => clientIds.map(clientText)))
    for (const kind of this.#kinds.values())
      kind.weight = kind.ownWeight * (named.has(kind.clientId) ? FINDING_WEIGHT : 1)
  }
}
