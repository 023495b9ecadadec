import type { Api, ResponseInitOf } from '../codec/api.js'
import { invalidValue } from '../codec/errors.js'
import type { FieldSchema } from '../codec/field-schema.js'
import { stepsOf } from '../codec/message.js'
import { checkArray, checkInt16, checkInt32, checkKeys, checkObject, checkText } from '../codec/values.js'
import type { EncodableRequest } from '../frame/encode.js'
import { refusesApiVersions } from '../frame/headers.js'
import { checkApi } from '../frame/request.js'
import { ErrorCode, type ErrorName } from '../schemas/errors.js'
import { fieldsIn, has, knownFields, type Struct } from './fields.js'
import { isCode, isPartition, isTopicName, placeReader, type Place } from '../facts/places.js'

export interface ErrorResponseOptions {
  /**
   * Only these places get the code. The others get `OPERATION_NOT_ATTEMPTED`, since nobody has served them. To serve
   * them, use `splitRequest`. A `topic` is a name or an id.
   */
  where?: { topic?: string; partition?: number } | ((place: Place) => boolean)
  /** Stands beside the code, where the version has a field for it. */
  errorMessage?: string | null
  throttleTimeMs?: number
}

/** Gives a part of the response from the part of the request that it answers. */
type Answer<Value> = (item: unknown, place: Place) => Value

const OPTIONS = ['where', 'errorMessage', 'throttleTimeMs'] as const
const ECHOED = 'memberId groupInstanceId producerId resourceType resourceName feature id entity'.split(' ')
/** Their schemas default to 0, which would be a real offset, epoch or broker. */
const UNKNOWN = 'baseOffset highWatermark lowWatermark committedOffset producerEpoch nodeId port'.split(' ')
/**
 * In these APIs the top-level code is about the session or the cluster, and a client treats any other code there as a
 * fault.
 */
const SESSION_CODES: Record<string, readonly ErrorName[]> = {
  Fetch: ['FETCH_SESSION_ID_NOT_FOUND', 'INVALID_FETCH_SESSION_EPOCH', 'FETCH_SESSION_TOPIC_ID_ERROR'],
  ShareFetch: ['SHARE_SESSION_NOT_FOUND', 'INVALID_SHARE_SESSION_EPOCH', 'SHARE_SESSION_LIMIT_REACHED'],
  ShareAcknowledge: ['SHARE_SESSION_NOT_FOUND', 'INVALID_SHARE_SESSION_EPOCH'],
  Metadata: ['REBOOTSTRAP_REQUIRED'],
}
/** Where an array of a response does not mirror the request's first array. A path through two arrays joins the inner ones. */
const SOURCES: Record<string, readonly string[]> = {
  'AlterReplicaLogDirs.results': ['dirs.topics'],
  'AlterUserScramCredentials.results': ['deletions', 'upsertions'],
  'LeaderAndIsr.partitionErrors': ['ungroupedPartitionStates', 'topicStates.partitionStates', 'partitionStates'],
  'StopReplica.partitionErrors': ['ungroupedPartitions', 'topics.partitionIndexes', 'topicStates.partitionStates'],
  'DescribeLogDirs.results': [],
}

const holdsCode = (field: FieldSchema): boolean => isCode(field) || (field.fields?.some(holdsCode) ?? false)

/** Plans each kind of struct once, since a request may list very many places. */
class ErrorResponseBuilder {
  /** How many entries have an error so far. */
  failedEntries = 0
  readonly #noRecords = new Uint8Array(0)
  readonly #apiName: string
  readonly #version: number
  readonly #code: number
  readonly #message: string | null
  readonly #isHit: (place: Place) => boolean

  constructor(
    apiName: string,
    version: number,
    code: number,
    message: string | null,
    isHit: (place: Place) => boolean,
  ) {
    this.#apiName = apiName
    this.#version = version
    this.#code = code
    this.#message = message
    this.#isHit = isHit
  }

