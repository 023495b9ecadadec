// Finds a response's error codes by its schema. `rsp.errors` visits every field and makes an Error for each code,
// which is too slow for millions of responses.

import type { FieldSchema } from '../../codec/field-schema.js'
import type { MessageCodec } from '../../codec/message.js'
import { ZERO_UUID } from '../../codec/uuid.js'
import { knownFields, type Struct } from '../../inspect/fields.js'
import { isTopicId, isTopicName } from '../../facts/places.js'

/** `topic` is a name, or else an id. */
type OnError = (errorCode: number, topic: string | null) => void
type Walk = (struct: Struct, topic: string | null, onError: OnError) => void

const walks = new Map<MessageCodec, Walk | undefined>()

function walkOf(fields: readonly FieldSchema[]): Walk | undefined {
  const codes = fields.filter(({ name }) => /^errorCode$|ErrorCode$/.test(name))
  const labels = [isTopicId, isTopicName].flatMap((test) => fields.filter((field) => !field.array && test(field)))
  const inner = fields.flatMap((field) => {
    const walk = field.fields && walkOf(field.fields)
    return walk ? [{ field, walk }] : []
  })
  if (codes.length + inner.length === 0) return undefined
  return (struct, outer, onError) => {
    let topic = outer
    for (const { name } of labels) if (struct[name] && struct[name] !== ZERO_UUID) topic = struct[name] as string
    for (const { name } of codes) if (struct[name]) onError(struct[name] as number, topic)
    for (const { field, walk } of inner) {
      const value = struct[field.name]
      if (value) for (const item of (field.array ? value : [value]) as Struct[]) walk(item, topic, onError)
    }
  }
}

/** The body may be a partial one. */
export function forEachError(message: MessageCodec, body: object, onError: OnError): void {
  if (!walks.has(message)) walks.set(message, walkOf(knownFields(message)))
  walks.get(message)?.(body as Struct, null, onError)
}
