import { randomBytes } from 'node:crypto'

export const UNKNOWN_ID = 'BAAAAAAAAAAAAAAAAAAAAA'
/** Of records, so that both sides are sent the same bytes. */
export const TIME = 1_700_000_000_000

export const newPrefix = () => `k${randomBytes(3).toString('hex')}-`
export const ANY_PREFIX = /k[\da-f]{6}-/

/** What one side has told a script so far. Moves keep their own notes in it. */
export class World {
  /** By name: `{ name, id, partitions }`. A script starts with `a` of two partitions, and `b` of one. */
  topics = new Map()

  constructor(prefix) {
    this.prefix = prefix
  }

  /** Kafka outlives a script, so every name is the script's own. */
  name(short) {
    return this.prefix + short
  }

  /** A move's own state, made at its first use. */
  notes(key, make = () => new Map()) {
    return (this[`notes of ${key}`] ??= make())
  }

  /** Mostly one that exists. */
  topic(random) {
    const name = this.name(random.pick(['a', 'a', 'a', 'a', 'b', 'b', 'c', 'd']))
    return this.topics.get(name) ?? { name, id: UNKNOWN_ID, partitions: 1 }
  }

  /** One to a few topics, each with some of its partitions, and now and then with one too many. */
  places(random) {
    const topics = new Map(
      random.list(random.pick([1, 1, 2, 3]), () => this.topic(random)).map((topic) => [topic.name, topic]),
    )
    return [...topics.values()].map((topic) => {
      const indexes = random.list(random.pick([1, 1, 2]), () =>
        random.below(topic.partitions + (random.chance(0.1) ? 1 : 0)),
      )
      return { ...topic, indexes: [...new Set(indexes)] }
    })
  }
}
