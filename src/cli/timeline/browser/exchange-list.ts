// The exchanges in view, as a list. Only the rows on the screen are elements.

import type { Row } from '../model.js'
import { button, byId, clockText, durationText, element, fill, matcher, numberText } from './dom.js'
import { laneNames, troubleOf } from './lanes.js'
import { isMarked, type View } from './view.js'

/** style.css has it too. */
const ROW_HEIGHT = 22

export const outcomeOf = ({ errors, noResponse = '', throttleMs, rebalance }: Row): string[] =>
  [rebalance ?? '', ...(errors ?? [noResponse]), throttleMs ? `throttled for ${durationText(throttleMs)}` : ''].filter(
    Boolean,
  )

export function showExchangeList(view: View): void {
  const { exchanges, exchangeCount } = view.data
  const names = laneNames(view)
  const [list, rows] = [byId('list'), byId('rows')]
  const [search, only] = [byId<HTMLInputElement>('list-search'), byId<HTMLSelectElement>('list-only')]
  let listed: number[] = []

  function rowElement(index: number, place: number): HTMLElement {
    const row = exchanges[index]
    const made = element(
      'div',
      'row',
      element('span', 'dim', clockText(row.time)),
      element('span', '', names[row.lane]),
      element('span', '', row.api),
      element('span', 'number', row.latencyMs === undefined ? '' : durationText(row.latencyMs)),
      element('span', 'dim', element('b', troubleOf(row) ?? '', outcomeOf(row).join(', ')), ' ', row.about),
    )
    made.style.top = `${place * ROW_HEIGHT}px`
    return Object.assign(made, {
      id: `exchange-${index}`,
      role: 'option',
      ariaSelected: `${index === view.now.selected}`,
      ariaPosInSet: `${place + 1}`,
      ariaSetSize: `${listed.length}`,
      onclick: () => view.set({ selected: index }),
    })
  }

  function showRows(): void {
    const first = Math.floor(list.scrollTop / ROW_HEIGHT)
    const inSight = listed.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 1)
    fill(rows, ...inSight.map((index, place) => rowElement(index, first + place)))
    list.setAttribute('aria-activedescendant', `exchange-${view.now.selected}`)
  }

  function showSelected(): void {
    const top = listed.indexOf(view.now.selected ?? -1) * ROW_HEIGHT
    if (top >= 0) list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight))
    showRows()
  }

  function update(): void {
    const { finding, lane, api } = view.now
    const [matches, evidence] = [matcher(search.value), new Set(finding?.exchanges)]
    const textOf = (row: Row): string =>
      [names[row.lane], row.api, row.about, row.route, `#${row.correlationId}`, ...outcomeOf(row)].join(' ')
    listed = [...exchanges.keys()].filter((index) => {
      const row = exchanges[index]
      const isWanted = only.value === 'finding' ? evidence.has(index) : only.value !== 'marked' || isMarked(row)
      return isWanted && view.shows(row) && (search.value === '' || matches(textOf(row)))
    })
    if (only.value === 'slowest') listed.sort((a, b) => (exchanges[b].latencyMs ?? 0) - (exchanges[a].latencyMs ?? 0))
    fill(
      byId('list-count'),
      `${numberText(listed.length)} of ${numberText(exchanges.length)}${exchanges.length < exchangeCount ? ' kept' : ''}`,
      lane !== undefined && button('chip', () => view.set({ lane: undefined }), element('bdi', '', names[lane]), ' ×'),
      api !== undefined && button('chip', () => view.set({ api: undefined }), `${api} ×`),
    )
    rows.style.height = `${listed.length * ROW_HEIGHT}px`
    list.scrollTop = 0
    if (only.value === 'slowest') showRows()
    else showSelected()
  }

  list.onkeydown = (event) => {
    const page = Math.floor(list.clientHeight / ROW_HEIGHT)
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }
    const step = steps[event.key as keyof typeof steps] as number | undefined
    if (step === undefined || listed.length === 0) return
    event.preventDefault()
    const place = listed.indexOf(view.now.selected ?? -1) + step
    view.set({ selected: listed[Math.max(0, Math.min(place, listed.length - 1))] })
  }
  search.onkeydown = ({ key }) => void (key === 'Enter' && (list.focus(), view.set({ selected: listed[0] })))
  search.oninput = only.onchange = update
  list.onscroll = showRows
  new ResizeObserver(showRows).observe(list)

  view.watch(['finding'], () => {
    const hasEvidence = Boolean(view.now.finding?.exchanges.length)
    only.querySelector<HTMLOptionElement>('[value=finding]')!.disabled = !hasEvidence
    only.value = hasEvidence ? 'finding' : 'all'
    search.value = ''
  })
  view.watch(['lane', 'api'], () => {
    if (only.value === 'finding' && (view.now.lane ?? view.now.api) !== undefined) only.value = 'all'
  })
  view.watch(['range', 'finding', 'lane', 'api'], update)
  view.watch(['selected'], showSelected)
}
