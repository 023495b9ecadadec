// What the reader has chosen to look at. Each part of the page draws itself from this.

import type { Overview, PageFinding, Row } from '../model.js'

export interface Choices {
  range: [start: number, end: number]
  finding: PageFinding | undefined
  /** The exchanges that are listed and plotted are those of this lane, and of this API. */
  lane: number | undefined
  api: string | undefined
  /** An index into the overview's exchanges. */
  selected: number | undefined
}

const SHORTEST_RANGE_MS = 5
const MARGIN = 0.02
const FINDING_MARGIN = 0.15

export const isMarked = (row: Row): boolean => Boolean(row.errors ?? row.throttleMs ?? row.rebalance)

export class View {
  readonly data: Overview
  readonly whole: Choices['range']
  readonly now: Choices
  readonly #listeners: { keys: (keyof Choices)[]; listener: () => void }[] = []

  constructor(data: Overview) {
    const margin = Math.max((data.end - data.start) * MARGIN, SHORTEST_RANGE_MS)
    this.data = data
    this.whole = [data.start - margin, data.end + margin]
    const selected = data.findings.at(0)?.exchanges[0]
    this.now = { range: this.whole, finding: undefined, lane: undefined, api: undefined, selected }
  }

  /** Calls `listener` at once, and after each change of those choices. */
  watch(keys: (keyof Choices)[], listener: () => void): void {
    this.#listeners.push({ keys, listener })
    listener()
  }

  set(changes: Partial<Choices>): void {
    Object.assign(this.now, changes)
    for (const { keys, listener } of this.#listeners) if (keys.some((key) => key in changes)) listener()
  }

  /** Whether the exchange is of the chosen lane and API, and under way within the range. */
  shows({ time, latencyMs = 0, lane, api }: Row): boolean {
    const { range, lane: chosenLane = lane, api: chosenApi = api } = this.now
    return time + latencyMs >= range[0] && time <= range[1] && lane === chosenLane && api === chosenApi
  }

  zoomTo(start: number, end: number): void {
    this.set({ range: this.#fitted(start, end) })
  }

  /** `center` stays in its place. By default it is the selected exchange, if that is in view. */
  zoomBy(factor: number, center?: number): void {
    const [start, end] = this.now.range
    const selected = this.data.exchanges[this.now.selected ?? -1]?.time
    center ??= selected >= start && selected <= end ? selected : (start + end) / 2
    this.zoomTo(center - (center - start) * factor, center + (end - center) * factor)
  }

  panBy(share: number): void {
    const [start, end] = this.now.range
    this.zoomTo(start + (end - start) * share, end + (end - start) * share)
  }

  showFinding(finding: PageFinding): void {
    const { start, end, exchanges } = finding
    const margin = Math.max((end - start) * FINDING_MARGIN, Math.min(500, (this.whole[1] - this.whole[0]) / 20))
    const range = this.#fitted(Math.max(start - margin, this.whole[0]), Math.min(end + margin, this.whole[1]))
    this.set({ finding, range, lane: undefined, api: undefined, selected: exchanges[0] })
  }

  reset(): void {
    this.set({ range: this.whole, finding: undefined, lane: undefined, api: undefined })
  }

  #fitted(start: number, end: number): Choices['range'] {
    const [first, last] = this.whole
    const length = Math.min(Math.max(end - start, SHORTEST_RANGE_MS), last - first)
    const from = Math.max(first, Math.min((start + end - length) / 2, last - length))
    return [from, from + length]
  }
}
