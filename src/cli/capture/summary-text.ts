// A capture's summary as `--json` gives it, and as tables for people.

import { printable } from '../../codec/describe.js'
import { color, print, printTable } from '../output.js'

export interface Client {
  clientId: string | null
  /** As the client named itself in ApiVersions. */
  software: string | null
  host: string | null
}

export interface SummaryReport {
  connections: number
  requests: number
  /** Null if there was no request. */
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
  refused: (Client & {
    api: string
    version: number
    requests: number
    supported: { min: number; max: number } | null
  })[]
  /** What the other numbers may lack. */
  capture: Record<keyof typeof CAPTURE_NOTES, number>
}

type Cell = string | number | null | undefined

const MAX_ROWS_SHOWN = 40
const MAX_CELL_LENGTH = 64
const LINE_LENGTH = 100
const CAPTURE_NOTES = {
  gaps: 'gaps between frames',
  skippedBytes: 'bytes skipped',
  cutFrames: 'frames captured in part',
  unreadFrames: 'frames that are malformed, or of an unknown API or version',
  deviatingFrames: 'frames that deviate from the protocol',
  unpairedResponses: 'responses left unpaired',
  missedResponses: 'requests whose response may have been missed',
  doubtfulExchanges: 'exchanges that are in doubt',
}

function textOf(cell: Cell): string {
  if (typeof cell === 'number') return cell.toLocaleString('en-US')
  if (cell === null || cell === undefined) return '-'
  return printable(cell.length > MAX_CELL_LENGTH ? `${cell.slice(0, MAX_CELL_LENGTH)}...` : cell) || "''"
}

function counted(count: number, noun: string): string {
  return `${textOf(count)} ${noun}${count === 1 ? '' : 's'}`
}

function sizeOf(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10))
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${['B', 'KiB', 'MiB', 'GiB'][power]}`
}

function millisecondsOf(ms: number | undefined): Cell {
  return ms?.toFixed(ms < 10 ? 2 : ms < 100 ? 1 : 0)
}

function section<Row>(title: string, rows: Row[], head: string[], cellsOf: (row: Row) => Cell[]): void {
  print(`\n${color.bold(title)}${rows.length === 0 ? ': none' : ''}`)
  if (rows.length === 0) return
  printTable(
    head,
    rows.slice(0, MAX_ROWS_SHOWN).map((row) => cellsOf(row).map(textOf)),
  )
  if (rows.length > MAX_ROWS_SHOWN) print(`and ${textOf(rows.length - MAX_ROWS_SHOWN)} more, which --json lists`)
}

/** Clients of one software speak alike, so they share a paragraph. */
function printVersions(clients: SummaryReport['clients']): void {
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

function printTraffic({ clients, apis, errors, throttles, groups, release, refused }: SummaryReport): void {
  section('Clients', clients, ['Client id', 'Software', 'Host', 'Connections', 'Requests'], (row) => [
    row.clientId,
    row.software,
    row.host,
    row.connections,
    row.requests,
  ])
  printVersions(clients)
  const head = ['API', 'Requests', 'Failed', 'Unanswered', 'Sent', 'Received', 'p50 ms', 'p90', 'p99', 'max']
  section('Requests', apis, head, ({ latencyMs: ms, ...row }) => [
    row.api,
    row.requests,
    row.failed,
    row.unanswered,
    sizeOf(row.requestBytes),
    sizeOf(row.responseBytes),
    ...[ms?.p50, ms?.p90, ms?.p99, ms?.max].map(millisecondsOf),
  ])
  section('Errors', errors, ['Error', 'API', 'Topic', 'Client id', 'Count'], (row) => [
    row.error ?? row.errorCode?.toString(),
    row.api,
    row.topic,
    row.clientId,
    row.count,
  ])
  section('Throttles', throttles, ['Client id', 'API', 'Responses', 'Total ms', 'Longest ms'], (row) => [
    row.clientId,
    row.api,
    row.count,
    row.totalMs,
    row.maxMs,
  ])
  section('Rebalances', groups, ['Group', 'Protocol', 'Rebalances', 'Joins', 'Leaves', 'Last epoch'], (row) => [
    row.groupId,
    row.protocol,
    row.rebalances,
    row.joins,
    row.leaves,
    row.epoch,
  ])
  const title = `Requests that brokers of Kafka ${release} would refuse`
  section(title, refused, ['Request', 'They take', 'Client id', 'Software', 'Host', 'Count'], (row) => [
    `${row.api} v${row.version}`,
    row.supported ? `v${row.supported.min} to v${row.supported.max}` : 'no version',
    row.clientId,
    row.software,
    row.host,
    row.requests,
  ])
  if (refused.some(({ version, supported }) => supported && version > supported.max))
    print('Where its version is too new, a client that negotiates would use an older one.')
}

export function printSummary(report: SummaryReport): void {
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
