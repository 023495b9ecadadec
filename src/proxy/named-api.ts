// The types of what a filter sees of an API whose schema has no field for a topic's name.

import type { Api, RequestInitOf, RequestOf, ResponseInitOf, ResponseOf } from '../codec/api.js'
import type { MessageCodec } from '../codec/message.js'
import type { TOPIC_NAME_FIELDS } from '../facts/places.js'

type Leaf = string | number | bigint | boolean | null | undefined | Uint8Array

type LacksName<Struct> = 'topicId' extends keyof Struct
  ? [keyof Struct & (typeof TOPIC_NAME_FIELDS)[number]] extends [never]
    ? true
    : never
  : never

/** `true` if an entry at any depth has a topic id and no name, and otherwise `never`. */
type HoldsBareId<Value> = Value extends Leaf
  ? never
  : Value extends readonly (infer Item)[]
    ? HoldsBareId<Item>
    : LacksName<Value> | { [Key in keyof Value]-?: HoldsBareId<Value[Key]> }[keyof Value]

type WithNames<Value, Name> = [HoldsBareId<Value>] extends [never]
  ? Value
  : Value extends Leaf
    ? Value
    : { [Key in keyof Value]: WithNames<Value[Key], Name> } & ([LacksName<Value>] extends [never] ? unknown : Name)

type NamedCodec<Value, Init> = MessageCodec<
  WithNames<Value, { topicName: string }>,
  WithNames<Init, { topicName?: string }>
>

/** `A` itself, unless it has a `topicId` with no field for the name, as ShareFetch has. Those entries get a `topicName`. */
export type WithTopicNames<A extends Api> = A extends Api
  ? [HoldsBareId<RequestOf<A> | ResponseOf<A>>] extends [never]
    ? A
    : Api<A['name'], NamedCodec<RequestOf<A>, RequestInitOf<A>>, NamedCodec<ResponseOf<A>, ResponseInitOf<A>>>
  : never
