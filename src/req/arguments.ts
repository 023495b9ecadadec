// Checks of builders' arguments that `make` cannot do. It checks the values themselves.

import { printable, quote, show } from '../codec/describe.js'
import { EncodeError, invalidValue, within } from '../codec/errors.js'
import { checkArray, checkKeys, checkObject, checkText } from '../codec/values.js'

/** A key of `Table`, or its number on the wire. */
export type Word<Table extends Record<string, number>> = keyof Table | Table[keyof Table]

/** `make` would fill in a default. */
export function required<Value>(path: string, value: Value | undefined): Value {
  if (value === undefined) throw invalidValue(path, 'is missing')
  return value
}

export function wireNumber<Table extends Record<string, number>>(
  path: string,
  table: Table,
  word: Word<Table>,
): number {
  if (typeof word === 'string' && Object.hasOwn(table, word)) return table[word]
  if (typeof word === 'number' && Object.values(table).includes(word)) return word
  const known = Object.entries(table).map(([name, number]) => `'${name}' (${number})`)
  throw invalidValue(path, `${show(word)} is not one of ${known.join(', ')}`)
}

/** For an int8 that a reader may have given. A newer broker has numbers above the table's, and they go back as they are. */
export function wireNumberOrNewer(
  path: string,
  table: Readonly<Record<string, number>>,
  word: string | number,
): number {
  const isNewer = typeof word === 'number' && word > Math.max(...Object.values(table)) && word <= 127
  return isNewer && Number.isInteger(word) ? word : wireNumber(path, table, word)
}

/** Maps a list, and adds an item's index to the path of its errors. */
export function mapList<Item, Result>(
  path: string,
  items: readonly Item[],
  map: (item: Item, index: number) => Result,
): Result[] {
  const results = new Array<Result>(checkArray(path, items).length)
  let index = 0
  try {
    for (; index < results.length; index++) results[index] = map(items[index], index)
  } catch (error) {
    throw within(error, `${path}[${index}]`)
  }
  return results
}

/** Maps a list of objects that may have only the `known` keys. */
export function mapEntries<Entry extends object, Result>(
  path: string,
  entries: readonly Entry[],
  known: readonly (keyof Entry)[],
  map: (entry: Entry) => Result,
): Result[] {
  return mapList(path, entries, (entry) => map(checkKeys('', entry, known)))
}

export function duplicate(path: string, what: string): EncodeError {
  return new EncodeError('DUPLICATE', `${what} is listed twice`, { path })
}

/** Refuses duplicates, of which a broker often silently keeps one. `identify` describes an item's identity. */
export function distinct<Item>(path: string, items: Item[], identify: (item: Item) => string): Item[] {
  const seen = new Set<string>()
  items.forEach((item, index) => {
    const identity = identify(item)
    if (seen.has(identity)) throw duplicate(`${path}[${index}]`, identity)
    seen.add(identity)
  })
  return items
}

/** A name in full, for `distinct`. */
export function named(name: unknown): string {
  return typeof name === 'string' ? quote(name, Infinity) : show(name)
}

export type Configs = Readonly<Record<string, string>>

export function configList(configs: Configs): { name: string; value: string }[] {
  return Object.entries(checkObject('configs', configs)).map(([name, value]) => ({
    name,
    value: checkText(`configs.${printable(name)}`, value),
  }))
}

/** For an API in which an empty list means everything. A list that happens to be empty must not ask for that. */
export function someOrAll<Item, Wire>(path: string, items: readonly Item[] | 'all', map: (item: Item) => Wire): Wire[] {
  if (items === 'all') return []
  if (checkArray(path, items).length > 0) return mapList(path, items, map)
  throw invalidValue(path, "a broker takes an empty list for everything; pass 'all' if that is meant")
}
