// How Kafka answers a request that names a topic or a partition twice.

import { groupBy } from '../../codec/group-by.js'
import { topicNameIn, partitionIn } from '../../facts/places.js'
import { lastOfEach } from '../collections.js'
import type { TopicKey } from './topics.js'

/** Some APIs answer once for a topic that is named twice, and some also once for such a partition. */
export type Joining = 'by topic' | 'by partition'

/** Joins the entries of a response that are about the same topic. */
export function joined<Entry extends TopicKey>(topics: readonly Entry[], joining: Joining): Entry[] {
  const list = topics.some((topic) => 'partitionResponses' in topic) ? 'partitionResponses' : 'partitions'
  const partitionsIn = (topic: object): object[] => (topic as Record<string, object[]>)[list]
  const listed = joining === 'by topic' ? topics : topics.filter((topic) => partitionsIn(topic).length > 0)
  return [...groupBy(listed, (topic) => `${topicNameIn(topic)} ${topic.topicId}`).values()].map((entries) => {
    const partitions = entries.flatMap(partitionsIn)
    return { ...entries[0], [list]: joining === 'by topic' ? partitions : lastOfEach(partitions, partitionIn) }
  })
}

/** Answers once for each partition. `answer` gets all the entries that the request has for it. */
export function answerOnce<Item extends number | { partitionIndex: number }, Answer extends object>(
  topics: readonly { name: string; partitions: readonly Item[] }[],
  answer: (name: string, index: number, entries: Item[]) => Answer,
): { name: string; partitions: (Answer & { partitionIndex: number })[] }[] {
  const listed = topics.filter(({ partitions }) => partitions.length > 0)
  return joined(listed, 'by topic').map(({ name, partitions }) => {
    const byIndex = groupBy(partitions, (item) => (typeof item === 'number' ? item : item.partitionIndex))
    return {
      name,
      partitions: [...byIndex].map(([index, entries]) => ({ partitionIndex: index, ...answer(name, index, entries) })),
    }
  })
}
