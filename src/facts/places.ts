// How Kafka's schemas say which topic and partition a part of a message is about.

import type { FieldSchema } from '../codec/field-schema.js'
import { ZERO_UUID } from '../codec/uuid.js'

type Struct = Record<string, unknown>

// Code that has a body and no schema goes by these names. A test checks them against the schemas.
export const TOPIC_NAME_FIELDS = ['topic', 'topicName', 'name'] as const
export const PARTITION_FIELDS = ['partition', 'partitionIndex', 'partitionId', 'index'] as const
/** The code of the struct itself. Other codes, such as `acknowledgeErrorCode`, are about one aspect of it. */
export const CODE_FIELDS = ['errorCode', 'partitionErrorCode'] as const

/** Any field that holds an error code, also one that is about a single aspect. */
export const isErrorCode = (name: string): boolean => name === 'errorCode' || name.endsWith('ErrorCode')

/** The name of the topic that an entry of any message is about, if it has one. */
export function topicNameIn(entry: object): string | undefined {
  for (const field of TOPIC_NAME_FIELDS) {
    const name = (entry as Struct)[field]
    if (typeof name === 'string' && name !== '') return name
  }
  return undefined
}

export function partitionIn(entry: object): number | undefined {
  for (const field of PARTITION_FIELDS) {
    const partition = (entry as Struct)[field]
    if (typeof partition === 'number') return partition
  }
  return undefined
}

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
  const names: readonly string[] = array ? ['partitions', 'partitionIndexes'] : PARTITION_FIELDS
  return type === 'int32' && names.includes(name)
}

export function isCode({ name }: FieldSchema): boolean {
  return (CODE_FIELDS as readonly string[]).includes(name)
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
