// `decode --html`: turns the events of a capture into a page, in one pass and in bounded memory.

import { basename } from 'node:path'
import { CaptureSummarizer, type Capture, type CaptureEvent, type Finding } from '../../capture/index.js'
import { offsetsOf } from '../../capture/progress.js'
import { printable, quote } from '../../codec/describe.js'
import { counted } from '../../common/counted.js'
import { filterOptions } from '../capture-filter.js'
import { note, sizeText } from '../output.js'
import { ClientLanes } from './client-lanes.js'
import { trusted } from './fields.js'
import { KeptExchanges, type Kept } from './kept-exchanges.js'
import { OffsetPlots } from './offset-plots.js'
import { MAX_FINDINGS, overviewOf, type Collected } from './overview.js'
import { MAX_PAGE_BYTES, jsonLine, pageOf, writePage } from './page-file.js'
import { outcomeOf, type Exchange } from './rows.js'

interface PageFlags {
  html?: string
  records?: boolean
  release?: string
}

const SHRINKING = 0.7
const TOPIC_ID = /[\w-]{22}/g

function filtersOf(flags: object): string[] {
  return filterOptions.flatMap((option) => {
    const values = [
      (flags as Record<string, string[] | string | true | undefined>)[option.attributeName()] ?? [],
    ].flat()
    return values.map((value) => (value === true ? option.long! : `${option.long} ${printable(value)}`))
  })
}

export class TimelinePage {
  readonly #flags: PageFlags
  readonly #source: string
  readonly #topicNames: Capture['topicNames']
  readonly #stats: Capture['stats']
  readonly #summarizer: CaptureSummarizer
  readonly #lanes = new ClientLanes()
  readonly #offsets = new OffsetPlots()
  readonly #kept: KeptExchanges

  /** `source` is the capture's path, of which the page has only the last part. */
  constructor(capture: Capture, source: string | undefined, flags: PageFlags) {
    const { topicNames } = capture
    this.#flags = flags
    this.#source = source === undefined ? 'stdin' : basename(source)
    this.#topicNames = topicNames
    this.#stats = capture.stats
    this.#summarizer = new CaptureSummarizer(capture, { release: flags.release })
    const findingsSoFar = (): Finding[] => {
      const findings = this.#summarizer.summary().findings.slice(0, MAX_FINDINGS)
      for (const { topics } of findings) this.#offsets.favour(topics, topicNames)
      return findings
    }
    this.#kept = new KeptExchanges({ records: flags.records === true, topicNames, findingsSoFar })
  }

  add(event: CaptureEvent): void {
    if (event.type !== 'exchange') return this.#summarizer.add(event)
    const exchange = trusted(event)
    this.#summarizer.add(exchange)
    const [outcome, readings] = [outcomeOf(exchange), offsetsOf(exchange)]
    const lane = this.#lanes.add(exchange, outcome)
    for (const reading of readings) this.#offsets.add(reading, lane.clientId)
    this.#kept.add(exchange, lane, outcome, readings)
  }

  /** An exchange that the filters left out, of which the findings must still know. */
  addLeftOut(exchange: Exchange): void {
    this.#summarizer.addLeftOut(trusted(exchange))
  }

  /** `unjudged` is what the filters could not judge. `hasStoppedEarly`: the reading ended at damage or at Ctrl-C. */
  async write(unjudged: string[], hasStoppedEarly: boolean): Promise<void> {
    const isCutOff = hasStoppedEarly || this.#stats.leftoverBytes > 0
    const collected: Collected = {
      source: this.#source,
      filters: filtersOf(this.#flags),
      records: this.#flags.records === true,
      summary: this.#summarizer.summary(),
      unjudged: isCutOff
        ? ['the end of the capture, which is cut off, damaged or was not read', ...unjudged]
        : unjudged,
      lanes: this.#lanes.finish(),
      plots: this.#offsets.plots(this.#topicNames),
      lacksOffsets: this.#offsets.isIncomplete,
    }
    const { sample } = this.#kept
    for (let maxPlots = collected.plots.length; ;) {
      const kept = sample.items.map((item) => this.#withNames(item)).sort((a, b) => a.row.time - b.row.time)
      const overview = overviewOf(collected, kept, maxPlots)
      const lines = [jsonLine(overview), ...kept.map(({ frames }) => frames)]
      const page = await pageOf(lines)
      // Random bytes and names compress far less than usual, so the larger part must then shrink.
      if (page.length > MAX_PAGE_BYTES && kept.length + maxPlots > 0) {
        if (lines[0].length > sample.bytes && maxPlots > 0) maxPlots = Math.floor(maxPlots * SHRINKING)
        else sample.thinTo(sample.bytes * SHRINKING)
        continue
      }
      writePage(this.#flags.html!, page)
      const { exchangeCount, findings } = overview
      const share = kept.length < exchangeCount ? `${kept.length.toLocaleString('en-US')} of ` : ''
      const contents = `${counted(findings.length, 'finding')} and ${share}${counted(exchangeCount, 'exchange')}`
      return note(`wrote ${quote(this.#flags.html!, 200)} (${sizeText(page.length)}) with ${contents}`)
    }
  }

  /** A topic's name may have been learned after the exchange. */
  #withNames({ row, subjects, frames }: Kept): Kept {
    const nameOf = (topic: string): string => this.#topicNames.get(topic) ?? topic
    const topics = subjects.topics.map(([topic, partitions]): [string, number[]] => [nameOf(topic), partitions])
    const about = row.about.replace(TOPIC_ID, (id) => printable(nameOf(id)))
    return { row: { ...row, about }, subjects: { ...subjects, topics }, frames }
  }
}
