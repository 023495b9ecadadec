// The entries of a request that can be sent, refused and sent again apart from each other: its partitions, topics,
// groups, transactional ids or config resources. The schemas say where they are.

import type { Api } from '../codec/api.js'
import type { FieldSchema } from '../codec/field-schema.js'
import { factsOf } from '../facts/apis.js'
import type { Place } from '../facts/places.js'
import type { EncodableRequest } from '../frame/encode.js'
import { fieldsIn, knownFields, type Struct } from '../inspect/fields.js'
import { mergeResponses } from '../rewrite/merge-responses.js'
import { cachedPlans } from '../rewrite/plans.js'
import { placeListOf, type PlaceList } from '../rewrite/split-request.js'

/** What an entry is about. `key` is a group, a transactional id, or a config resource's type and name. */
export interface Subject extends Place {
  key?: string
}

export interface Layout {
  /** Missing where the message is one whole. */
  list?: PlaceList
  /** The field with the group or transactional id of the whole request. */
  keyField?: string
}

function keyList({ name }: FieldSchema, keyOf: (item: Struct) => unknown): Layout {
  return { list: { name, placeOf: (item): Subject => ({ key: keyOf(item as Struct) as string }), inner: undefined } }
}

function coordinatorLayout(fields: readonly FieldSchema[], entityType: string): Layout {
  const isKey = (field: FieldSchema): boolean => field.entityType === entityType
  const field = fields.find(isKey) ?? fields.find((outer) => outer.fields?.some(isKey))
  if (!field?.array) return { keyField: field?.name }
  const inner = field.fields?.find(isKey)?.name
  return keyList(field, (item) => (inner === undefined ? item : item[inner]))
}

export const layoutOf = /* @__PURE__ */ cachedPlans((message, version): Layout => {
  const { goesTo } = factsOf({ name: message.name.replace(/Re(quest|sponse)$/, '') })
  const fields = (): FieldSchema[] => fieldsIn(knownFields(message), version)
  switch (goesTo) {
    case 'leader':
    case 'share':
    case 'controller':
      return { list: placeListOf(message, version) }
    case 'group':
      return coordinatorLayout(fields(), 'groupId')
    case 'transaction':
      return coordinatorLayout(fields(), 'transactionalId')
    case 'resource':
      return keyList(
        fields().find(({ array }) => array)!,
        (item) => `${item.resourceType} ${item.resourceName}`,
      )
    default:
      // Among these are the lists that answer by position, such as those of CreateAcls. They are never taken apart.
      return {}
  }
})

/** Visits the same entries as `splitBody`, in the same order. A struct with an empty list counts as one. */
export function forEachEntry(
  list: PlaceList | undefined,
  value: unknown,
  visit: (subject: Subject, entry: Struct) => void,
  outer: Subject = {},
): void {
  const items = list && ((value as Struct)[list.name] as unknown[] | null | undefined)
  if (!Array.isArray(items) || items.length === 0) return visit(outer, value as Struct)
  for (const item of items) forEachEntry(list!.inner, item, visit, list!.placeOf(item, outer))
}

/** A request and its response may know a topic by its name, its id or both, so either one finds an entry. */
export class EntryMap<Value> {
  readonly #byName = new Map<string | undefined, Map<number | undefined, Value>>()

  set({ key, topic, topicId, partition }: Subject, value: Value): void {
    for (const name of [key ?? topic, topicId]) {
      if (name === undefined) continue
      if (!this.#byName.has(name)) this.#byName.set(name, new Map())
      this.#byName.get(name)!.set(partition, value)
    }
  }

  get({ key, topic, topicId, partition }: Subject): Value | undefined {
    return (this.#byName.get(key ?? topic) ?? this.#byName.get(topicId))?.get(partition)
  }
}

/** Gives a copy with its entries in order, and the rank of its first. */
function sortEntries(
  list: PlaceList | undefined,
  value: unknown,
  subject: Subject,
  ranks: EntryMap<number>,
): { value: unknown; rank: number } {
  const items = list && ((value as Struct)[list.name] as unknown[] | undefined)
  if (!items?.length) return { value, rank: ranks.get(subject) ?? Number.MAX_SAFE_INTEGER }
  const sorted = items
    .map((item) => sortEntries(list!.inner, item, list!.placeOf(item, subject), ranks))
    .sort((a, b) => a.rank - b.rank)
  return { value: { ...(value as Struct), [list!.name]: sorted.map((item) => item.value) }, rank: sorted[0].rank }
}

/** One response body from the answers to a request's parts, with its entries in the order of the request's. */
export function joinResponses<Body extends object>(request: EncodableRequest<Api>, bodies: readonly Body[]): Body {
  const { api, version } = request
  const merged = mergeResponses(request, bodies as readonly never[]) as Body
  // Two brokers may have log folders of the same name, which are not one folder.
  if (api.name === 'DescribeLogDirs') return { ...merged, results: bodies.flatMap((body) => (body as Struct).results) }
  const { list } = layoutOf(api.request, version)
  if (bodies.length === 1 || list === undefined) return merged
  const ranks = new EntryMap<number>()
  let rank = 0
  forEachEntry(list, request.body, (subject) => ranks.set(subject, rank++))
  return sortEntries(layoutOf(api.response, version).list, merged, {}, ranks).value as Body
}
