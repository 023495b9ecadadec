// The collections, and the searches in them, that JavaScript lacks.

/** A map that evicts the least recently set entry once it is full. */
export class BoundedMap<Key, Value> extends Map<Key, Value> {
  readonly #limit: number
  readonly #onEvict: ((value: Value) => void) | undefined

  constructor(onEvict?: (value: Value) => void, limit = 10_000) {
    super()
    this.#limit = limit
    this.#onEvict = onEvict
  }

  override set(key: Key, value: Value): this {
    this.delete(key)
    super.set(key, value)
    if (this.size <= this.#limit) return this
    const [[oldest, evicted]] = this
    this.delete(oldest)
    this.#onEvict?.(evicted)
    return this
  }
}

/** The last item with each key, in the order in which the keys first come. */
export function lastOfEach<Item>(items: readonly Item[], keyOf: (item: Item) => unknown): Item[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()]
}

export const areSame = <Item>(a: ReadonlySet<Item>, b: ReadonlySet<Item>): boolean =>
  a === b || (a.size === b.size && [...a].every((item) => b.has(item)))

/** Whether a table of the protocol's numbers has this one. */
export const isOneOf = (table: Record<string, number>, value: number): boolean => Object.values(table).includes(value)

/** The keys that come more than once. */
export function repeatedIn<Key>(keys: readonly Key[]): Set<Key> {
  const seen = new Set<Key>()
  return new Set(keys.filter((key) => seen.has(key) || !seen.add(key)))
}

/** The lowest index below `length` that passes, or else `length`. Every index after one that passes must pass too. */
export function firstPassing(length: number, passes: (index: number) => boolean): number {
  let [low, high] = [0, length]
  while (low < high) {
    const middle = (low + high) >>> 1
    if (passes(middle)) high = middle
    else low = middle + 1
  }
  return low
}
