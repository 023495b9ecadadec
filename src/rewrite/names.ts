import { Spent } from '../codec/budget.js'
import type { ResponseInitOf } from '../codec/api.js'
import { invalidValue, within } from '../codec/errors.js'
import type { FieldSchema } from '../codec/field-schema.js'
import type { MessageCodec } from '../codec/message.js'
import { ZERO_UUID } from '../codec/uuid.js'
import { checkArray, checkBytes, checkKeys, checkObject, checkText, optionalFunction } from '../codec/values.js'
import type { EncodableRequest } from '../frame/encode.js'
import { decodedFields, fieldsIn, has, knownFields, type Struct } from '../inspect/fields.js'
import { isTopicId, isTopicName } from '../facts/places.js'
import { PAYLOAD_RULES, type PayloadRule } from './consumer-protocol.js'
import { checkNamesAreShown, mapTopic, ruleOf, type Mapping, type NameMappers, type Rule } from './name-rules.js'
import { cachedPlans, checkRequest } from './plans.js'

/** A field that has a name in it, at any depth. It has a `rule`, a `payloadRule` or `inner` steps. */
interface Step {
  field: FieldSchema
  rule?: Rule
  payloadRule?: PayloadRule
  inner?: Step[]
  isNullable: boolean
  /** What goes on the wire if the field is left out. */
  fallback: unknown
}

const MAPPERS = ['topic', 'topicId', 'group', 'transactionalId'] as const

/** A body may keep a value that its version lacks, such as the name of a topic that goes by id. It is mapped if it is set. */
function offTheWire(rule: Rule): Rule {
  return (value, struct, mapping) => {
    const isUnset = !value || value === ZERO_UUID
    return isUnset ? value : rule(value, struct, mapping)
  }
}

/** An id that is never sent needs no mapper. */
function optionalId(rule: Rule): Rule {
  return (id, struct, mapping) => (mapping.mappers.topicId ? rule(id, struct, mapping) : id)
}

function fallbackOf(field: FieldSchema): unknown {
  if (field.default !== undefined || field.array) return field.default
  return field.type === 'struct' ? {} : field.type === 'uuid' ? ZERO_UUID : ''
}

/** Names come before ids and inner entries, so that nothing of a dropped entry is mapped or refused. */
function rankOf({ field }: Step): number {
  return field.array || field.fields ? 2 : field.type === 'uuid' ? 1 : 0
}

/** Where a schema has only a topic's id, a proxy puts the name beside it. No version sends it. */
const NAME_BESIDE_ID: FieldSchema = { name: 'topicName', type: 'string', entityType: 'topicName', versions: [-1, -1] }

function stepsOf(path: string, fields: readonly FieldSchema[], own: readonly FieldSchema[], version: number): Step[] {
  const all =
    own.some(isTopicId) && !own.some((field) => isTopicName(field) && !field.array) ? [...own, NAME_BESIDE_ID] : own
  const sent = fieldsIn(fields, version)
  const steps = all.flatMap((decoded): Step[] => {
    const onWire = sent.find(({ name }) => name === decoded.name)
    const field = onWire ?? decoded
    const fieldPath = `${path}.${field.name}`
    const step = { field, isNullable: has(field.nullableVersions, version), fallback: onWire && fallbackOf(field) }
    if (decoded.fields) {
      const inner = stepsOf(fieldPath, onWire?.fields ?? [], decoded.fields, version)
      return inner.length > 0 ? [{ ...step, inner }] : []
    }
    if (PAYLOAD_RULES[fieldPath]) return [{ ...step, payloadRule: PAYLOAD_RULES[fieldPath], fallback: undefined }]
    const rule = ruleOf(fieldPath, field, all, version)
    if (rule === undefined) return []
    return [{ ...step, rule: onWire ? rule : offTheWire(field.type === 'uuid' ? optionalId(rule) : rule) }]
  })
  return steps.sort((a, b) => rankOf(a) - rankOf(b))
}

const planFor = /* @__PURE__ */ cachedPlans((message, version) =>
  stepsOf(message.name, knownFields(message), decodedFields(message), version),
)

