// A dot for each exchange, at the time that its answer took.

import { COLORS, createChart } from './chart.js'
import { button, byId, durationText, element, fill, moreButton, swatch } from './dom.js'
import { isMarked, type View } from './view.js'

/** None is near the colours of errors, throttles and rebalances. */
const API_COLORS = ['#0072b2', '#009e73', '#56b4e9', '#a08c00']
const OTHER_APIS = '#8c959f'
const SHORTEST_MS = 0.01

export function showLatency(view: View): void {
  const { exchanges } = view.data
  const apis = view.data.apis.filter(({ latencyMs }) => latencyMs !== null)
  const colors = new Map(apis.map(({ name }, index) => [name, API_COLORS[index] ?? OTHER_APIS]))
  const heightOf = (latencyMs: number): number => Math.max(latencyMs, SHORTEST_MS)
  const heights = exchanges.flatMap(({ latencyMs }) => (latencyMs === undefined ? [] : heightOf(latencyMs)))
  const [lowest, highest] = [heights.reduce((a, b) => Math.min(a, b), 1), heights.reduce((a, b) => Math.max(a, b), 10)]

  const chart = createChart(byId('latency-plot'), view, {
    height: 130,
    yScale: { distr: 3, range: () => [lowest / 1.6, highest * 1.6] },
    yAxis: {
      splits: () =>
        Array.from({ length: 10 }, (_, power) => SHORTEST_MS * 10 ** power).filter(
          (ms) => ms > lowest / 1.6 && ms < highest * 1.6,
        ),
      filter: (_, splits) => splits,
      values: (_, splits) => splits.map(durationText),
    },
    draw({ context, xOf, yOf, mark }) {
      const lanes = new Set(view.now.lane === undefined ? view.now.finding?.lanes : [])
      const failed = new Path2D()
      exchanges.forEach((row, index) => {
        if (row.latencyMs === undefined || !view.shows(row)) return
        const [x, y] = [xOf(row.time), yOf(heightOf(row.latencyMs))]
        const isOfFinding = lanes.size === 0 || lanes.has(row.lane)
        context.globalAlpha = isOfFinding ? 0.8 : 0.12
        context.fillStyle = colors.get(row.api) ?? OTHER_APIS
        context.fillRect(x - 1.5, y - 1.5, 3, 3)
        if (row.errors && isOfFinding) failed.rect(x - 2.5, y - 2.5, 5, 5)
        mark(index, x, y, isMarked(row))
      })
      Object.assign(context, { globalAlpha: 1, strokeStyle: COLORS.error, lineWidth: 1 }).stroke(failed)
    },
  })

  const keys = apis.map(({ name, latencyMs }) => {
    const { p50, p99, max } = latencyMs!
    const choose = (): void => view.set({ api: view.now.api === name ? undefined : name })
    const key = button('key', choose, swatch(colors.get(name)!), name, element('span', 'dim', ` ${durationText(p99)}`))
    key.title = `Of the whole capture: median ${durationText(p50)}, p99 ${durationText(p99)}, slowest ${durationText(max)}`
    return key
  })
  const [first, rest] = [keys.slice(0, API_COLORS.length), keys.slice(API_COLORS.length)]
  fill(byId('latency-keys'), ...first, moreButton(rest))
  view.watch(['api'], () => keys.forEach((key, index) => (key.ariaPressed = `${apis[index].name === view.now.api}`)))
  view.watch(['range', 'selected', 'lane', 'api', 'finding'], () => chart.redraw())
}
