// Collects the offsets of each partition over time.

import type { Finding } from '../../capture/index.js'
import type { OffsetReading } from '../../capture/progress.js'
import type { OffsetKind, PartitionPlot } from './model.js'
import { nameText, timeOf } from './rows.js'
import { SeriesPool, type Series } from './series.js'

const MAX_LINES = 40_000
const MAX_LINES_OF_PARTITION = 24
/** In the order of drawing. */
const KINDS: OffsetKind[] = ['logEnd', 'lastStable', 'committed', 'fetched']

interface Line {
  kind: OffsetKind
  /** The group or the client. Empty for the log's own offsets. */
  reader: string
  series: Series
}

export class OffsetPlots {
  /** Whether some offsets are in no plot. */
  isIncomplete = false
  readonly #topics = new Map<string, Map<number, Line[]>>()
  readonly #pool = new SeriesPool({ width: 2, maxRows: 1000, budget: 400_000 }, (rows, into, from) => {
    if (rows[from] >= rows[into]) [rows[into], rows[into + 1]] = [rows[from], rows[from + 1]]
  })
  #lineCount = 0

  add({ kind, topic, partition, offset, time, groupId }: OffsetReading, clientId: string): void {
    const reader = kind === 'fetched' ? clientId : (groupId ?? '')
    const lines = this.#topics.get(topic)?.get(partition) ?? []
    let line = lines.find((line) => line.kind === kind && line.reader === reader)
    if (line === undefined) {
      const isFull = this.#lineCount >= MAX_LINES || (reader !== '' && lines.length >= MAX_LINES_OF_PARTITION)
      if (isFull || topic.length + reader.length > 1000) return void (this.isIncomplete = true)
      this.#lineCount++
      lines.push((line = { kind, reader, series: this.#pool.create() }))
      this.#topics.set(topic, (this.#topics.get(topic) ?? new Map<number, Line[]>()).set(partition, lines))
    }
    this.#pool.add(line.series, [Math.round(timeOf(time)), offset])
  }

  favour(places: Finding['topics'], topicNames: ReadonlyMap<string, string>): void {
    const byName = new Map(places.map(({ topic, partitions }) => [topic, partitions]))
    for (const [topic, lines] of this.#topics)
      for (const partition of byName.get(topicNames.get(topic) ?? topic) ?? [])
        for (const { series } of lines.get(partition) ?? []) this.#pool.favour(series)
  }

  /** By name. Some messages name a topic and others give its id, so their lines are joined only now. */
  plots(topicNames: ReadonlyMap<string, string>): PartitionPlot[] {
    const joined = new Map<string, Line[]>()
    for (const [topic, partitions] of this.#topics) {
      for (const [partition, lines] of partitions) {
        const name = plotName(topicNames.get(topic) ?? topic, partition)
        const all = joined.get(name) ?? []
        joined.set(name, all)
        for (const line of lines) {
          const twin = all.find(({ kind, reader }) => kind === line.kind && reader === line.reader)
          if (twin) twin.series.rows.push(...line.series.rows)
          else all.push(line)
        }
      }
    }
    this.#pool.finish()
    const { compare } = new Intl.Collator('en', { numeric: true })
    return [...joined]
      .sort(([a], [b]) => compare(a, b))
      .map(([name, lines]) => ({
        name,
        lines: lines
          .sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind))
          .map(({ kind, reader, series }) => ({
            kind,
            reader: nameText(reader),
            points: series.rows,
          })),
      }))
  }
}

export const plotName = (topic: string, partition: number): string => `${nameText(topic)}-${partition}`
