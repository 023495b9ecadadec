// Elements and texts. A string only ever becomes a text node, so a peer's text cannot become markup.

type Child = Node | string | false | undefined

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag)
  if (className) made.className = className
  fill(made, ...children)
  return made
}

export function fill(parent: HTMLElement, ...children: Child[]): void {
  parent.replaceChildren(...children.filter((child) => child !== false && child !== undefined))
}

export function button(className: string, onclick: () => void, ...children: Child[]): HTMLButtonElement {
  return Object.assign(element('button', className, ...children), { onclick })
}

/** A button that puts `rest` in its own place. */
export function moreButton(rest: HTMLElement[]): HTMLElement | undefined {
  const show = (): void => {
    more.replaceWith(...rest)
    rest[0].focus()
  }
  const more = button('more', show, `Show ${numberText(rest.length)} more`)
  return rest.length > 1 ? more : rest[0]
}

export const byId = <Found extends HTMLElement = HTMLElement>(id: string): Found => document.getElementById(id) as Found

export function swatch(color: string): HTMLElement {
  const made = element('i', 'swatch')
  made.style.background = color
  return made
}

const numbers = new Intl.NumberFormat('en-US')
export const numberText = (value: number): string => numbers.format(value)
export const countText = (count: number, noun: string): string =>
  `${numberText(count)} ${noun}${count === 1 ? '' : 's'}`

export const isoText = (time: number): string => new Date(time).toISOString()
export const clockText = (time: number): string => isoText(time).slice(-13, -1)

export function durationText(ms: number): string {
  if (ms < 120_000) return ms < 1000 ? `${Number(ms.toPrecision(3))} ms` : `${Number((ms / 1000).toPrecision(3))} s`
  const minutes = Math.floor(ms / 60_000)
  return minutes < 60
    ? `${minutes} min ${Math.floor(ms / 1000) % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`
}

/** Every word of the query is in the text, in any case. */
export function matcher(query: string): (text: string) => boolean {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean)
  return (text) => words.every((word) => text.toLowerCase().includes(word))
}
