import { kindOf } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import type { FieldSchema } from '../codec/field-schema.js'
import type { MessageCodec } from '../codec/message.js'
import { checkArray, checkObject } from '../codec/values.js'
import type { EncodableRequest } from '../frame/encode.js'
import { fieldsIn, knownFields, type Struct } from '../inspect/fields.js'
import { namesPlace, namesTopic, placeReader, type Place } from '../facts/places.js'
import { shareTopicNames } from '../req/topic-names.js'
import { isPaged, splitPage } from './pages.js'
import { cachedPlans, checkRequest, type ApiAndVersion } from './plans.js'

/** An array on the way from a message to its partitions. */
export interface PlaceList {
  name: string
  placeOf: (item: unknown, outer: Place) => Place
  inner: PlaceList | undefined
}

/** These name places, but ask nothing of them: one is about a fetch session, and the other lays out a new topic. */
const NOT_ASKED = ['forgottenTopicsData', 'assignments']

function listIn(fields: readonly FieldSchema[], version: number, isRoot: boolean): PlaceList | undefined {
  const field = fieldsIn(fields, version).find(
    (own) => own.array && (isRoot ? namesTopic(own) : namesPlace(own)) && !NOT_ASKED.includes(own.name),
  )
  return field && { name: field.name, placeOf: placeReader(field), inner: listIn(field.fields ?? [], version, false) }
}

const planFor = /* @__PURE__ */ cachedPlans((message, version) => ({
  list: listIn(knownFields(message), version, true),
}))

export function placeListOf(message: MessageCodec<object, never>, version: number): PlaceList | undefined {
  return planFor(message, version).list
}

/** False where the topics of a request get one answer together, as a member's subscription does. */
export function canSplit({ api, version }: ApiAndVersion): boolean {
  return placeListOf(api.response, version) !== undefined
}

/** A struct that has one key all through is not copied. */
export function splitBody<Key>(
  list: PlaceList | undefined,
  value: unknown,
  keyOf: (place: Place, entry: unknown) => Key,
  place: Place = {},
): Map<Key, unknown> {
  const items = list && (value as Struct)[list.name]
  if (items == null || checkArray(list!.name, items as unknown[]).length === 0)
    return new Map([[keyOf(place, value), value]])
  const { name, placeOf, inner } = list!
  const itemsByKey = new Map<Key, unknown[]>()
  const add = (item: unknown, key: Key): void => {
    if (itemsByKey.has(key)) itemsByKey.get(key)!.push(item)
    else itemsByKey.set(key, [item])
  }
  for (const item of items as unknown[]) {
    if (inner) splitBody(inner, item, keyOf, placeOf(item, place)).forEach(add)
    else add(item, keyOf(placeOf(item, place), item))
  }
  const parts = new Map<Key, unknown>()
  for (const [key, own] of itemsByKey)
    parts.set(key, itemsByKey.size === 1 ? value : { ...(value as Struct), [name]: own })
  return parts
}

/**
 * One request for each key that `keyOf` gives, with just that key's partitions, and all the other fields. Where a
 * request lists topics with no partitions, or nothing, the place that `keyOf` gets says only as much.
 *
 * The topics of a heartbeat's subscription have one answer together, so differing keys for them throw. The cursor of a
 * DescribeTopicPartitions goes to the part with its topic, and topics before it are left out, as a broker skips them. A
 * request of your own API is split along its first list of topics.
 */
export function splitRequest<Request extends EncodableRequest, Key>(
  request: Request,
  keyOf: (place: Place) => Key,
): Map<Key, Request> {
  const { api, version } = checkRequest(request)
  if (typeof keyOf !== 'function') throw invalidValue('keyOf', `${kindOf(keyOf)} is not a function`)
  const list = placeListOf(api.request, version)
  const whole = checkObject('request.body', request.body) as Struct
  const split = (body: object): Map<Key, unknown> => splitBody(list, body, (place) => keyOf(place))
  const bodies = isPaged(api) ? splitPage(whole, split) : split(whole)
  if (bodies.size > 1 && !canSplit(request))
    throw invalidValue(list!.name, `cannot be split: ${api.name} has one answer for all its topics`)
  return withBodies(request, bodies)
}

/** A request like `request` for each body. Each still knows the names of topics that go by id. */
export function withBodies<Request extends EncodableRequest, Key>(
  request: Request,
  bodies: Map<Key, unknown>,
): Map<Key, Request> {
  const parts = new Map<Key, Request>()
  for (const [key, body] of bodies) {
    shareTopicNames(request.body, body as object)
    parts.set(key, { ...request, body: body as object })
  }
  return parts
}
