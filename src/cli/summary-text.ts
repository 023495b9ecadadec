// A capture's summary as tables for people.

import { isatty } from 'node:tty'
import { isTopicIdText } from '../capture/findings/wording.js'
import type { CaptureSummary, Finding } from '../capture/index.js'
import { doubtsIn } from '../capture/not-judged.js'
import { printable } from '../codec/describe.js'
import { color, counted, print, printTable, sizeText } from './output.js'

type Cell = string | number | null | undefined

const MAX_ROWS_SHOWN = 40
const MAX_CELL_LENGTH = 64
const LINE_LENGTH = 100
const MAX_FINDINGS_SHOWN = 20
const SEVERITY_COLORS = { critical: color.red, warning: color.yellow, notice: color.cyan }
const INDENT = '  critical  '.length

function textOf(cell: Cell): string {
  if (typeof cell === 'number') return cell.toLocaleString('en-US')
  if (cell === null || cell === undefined) return '-'
  return printable(cell.length > MAX_CELL_LENGTH ? `${cell.slice(0, MAX_CELL_LENGTH)}...` : cell) || "''"
}

function millisecondsOf(ms: number | undefined): Cell {
  return ms?.toFixed(ms < 10 ? 2 : ms < 100 ? 1 : 0)
}

/** Only a terminal gets breaks, so that a search in a file finds the whole sentence. */
function wrapped(sentence: string): string {
  const width = isatty(1) ? Math.min(process.stdout.columns || LINE_LENGTH, 120) - INDENT : 0
  if (width < 30) return sentence
  return sentence.replace(new RegExp(`(?=.{${width + 1}})(.{1,${width}}) `, 'gy'), `$1\n${' '.repeat(INDENT)}`)
}

function printFindings(findings: Finding[], none: string): void {
  print(`${color.bold('Findings')}${findings.length === 0 ? none : ' (times in UTC)'}`)
  for (const { severity, sentence } of findings.slice(0, MAX_FINDINGS_SHOWN))
    print(`  ${SEVERITY_COLORS[severity](severity.padEnd(INDENT - 2))}${wrapped(sentence)}`)
  if (findings.length > MAX_FINDINGS_SHOWN)
    print(`  and ${textOf(findings.length - MAX_FINDINGS_SHOWN)} more, which --json lists`)
  if (findings.some(({ topics }) => topics.some(({ topic }) => isTopicIdText(topic))))
    print('  The capture does not tell the names of these topic ids. With -b HOST:PORT, a broker is asked for them.')
}

function printList(title: string, lines: string[]): void {
  if (lines.length > 0) print([`\n${color.bold(title)}`, ...lines].join('\n  '))
}

/** `columns` has the field of a row that each column shows, by its title. */
function printSection<Row extends object>(
  none: string,
  title: string,
  rows: Row[],
  columns: Record<string, keyof Row>,
): void {
  print(`\n${color.bold(title)}${rows.length === 0 ? none : ''}`)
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

function printTraffic(report: CaptureSummary, none: string, hasRelease: boolean): void {
  const { clients, apis, errors, throttles, groups, release, refused } = report
  const section = <Row extends object>(title: string, rows: Row[], columns: Record<string, keyof Row>): void =>
    printSection(none, title, rows, columns)
  const client = { 'Client id': 'clientId', Software: 'software', Host: 'host' } as const
  section('Clients', clients, { ...client, Connections: 'connections', Requests: 'requests' })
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
  if (!hasRelease) return
  printVersions(clients)
  const refusals = refused.map(({ supported, ...row }) => {
    const range = supported ? `v${supported.min} to v${supported.max}` : 'no version'
    return { ...row, request: `${row.api} v${row.version}`, range }
  })
  const title = `Requests that brokers of Kafka ${release} would refuse`
  section(title, refusals, { Request: 'request', 'They take': 'range', ...client, Count: 'requests' })
  if (refused.some(({ version, supported }) => supported && version > supported.max))
    print('Where its version is too new, a client that negotiates would use an older one.')
}

/** `leftOut` has what the filters could not judge. */
export function printSummary(report: CaptureSummary, leftOut: string[], hasRelease: boolean): void {
  const { requests, connections, durationMs, start } = report
  const notJudged = [...leftOut, ...report.notJudged]
  const none = notJudged.length > 0 ? ': none in what was judged' : ': none'
  printFindings(report.findings, none)
  printList('Not judged', notJudged)
  const span = `, in ${(durationMs / 1000).toFixed(1)} s${start === null ? '' : ` from ${start}`}`
  print(`\n${counted(requests, 'request')} on ${counted(connections, 'connection')}${requests > 0 ? span : ''}`)
  if (requests > 0) printTraffic(report, none, hasRelease)
  printList('About the capture', doubtsIn(report.capture))
}
