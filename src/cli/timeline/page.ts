// `decode --html`: turns the events of a capture into a page, in one pass and in bounded memory.

import { basename } from 'node:path'
import { CaptureSummarizer, type Capture, type CaptureEvent, type Finding } from '../../capture/index.js'
import { offsetsOf } from '../../capture/progress.js'
import { OTHERS } from '../../capture/tally.js'
import { printable, quote } from '../../codec/describe.js'
import { counted } from '../../common/counted.js'
import { filterOptions } from '../capture-filter.js'
import { note, sizeText } from '../output.js'
import { notJudgedIn } from '../summary-text.js'
import { ClientLanes, MAX_LANES, clientText, type ClientLane } from './client-lanes.js'
import { MAX_FIELDS, MAX_FIELD_BYTES, trusted } from './fields.js'
import { KeptExchanges, SLOWEST_KEPT, type Kept } from './kept-exchanges.js'
import type { Overview, PageFinding, PartitionPlot } from './model.js'
import { OffsetPlots, plotName } from './offset-plots.js'
import { MAX_PAGE_BYTES, jsonLine, pageOf, writePage } from './page-file.js'
import { evidenceTest, nameText, outcomeOf, timeOf, type Exchange } from './rows.js'

interface PageFlags {
  html?: string
  records?: boolean
  release?: string
}

const MAX_FINDINGS = 300
const MAX_EVIDENCE = 5000
const TELLING_FIELDS: Partial<Record<Finding['kind'], string[]>> = {
  throttled: ['throttleTimeMs'],
  leavingGroup: ['reason', 'memberEpoch'],
  stuckTransaction: ['highWatermark', 'lastStableOffset'],
  growingLag: ['fetchOffset', 'highWatermark', 'committedOffset'],
  refusedVersion: ['requestApiVersion'],
}
const TOPIC_ID = /[\w-]{22}/g

/** Those that the findings name come first, in the findings' order. The rest keep theirs. */
function namedFirst<Item>(items: Item[], nameOf: (item: Item) => string, names: string[]): Item[] {
  const places = new Map([...new Set(names)].map((name, place) => [name, place]))
  const placeOf = (item: Item): number => places.get(nameOf(item)) ?? places.size
  return items.toSorted((a, b) => placeOf(a) - placeOf(b))
}

function filtersOf(flags: object): string[] {
  return filterOptions.flatMap((option) => {
    const values = [
      (flags as Record<string, string[] | string | true | undefined>)[option.attributeName()] ?? [],
    ].flat()
    return values.map((value) => (value === true ? option.long! : `${option.long} ${printable(value)}`))
  })
}

const clientsOf = ({ clientIds }: Finding): string[] => clientIds.map(clientText)
const plotsOf = ({ topics }: Finding): string[] =>
  topics.flatMap(({ topic, partitions }) => partitions.map((partition) => plotName(topic, partition)))

