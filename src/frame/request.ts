import type { Api, RequestInitOf, RequestOf } from '../codec/api.js'
import { kindOf } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import { TO_BUILD } from '../codec/filler.js'
import { Message, stepsOf } from '../codec/message.js'
import type { UnknownTag } from '../codec/tags.js'
import type { AnyApi } from '../schemas/codecs/api-table.js'

/** A request that is ready to encode. Narrow it by `apiName`: a test on `api` does not narrow. */
export type KafkaRequest<A extends Api = AnyApi> = A extends Api
  ? {
      api: A
      apiName: A['name']
      version: number
      body: RequestOf<A>
      /** False only for a Produce with acks 0. */
      expectsResponse: boolean
      /** The tagged fields of the request's header. Kafka defines none yet. */
      headerTags?: UnknownTag[]
    }
  : never

/** Not from `API_KEYS`, which a bundle would then have to hold. */
export const PRODUCE_KEY = 0

export function checkApi<A extends Api>(path: string, api: A): A {
  if ((api as A | undefined)?.request instanceof Message) return api
  throw invalidValue(path, `${kindOf(api)} is not an API, such as \`Fetch\` of 'kafka-wire/schemas'`)
}

/** A broker answers every request but a Produce with acks 0. `acks` is ignored for other APIs. */
export function expectsResponse(apiKey: number, acks: number | undefined): boolean {
  return apiKey !== PRODUCE_KEY || acks !== 0
}

/** For a body that is already in its decoded form. */
export function requestOf<A extends Api>(api: A, version: number, body: object): KafkaRequest<A> {
  const { acks } = body as { acks?: number }
  return { api, apiName: api.name, version, body, expectsResponse: expectsResponse(api.key, acks) } as KafkaRequest<A>
}

/**
 * A request of any API. Its body is checked and filled to its decoded form. A field that the version lacks throws,
 * unless the request does the same without it. Such a field stays in the body, which is how a reader still knows the
 * name of a topic that went by id.
 */
export function make<A extends Api>(api: A, version: number, init: RequestInitOf<A>): KafkaRequest<A> {
  return requestOf(api, version, stepsOf(checkApi('api', api).request).fill(init, version))
}

/** `make` for a builder that passes on values of its caller, and none of the caller's objects. */
export function makeOwn<A extends Api>(api: A, version: number, init: RequestInitOf<A>): KafkaRequest<A> {
  return requestOf(api, version, stepsOf(api.request).fill(init, version, TO_BUILD))
}