function mapItem({ rule, payloadRule, inner }: Step, item: unknown, struct: Struct, mapping: Mapping): unknown {
  if (payloadRule) {
    // A member has no bytes while its group rebalances, or if the leader left it out.
    const isMapped = mapping.mappers.topic && checkBytes('', item).length > 0
    return isMapped
      ? payloadRule(item as Uint8Array, (name) => mapTopic(name, mapping), (mapping.spent ??= new Spent()))
      : item
  }
  if (rule) return rule(item === null ? null : checkText('', item), struct, mapping)
  return mapStruct(inner!, checkObject('', item as Struct), mapping, false)
}

function mapArray(step: Step, items: readonly unknown[], struct: Struct, mapping: Mapping): readonly unknown[] {
  let kept: unknown[] | undefined
  let index = 0
  try {
    for (; index < items.length; index++) {
      const mapped = mapItem(step, items[index], struct, mapping)
      if (mapped !== items[index]) kept ??= items.slice(0, index)
      if (mapped !== undefined) kept?.push(mapped)
    }
  } catch (error) {
    throw within(error, `[${index}]`)
  }
  return kept ?? items
}

function mapField(step: Step, value: unknown, struct: Struct, mapping: Mapping): unknown {
  if (step.field.array) return value === null ? null : mapArray(step, checkArray('', value as []), struct, mapping)
  if (!step.inner) return mapItem(step, value, struct, mapping)
  if (value === null) return null
  return mapItem(step, value, struct, mapping) ?? (step.isNullable ? null : undefined)
}

/** Undefined if the struct is dropped. Only what changes is copied. */
function mapStruct(steps: readonly Step[], struct: Struct, mapping: Mapping, isRoot: boolean): Struct | undefined {
  let copy: Struct | undefined
  for (const step of steps) {
    const { name } = step.field
    const value = struct[name] === undefined ? step.fallback : struct[name]
    if (value === undefined) continue
    let mapped: unknown
    try {
      mapped = mapField(step, value, struct, mapping)
    } catch (error) {
      throw within(error, name)
    }
    if (mapped === undefined) {
      if (isRoot) throw invalidValue(name, 'cannot be mapped: its mapper gave undefined, and it is in no entry to drop')
      return undefined
    }
    if (mapped !== value) (copy ??= { ...struct })[name] = mapped
  }
  return copy ?? struct
}

function mapBody(message: MessageCodec<object, never>, version: number, body: Struct, mapping: Mapping): Struct {
  const mappers = checkKeys('mappers', mapping.mappers, MAPPERS)
  if (MAPPERS.filter((name) => optionalFunction(name, mappers[name])).length === 0) return body
  const steps = planFor(message, version)
  try {
    checkNamesAreShown(message.name, body, mappers)
    return mapStruct(steps, body, mapping, true)!
  } catch (error) {
    throw within(error, '', `${message.name} v${version}`)
  }
}

/**
 * The request with its topics, topic ids, groups and transactional ids renamed, and all else kept. What cannot be
 * mapped, such as a regular expression, throws an `EncodeError` that names the field.
 */
export function mapRequestNames<Request extends EncodableRequest>(request: Request, mappers: NameMappers): Request {
  const { api, version } = checkRequest(request)
  const body = checkObject('request.body', request.body) as Struct
  return { ...request, body: mapBody(api.request, version, body, { mappers, isResponse: false, requestBody: body }) }
}

/**
 * A response body with its names mapped, without the entries for which a mapper gives undefined, and without error
 * messages or the detail of a Streams status, which may quote any name. `request` may be the mapped one or the original.
 *
 * DescribeTopicPartitions pages in the order of the unmapped names, and this throws for a `nextCursor` at a dropped topic. To
 * list the topics of one prefix, start the cursor at that prefix, and clear a `nextCursor` that is past it.
 */
export function mapResponseNames<Request extends EncodableRequest, Body extends ResponseInitOf<Request['api']>>(
  request: Request,
  body: Body,
  mappers: NameMappers,
): Body {
  const { api, version, body: requestBody } = checkRequest(request)
  const mapping = { mappers, isResponse: true, requestBody: requestBody as Struct | undefined }
  return mapBody(api.response, version, checkObject('body', body) as Struct, mapping) as Body
}
