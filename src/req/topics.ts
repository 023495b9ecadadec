import { kindOf, nearest, quote } from '../codec/describe.js'
import { invalidValue, within } from '../codec/errors.js'
import { ZERO_UUID, checkUuid } from '../codec/uuid.js'
import { checkArray, checkKeys, checkObject, checkText, unknownField } from '../codec/values.js'
import { duplicate, required } from './arguments.js'
import type { VersionChooser } from './version-choice.js'

/** With its id, a topic can go in the versions that have no names. A null or zero id counts as none. */
export type Topic = string | { name: string; id?: string | null }

export interface TopicPartition {
  topic: Topic
  partition: number
}

export interface TopicGroup<Partition> {
  name: string
  /** The zero uuid where none was given. */
  id: string
  partitions: Partition[]
}

export function nameAndId(path: string, topic: Topic): { name: string; id: string } {
  return typeof topic === 'string' ? { name: topic, id: ZERO_UUID } : checkTopicObject(path, topic)
}

function checkTopicObject(path: string, topic: Exclude<Topic, string>): { name: string; id: string } {
  if (typeof topic !== 'object' || topic === null)
    throw invalidValue(path, `${kindOf(topic)} is not a name or { name, id }`)
  try {
    const { name, id } = checkKeys('', topic, ['name', 'id'])
    return { name: checkText('name', name), id: checkUuid('id', id ?? ZERO_UUID) }
  } catch (error) {
    throw within(error, path)
  }
}

/** For a request about one partition, which needs no grouping. */
export function oneTopic<Partition>(topic: Topic, partition: Partition): TopicGroup<Partition>[] {
  const { name, id } = nameAndId('topic', topic)
  return [{ name, id, partitions: [partition] }]
}

/**
 * Entries are often a reader's results or the caller's own state, so they may have further keys. A key that is nearly
 * an optional one, which the entry lacks, is refused as a typo.
 */
export function refuseTypos(entry: object, optional: readonly string[]): void {
  for (const key in entry) {
    if (key === 'topic' || key === 'partition' || key === 'offset' || optional.includes(key)) continue
    const meant = nearest(key, optional)
    if (meant !== undefined && !(meant in entry)) throw unknownField(key, optional)
  }
}

/**
 * A reader gives a topic's id beside its name. The id is used where the API has only ids, or where it stands in for the
 * name.
 */
function topicOfEntry(entry: TopicPartition & { topicId?: unknown }, needsIds: boolean): { name: string; id: string } {
  const { topic, topicId } = entry
  const goesById = typeof topic === 'string' && topicId !== undefined && (needsIds || topicId === topic)
  return goesById ? { name: topic, id: checkUuid('topicId', topicId) } : nameAndId('topic', topic)
}

interface Grouping<Partition> {
  group: TopicGroup<Partition>
  /** The partitions for as long as they rise, which they mostly do. */
  numbers: number[]
  seen: Set<number> | undefined
}

function isNew(grouping: Grouping<unknown>, partition: number): boolean {
  const { numbers } = grouping
  const rises = typeof partition === 'number' && (numbers.length === 0 || partition > numbers[numbers.length - 1])
  if (grouping.seen === undefined && rises) return numbers.push(partition) > 0
  const seen = (grouping.seen ??= new Set(numbers))
  return seen.size < seen.add(partition).size
}

/** Groups partitions by topic, in the order in which the topics first appear. A partition may be listed once. */
export function groupByTopic<Entry extends TopicPartition, Partition>(
  path: string,
  entries: readonly Entry[],
  optional: readonly (keyof Entry & string)[],
  map: (entry: Entry) => Partition,
  needsIds = false,
): TopicGroup<Partition>[] {
  const groups = new Map<string, Grouping<Partition>>()
  let known: Grouping<Partition> | undefined
  checkArray(path, entries)
  let index = 0
  try {
    for (; index < entries.length; index++) {
      const entry = checkObject('', entries[index])
      refuseTypos(entry, optional)
      const { name, id } = topicOfEntry(entry, needsIds)
      if (known?.group.name !== name) known = groups.get(name)
      if (known === undefined)
        groups.set(name, (known = { group: { name, id, partitions: [] }, numbers: [], seen: undefined }))
      const { group } = known
      if (group.id === ZERO_UUID) group.id = id
      else if (id !== ZERO_UUID && id !== group.id) throw invalidValue('topic.id', `${quote(name)} has two ids`)
      if (!isNew(known, required('partition', entry.partition)))
        throw duplicate('', `${quote(name)} partition ${entry.partition}`)
      group.partitions.push(map(entry))
    }
  } catch (error) {
    throw within(error, `${path}[${index}]`)
  }
  return [...groups.values()].map(({ group }) => group)
}

/** Groups partitions that carry nothing but their numbers. */
export function partitionsByTopic(
  path: string,
  entries: readonly TopicPartition[],
  needsIds = false,
): TopicGroup<number>[] {
  return groupByTopic(path, entries, [], ({ partition }) => partition, needsIds)
}

export function somePartition<Partition>(
  groups: readonly TopicGroup<Partition>[],
  test: (partition: Partition) => boolean,
): boolean {
  for (let index = 0; index < groups.length; index++) if (groups[index].partitions.some(test)) return true
  return false
}

type Identified = { id: string } | { topicId: string }

function lacksId(topic: Identified): boolean {
  return ('id' in topic ? topic.id : topic.topicId) === ZERO_UUID
}

/** Versions after `lastByName` have only ids. */
export function stopWithoutIds(
  chooser: VersionChooser,
  lastByName: number,
  topics: readonly Identified[],
): VersionChooser {
  const anyLacksId = topics.some(lacksId)
  return chooser.upTo(lastByName, 'topic', anyLacksId, 'a topic with no id, unlike { name, id },')
}

/** A topic may also be known by its id alone where the response gives the name. */
export type TopicOrId = Topic | { name?: undefined; id: string }

export function nameOrId(topic: TopicOrId): { name: string | null; id: string } {
  if (typeof topic !== 'object' || topic === null || topic.name !== undefined) return nameAndId('', topic as Topic)
  const id = checkUuid('id', checkKeys('', topic, ['name', 'id']).id)
  if (id === ZERO_UUID) throw invalidValue('', 'a topic needs a name or an id')
  return { name: null, id }
}

export function partitionsOrAll<Wire>(
  partitions: readonly TopicPartition[] | 'all',
  toWire: (group: TopicGroup<number>) => Wire,
): Wire[] | null {
  return partitions === 'all' ? null : partitionsByTopic('partitions', partitions).map(toWire)
}
