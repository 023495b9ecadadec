import type { ResponseInitOf, ResponseOf } from '../codec/api.js'
import { kindOf } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import type { FieldSchema } from '../codec/field-schema.js'
import { ZERO_UUID } from '../codec/uuid.js'
import { checkArray, checkObject } from '../codec/values.js'
import { fieldsIn, knownFields, type Struct } from '../inspect/fields.js'
import { isCode, isPartition, isTopicId, isTopicName, namesPlace } from '../facts/places.js'
import { ErrorCode } from '../schemas/errors.js'
import { endAtFirstCursor, isPaged } from './pages.js'
import { cachedPlans, checkRequest, type ApiAndVersion } from './plans.js'

interface MergePlan {
  /** The fields that tell one entry of a list from another. */
  subject: string[]
  /** Tells topics apart where the entry has no name. */
  topicIdField: string | undefined
  topicField: string | undefined
  codeField: string | undefined
  /** True for an entry that is one answer, such as a partition's. Two of those cannot be joined. */
  isWhole: boolean
  lists: { name: string; plan: MergePlan }[]
  /** The lists that lead to topics and partitions. */
  answerLists: { name: string; plan: MergePlan }[]
  others: FieldSchema[]
}

const SUBJECT_FIELDS = ['groupId', 'transactionalId', 'producerId', 'nodeId', 'brokerId', 'logDir', 'id']

function planOf(all: readonly FieldSchema[], version: number): MergePlan {
  const fields = fieldsIn(all, version)
  const scalars = fields.filter(({ array }) => !array)
  const lists = fields
    .filter((field) => field.array && field.fields)
    .map((field) => ({ name: field.name, plan: planOf(field.fields!, version), isAnswers: namesPlace(field) }))
  const answerLists = lists.filter(({ isAnswers }) => isAnswers)
  return {
    subject: scalars
      .filter((field) => isPartition(field) || SUBJECT_FIELDS.includes(field.name))
      .map(({ name }) => name),
    topicIdField: scalars.find(isTopicId)?.name,
    topicField: scalars.find(isTopicName)?.name,
    codeField: scalars.find(isCode)?.name,
    isWhole: answerLists.length === 0 || scalars.some(isPartition),
    lists,
    answerLists,
    others: fields.filter((field) => !(field.array && field.fields)),
  }
}

const planFor = /* @__PURE__ */ cachedPlans((message, version) => planOf(knownFields(message), version))

function itemsOf(struct: Struct, name: string): readonly Struct[] {
  return checkArray(name, (struct[name] ?? []) as Struct[])
}

function codeOf(struct: Struct, { codeField }: MergePlan): unknown {
  return (codeField && struct[codeField]) ?? ErrorCode.NONE
}

function hasError(struct: Struct, plan: MergePlan): boolean {
  return codeOf(struct, plan) !== ErrorCode.NONE
}

/** True if the struct has entries, and each has an error in itself or all through. */
function failsInside(struct: Struct, { answerLists }: MergePlan): boolean {
  const fails = answerLists.flatMap(({ name, plan }) =>
    itemsOf(struct, name).map((item) => hasError(item, plan) || failsInside(item, plan)),
  )
  return fails.length > 0 && fails.every(Boolean)
}

/**
 * A client applies a top-level error code to everything inside. So one part's code is left out if its own entries
 * report the failure too, and another part was served.
 */
function partWithOuterError(structs: readonly Struct[], plan: MergePlan): Struct | undefined {
  const failed = structs.filter((struct) => hasError(struct, plan))
  if (failed.length === 0) return undefined
  const isAllFailed = structs.every((struct) => hasError(struct, plan) || failsInside(struct, plan))
  return failed.find((struct) => !failsInside(struct, plan)) ?? (isAllFailed ? failed[0] : undefined)
}

function isSet(value: unknown, field: FieldSchema): boolean {
  if (value == null) return false
  return field.default === undefined ? Boolean(value) && value !== ZERO_UUID : value !== field.default
}

