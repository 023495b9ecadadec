// How Kafka's schemas say which topic and partition a part of a message is about.

import type { FieldSchema } from '../codec/field-schema.js'
import { ZERO_UUID } from '../codec/uuid.js'
import { PARTITION_KEYS } from '../rsp/errors.js'
import type { Struct } from './fields.js'

/** Each is missing where the part is about no such thing, or its version lacks it. */
export interface Place {
  topic?: string
  topicId?: string
  partition?: number
}

export function isTopicName({ entityType, name, type }: FieldSchema): boolean {
  return type === 'string' && (entityType === 'topicName' || name === 'topicName')
}

/** Apache's schemas give a topic id no `entityType`. */
export function isTopicId({ entityType, name, type }: FieldSchema): boolean {
  return type === 'uuid' && (entityType === 'topicId' || name === 'topicId')
}

export function isPartition({ name, type, array }: FieldSchema): boolean {
  return (
    type === 'int32' && (array ? name === 'partitions' || name === 'partitionIndexes' : PARTITION_KEYS.includes(name))
  )
}

/** In itself or at any depth. */
export function namesTopic(field: FieldSchema): boolean {
  return isTopicName(field) || isTopicId(field) || (field.fields?.some(namesTopic) ?? false)
}

export function namesPlace(field: FieldSchema): boolean {
  return namesTopic(field) || isPartition(field) || (field.fields?.some(namesPlace) ?? false)
}

/** Gives the place of one item of the array `field`, inside `outer`. */
export function placeReader(field: FieldSchema): (item: unknown, outer: Place) => Place {
  const own = field.fields?.filter(({ array }) => !array) ?? [field]
  const [topicField, idField, partitionField] = [isTopicName, isTopicId, isPartition].map((test) => own.find(test))
  const valueOf = (item: unknown, inner: FieldSchema | undefined): unknown =>
    inner && (inner === field ? item : (item as Struct)[inner.name])
  return (item, outer) => {
    const ownName = topicField ? valueOf(item, topicField) : idField && (item as Struct).topicName
    const topic = (ownName as string | null | undefined) || outer.topic
    const ownId = valueOf(item, idField) as string | undefined
    const topicId = ownId && ownId !== ZERO_UUID ? ownId : outer.topicId
    const partition = partitionField ? (valueOf(item, partitionField) ?? partitionField.default ?? 0) : outer.partition
    // A spread of `outer` is several times slower, and this runs for each partition.
    const place: Place = {}
    if (topic) place.topic = topic
    if (topicId) place.topicId = topicId
    if (partition !== undefined) place.partition = partition as number
    return place
  }
}
