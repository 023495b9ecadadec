// A Fetch in a session tells only what changed since the one before, and so depends on the timing of all earlier ones.
// A replay therefore compares what each side's session has told so far. No I/O.

import { groupBy } from '../codec/group-by.js'
import type { FetchRequest, FetchResponse } from '../schemas/codecs/Fetch.js'

type Asked = FetchRequest['topics'][number]
type Answered = FetchResponse['responses'][number]
type Topic = Pick<Asked, 'topic' | 'topicId'>

interface Entry {
  topic: Topic
  asked: Asked['partitions'][number]
  answered?: Answered['partitions'][number]
}

export const NO_SESSION = { sessionId: 0, sessionEpoch: -1 }

const keyOf = ({ topic, topicId }: Topic, partition: number): string => `${partition} ${topicId} ${topic}`

function entriesIn({ topics }: FetchRequest): Map<string, Entry> {
  return new Map(
    topics.flatMap(({ topic, topicId, partitions }) =>
      partitions.map((asked) => [keyOf({ topic, topicId }, asked.partition), { topic: { topic, topicId }, asked }]),
    ),
  )
}

function byTopic<Item>(
  entries: Iterable<Entry>,
  itemOf: (entry: Entry) => Item | undefined,
): (Topic & { partitions: Item[] })[] {
  const listed = [...entries].flatMap((entry) => {
    const item = itemOf(entry)
    return item === undefined ? [] : [{ topic: entry.topic, item }]
  })
  return Array.from(groupBy(listed, ({ topic }) => keyOf(topic, 0)).values(), (parts) => ({
    ...parts[0].topic,
    partitions: parts.map(({ item }) => item),
  }))
}

export class FetchSessionView {
  readonly #entries = new Map<string, Entry>()
  #sessionId = 0
  #nextEpoch = 0

  /** The request that takes this session to the partitions and offsets of a whole one. */
  stepTo(whole: FetchRequest): FetchRequest {
    const wanted = entriesIn(whole)
    const isKnown = ([key, { asked }]: [string, Entry]): boolean =>
      Object.entries(asked).every(
        ([name, value]) => this.#entries.get(key)?.asked[name as keyof typeof asked] === value,
      )
    const changed = [...wanted].filter((entry) => !isKnown(entry)).map(([, entry]) => entry)
    const dropped = [...this.#entries].filter(([key]) => !wanted.has(key)).map(([, entry]) => entry)
    return {
      ...whole,
      sessionId: this.#sessionId,
      sessionEpoch: this.#nextEpoch,
      topics: byTopic(changed, ({ asked }) => asked),
      forgottenTopicsData: byTopic(dropped, ({ asked }) => asked.partition),
    }
  }

  /** Takes the session's next exchange, and gives it as it would be without a session. */
  add(request: FetchRequest, response: FetchResponse): { request: FetchRequest; response: FetchResponse } {
    const entries = this.#entries
    for (const [key, entry] of entriesIn(request)) entries.set(key, { ...entries.get(key), ...entry })
    for (const topic of request.forgottenTopicsData)
      for (const partition of topic.partitions) entries.delete(keyOf(topic, partition))
    const told = new Set(
      response.responses.flatMap((topic) => topic.partitions.map(({ partitionIndex }) => keyOf(topic, partitionIndex))),
    )
    const unchanged = [...entries].filter(([key]) => !told.has(key)).map(([, entry]) => entry)
    const all: Entry[] = [...unchanged]
    for (const { topic, topicId, partitions } of response.responses) {
      for (const answered of partitions) {
        const entry = entries.get(keyOf({ topic, topicId }, answered.partitionIndex))
        if (entry) entry.answered = { ...answered, records: new Uint8Array() }
        all.push({ ...entry!, topic: { topic, topicId }, answered })
      }
    }
    // Aborted transactions go with records, so a partition that is left out says nothing about them.
    const answerOf = ({ answered }: Entry): Entry['answered'] =>
      answered && (answered.records?.length === 0 ? { ...answered, abortedTransactions: null } : answered)
    const whole = {
      request: {
        ...request,
        ...NO_SESSION,
        topics: byTopic(entries.values(), ({ asked }) => asked),
        forgottenTopicsData: [],
      },
      response: { ...response, sessionId: 0, responses: byTopic(all, answerOf) },
    }
    this.#sessionId = response.sessionId
    this.#nextEpoch = response.sessionId === 0 ? 0 : request.sessionEpoch + 1
    if (response.sessionId === 0) entries.clear()
    return whole
  }
}