  /** `asked` are the fields of the request's struct that this one answers. */
  struct(all: readonly FieldSchema[], asked: readonly FieldSchema[], isRoot: boolean): Answer<Struct> {
    const fields = fieldsIn(all, this.#version)
    const codeField = fields.find(isCode)?.name
    const hasMessage = this.#message !== null && fields.some(({ name }) => name === 'errorMessage')
    const answersAcknowledgements = fields.some(({ name }) => name === 'acknowledgeErrorCode')
    const steps = fields.flatMap((field) => {
      const answer = this.#field(field, asked, isRoot)
      return answer ? [{ name: field.name, answer, isNullable: has(field.nullableVersions, this.#version) }] : []
    })
    return (item, place) => {
      const struct: Struct = {}
      const failedBefore = this.failedEntries
      for (const { name, answer, isNullable } of steps) {
        const value = answer(item, place)
        if (value !== undefined && (value !== null || isNullable)) struct[name] = value
      }
      if (codeField === undefined) return struct
      if (this.#isHit(place)) {
        if (hasMessage) struct.errorMessage = this.#message
      } else {
        // A client would apply an outer code to all the entries inside, which have their own.
        struct[codeField] = this.failedEntries > failedBefore ? ErrorCode.NONE : ErrorCode.OPERATION_NOT_ATTEMPTED
      }
      if (answersAcknowledgements && ((item as Struct).acknowledgementBatches as unknown[] | undefined)?.length)
        struct.acknowledgeErrorCode = struct[codeField]
      if (!isRoot) this.failedEntries++
      return struct
    }
  }

  #field(field: FieldSchema, asked: readonly FieldSchema[], isRoot: boolean): Answer<unknown> | undefined {
    const { name } = field
    if (isCode(field)) return () => this.#code
    if (field.array && holdsCode(field)) return this.#list(field, asked)
    if (field.type === 'records') return () => this.#noRecords
    if (UNKNOWN.includes(name)) return () => -1
    if (name === 'errorMessage') return () => null
    return isRoot ? undefined : echoOf(field)
  }

  #list({ name, fields }: FieldSchema, asked: readonly FieldSchema[]): Answer<Struct[]> {
    const arrays = fieldsIn(asked, this.#version).filter(({ array }) => array)
    const mirrored = [name, 'topicStates'].find((wanted) => arrays.some((field) => field.name === wanted))
    const paths = SOURCES[`${this.#apiName}.${name}`] ?? [mirrored ?? arrays[0]?.name ?? '']
    // Below v3 this API has no other place for a code.
    if (paths.length === 0 && this.#version < 3) return () => [this.struct(fields!, [], false)({}, {})]
    const answers = paths.map((path) => this.#entries(fields!, asked, path.split('.')))
    return answers.length === 1 ? answers[0] : (item, place) => answers.flatMap((answer) => answer(item, place))
  }

  /** An entry for each item that the arrays of `path` lead to. */
  #entries(fields: readonly FieldSchema[], asked: readonly FieldSchema[], [name, ...path]: string[]): Answer<Struct[]> {
    const list = fieldsIn(asked, this.#version).find((field) => field.name === name)
    if (list === undefined) return () => []
    const placeOf = placeReader(list)
    const forEachItem =
      <Value>(answer: Answer<Value>): Answer<Value[]> =>
      (outer, place) =>
        checkArray(name, ((outer as Struct)[name] ?? []) as unknown[]).map((item) =>
          answer(list.fields ? checkObject(name, item as Struct) : item, placeOf(item, place)),
        )
    if (path.length === 0) return forEachItem(this.struct(fields, list.fields ?? [], false))
    const nested = forEachItem(this.#entries(fields, list.fields ?? [], path))
    return (item, place) => nested(item, place).flat()
  }
}

/** For a field that says what an entry is about. */
function echoOf(field: FieldSchema): Answer<unknown> | undefined {
  const { name } = field
  if (name === 'entity')
    return (item) =>
      ((item as Struct).entity as Struct[] | undefined)?.map(({ entityType, entityName }) => ({
        entityType,
        entityName,
      }))
  if (field.array) return undefined
  if (isTopicName(field)) return (_, place) => place.topic ?? null
  if (isPartition(field)) return (_, place) => place.partition
  if (name === 'topicId') return (_, place) => place.topicId
  if (name === 'key') return (item) => (typeof item === 'string' ? item : undefined)
  if (name === 'user') return (item) => (item as Struct).name
  if (name === 'groupId' || name === 'transactionalId')
    return (item) => (typeof item === 'string' ? item : (item as Struct)[name])
  return ECHOED.includes(name) ? (item) => (item as Struct)[name] : undefined
}

export function placeTest(where: ErrorResponseOptions['where'] = {}): (place: Place) => boolean {
  if (typeof where === 'function') return where
  const { topic, partition } = checkKeys('where', where, ['topic', 'partition'])
  return (place) =>
    (topic === undefined || topic === place.topic || topic === place.topicId) &&
    (partition ?? place.partition) === place.partition
}

/**
 * A body that refuses `request`: it lists what the request lists, with `code` wherever that API puts one. In Fetch, the
 * share APIs and Metadata, the top-level code is about the session or the cluster. It is set only for such a code, or if
 * the request lists nothing.
 */
export function errorResponse<Request extends EncodableRequest>(
  request: Request,
  code: number,
  options: ErrorResponseOptions = {},
): ResponseInitOf<Request['api']> {
  const { where, errorMessage = null, throttleTimeMs } = checkKeys('options', options, OPTIONS)
  const { version, body } = checkObject('request', request)
  const api: Api = checkApi('request.api', request.api)
  stepsOf(api.request).checkVersion(version)
  if (checkInt16('code', code) === ErrorCode.NONE)
    throw invalidValue('code', '0 is no error, and would claim that the request was served')
  if (errorMessage !== null) checkText('errorMessage', errorMessage)
  const builder = new ErrorResponseBuilder(api.name, version, code, errorMessage, placeTest(where))
  const answer = builder.struct(knownFields(api.response), knownFields(api.request), true)
  const response = answer(checkObject('request.body', body), {})
  const fitsTopLevel = SESSION_CODES[api.name]?.some((name) => ErrorCode[name] === code) ?? true
  if (builder.failedEntries > 0 && !fitsTopLevel) {
    delete response.errorCode
    response.errorMessage &&= null
  }
  if (refusesApiVersions(api, response.errorCode))
    response.apiKeys = [{ apiKey: api.key, minVersion: 0, maxVersion: Math.max(0, version - 1) }]
  if (throttleTimeMs !== undefined && hasThrottleTime(api, version))
    response.throttleTimeMs = checkInt32('throttleTimeMs', throttleTimeMs)
  return response as ResponseInitOf<Request['api']>
}

export function hasThrottleTime(api: Api, version: number): boolean {
  return fieldsIn(knownFields(api.response), version).some(({ name }) => name === 'throttleTimeMs')
}
