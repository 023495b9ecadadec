// Puts what was collected into the order of a page, and links each finding to its lanes, plots and exchanges.

import type { CaptureSummary, Finding } from '../../capture/index.js'
import { OTHERS } from '../../capture/tally.js'
import { printable } from '../../codec/describe.js'
import { counted } from '../../common/counted.js'
import { MAX_LANES, clientText, type ClientLane } from './client-lanes.js'
import { MAX_FIELDS, MAX_FIELD_BYTES } from './fields.js'
import { SLOWEST_KEPT, type Kept } from './kept-exchanges.js'
import type { Overview, PageFinding, PartitionPlot } from './model.js'
import { plotName } from './offset-plots.js'
import { evidenceTest, nameText, timeOf } from './rows.js'

export interface Collected extends Pick<Overview, 'source' | 'filters'> {
  records: boolean
  summary: CaptureSummary
  /** Besides what the summary knows of. */
  unjudged: string[]
  lanes: ClientLane[]
  plots: PartitionPlot[]
  lacksOffsets: boolean
}

export const MAX_FINDINGS = 300
const MAX_EVIDENCE = 5000
const TELLING_FIELDS: Partial<Record<Finding['kind'], string[]>> = {
  throttled: ['throttleTimeMs'],
  leavingGroup: ['reason', 'memberEpoch'],
  stuckTransaction: ['highWatermark', 'lastStableOffset'],
  growingLag: ['fetchOffset', 'highWatermark', 'committedOffset'],
  refusedVersion: ['requestApiVersion'],
}

/** Those that the findings name come first, in the findings' order. The rest keep theirs. */
function namedFirst<Item>(items: Item[], nameOf: (item: Item) => string, names: string[]): Item[] {
  const places = new Map([...new Set(names)].map((name, place) => [name, place]))
  const placeOf = (item: Item): number => places.get(nameOf(item)) ?? places.size
  return items.toSorted((a, b) => placeOf(a) - placeOf(b))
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

/** It takes over the rows of `kept`, and changes them. */
export function overviewOf(collected: Collected, kept: Kept[], maxPlots: number): Overview {
  const { source, filters, records, summary, unjudged } = collected
  const findings = summary.findings.slice(0, MAX_FINDINGS)
  const byTrouble = collected.lanes.toSorted((a, b) => b.troubles - a.troubles || (a.clientId < b.clientId ? -1 : 1))
  const lanes = namedFirst(byTrouble, ({ clientId }) => clientId, findings.flatMap(clientsOf))
  const partitions = namedFirst(collected.plots, ({ name }) => name, findings.flatMap(plotsOf)).slice(0, maxPlots)
  const lacksOffsets = collected.lacksOffsets || partitions.length < collected.plots.length
  const places = new Map(lanes.map(({ index }, place) => [index, place]))
  const keptCounts = lanes.map(() => 0)
  for (const { row } of kept) keptCounts[(row.lane = places.get(row.lane)!)]++

  const dropped = summary.requests - kept.length
  const leftOut = [
    dropped > 0 &&
      `${counted(dropped, 'exchange')} did not fit. The page keeps the ${SLOWEST_KEPT} slowest of each API, and a sample of the rest that favours errors, throttles, rebalances, rare latencies and the clients of findings. The findings, the percentiles, the offsets and the bars in the lanes are made from all exchanges. To see all of a part, run decode again with --client-id, --since or --until.`,
    `${records ? 'Secrets' : 'The contents of records, and secrets'} such as passwords and tokens.`,
    `The body of a malformed frame, a frame's fields after the first ${MAX_FIELDS.toLocaleString('en-US')}, and a field's bytes after the first ${MAX_FIELD_BYTES}.`,
    findings.length < summary.findings.length &&
      `The findings after the worst ${MAX_FINDINGS}. decode --summary lists them.`,
    lanes.length > MAX_LANES &&
      `The clients after the first ${MAX_LANES.toLocaleString('en-US')} share the lane ${OTHERS}.`,
    lacksOffsets &&
      'The offsets of some partitions or consumers, since there are too many. --topic or --group selects them.',
  ]
  const start = timeOf(Date.parse(summary.start ?? ''))
  return {
    source: printable(source),
    filters,
    hasRecords: records,
    start,
    end: Math.max(start, timeOf(start + summary.durationMs)),
    exchangeCount: summary.requests,
    notJudged: [...unjudged, ...summary.notJudged].map(printable),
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
