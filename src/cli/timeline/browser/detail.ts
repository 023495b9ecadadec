// The selected exchange: each field beside its bytes.

import type { Field, Frames } from '../model.js'
import { byId, clockText, countText, durationText, element, fill } from './dom.js'
import { outcomeOf } from './exchange-list.js'
import { troubleOf } from './lanes.js'
import type { View } from './view.js'

const FOLDED_BYTES = 16
/** A longer value gets a line of its own. */
const LONG_TEXT = 60

function bytesCell(length: number, hex: string): HTMLElement {
  if (hex === '') return element('td', 'bytes dim', length > 0 && countText(length, 'byte'))
  const pairs = (from: number, to?: number): string => hex.slice(from * 2, to && to * 2).replace(/../g, '$& ')
  if (length <= FOLDED_BYTES) return element('td', 'bytes', pairs(0))
  const missing = length - hex.length / 2
  const summary = element('summary', 'dim', `${countText(length - 8, 'byte')} more`)
  const rest = element('details', '', summary, pairs(8), missing > 0 && `and ${countText(missing, 'byte')} left out`)
  return element('td', 'bytes', pairs(0, 8), rest)
}

function frameTable(title: string, fields: Field[], tellingNames: string[]): HTMLElement {
  const body = element('tbody', '')
  let [path, struct, offset] = ['', '', 0]
  for (const [shared, restOfPath, length, hex, text, mark = ''] of fields) {
    path = path.slice(0, shared) + restOfPath
    // A list's count and a field's length belong to that field, and not to a struct of its name.
    const [, outer = '', name] = /^(?:(.*?)\.)??([^.]*(?:\.\((?:count|length|present)\))?)$/.exec(path)!
    if (outer !== struct) {
      const heading = Object.assign(element('th', '', outer || 'body'), { colSpan: 4 })
      body.append(element('tr', 'struct', heading))
    }
    struct = outer
    const className = tellingNames.includes(name) ? 'named' : mark
    const cells = [
      element('td', name.endsWith(')') ? 'dim' : '', name),
      element('td', 'value', text.length <= LONG_TEXT && text),
    ]
    body.append(element('tr', className, element('td', 'number dim', `${offset}`), bytesCell(length, hex), ...cells))
    if (text.length > LONG_TEXT)
      body.append(
        element('tr', className, element('td', ''), Object.assign(element('td', 'value', text), { colSpan: 3 })),
      )
    offset += length
  }
  return element(
    'table',
    '',
    element('caption', '', title, element('span', 'dim', ` ${countText(offset, 'byte')}`)),
    body,
  )
}

export function showDetail(view: View, framesOf: (exchange: number) => Frames): void {
  const [head, tables] = [byId('detail-head'), byId('frames')]
  view.watch(['selected'], () => {
    const { selected } = view.now
    if (selected === undefined) {
      fill(head, element('p', 'dim', 'Choose an exchange, in the list or in a plot, to see its fields and bytes.'))
      return fill(tables)
    }
    const row = view.data.exchanges[selected]
    const { clientId, software } = view.data.lanes[row.lane]
    const latency = row.latencyMs === undefined ? [] : [durationText(row.latencyMs)]
    const facts = [clockText(row.time), ...latency, row.route, software, ...(row.remarks ?? [])]
    fill(
      head,
      element('h3', '', `${row.api} v${row.version} #${row.correlationId} from `, element('bdi', '', clientId)),
      element('p', 'dim', facts.filter(Boolean).join(' · ')),
      element('p', '', row.about, ' ', element('b', troubleOf(row) ?? '', outcomeOf(row).join(', '))),
    )
    const { request, response } = framesOf(selected)
    const { fields = [], exchanges } = view.now.finding ?? {}
    const names = [...(exchanges?.includes(selected) ? fields : []), ...(row.throttleMs ? ['throttleTimeMs'] : [])]
    fill(tables, frameTable('Request', request, names), response && frameTable('Response', response, names))
    const telling = tables.querySelector('tr.error') ?? tables.querySelector('tr.named')
    tables.scrollTop = 0
    if (telling) tables.scrollTop = telling.getBoundingClientRect().top - tables.getBoundingClientRect().top - 120
  })
}