function pageFinding(finding: Finding, lanes: ClientLane[], plots: PartitionPlot[], kept: Kept[]): PageFinding {
  const [start, end] = [finding.start, finding.end].map((time) => timeOf(Date.parse(time)))
  const [clients, plotNames, isEvidence] = [
    new Set(clientsOf(finding)),
    new Set(plotsOf(finding)),
    evidenceTest(finding),
  ]
  const readers = new Set([...clients, ...finding.groupIds.map(nameText)])
  const isOwnPlot = ({ name, lines }: PartitionPlot): boolean =>
    plotNames.size > 0 ? plotNames.has(name) : lines.some(({ reader }) => readers.has(reader))
  const ownLanes = new Set([...lanes.keys()].filter((index) => clients.has(lanes[index].clientId)))
  const exchanges = [...kept.keys()].filter((index) => {
    const { row, subjects } = kept[index]
    // A finding's times are whole milliseconds.
    const isInTime = row.time < end + 1 && row.time + (row.latencyMs ?? 0) > start - 1
    return isInTime && isEvidence(row, subjects, ownLanes.has(row.lane))
  })
  // Any capture ends with requests that wait, so only those of a finding count as errors.
  if (finding.kind === 'unanswered' || finding.kind === 'retries')
    for (const index of exchanges) kept[index].row.errors ??= [kept[index].row.noResponse!]
  return {
    severity: finding.severity,
    fields: TELLING_FIELDS[finding.kind] ?? [],
    text: printable(finding.sentence),
    start,
    end,
    readers: [...readers],
    lanes: [...ownLanes],
    partitions: [...plots.keys()].filter((index) => isOwnPlot(plots[index])),
    exchanges: exchanges.slice(0, MAX_EVIDENCE),
  }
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
    const warnings = isCutOff
      ? ['the end of the capture, which is cut off, damaged or was not read', ...unjudged]
      : unjudged
    const { sample } = this.#kept
    const [lanes, plots] = [this.#lanes.finish(), this.#offsets.plots(this.#topicNames)]
    for (;;) {
      const kept = sample.items.map((item) => this.#withNames(item)).sort((a, b) => a.row.time - b.row.time)
      const overview = this.#overview(lanes, plots, kept, warnings)
      const page = await pageOf([jsonLine(overview), ...kept.map(({ frames }) => frames)])
      if (page.length > MAX_PAGE_BYTES && kept.length > 0) {
        sample.thinTo(sample.bytes * 0.7)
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

  #overview(allLanes: ClientLane[], allPlots: PartitionPlot[], kept: Kept[], warnings: string[]): Overview {
    const { records } = this.#flags
    const summary = this.#summarizer.summary()
    const findings = summary.findings.slice(0, MAX_FINDINGS)
    const byTrouble = allLanes.toSorted((a, b) => b.troubles - a.troubles || (a.clientId < b.clientId ? -1 : 1))
    const lanes = namedFirst(byTrouble, ({ clientId }) => clientId, findings.flatMap(clientsOf))
    const partitions = namedFirst(allPlots, ({ name }) => name, findings.flatMap(plotsOf))
    const places = new Map(lanes.map(({ index }, place) => [index, place]))
    const keptCounts = lanes.map(() => 0)
    for (const { row } of kept) keptCounts[(row.lane = places.get(row.lane)!)]++

    const dropped = summary.requests - kept.length
    const leftOut = [
      dropped > 0 &&
        `${counted(dropped, 'exchange')} did not fit. The page keeps the ${SLOWEST_KEPT} slowest of each API, and a sample of the rest that favours errors, throttles, rebalances, rare latencies and the clients of findings. The findings, the percentiles, the offsets and the bars in the lanes are made from all exchanges. To see all of a part, run decode again with --client-id, --since or --until.`,
      records
        ? 'Secrets, such as passwords and tokens. The contents of records are included.'
        : 'The contents of records, and secrets such as passwords and tokens.',
      `The body of a malformed frame, a frame's fields after the first ${MAX_FIELDS.toLocaleString('en-US')}, and a field's bytes after the first ${MAX_FIELD_BYTES}.`,
      findings.length < summary.findings.length &&
        `The findings after the worst ${MAX_FINDINGS}. decode --summary lists them.`,
      lanes.length > MAX_LANES &&
        `The clients after the first ${MAX_LANES.toLocaleString('en-US')} share the lane ${OTHERS}.`,
      this.#offsets.isIncomplete &&
        'The offsets of some partitions or consumers, since there are too many. --topic or --group selects them.',
    ]
    const start = timeOf(Date.parse(summary.start ?? ''))
    return {
      source: printable(this.#source),
      filters: filtersOf(this.#flags),
      start,
      end: Math.max(start, timeOf(start + summary.durationMs)),
      exchangeCount: summary.requests,
      notJudged: [...warnings, ...notJudgedIn(summary)].map(printable),
      leftOut: leftOut.filter((sentence) => sentence !== false),
      findings: findings.map((finding) => pageFinding(finding, lanes, partitions, kept)),
      lanes: lanes.map(({ clientId, host, software, series, requests }, place) => ({
        clientId,
        host,
        software,
        counts: series.rows,
        stepMs: series.stepMs,
        isSampled: keptCounts[place] < requests,
      })),
      apis: summary.apis.map(({ api, latencyMs }) => ({ name: api, latencyMs })),
      partitions,
      exchanges: kept.map(({ row }) => row),
    }
  }
}
