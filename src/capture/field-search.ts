// Finds topics' names and error codes in any message. It visits only the parts that the schema says may have them,
// since `rsp.errors`, which visits every field, is too slow for millions of responses.

import { MAX_TOPIC_NAME_LENGTH } from '../codec/protocol.js'
import type { FieldSchema } from '../codec/field-schema.js'
import type { MessageCodec } from '../codec/message.js'
import { ZERO_UUID } from '../codec/uuid.js'
import { knownFields, type Struct } from '../inspect/fields.js'
import { isErrorCode, isTopicId, isTopicName } from '../facts/places.js'

const MAX_TOPIC_NAMES = 100_000

/** `topic` is the name, or else the id, of the topic that the struct is about. */
type Visit<Sink> = (struct: Struct, topic: string | null, sink: Sink) => void
type Search<Sink> = (message: MessageCodec | undefined, body: Struct | undefined, sink: Sink) => void

const topicFieldsOf = (fields: readonly FieldSchema[]): (FieldSchema | undefined)[] =>
  [isTopicId, isTopicName].map((test) => fields.find((field) => !field.array && test(field)))

/** `visitorOf` gives undefined for a kind of struct that is of no interest. The body may be a partial one. */
function search<Sink>(visitorOf: (fields: readonly FieldSchema[]) => Visit<Sink> | undefined): Search<Sink> {
  function walkOf(fields: readonly FieldSchema[]): Visit<Sink> | undefined {
    const visit = visitorOf(fields)
    const labels = topicFieldsOf(fields).flatMap((field) => field?.name ?? [])
    const inner = fields.flatMap((field) => {
      const walk = field.fields && walkOf(field.fields)
      return walk ? [{ field, walk }] : []
    })
    if (visit === undefined && inner.length === 0) return undefined
    return (struct, topic, sink) => {
      for (const name of labels) if (struct[name] && struct[name] !== ZERO_UUID) topic = struct[name] as string
      visit?.(struct, topic, sink)
      for (const { field, walk } of inner) {
        const value = struct[field.name]
        if (value) for (const item of (field.array ? value : [value]) as Struct[]) walk(item, topic, sink)
      }
    }
  }
  const walks = new Map<MessageCodec, Visit<Sink> | null>()
  return (message, body, sink) => {
    if (message === undefined || body === undefined) return
    let walk = walks.get(message)
    if (walk === undefined) walks.set(message, (walk = walkOf(knownFields(message)) ?? null))
    walk?.(body, null, sink)
  }
}

/** From the structs that have a name and an id side by side. */
export const learnTopicNames = /* @__PURE__ */ search<Map<string, string>>((fields) => {
  const [idField, nameField] = topicFieldsOf(fields)
  if (!idField || !nameField || idField.versions[0] > nameField.versions[1]) return undefined
  return ({ [idField.name]: id, [nameField.name]: name }, _, names) => {
    if (typeof id !== 'string' || id === ZERO_UUID || typeof name !== 'string') return
    if (name !== '' && name.length <= MAX_TOPIC_NAME_LENGTH && names.size < MAX_TOPIC_NAMES) names.set(id, name)
  }
})

type OnCode = (errorCode: number, topic: string | null, struct: Struct) => void

function codeSearch(isWanted: (errorCode: number) => boolean): Search<OnCode> {
  return search<OnCode>((fields) => {
    const codes = fields.map(({ name }) => name).filter(isErrorCode)
    if (codes.length === 0) return undefined
    return (struct, topic, onCode) => {
      for (const name of codes) if (isWanted(struct[name] as number)) onCode(struct[name] as number, topic, struct)
    }
  })
}

export const forEachError = /* @__PURE__ */ codeSearch(Boolean)
export const forEachSuccess = /* @__PURE__ */ codeSearch((errorCode) => errorCode === 0)
