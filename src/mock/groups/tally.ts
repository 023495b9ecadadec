// Counting what members ask for, and choosing among equals as Kafka does.

import { groupBy } from '../../codec/group-by.js'

export function javaHashCode(text: string): number {
  let hash = 0
  for (let index = 0; index < text.length; index++) hash = (Math.imul(hash, 31) + text.charCodeAt(index)) | 0
  return hash
}

/** The order of the keys of a `HashMap` of Java, which is how Kafka breaks ties. */
export function inHashOrder<Item>(items: readonly Item[], keyOf: (item: Item) => string): Item[] {
  let size = 16
  while (items.length > 0.75 * size) size *= 2
  const buckets = groupBy(items, (item) => {
    const hash = javaHashCode(keyOf(item))
    return (hash ^ (hash >>> 16)) & (size - 1)
  })
  return [...buckets].sort(([a], [b]) => a - b).flatMap(([, bucket]) => bucket)
}

/** How many members have each name. A name that none has is not a key. */
export class Tally extends Map<string, number> {
  count(name: string): number {
    return this.get(name) ?? 0
  }

  add(names: Iterable<string>, step: 1 | -1 = 1): this {
    for (const name of names) {
      const count = this.count(name) + step
      if (count === 0) this.delete(name)
      else this.set(name, count)
    }
    return this
  }

  get mostCommon(): string | undefined {
    return inHashOrder([...this.keys()], String).sort((a, b) => this.count(b) - this.count(a))[0]
  }
}