function mergeValues(field: FieldSchema, values: unknown[]): unknown {
  if (field.name === 'throttleTimeMs') return (values as number[]).reduce((a, b) => Math.max(a, b))
  if (field.array && values.some(Array.isArray)) return [...new Set(values.filter(Array.isArray).flat())]
  return values.find((value) => isSet(value, field)) ?? values[0]
}

/** Undefined for an entry that says nothing of what it is about. */
function subjectOf(item: Struct, { subject, topicField, topicIdField }: MergePlan): string | undefined {
  if (subject.length === 0 && topicField === undefined && topicIdField === undefined) return undefined
  const name = topicField && item[topicField]
  const id = topicIdField && item[topicIdField]
  return JSON.stringify([name || '', name ? '' : id, ...subject.map((field) => String(item[field] ?? ''))])
}

function mergeLists(lists: readonly (readonly Struct[])[], plan: MergePlan): Struct[] {
  const bySubject = new Map<unknown, Struct[]>()
  for (const item of lists.flat()) {
    const subject = subjectOf(item, plan) ?? Symbol()
    if (bySubject.has(subject)) bySubject.get(subject)!.push(item)
    else bySubject.set(subject, [item])
  }
  return [...bySubject.values()].map((all) => {
    // `errorResponse` gives this code to the places outside its `where`, which another part may have served.
    const attempted = all.filter((item) => codeOf(item, plan) !== ErrorCode.OPERATION_NOT_ATTEMPTED)
    const items = attempted.length > 0 ? attempted : all
    if (items.length === 1) return items[0]
    // In a fetch session a broker also answers for a partition that it was not asked about, and a refusal must win.
    return plan.isWhole ? (items.findLast((item) => hasError(item, plan)) ?? items[0]) : mergeStructs(items, plan)
  })
}

function mergeStructs(structs: readonly Struct[], plan: MergePlan): Struct {
  const merged = structs.reduceRight((later, struct) => ({ ...later, ...struct }), {})
  const failed = partWithOuterError(structs, plan)
  for (const field of plan.others) {
    const { name } = field
    const isAboutError = name === plan.codeField || name === 'errorMessage'
    const sources = !isAboutError ? structs : failed ? [failed] : structs.filter((struct) => !hasError(struct, plan))
    const values = sources.map((struct) => struct[name]).filter((value) => value !== undefined)
    if (values.length > 0) merged[name] = mergeValues(field, values)
    else delete merged[name]
  }
  for (const { name, plan: itemPlan } of plan.lists) {
    const lists = structs.filter((struct) => struct[name] != null).map((struct) => itemsOf(struct, name))
    if (lists.length > 0) merged[name] = mergeLists(lists, itemPlan)
  }
  return merged
}

/**
 * One response body from those to the parts of `splitRequest`. Each group, topic, partition and broker is listed once, in the
 * order of `parts`. Where the parts differ, the result has:
 *
 * - For one partition, the answer with an error.
 * - An error code further out, unless all of that part's own entries have an error too and another part was served. A client
 *   would apply that code to all.
 * - The earliest `nextCursor`, where the page then ends, and the longest `throttleTimeMs`.
 * - For any other field, the first value that is not the default.
 */
export function mergeResponses<Request extends ApiAndVersion>(
  request: Request,
  parts: Iterable<ResponseOf<Request['api']>>,
): ResponseOf<Request['api']>
/** With a part that leaves fields out, as one from `errorResponse` does, the result may leave them out too. */
export function mergeResponses<Request extends ApiAndVersion>(
  request: Request,
  parts: Iterable<ResponseInitOf<Request['api']>>,
): ResponseInitOf<Request['api']>
export function mergeResponses(request: ApiAndVersion, parts: Iterable<unknown>): unknown {
  const { api, version } = checkRequest(request)
  if (typeof parts?.[Symbol.iterator] !== 'function')
    throw invalidValue('parts', `${kindOf(parts)} is not a list of response bodies`)
  const bodies = Array.from(parts, (part, index) => checkObject(`parts[${index}]`, part) as Struct)
  if (bodies.length === 0) throw invalidValue('parts', 'there must be at least one')
  if (bodies.length === 1) return bodies[0]
  const merged = mergeStructs(bodies, planFor(api.response, version))
  return isPaged(api) ? endAtFirstCursor(merged, bodies) : merged
}
