// For a fault in one topic or partition: the rest of the request is served, and the two answers are joined.

import type { FieldSchema } from '../codec/field-schema.js'
import { fieldsIn, type Struct } from '../inspect/fields.js'
import { isPartition, isTopicName, placeOf, type Place } from '../inspect/places.js'

function namesPlaces(field: FieldSchema): boolean {
  return (
    isTopicName(field) || isPartition(field) || field.name === 'topicId' || (field.fields?.some(namesPlaces) ?? false)
  )
}

/** The parts of a request that `isHit` takes, and the others. Each is undefined if it would be empty. */
export function split(
  fields: readonly FieldSchema[],
  version: number,
  struct: Struct,
  isHit: (place: Place) => boolean,
  outer: Place = {},
): [hit: Struct | undefined, rest: Struct | undefined] {
  const field = fieldsIn(fields, version).find(
    (own) => own.array && namesPlaces(own) && own.name !== 'forgottenTopicsData',
  )
  const [hit, rest]: unknown[][] = [[], []]
  for (const item of (field && (struct[field.name] as unknown[] | null)) ?? []) {
    const place = placeOf(field!, item, outer)
    const [inHit, inRest] = isHit(place)
      ? [item]
      : field!.fields
        ? split(field!.fields, version, item as Struct, isHit, place)
        : []
    if (inHit !== undefined) hit.push(inHit)
    if (inHit === undefined || inRest !== undefined) rest.push(inHit === undefined ? item : inRest)
  }
  if (hit.length === 0) return [undefined, struct]
  return [{ ...struct, [field!.name]: hit }, rest.length > 0 ? { ...struct, [field!.name]: rest } : undefined]
}

function isSameSubject(field: FieldSchema, a: Struct, b: Struct): boolean {
  const [one, other] = [placeOf(field, a, {}), placeOf(field, b, {})]
  const isSameTopic =
    one.topicId !== undefined && other.topicId !== undefined ? one.topicId === other.topicId : one.topic === other.topic
  return isSameTopic && one.partition === other.partition && a.groupId === b.groupId
}

/** A topic that is in both is listed once. */
export function merge(fields: readonly FieldSchema[], served: Struct, refused: Struct): Struct {
  const merged = { ...served }
  for (const field of fields) {
    if (!field.array || field.fields === undefined || !Array.isArray(refused[field.name])) continue
    const items = [...((served[field.name] as Struct[] | null | undefined) ?? [])]
    for (const item of refused[field.name] as Struct[]) {
      const index = items.findIndex((other) => isSameSubject(field, item, other))
      if (index < 0) items.push(item)
      // In a fetch session the broker answers for a partition that it was not asked about.
      else items[index] = item.errorCode ? item : merge(field.fields, items[index], item)
    }
    merged[field.name] = items
  }
  return merged
}
