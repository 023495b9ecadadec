// Bytes as a list of numbers: what Go, Java, Erlang, Node and Rust print, and array literals.

import { quote } from '../../codec/describe.js'
import { LINE_END, PasteError, looksLikeBytes, repeatsUnknownAt, type Reading, type TextReader } from './reading.js'

const COMMENT = /(?<![^\s,{[])(?:\/\/|#(?=\s)|%+(?=\s)).*|\/\*[^*]*\*\//g
const CAST = /\((?:byte|char|uint8_t)\)/g
const BRACKETS = /[[{<(]([^[\]{}<>()]*)(?=[\]}>)]|$)/g
/** `JSON.stringify` writes a `Uint8Array` as an object. */
const INDEX = /"\d+":/g
const ELLIPSIS = /(?:\.\.\.|…)(?: \d+ more \w+)?/
const NUMBER = /^-?(?:0x[\da-f]+|\d+|[\da-f]{2}|[a-f])$/i
const LOOSE_NUMBERS = /(?<!\w)(?:-?\d{1,3}, ?){8}/
/** `JSON.stringify` writes a `Buffer` so, also inside a string of JSON. */
const JSON_BUFFER = /"type\\*":\s*\\*"Buffer\\*"/
/** Fewer are more likely a part of the log line, such as a list of replicas. */
const LEAST_ITEMS = 4

function listsIn(text: string): { lists: string[][]; cut?: string } {
  const lists: string[][] = []
  let cut: string | undefined
  const take = (inside: string): boolean => {
    const ellipsis = ELLIPSIS.exec(inside)
    const items = inside.slice(0, ellipsis?.index).match(/[^\s,;]+/g) ?? []
    if (cut || items.length < LEAST_ITEMS || !items.slice(0, LEAST_ITEMS).every((item) => NUMBER.test(item)))
      return false
    lists.push(items)
    if (ellipsis) cut = `it says ${quote(ellipsis[0])}`
    return true
  }
  const bare = text.replace(COMMENT, ' ').replace(CAST, '').replace(INDEX, '')
  if (bare.search(BRACKETS) < 0) take(bare)
  else {
    const rest = bare.replace(BRACKETS, (all, inside: string) => (take(inside.replace(/^Buffer /, '')) ? '[' : all))
    if (looksLikeBytes(rest) || LOOSE_NUMBERS.test(rest)) cut ??= 'it has bytes that are not in a list of numbers'
  }
  return { lists, cut }
}

/** Whether the items with no `0x` are written as a program would write them in this radix. */
function suits(items: string[], radix: number): boolean {
  const bare = items.filter((item) => !/x/i.test(item))
  const all = (pattern: RegExp): boolean => bare.every((item) => pattern.test(item))
  if (radix === 10) return all(/^(?:0|-?[1-9]\d*)$/) || all(/^\d{3}$/)
  if (bare.length < items.length) return false
  return radix === 8 ? all(/^[0-3][0-7]{2}$/) : all(/^[\da-f]{2}$/i) || all(/^[1-9a-f]?[\da-f]$/i)
}

function byteOf(item: string, index: number, radix: number): number {
  const value = parseInt(item, /x/i.test(item) ? 16 : radix)
  if (value >= -0x80 && value <= 0xff) return value
  throw new PasteError(`item ${index + 1} of the list is ${quote(item)}, which does not fit into a byte`)
}

export function listReader(radix: 8 | 10 | 16): TextReader {
  return (text): Reading[] => {
    if (radix !== 10 && JSON_BUFFER.test(text)) return []
    const { lists, cut } = listsIn(text)
    for (const items of lists) {
      const bad = items.findIndex((item) => !NUMBER.test(item))
      if (items[bad] === '*') throw repeatsUnknownAt(text.slice(0, text.indexOf('*')).split(LINE_END).length)
      if (bad >= 0) throw new PasteError(`item ${bad + 1} of the list is ${quote(items[bad])}, which is not a number`)
    }
    if (lists.length === 0 || !suits(lists.flat(), radix)) return []
    return [{ pieces: lists.map((items) => Uint8Array.from(items, (item, index) => byteOf(item, index, radix))), cut }]
  }
}
