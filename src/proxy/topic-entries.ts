// The entries of a message that say only by its id which topic they are about. The schemas tell which those are.

import type { FieldSchema } from '../codec/field-schema.js'
import type { MessageCodec } from '../codec/message.js'
import { ZERO_UUID, checkUuid } from '../codec/uuid.js'
import { decodedFields, fieldsIn, has, knownFields, type Struct } from '../inspect/fields.js'
import { isTopicId, isTopicName } from '../facts/places.js'
import { cachedPlans } from '../rewrite/plans.js'

/** The name is empty and the id is zero where they are missing. */
export interface Topic {
  id: string
  name: string
}

/** One API's request or response, at a version. */
export interface Layout {
  /** The fields that lead to such entries. */
  inner: { field: FieldSchema; layout: Layout }[]
  /** Set if this struct is such an entry. With `isNameSent`, as in Metadata, an entry may go by name instead. */
  entry?: { idField: string; nameField: string; isNameSent: boolean }
}

/** Gives what the entry should say, or undefined to drop it. */
type TopicMapper = (topic: Topic, isNameSent: boolean) => Topic | undefined

function entryOf(
  sent: FieldSchema[],
  all: readonly FieldSchema[],
  version: number,
  isRequest: boolean,
): Layout['entry'] {
  const isOwnName = (field: FieldSchema): boolean => isTopicName(field) && !field.array
  const [id, sentName] = [sent.find((field) => isTopicId(field) && !field.array), sent.find(isOwnName)]
  if (id === undefined || (sentName && !(isRequest && has(sentName.nullableVersions, version)))) return undefined
  return { idField: id.name, nameField: all.find(isOwnName)?.name ?? 'topicName', isNameSent: sentName !== undefined }
}

function layoutIn(
  fields: readonly FieldSchema[],
  all: readonly FieldSchema[],
  version: number,
  isRequest: boolean,
): Layout | undefined {
  const sent = fieldsIn(fields, version)
  const entry = entryOf(sent, all, version, isRequest)
  const inner = sent.flatMap((field) => {
    const decoded = all.find(({ name }) => name === field.name)!.fields
    const layout = field.fields && layoutIn(field.fields, decoded!, version, isRequest)
    return layout ? [{ field, layout }] : []
  })
  return entry || inner.length > 0 ? { inner, entry } : undefined
}

const planFor = /* @__PURE__ */ cachedPlans((message, version) => ({
  // A user's own message has fields only once it is registered.
  layout: hasKnownFields(message)
    ? layoutIn(knownFields(message), decodedFields(message), version, message.name.endsWith('Request'))
    : undefined,
}))

function hasKnownFields(message: MessageCodec<object, never>): boolean {
  try {
    return knownFields(message) !== undefined
  } catch {
    return false
  }
}

/** Undefined if no topic goes by id in this version. */
export function layoutOf(message: MessageCodec<object, never>, version: number): Layout | undefined {
  return planFor(message, version).layout
}

function mapEntry(
  struct: Struct,
  { idField, nameField, isNameSent }: NonNullable<Layout['entry']>,
  mapper: TopicMapper,
): Struct | undefined {
  const topic = { id: checkUuid(idField, struct[idField] ?? ZERO_UUID), name: (struct[nameField] ?? '') as string }
  if (isNameSent && topic.id === ZERO_UUID) return struct
  const mapped = mapper(topic, isNameSent)
  if (mapped === undefined) return undefined
  if (mapped.id === topic.id && mapped.name === topic.name) return struct
  return { ...struct, [idField]: mapped.id, [nameField]: mapped.name || (isNameSent ? null : '') }
}

/** Only what changes is copied. A value of the wrong type is left for the encoder to refuse. */
export function mapTopics(layout: Layout | undefined, value: unknown, mapper: TopicMapper): object | undefined {
  if (layout === undefined || typeof value !== 'object' || value === null) return value as object
  let struct = layout.entry ? mapEntry(value as Struct, layout.entry, mapper) : (value as Struct)
  for (const { field, layout: inner } of struct ? layout.inner : []) {
    const old = struct![field.name]
    const items: unknown[] = Array.isArray(old) ? old : [old]
    const mapped = items.map((item) => mapTopics(inner, item, mapper))
    if (mapped.some((item, index) => item !== items[index]))
      struct = { ...struct, [field.name]: field.array ? mapped.filter((item) => item !== undefined) : mapped[0] }
  }
  return struct
}

/** What a body's entries said at one time. A filter may change the body in place afterwards. */
export class TopicList {
  readonly topics: Topic[] = []
  readonly #pairs = new Set<string>()
  readonly #names = new Map<string, string>()
  readonly #ids = new Map<string, string>()

  constructor(layout?: Layout, body?: object) {
    mapTopics(layout, body, (topic) => {
      const { id, name } = topic
      this.topics.push(topic)
      if (name === '') return topic
      this.#pairs.add(id + name)
      if (!this.#names.has(id)) this.#names.set(id, name)
      if (!this.#ids.has(name)) this.#ids.set(name, id)
      return topic
    })
  }

  has({ id, name }: Topic): boolean {
    return this.#pairs.has(id + name)
  }

  nameOf(id: string): string | undefined {
    return this.#names.get(id)
  }

  idOf(name: string): string | undefined {
    return this.#ids.get(name)
  }

  /** Whether a filter, which got this list, left the name of one of its `entries` missing or out of date. */
  isNameStale(entries: readonly Topic[], index: number): boolean {
    const topic = entries[index]
    const { id, name } = topic
    if (name === '') return true
    if (id === ZERO_UUID || this.has(topic) || !this.#ids.has(name)) return false
    // With the id of one entry and the name of another, only the position tells which of the two was changed.
    return !this.#names.has(id) || (entries.length === this.topics.length && this.topics[index].name === name)
  }
}
