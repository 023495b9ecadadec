/** Merges the entries of a topic that comes twice. Of a partition that does, `items` has all entries. */
export function byTopic<Topic, Item>(
  topics: readonly Topic[],
  entriesOf: (topic: Topic) => readonly [name: string, items: readonly Item[]],
  indexOf: (item: Item) => number,
): [name: string, partitions: [index: number, items: Item[]][]][] {
  const merged = new Map<string, Map<number, Item[]>>()
  for (const [name, items] of topics.map(entriesOf)) {
    for (const item of items) {
      const partitions = merged.get(name) ?? merged.set(name, new Map()).get(name)!
      if (!partitions.get(indexOf(item))?.push(item)) partitions.set(indexOf(item), [item])
    }
  }
  return [...merged].map(([name, partitions]) => [name, [...partitions]])
}
