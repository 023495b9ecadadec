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
