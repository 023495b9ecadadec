// How a layer of the guard sees a request, and the ways in which it refuses all or part of one.

import type { Api, RequestOf, ResponseInitOf } from '../../codec/api.js'
import { groupBy } from '../../codec/group-by.js'
import { LAST_VERSION_BY_NAME } from '../../codec/protocol.js'
import { ZERO_UUID } from '../../codec/uuid.js'
import { topicNameIn } from '../../facts/places.js'
import { errorResponse } from '../../inspect/error-response.js'
import type { ApiName } from '../../schemas/api-keys.js'
import { ErrorCode, type ErrorName } from '../../schemas/errors.js'
import type * as schemas from '../../schemas/index.js'
import type { Next } from '../../server/middleware.js'
import type { ReceivedRequest } from '../../target/request-log.js'
import type { MockCall } from '../handler.js'
import { joined, type Joining } from '../logs/by-topic.js'
import type { TopicKey } from '../logs/topics.js'
import type { Operation, ResourceType } from './authorizer.js'

export interface GuardedCall extends MockCall {
  /** The size of the request's frame. */
  requestBytes: number
  /** Reads nothing more from the connection for this long after the response. */
  mute(ms: number): void
}

export type Serve = Next<ReceivedRequest<Api>, object>

export const DENIED = {
  topic: 'TOPIC_AUTHORIZATION_FAILED',
  group: 'GROUP_AUTHORIZATION_FAILED',
  cluster: 'CLUSTER_AUTHORIZATION_FAILED',
  transactional_id: 'TRANSACTIONAL_ID_AUTHORIZATION_FAILED',
} as const

type ListName<Body> = {
  [Name in keyof Body]-?: NonNullable<Body[Name]> extends readonly unknown[] ? Name : never
}[keyof Body]
type ItemOf<List> = NonNullable<List> extends readonly (infer Item)[] ? Item : never

/** These list nothing when their group is refused. */
const FIRST_VERSION_OF_BARE_REFUSAL: Partial<Record<string, number>> = {
  LeaveGroup: 0,
  OffsetDelete: 0,
  OffsetFetch: 2,
  ShareFetch: 0,
  ShareAcknowledge: 0,
  AlterShareGroupOffsets: 0,
  DeleteShareGroupOffsets: 0,
}

export class GuardedRequest<A extends Api = Api> {
  readonly request: ReceivedRequest<Api>
  readonly body: RequestOf<A>
  readonly call: GuardedCall
  readonly #next: Serve

  constructor(request: ReceivedRequest<Api>, call: GuardedCall, next: Serve) {
    this.request = request
    this.body = request.body as RequestOf<A>
    this.call = call
    this.#next = next
  }

  readonly may = (operation: Operation, type: ResourceType, name?: string): boolean =>
    this.call.state.security.authorizer.allows(this.call, operation, type, name)

  /** The error for a resource on which the client may not do this. */
  denial(operation: Operation, type: ResourceType, name?: string): ErrorName | undefined {
    return this.may(operation, type, name) ? undefined : DENIED[type]
  }

  topicDenial(operation: Operation): (topic: TopicKey) => ErrorName | undefined {
    return (topic) => (this.mayOnTopic(operation, topic) ? undefined : DENIED.topic)
  }

  /** An unknown id passes, for the handler to refuse. */
  mayOnTopic(operation: Operation, entry: TopicKey): boolean {
    const { topicId = ZERO_UUID } = entry
    const known = topicNameIn(entry) ?? this.call.state.topics.find({ topicId })?.name
    const { api, version } = this.request
    const lastByName = (LAST_VERSION_BY_NAME as Partial<Record<string, number>>)[api.name] ?? Infinity
    return known === undefined && (topicId !== ZERO_UUID || version > lastByName)
      ? true
      : this.may(operation, 'topic', known ?? '')
  }

  /** Passes the request on, with these fields changed. */
  serve(changes?: Partial<RequestOf<A>>): Promise<ResponseInitOf<A>> {
    return this.#next(changes ? this.#with(changes) : this.request) as Promise<ResponseInitOf<A>>
  }

  /** The response that refuses the request, with these fields changed. */
  refusal(error: ErrorName, changes: Partial<RequestOf<A>> = {}): ResponseInitOf<A> {
    const { api, version } = this.request
    const errorCode = ErrorCode[error]
    if (version >= (FIRST_VERSION_OF_BARE_REFUSAL[api.name] ?? Infinity) && error === 'GROUP_AUTHORIZATION_FAILED')
      return { errorCode } as ResponseInitOf<A>
    return errorResponse(this.#with(changes), errorCode) as ResponseInitOf<A>
  }

  /** Serves the items of `list` that `errorOf` gives no error, and adds refusals of the others to the list `answers`. */
  async serveSome<List extends ListName<RequestOf<A>>>(
    list: List,
    answers: ListName<ResponseInitOf<A>>,
    errorOf: (item: ItemOf<RequestOf<A>[List]>) => ErrorName | undefined,
    joining?: Joining,
  ): Promise<ResponseInitOf<A>> {
    const byError = groupBy(this.body[list] as ItemOf<RequestOf<A>[List]>[], errorOf)
    const only = (items: unknown): Partial<RequestOf<A>> => ({ [list]: items }) as Partial<RequestOf<A>>
    const served = await this.serve(only(byError.get(undefined) ?? []))
    byError.delete(undefined)
    if (byError.size === 0 || (served as { errorCode?: number }).errorCode) return served
    const refusals = [...byError].flatMap(([error, items]) => {
      const refused = this.refusal(error!, only(items))[answers] as object[]
      return joining ? joined(refused, joining) : refused
    })
    return { ...served, [answers]: [...((served[answers] ?? []) as object[]), ...refusals] }
  }

  #with(changes: Partial<RequestOf<A>>): ReceivedRequest<Api> {
    return { ...this.request, body: { ...this.request.body, ...changes } }
  }
}

type ApiOf<Name extends ApiName> = Extract<(typeof schemas)[Name & keyof typeof schemas], Api>
export type Guarded<Name extends ApiName> = GuardedRequest<ApiOf<Name>>
export type Answer<Name extends ApiName> = ResponseInitOf<ApiOf<Name>>
export type Step<Name extends ApiName> = (guarded: Guarded<Name>) => Answer<Name> | Promise<Answer<Name>>

/** One job of the guard, such as ACLs or quotas, with a step for each API that it applies to. */
export type Layer = { [Name in ApiName]?: Step<Name> }

/** Refuses the whole request, unless the client may do this on the cluster, or on the resource that the request names. */
export function needs<Name extends ApiName>(
  operation: Operation,
  type: Exclude<ResourceType, 'topic'>,
  then: Step<Name> = (guarded) => guarded.serve(),
): Step<Name> {
  return (guarded) => {
    const { groupId, transactionalId } = guarded.request.body as Record<string, string | null | undefined>
    const name = type === 'cluster' ? undefined : type === 'group' ? groupId : transactionalId
    // Where the id is null, the handler refuses the request.
    const error = name === null ? undefined : guarded.denial(operation, type, name)
    return error ? guarded.refusal(error) : then(guarded)
  }
}
