// What all plots share: the axis of time, zooming, and picking an exchange with the pointer.

import uPlot from 'uplot'
import { byId, clockText, fill } from './dom.js'
import type { View } from './view.js'

/** The same in each plot, so that their times line up. The names of the lanes stand in it. */
const LABELS_WIDTH = 168
const RIGHT_PADDING = 28
const PICK_DISTANCE = 8
const TIME_STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500].concat(
  [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600].map((seconds) => seconds * 1000),
  Array.from({ length: 20 }, (_, power) => 864e5 * 2 ** power),
)

export const COLORS = { error: '#d1242f', throttle: '#d97706', rebalance: '#8250df', plain: '#4f7396', ink: '#1f2328' }
export const AXIS: uPlot.Axis = {
  font: '11px system-ui, sans-serif',
  stroke: '#59636e',
  grid: { stroke: '#e8ebef', width: 1 },
  ticks: { show: false },
}

/** Draws in CSS pixels from the plot's corner. `mark` says where an exchange is, so that it can be picked. */
export interface Canvas {
  context: CanvasRenderingContext2D
  xOf: (time: number) => number
  yOf: (value: number) => number
  mark: (exchange: number, x: number, y: number, isPreferred: boolean) => void
}

interface ChartOptions {
  height: number
  yScale?: uPlot.Scale
  yAxis?: uPlot.Axis
  xAxis?: uPlot.Axis
  padding?: number
  series?: uPlot.Series[]
  data?: uPlot.AlignedData
  draw?: (canvas: Canvas) => void
  /** Undefined when the pointer leaves. */
  onPointer?: (time: number | undefined) => void
}

export interface Chart {
  redraw(height?: number): void
  destroy(): void
}

function showTip(view: View, exchange: number | undefined, { clientX, clientY }: MouseEvent): void {
  const tip = byId('tip')
  tip.hidden = exchange === undefined
  if (exchange === undefined) return
  const { time, api, about, errors = [], rebalance, throttleMs, latencyMs } = view.data.exchanges[exchange]
  const facts = [latencyMs !== undefined && `${latencyMs} ms`, throttleMs && `throttled ${throttleMs} ms`, rebalance]
  fill(tip, [`${clockText(time)} ${api}`, about, ...errors, ...facts].filter(Boolean).join('\n'))
  Object.assign(tip.style, { left: `${clientX + 14}px`, top: `${clientY + 14}px` })
}

export function createChart(parent: HTMLElement, view: View, options: ChartOptions): Chart {
  const { yScale = { range: [0, 1] }, yAxis = { values: () => [], grid: { show: false } }, padding = 6 } = options
  let marks: { exchange: number; x: number; y: number; isPreferred: boolean }[] = []

  /** The callback draws over the plot's area, and no further. */
  const layer =
    (paint: (canvas: Canvas, height: number) => void) =>
    (plot: uPlot): void => {
      const { ctx: context, bbox } = plot
      context.save()
      context.beginPath()
      context.rect(bbox.left, bbox.top, bbox.width, bbox.height)
      context.clip()
      context.setTransform(uPlot.pxRatio, 0, 0, uPlot.pxRatio, bbox.left, bbox.top)
      const canvas: Canvas = {
        context,
        xOf: (time) => plot.valToPos(time, 'x'),
        yOf: (value) => plot.valToPos(value, 'y'),
        mark: (exchange, x, y, isPreferred) => void marks.push({ exchange, x, y, isPreferred }),
      }
      paint(canvas, bbox.height)
      context.restore()
    }
  const drawFinding = layer(({ context, xOf }, height) => {
    const { finding } = view.now
    context.fillStyle = '#fffbea'
    if (finding) context.fillRect(xOf(finding.start) - 2, 0, xOf(finding.end) - xOf(finding.start) + 4, height)
  })
  const drawMarks = layer((canvas, height) => {
    marks = []
    options.draw?.(canvas)
    const { context, xOf } = canvas
    const { selected = -1 } = view.now
    if (selected < 0) return
    context.fillStyle = context.strokeStyle = '#0969da'
    context.fillRect(xOf(view.data.exchanges[selected].time) - 0.5, 0, 1, height)
    const mark = marks.find(({ exchange }) => exchange === selected)
    context.lineWidth = 2
    context.beginPath()
    if (mark) context.arc(mark.x, mark.y, 8, 0, 2 * Math.PI)
    context.stroke()
  })

  const plot = new uPlot(
    {
      width: parent.clientWidth,
      height: options.height,
      padding: [padding, RIGHT_PADDING, padding, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, sync: { key: 'time' }, drag: { setScale: false, dist: 5 } },
      scales: { x: { time: false, range: () => [...view.now.range] }, y: yScale },
      axes: [
        { ...AXIS, incrs: TIME_STEPS, space: 90, size: 0, values: () => [], ...options.xAxis },
        { ...AXIS, size: LABELS_WIDTH, ...yAxis },
      ],
      series: [{}, ...(options.series ?? [{ paths: () => null, points: { show: false } }])],
      hooks: {
        drawClear: [drawFinding],
        draw: [drawMarks],
        setCursor: [
          (plot) => options.onPointer?.(plot.cursor.left! < 0 ? undefined : plot.posToVal(plot.cursor.left!, 'x')),
        ],
        setSelect: [
          (plot) => {
            const { left, width } = plot.select
            plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false)
            // The other plots get the same selection, with no event.
            if (width > 0 && plot.cursor.event) view.zoomTo(plot.posToVal(left, 'x'), plot.posToVal(left + width, 'x'))
          },
        ],
      },
    },
    options.data ?? [view.whole, [1, 1]],
    parent,
  )

  function pick({ offsetX, offsetY }: MouseEvent): number | undefined {
    let [best, bestDistance]: [number | undefined, number] = [undefined, PICK_DISTANCE]
    for (const { exchange, x, y, isPreferred } of marks) {
      const distance = Math.hypot(x - offsetX, (y - offsetY) * 0.7) - (isPreferred ? 3 : 0)
      if (distance < bestDistance) [best, bestDistance] = [exchange, distance]
    }
    return best
  }
  const { over } = plot
  over.onmousemove = (event) => showTip(view, event.buttons ? undefined : pick(event), event)
  over.onmouseleave = (event) => showTip(view, undefined, event)
  over.onclick = (event) => view.set({ selected: pick(event) ?? view.now.selected })
  over.ondblclick = () => view.zoomTo(...view.whole)
  over.onwheel = (event) => {
    // A pinch comes with this key too. The plain wheel scrolls the page.
    if (!event.ctrlKey) return
    event.preventDefault()
    view.zoomBy(event.deltaY > 0 ? 1.2 : 1 / 1.2, plot.posToVal(event.offsetX, 'x'))
  }

  function redraw(height = plot.height): void {
    plot.batch(() => {
      plot.setSize({ width: parent.clientWidth, height })
      plot.setScale('x', { min: view.now.range[0], max: view.now.range[1] })
    })
  }
  const resizes = new ResizeObserver(() => parent.clientWidth !== plot.width && redraw())
  resizes.observe(parent)
  return { redraw, destroy: () => (resizes.disconnect(), plot.destroy()) }
}
