import type { Api } from '../codec/api.js'
import { MAX_REQUEST_ELEMENTS, SharedBudget } from '../codec/budget.js'
import { int16At } from '../codec/bytes.js'
import { DECODE_OPTIONS, readSettingsOf, type DecodeOptions, type ReadSettings } from '../codec/decode-options.js'
import type { Deviation } from '../codec/deviations.js'
import { DecodeError, EncodeError } from '../codec/errors.js'
import { stepsOf } from '../codec/message.js'
import { Reader } from '../codec/reader.js'
import { checkArray } from '../codec/values.js'
import { apiByKey, type AnyApi } from '../schemas/codecs/api-table.js'
import { RequestHeader } from '../schemas/codecs/RequestHeader.js'
import { SIZE_BYTES, openFrame } from './frame-size.js'
import { requestHeaderVersion } from './headers.js'
import { PRODUCE_KEY, checkApi, requestOf, type KafkaRequest } from './request.js'

export type DecodedRequest<A extends Api = AnyApi> = KafkaRequest<A> & {
  correlationId: number
  clientId: string | null
  /** Where the frame breaks the protocol. Missing if it does not. */
  deviations?: Deviation[]
}

/**
 * A request of Kafka's APIs, or of one of your own that the types do not know. A test on `apiName` narrows `body` for
 * Kafka's. For your own, assert the body's type.
 */
export type OpenRequest =
  | DecodedRequest
  // Until a test, the body may be any object.
  | DecodedRequest<Api<''>>
  // This lets any name be tested. TypeScript cannot rule it out, so its body must add nothing to the narrowed one.
  | (Omit<DecodedRequest<Api>, 'body'> & { body: never })

/** Joined with a request of `A`, so that `apiName` narrows also where `A` is just `Api`, as in a loop over `apis`. */
export type Narrowable<A extends Api> = string extends A['name'] ? OpenRequest : unknown

type ApiLookup = (key: number) => Api | undefined

const REQUEST_OPTIONS = /* @__PURE__ */ (() => [...DECODE_OPTIONS, 'apis'])()

/** Checks the `apis` option. */
export function apiLookupOf(apis: readonly Api[] | undefined): ApiLookup {
  if (apis === undefined) return apiByKey
  const byKey = new Map<number, Api>()
  for (const [index, api] of checkArray('apis', apis).entries()) {
    const path = `apis[${index}]`
    const other = byKey.get(checkApi(path, api).key) ?? api
    if (other !== api) throw new EncodeError('DUPLICATE', `${other.name} has the key ${api.key} too`, { path })
    byKey.set(api.key, api)
  }
  return (key) => byKey.get(key) ?? apiByKey(key)
}

/** Does not check that the frame is whole. */
export function apiOfRequest(frame: Uint8Array, apiOf: ApiLookup = apiByKey): { api: Api; version: number } {
  if (frame.length < SIZE_BYTES + 4) {
    // One of these throws the error of a frame that is cut off.
    const start = new Reader(frame, SIZE_BYTES)
    for (const name of ['apiKey', 'version']) start.int16(name)
  }
  const key = int16At(frame, SIZE_BYTES)
  const version = int16At(frame, SIZE_BYTES + 2)
  const api = apiOf(key)
  if (api === undefined)
    throw new DecodeError('UNKNOWN_API', `no API has the key ${key}`, SIZE_BYTES, { path: 'apiKey' })
  const message = stepsOf(api.request)
  if (!message.has(version)) {
    throw new DecodeError('UNSUPPORTED_VERSION', message.lacks(version), SIZE_BYTES + 2, { path: 'version' })
  }
  return { api, version }
}

/** Reads a request of one of `apis`, or else of Kafka's. One of `apis` takes the place of Kafka's with the same key. */
export function decodeRequest<A extends Api>(
  frame: Uint8Array,
  options: DecodeOptions & { apis: readonly A[] | undefined },
): DecodedRequest<A | Exclude<AnyApi, { name: A['name'] }>> & Narrowable<A>
/** Reads a request of any of Kafka's APIs. The result can go into `encode`, `encodeResponse` and `decodeResponse`. */
export function decodeRequest(frame: Uint8Array, options: DecodeOptions | undefined): DecodedRequest
// As a signature of its own, this lets `frames.map(decodeRequest)` compile.
/** Reads a request of any of Kafka's APIs, within the default limit. */
export function decodeRequest(frame: Uint8Array): DecodedRequest
export function decodeRequest(
  frame: Uint8Array,
  options?: DecodeOptions & { apis?: readonly Api[] },
): DecodedRequest<Api> {
  return readWith(frame, readSettingsOf(options, REQUEST_OPTIONS), apiLookupOf(options?.apis))
}

/** With `api`, which the caller has found by the frame's key, Kafka's table is not consulted. */
export function readRequest<A extends Api = AnyApi>(
  frame: Uint8Array,
  settings: ReadSettings,
  api?: A,
): DecodedRequest<A> {
  return readWith(frame, settings, api ? (key) => (key === api.key ? api : undefined) : apiByKey) as DecodedRequest<A>
}

function readWith(frame: Uint8Array, settings: ReadSettings, apiOf: ApiLookup): DecodedRequest<Api> {
  const reader = openFrame(frame, settings, MAX_REQUEST_ELEMENTS)
  const { api, version } = apiOfRequest(frame, apiOf)
  const headerVersion = requestHeaderVersion(api, version)
  const { correlationId, clientId, unknownTags } = stepsOf(RequestHeader).read(reader, headerVersion, false)
  if (api.key === PRODUCE_KEY) reader.recordsBudget = new SharedBudget(false)
  const request = requestOf(api, version, stepsOf(api.request).read(reader, version, true)) as DecodedRequest<Api>
  request.correlationId = correlationId
  request.clientId = headerVersion === 0 ? null : clientId
  if (unknownTags !== undefined) request.headerTags = unknownTags
  if (reader.deviations !== undefined) request.deviations = reader.deviations
  return request
}
