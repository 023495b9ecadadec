// A lane for each client, with its exchanges and their errors, throttles and rebalances.

import { COUNTS, type Lane, type Overview, type Row } from '../model.js'
import { COLORS, createChart, type Canvas } from './chart.js'
import { button, byId, countText, element, fill, matcher } from './dom.js'
import { shortList } from './short-list.js'
import { isMarked, type View } from './view.js'

/** style.css has it too. */
const LANE_HEIGHT = 22
const SHAPE_DISTANCE = 5
const WIDTH = 1 + COUNTS.length

type Trouble = 'error' | 'throttle' | 'rebalance'
/** In the order of `COUNTS`. Shapes tell them apart as well as colours do. */
const SHAPES: Record<Trouble, number[][]> = {
  error: [[-4, -4], [4, -4], [4, 4], [-4, 4]], // prettier-ignore
  throttle: [[0, -6], [5.5, 4], [-5.5, 4]], // prettier-ignore
  rebalance: [[0, -6], [5.5, 0], [0, 6], [-5.5, 0]], // prettier-ignore
}
const TROUBLES = Object.keys(SHAPES) as Trouble[]

export const troubleOf = (row: Row): Trouble | undefined =>
  row.rebalance ? 'rebalance' : row.errors ? 'error' : row.throttleMs ? 'throttle' : undefined

export function drawShape(context: CanvasRenderingContext2D, trouble: Trouble, x: number, y: number): void {
  context.beginPath()
  for (const [right, down] of SHAPES[trouble]) context.lineTo(x + right, y + down)
  context.closePath()
  Object.assign(context, { fillStyle: COLORS[trouble], strokeStyle: '#fff', lineWidth: 1 })
  context.stroke()
  context.fill()
}

/** Where exchanges were left out, this still shows how busy the client was, and when it had trouble. */
function drawCounts({ context, xOf }: Canvas, { counts, stepMs }: Lane, top: number, capture: Overview): void {
  const most = Math.max(...counts.filter((_, index) => index % WIDTH === 1))
  for (let at = 0; at < counts.length; at += WIDTH) {
    const start = Math.floor(counts[at] / stepMs) * stepMs
    const x = xOf(Math.max(start, capture.start))
    const width = Math.max(1, xOf(Math.min(start + stepMs, capture.end)) - x)
    const height = Math.max(2, (counts[at + 1] / most) * (LANE_HEIGHT - 5))
    context.fillStyle = '#c5d4e3'
    context.fillRect(x, top + LANE_HEIGHT - 3 - height, width + 0.5, height)
    const trouble = TROUBLES.find((_, index) => counts[at + 2 + index] > 0)
    if (trouble === undefined) continue
    context.fillStyle = COLORS[trouble]
    context.fillRect(x, top + LANE_HEIGHT - 3, width, 2)
  }
}

function drawLanes(canvas: Canvas, view: View, shown: number[]): void {
  const { context, xOf, mark } = canvas
  const { lanes, exchanges } = view.data
  const [start, end] = view.now.range
  const middles = new Map(shown.map((lane, place) => [lane, (place + 0.5) * LANE_HEIGHT]))
  shown.forEach((lane, place) => {
    if (lanes[lane].isSampled) drawCounts(canvas, lanes[lane], place * LANE_HEIGHT, view.data)
    context.fillStyle = '#e8ebef'
    context.fillRect(0, (place + 1) * LANE_HEIGHT - 1, xOf(end), 1)
  })
  const lastShapes = new Map<string, number>()
  const shapes: [Trouble, number, number][] = []
  exchanges.forEach((row, index) => {
    const { time, latencyMs = 0, throttleMs = 0 } = row
    const y = middles.get(row.lane)
    if (y === undefined || time > end || time + latencyMs + throttleMs < start) return
    const [x, answerX, trouble] = [xOf(time), xOf(time + latencyMs), troubleOf(row)]
    context.fillStyle = `${COLORS.plain}55`
    context.fillRect(x, y - 1, answerX - x, 2)
    context.fillStyle = `${COLORS.plain}bb`
    // A sample's density says nothing, so its marks make room for the bars.
    const reach = lanes[row.lane].isSampled ? 1.5 : 4
    context.fillRect(x - 0.5, y - reach, 1, 2 * reach)
    context.fillStyle = `${COLORS.throttle}66`
    if (throttleMs > 0) context.fillRect(answerX, y - 2, xOf(time + latencyMs + throttleMs) - answerX, 4)
    // Closer ones would cover each other with their white edges.
    if (trouble && !(x - lastShapes.get(trouble + y)! < SHAPE_DISTANCE)) {
      lastShapes.set(trouble + y, x)
      shapes.push([trouble, x, y])
    }
    mark(index, x, y, isMarked(row))
  })
  for (const shape of shapes) drawShape(context, ...shape)
}

export function laneNames({ data: { lanes } }: View): string[] {
  const uses = new Map<string, number>()
  for (const { clientId } of lanes) uses.set(clientId, (uses.get(clientId) ?? 0) + 1)
  return lanes.map(({ clientId, host }) => (uses.get(clientId)! > 1 ? `${clientId} ${host}` : clientId))
}

export function showLanes(view: View): void {
  const { lanes } = view.data
  const names = laneNames(view)
  let shown: number[] = []
  const chart = createChart(byId('lane-plot'), view, {
    height: LANE_HEIGHT,
    padding: 0,
    draw: (canvas) => drawLanes(canvas, view, shown),
  })

  function label(lane: number): HTMLElement {
    const { clientId, host, software, counts } = lanes[lane]
    const totals = COUNTS.map((name, column) => {
      const total = counts.reduce((sum, count, at) => sum + (at % WIDTH === column + 1 ? count : 0), 0)
      return countText(total, name.slice(0, -1))
    })
    const choose = (): void => view.set({ lane: view.now.lane === lane ? undefined : lane })
    const made = button(view.now.finding?.lanes.includes(lane) ? 'named' : '', choose, element('bdi', '', names[lane]))
    made.title = [clientId, host, software, totals.join(', ')].filter(Boolean).join('\n')
    return made
  }
  const showChosen = (): void =>
    [...byId('lane-names').children].forEach((name, place) => (name.ariaPressed = `${shown[place] === view.now.lane}`))

  shortList(view, 'lanes', 10, {
    matches: (query) => lanes.map(({ clientId, host, software }) => matcher(query)(`${clientId} ${host} ${software}`)),
    show(indexes) {
      shown = indexes
      fill(byId('lane-names'), ...shown.map(label))
      showChosen()
      chart.redraw(Math.max(1, shown.length) * LANE_HEIGHT)
    },
  })
  view.watch(['lane'], showChosen)
  view.watch(['range', 'selected'], () => chart.redraw())
}
