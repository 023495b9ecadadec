// Reads the page's data, and sets up its parts and keys.

import type { Frames, Overview } from '../model.js'
import { createChart } from './chart.js'
import { showDetail } from './detail.js'
import { button, byId, clockText, countText, durationText, element, fill, isoText, moreButton } from './dom.js'
import { showExchangeList } from './exchange-list.js'
import { showLanes } from './lanes.js'
import { showLatency } from './latency.js'
import { showOffsets } from './offsets.js'
import { View } from './view.js'

const NEWLINE = 10
const FIRST_FINDINGS = 10

/** Gives a function that parses the line of that index. Most lines are never asked for. */
async function readLines(): Promise<(index: number) => unknown> {
  const text = atob(byId('data').textContent)
  const packed = new Uint8Array(text.length)
  for (let at = 0; at < text.length; at++) packed[at] = text.charCodeAt(at)
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream('gzip'))
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer())
  const starts = [0]
  for (let end; (end = bytes.indexOf(NEWLINE, starts.at(-1))) >= 0;) starts.push(end + 1)
  return (index) => JSON.parse(new TextDecoder().decode(bytes.subarray(starts[index], starts[index + 1]))) as unknown
}

function showHeader(data: Overview): void {
  const { source, filters, start, end, exchangeCount, exchanges, lanes, leftOut, notJudged } = data
  document.title = byId('source').textContent = source
  const facts = [
    exchangeCount > 0 && `${isoText(start).slice(0, 19).replace('T', ' ')} UTC, for ${durationText(end - start)}`,
    countText(exchangeCount, 'exchange'),
    countText(lanes.length, 'client'),
    filters.length > 0 && `only ${filters.join(' ')}`,
  ]
  fill(
    byId('facts'),
    facts.filter(Boolean).join(' · '),
    data.hasRecords && element('b', 'error', ' · includes the contents of records'),
  )
  const dropped = exchangeCount - exchanges.length
  fill(byId('left-out-title'), `What this page leaves out${dropped > 0 ? `: ${countText(dropped, 'exchange')}` : ''}`)
  byId('left-out-title').className = dropped > 0 ? 'throttle' : 'dim'
  fill(byId('not-judged'), notJudged.length > 0 && element('b', '', 'Not judged: '), notJudged.join(' · '))
  fill(byId('left-out'), ...leftOut.map((sentence) => element('li', '', sentence)))
}

function showFindings(view: View): void {
  const { findings } = view.data
  const buttons = findings.map((finding) => {
    const choose = (): void => {
      view.showFinding(finding)
      byId('timeline').scrollIntoView()
      byId('timeline').focus({ preventScroll: true })
    }
    return button(
      'finding',
      choose,
      element('span', `badge ${finding.severity}`, finding.severity),
      element('span', '', finding.text),
    )
  })
  fill(byId('findings'), ...buttons.slice(0, FIRST_FINDINGS), moreButton(buttons.slice(FIRST_FINDINGS)))
  if (findings.length === 0) fill(byId('findings'), 'None.')
  view.watch(['finding'], () => {
    const { finding } = view.now
    buttons.forEach((made, index) => (made.ariaPressed = `${findings[index] === finding}`))
    byId('chosen').hidden = finding === undefined
    if (finding)
      fill(
        byId('chosen'),
        element('span', `badge ${finding.severity}`, `${findings.indexOf(finding) + 1} of ${findings.length}`),
        element('span', '', finding.text),
      )
  })
}

function showTimeAxis(view: View): void {
  const axis = createChart(byId('axis'), view, {
    height: 26,
    padding: 0,
    xAxis: {
      side: 0,
      size: 18,
      gap: 2,
      values: (_, times, __, ___, step) =>
        times.map((time) =>
          step >= 864e5 ? isoText(time).slice(0, 10) : clockText(time).slice(0, step < 1000 ? 12 : 8),
        ),
    },
  })
  view.watch(['range', 'selected', 'finding'], () => {
    const [start, end] = view.now.range
    axis.redraw()
    fill(byId('range'), `${clockText(start)} to ${clockText(end)} UTC (${durationText(end - start)})`)
  })
}

function bindKeys(view: View): void {
  const { findings } = view.data
  const stepFinding = (step: number): void => {
    const index = view.now.finding ? findings.indexOf(view.now.finding) + step : Math.min(0, step)
    if (findings.length === 0) return
    view.showFinding(findings.at(index % findings.length)!)
    byId('timeline').scrollIntoView()
  }
  const actions: Partial<Record<string, () => void>> = {
    '+': () => view.zoomBy(0.5),
    '=': () => view.zoomBy(0.5),
    '-': () => view.zoomBy(2),
    ArrowLeft: () => view.panBy(-0.25),
    ArrowRight: () => view.panBy(0.25),
    '0': () => view.reset(),
    n: () => stepFinding(1),
    p: () => stepFinding(-1),
    e: () => byId('list').focus(),
    '/': () => byId('list-search').focus(),
  }
  for (const tool of document.querySelectorAll<HTMLElement>('[data-key]')) tool.onclick = actions[tool.dataset.key!]!
  document.onkeydown = (event) => {
    const target = event.target as HTMLElement
    if (event.key === 'Escape') return byId('timeline').focus({ preventScroll: true })
    const action = actions[event.key]
    if (!action || event.ctrlKey || event.metaKey || event.altKey || target.matches('input, select')) return
    event.preventDefault()
    action()
  }
}

async function start(): Promise<void> {
  const lineAt = await readLines()
  const view = new View(lineAt(0) as Overview)
  byId('status').hidden = true
  byId('page').hidden = false
  showHeader(view.data)
  showFindings(view)
  showTimeAxis(view)
  showLanes(view)
  showLatency(view)
  showOffsets(view)
  showExchangeList(view)
  showDetail(view, (exchange) => lineAt(1 + exchange) as Frames)
  bindKeys(view)
}

start().catch((error: unknown) => {
  byId('status').hidden = false
  fill(byId('status'), `This page cannot be read. Its file may be cut off or changed. (${String(error)})`)
})
