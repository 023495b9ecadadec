// Learns topics' names from the messages that have a name and an id side by side.

import type { FieldSchema } from '../codec/field-schema.js'
import type { MessageCodec } from '../codec/message.js'
import { ZERO_UUID } from '../codec/uuid.js'
import { knownFields, type Struct } from '../inspect/fields.js'
import { isTopicId, isTopicName } from '../facts/places.js'

const MAX_TOPIC_NAMES = 100_000
const MAX_NAME_LENGTH = 249

type Learn = (struct: Struct, names: Map<string, string>) => void

const learners = new Map<MessageCodec, Learn | undefined>()

function remember(names: Map<string, string>, id: unknown, name: unknown): void {
  if (typeof id !== 'string' || id === ZERO_UUID || typeof name !== 'string') return
  if (name !== '' && name.length <= MAX_NAME_LENGTH && names.size < MAX_TOPIC_NAMES) names.set(id, name)
}

function learnerOf(fields: readonly FieldSchema[]): Learn | undefined {
  const [id, name] = [isTopicId, isTopicName].map((test) => fields.find((field) => !field.array && test(field)))
  if (id && name && id.versions[0] <= name.versions[1])
    return (struct, names) => remember(names, struct[id.name], struct[name.name])
  const inner = fields.flatMap((field) => {
    const learn = field.fields && learnerOf(field.fields)
    return learn ? [{ field, learn }] : []
  })
  if (inner.length === 0) return undefined
  return (struct, names) => {
    for (const { field, learn } of inner) {
      const value = struct[field.name]
      if (value) for (const item of (field.array ? value : [value]) as Struct[]) learn(item, names)
    }
  }
}

export function learnTopicNames(names: Map<string, string>, message: MessageCodec, body: object | undefined): void {
  if (body === undefined) return
  if (!learners.has(message)) learners.set(message, learnerOf(knownFields(message)))
  learners.get(message)?.(body as Struct, names)
}
