// A plot of each partition's offsets.

import uPlot from 'uplot'
import type { OffsetKind, PartitionPlot } from '../model.js'
import { createChart, type Chart } from './chart.js'
import { byId, element, fill, matcher, numberText, swatch } from './dom.js'
import { shortList } from './short-list.js'
import type { View } from './view.js'

const READER_COLORS = ['#0072b2', '#009e73', '#a08c00', '#cc79a7', '#56b4e9', '#6b4f2a']
/** In a healthy partition the lines lie on one another, so the first is the widest. */
const STYLES: Record<OffsetKind, uPlot.Series> = {
  logEnd: { label: 'log end', stroke: '#c3cbd3', width: 8 },
  lastStable: { label: 'last stable', stroke: '#f0883e', width: 4 },
  fetched: { label: 'fetched by ', width: 1.5 },
  committed: { label: 'committed by ', width: 2, dash: [4, 3] },
}

const column = (points: number[], which: 0 | 1): number[] => points.filter((_, index) => index % 2 === which)

/** An offset holds until the next is told. Without this, a line that has no point in view would not be drawn. */
function carriedForward([times, ...columns]: uPlot.AlignedData): uPlot.AlignedData {
  const filled = columns.map((offsets) => {
    let last: number | null | undefined
    return Array.from(offsets, (offset) => (last = offset ?? last))
  })
  return [times, ...filled]
}

function plotPartition(view: View, { name, lines: allLines }: PartitionPlot, isNamed: boolean): Chart {
  // The readers that a finding is about stand alone.
  const isOfFinding = ({ reader }: PartitionPlot['lines'][0]): boolean =>
    isNamed && view.now.finding!.readers.includes(reader)
  const lines = allLines.some(isOfFinding)
    ? allLines.filter((line) => line.reader === '' || isOfFinding(line))
    : allLines
  const tables = lines.map(({ points }): [number[], number[]] => [column(points, 0), column(points, 1)])
  const data = carriedForward(uPlot.join(tables))
  let readers = 0
  const series = lines.map(({ kind }) => {
    const stroke = (STYLES[kind].stroke as string | undefined) ?? READER_COLORS[readers++ % READER_COLORS.length]
    const points = { show: data[0].length < 10, size: 6, fill: stroke }
    return { ...STYLES[kind], stroke, points, paths: uPlot.paths.stepped!({ align: 1 }) }
  })
  const lastBefore = (times: number[], time: number): number => times.findLastIndex((at) => at <= time)

  const values = lines.map(() => element('span', ''))
  function showValues(time = view.now.range[1]): void {
    const now = tables.map(([times, offsets]) => offsets[lastBefore(times, time)] as number | undefined)
    const logEnd = lines[0].kind === 'logEnd' ? (now[0] ?? 0) : 0
    now.forEach((offset, index) => {
      const behind = offset !== undefined && offset < logEnd && ` (${numberText(logEnd - offset)} behind)`
      fill(values[index], element('b', '', offset !== undefined && numberText(offset)), behind)
    })
  }
  const keys = lines.map((line, index) =>
    element(
      'span',
      'key',
      swatch(series[index].stroke),
      STYLES[line.kind].label as string,
      element('bdi', '', line.reader),
      ' ',
      values[index],
    ),
  )
  const area = element('div', '')
  const title = element('h3', isNamed ? 'named' : '', name)
  const caption = element('figcaption', '', title, ...keys)
  byId('partition-plots').append(element('figure', '', caption, area))

  function range(): uPlot.Range.MinMax {
    const [start, end] = view.now.range
    const inView = tables.flatMap(([times, offsets]) =>
      offsets.slice(Math.max(0, lastBefore(times, start)), lastBefore(times, end) + 1),
    )
    if (inView.length === 0) return [0, 1]
    const [low, high] = [Math.min(...inView), Math.max(...inView)]
    const margin = Math.max(1, (high - low) * 0.08)
    return [low - margin, high + margin]
  }
  const chart = createChart(area, view, {
    height: 100,
    data,
    series,
    yScale: { range },
    yAxis: {
      space: 22,
      incrs: Array.from({ length: 57 }, (_, index) => [1, 2, 5][index % 3] * 10 ** Math.floor(index / 3)),
      values: (_, splits) => splits.map((offset) => (offset < 0 ? '' : numberText(offset))),
    },
    onPointer: showValues,
  })
  showValues()
  // The values change under the pointer, and the plot must not move when they take fewer lines.
  caption.style.minHeight = `${caption.offsetHeight}px`
  return { ...chart, redraw: () => (chart.redraw(), showValues()) }
}

export function showOffsets(view: View): void {
  const { partitions } = view.data
  let charts: Chart[] = []
  shortList(view, 'partitions', 6, {
    matches: (query) =>
      partitions.map(({ name, lines }) => matcher(query)([name, ...lines.map(({ reader }) => reader)].join(' '))),
    show(indexes) {
      for (const chart of charts) chart.destroy()
      fill(byId('partition-plots'), partitions.length === 0 && element('p', 'dim', 'No exchange gives an offset.'))
      const named = new Set(view.now.finding?.partitions)
      charts = indexes.map((index) => plotPartition(view, partitions[index], named.has(index)))
    },
  })
  view.watch(['range', 'selected'], () => charts.forEach((chart) => chart.redraw()))
}
