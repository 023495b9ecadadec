// What a request and its response are about, found by the fields of their schemas.

import type { CapturedExchange } from '../capture/index.js'
import { bodyOf } from '../capture/read-frames.js'
import { isBytes } from '../codec/bytes.js'
import type { FieldSchema } from '../codec/field-schema.js'
import type { MessageCodec } from '../codec/message.js'
import { ZERO_UUID } from '../codec/uuid.js'
import { CONFIG_RESOURCE_TYPES, COORDINATOR_TYPES } from '../facts/enums.js'
import { wordOf } from '../facts/words.js'
import { has, knownFields, type Struct } from '../inspect/fields.js'
import { isErrorCode, isPartition, isTopicId, isTopicName } from '../facts/places.js'

export interface PartitionRecords {
  /** Its id, where the capture does not tell its name. */
  topic: string
  partition: number
  bytes: Uint8Array
}

export interface ExchangeContents {
  request: Contents
  response: Contents
}

type TopicNames = ReadonlyMap<string, string>

const ID_KINDS: Partial<Record<string, string>> = { groupId: 'group', transactionalId: 'transaction' }

function keyKindOf(keyType: number): string {
  const word = wordOf(COORDINATOR_TYPES, keyType)
  return typeof word === 'number' ? 'key' : word === 'share' ? 'share partition' : word
}

export class Contents {
  /** The partitions of each topic, which goes by its id where its name is not known. */
  readonly topics = new Map<string, Set<number>>()
  readonly topicIds = new Set<string>()
  /** The kind of each group's or transaction's id. */
  readonly ids = new Map<string, string>()
  readonly records: PartitionRecords[] = []
  /** How often each comes. */
  readonly errorCodes = new Map<number, number>()
  readonly #version: number
  readonly #names: TopicNames

  constructor(
    message: MessageCodec<object, never> | undefined,
    version: number,
    body: object | undefined,
    names: TopicNames,
  ) {
    this.#version = version
    this.#names = names
    if (message !== undefined && body !== undefined) this.#visit(knownFields(message), body as Struct, undefined, -1)
  }

  #addTopic(name: string | undefined, topicId?: string): string | undefined {
    const hasId = topicId !== undefined && topicId !== ZERO_UUID
    if (hasId) this.topicIds.add(topicId)
    const topic = name || (hasId ? (this.#names.get(topicId) ?? topicId) : undefined)
    if (topic !== undefined && !this.topics.has(topic)) this.topics.set(topic, new Set())
    return topic
  }

  #visit(fields: readonly FieldSchema[], struct: Struct, outerTopic: string | undefined, partition: number): void {
    let name = struct.resourceType === CONFIG_RESOURCE_TYPES.topic ? (struct.resourceName as string) : undefined
    let topicId: string | undefined
    for (const field of fields) {
      if (field.array || !has(field.versions, this.#version)) continue
      if (isTopicName(field)) name = struct[field.name] as string
      else if (isTopicId(field)) topicId = struct[field.name] as string
      else if (isPartition(field)) partition = struct[field.name] as number
    }
    const topic = this.#addTopic(name, topicId) ?? outerTopic
    if (topic !== undefined && partition >= 0) this.topics.get(topic)!.add(partition)
    for (const field of fields) {
      const value = struct[field.name]
      if (value === null || value === undefined || !has(field.versions, this.#version)) continue
      if (!field.array) this.#note(field, value, struct, topic, partition)
      else for (const item of value as unknown[]) this.#note(field, item, struct, topic, partition)
    }
  }

  #note(field: FieldSchema, value: unknown, struct: Struct, topic: string | undefined, partition: number): void {
    const { name, type, fields, array, entityType = '' } = field
    if (fields !== undefined) this.#visit(fields, value as Struct, topic, partition)
    else if (type === 'int16') {
      if (value !== 0 && isErrorCode(name))
        this.errorCodes.set(value as number, (this.errorCodes.get(value as number) ?? 0) + 1)
    } else if (name === 'records') {
      if (isBytes(value) && value.length > 0) this.records.push({ topic: topic ?? '', partition, bytes: value })
    } else if (array && isTopicName(field)) this.#addTopic(value as string)
    else if (array && isTopicId(field)) this.#addTopic(undefined, value as string)
    else if (array && isPartition(field)) this.topics.get(topic ?? '')?.add(value as number)
    else if (type === 'string' && value !== '') {
      const isKey = 'keyType' in struct && (name === 'key' || name === 'coordinatorKeys')
      const kind = isKey ? keyKindOf(struct.keyType as number) : ID_KINDS[entityType]
      if (kind !== undefined) this.ids.set(value as string, kind)
    }
  }
}

export function contentsOf({ request, response }: CapturedExchange, names: TopicNames): ExchangeContents {
  const { api, version } = request
  return {
    request: new Contents(api?.request, version, bodyOf(request), names),
    response: new Contents(api?.response, version, bodyOf(response), names),
  }
}
