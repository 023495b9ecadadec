// The first few of thousands of clients or partitions, with a search field and a button for more.

import { byId, numberText } from './dom.js'
import type { View } from './view.js'

const MORE = 30

interface Source {
  matches: (query: string) => boolean[]
  show: (indexes: number[]) => void
}

/** Those of the chosen finding come first. */
export function shortList(view: View, name: 'lanes' | 'partitions', firstLength: number, source: Source): void {
  const [search, more] = [byId<HTMLInputElement>(`${name}-search`), byId(`${name}-more`)]
  function show(length: number): void {
    const matches = source.matches(search.value)
    const all = [...new Set([...(view.now.finding?.[name] ?? []), ...matches.keys()])].filter((index) => matches[index])
    // The button takes as much room as one more would.
    if (all.length === length + 1) length++
    source.show(all.slice(0, length))
    more.hidden = all.length <= length
    more.textContent = `Show more (${numberText(all.length - length)} not shown)`
    more.onclick = () => show(length + MORE)
  }
  search.oninput = () => show(firstLength)
  view.watch(['finding'], () => {
    search.value = ''
    // Fewer leave room on the screen for the finding's other plots.
    const named = view.now.finding?.[name].length ?? Infinity
    show(Math.min(firstLength, Math.max(named, firstLength / 2)))
  })
}
