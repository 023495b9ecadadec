// A capture's summary as tables for people.

import type { CaptureSummary } from '../capture/index.js'
import { printable } from '../codec/describe.js'
import { color, counted, print, printTable, sizeText } from './output.js'

type Cell = string | number | null | undefined

const MAX_ROWS_SHOWN = 40
const MAX_CELL_LENGTH = 64
const LINE_LENGTH = 100
const CAPTURE_NOTES: Record<keyof CaptureSummary['capture'], string> = {
  gaps: 'gaps between frames',
  skippedBytes: 'bytes skipped',
  cutFrames: 'frames captured in part',
  unreadFrames: 'frames that are malformed, or of an unknown API or version',
  deviatingFrames: 'frames that deviate from the protocol',
  unpairedResponses: 'responses left unpaired',
  missedResponses: 'requests whose response may have been missed',
  findingOverflows: 'times that the findings passed something over, at their limit on memory',
  doubtfulExchanges: 'exchanges that are in doubt',
}

function textOf(cell: Cell): string {
  if (typeof cell === 'number') return cell.toLocaleString('en-US')
  if (cell === null || cell === undefined) return '-'
  return printable(cell.length > MAX_CELL_LENGTH ? `${cell.slice(0, MAX_CELL_LENGTH)}...` : cell) || "''"
}

function millisecondsOf(ms: number | undefined): Cell {
  return ms?.toFixed(ms < 10 ? 2 : ms < 100 ? 1 : 0)
}

/** `columns` has the field of a row that each column shows, by its title. */
function section<Row extends object>(title: string, rows: Row[], columns: Record<string, keyof Row>): void {
  print(`\n${color.bold(title)}${rows.length === 0 ? ': none' : ''}`)
  const cells = rows
    .slice(0, MAX_ROWS_SHOWN)
    .map((row) => Object.values(columns).map((name) => textOf(row[name] as Cell)))
  if (cells.length > 0) printTable(Object.keys(columns), cells)
  if (rows.length > MAX_ROWS_SHOWN) print(`and ${textOf(rows.length - MAX_ROWS_SHOWN)} more, which --json lists`)
}

/** Clients of one software speak alike, so they share a paragraph. */
function printVersions(clients: CaptureSummary['clients']): void {
  const bySoftware = new Map<string, Map<string, Set<number>>>()
  for (const { software, clientId, versions } of clients) {
    const name = software === null ? `client id ${textOf(clientId)}` : textOf(software)
    const apis = bySoftware.get(name) ?? new Map<string, Set<number>>()
    bySoftware.set(name, apis)
    for (const [api, used] of Object.entries(versions)) apis.set(api, new Set([...(apis.get(api) ?? []), ...used]))
  }
  print(`\n${color.bold('Versions in use')}`)
  for (const [name, apis] of [...bySoftware].slice(0, MAX_ROWS_SHOWN)) {
    const lines = ['']
    for (const [api, used] of apis) {
      const item = `${api} v${[...used].sort((a, b) => a - b).join('/')}, `
      if (lines.at(-1)!.length + item.length > LINE_LENGTH) lines.push('')
      lines[lines.length - 1] += item
    }
    print([name, ...lines.map((line) => `  ${line.trimEnd()}`)].join('\n').replace(/,$/, ''))
  }
}

function printTraffic({ clients, apis, errors, throttles, groups, release, refused }: CaptureSummary): void {
  const client = { 'Client id': 'clientId', Software: 'software', Host: 'host' } as const
  section('Clients', clients, { ...client, Connections: 'connections', Requests: 'requests' })
  printVersions(clients)
  const traffic = apis.map(({ latencyMs: ms, ...row }) => {
    const [p50, p90, p99, max] = [ms?.p50, ms?.p90, ms?.p99, ms?.max].map(millisecondsOf)
    return { ...row, sent: sizeText(row.requestBytes), received: sizeText(row.responseBytes), p50, p90, p99, max }
  })
  const counts = { API: 'api', Requests: 'requests', Failed: 'failed', Unanswered: 'unanswered' } as const
  const latencies = { 'p50 ms': 'p50', p90: 'p90', p99: 'p99', max: 'max' } as const
  section('Requests', traffic, { ...counts, Sent: 'sent', Received: 'received', ...latencies })
  const named = errors.map((row) => ({ ...row, error: row.error ?? row.errorCode?.toString() }))
  section('Errors', named, { Error: 'error', API: 'api', Topic: 'topic', 'Client id': 'clientId', Count: 'count' })
  const delays = { Responses: 'count', 'Total ms': 'totalMs', 'Longest ms': 'maxMs' } as const
  section('Throttles', throttles, { 'Client id': 'clientId', API: 'api', ...delays })
  const changes = { Rebalances: 'rebalances', Joins: 'joins', Leaves: 'leaves', 'Last epoch': 'epoch' } as const
  section('Rebalances', groups, { Group: 'groupId', Protocol: 'protocol', ...changes })
  const refusals = refused.map(({ supported, ...row }) => {
    const range = supported ? `v${supported.min} to v${supported.max}` : 'no version'
    return { ...row, request: `${row.api} v${row.version}`, range }
  })
  const title = `Requests that brokers of Kafka ${release} would refuse`
  section(title, refusals, { Request: 'request', 'They take': 'range', ...client, Count: 'requests' })
  if (refused.some(({ version, supported }) => supported && version > supported.max))
    print('Where its version is too new, a client that negotiates would use an older one.')
}

export function printSummary(report: CaptureSummary): void {
  const { requests, connections, durationMs, start } = report
  const span = `, in ${(durationMs / 1000).toFixed(1)} s${start === null ? '' : ` from ${start}`}`
  print(`${counted(requests, 'request')} on ${counted(connections, 'connection')}${requests > 0 ? span : ''}`)
  if (requests > 0) printTraffic(report)
  const notes = Object.entries(CAPTURE_NOTES)
    .map(([key, text]) => [text, report.capture[key as keyof typeof CAPTURE_NOTES]] as const)
    .filter(([, count]) => count > 0)
  if (notes.length > 0) print(`\n${color.bold('About the capture')}`)
  for (const [text, count] of notes) print(`  ${text}: ${textOf(count)}`)
}
