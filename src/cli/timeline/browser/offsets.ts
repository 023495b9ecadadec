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

function plotPartition(view: View, { name, lines }: PartitionPlot, isNamed: boolean): Chart {
  const tables = lines.map(({ points }): [number[], number[]] => [column(points, 0), column(points, 1)])
  let readers = 0
  const series = lines.map(({ kind }, index) => {
    const stroke = (STYLES[kind].stroke as string | undefined) ?? READER_COLORS[readers++ % READER_COLORS.length]
    const points = { show: tables[index][0].length < 10, size: 6, fill: stroke }
    return { ...STYLES[kind], stroke, points, spanGaps: true, paths: uPlot.paths.stepped!({ align: 1 }) }
  })
  const lastBefore = (times: number[], time: number): number => times.findLastIndex((at) => at <= time)

  const values = lines.map(() => element('b', ''))
  const showValues = (time = view.now.range[1]): void =>
    tables.forEach(([times, offsets], index) => {
      const offset = offsets[lastBefore(times, time)]
      values[index].textContent = offset === undefined ? '' : numberText(offset)
    })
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
  byId('partition-plots').append(element('figure', '', element('figcaption', '', title, ...keys), area))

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
    data: uPlot.join(tables),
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
