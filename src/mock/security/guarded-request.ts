// How a layer of the guard sees a request, and the ways in which it refuses all or part of one.

import type { Api, RequestOf, ResponseInitOf } from '../../codec/api.js'
import { LAST_VERSION_BY_NAME } from '../../codec/protocol.js'
import { ZERO_UUID } from '../../codec/uuid.js'
import { topicNameIn } from '../../facts/places.js'
import { errorResponse } from '../../inspect/error-response.js'
import { ErrorCode, type ErrorName } from '../../schemas/errors.js'
import type { Next } from '../../server/middleware.js'
import type { ReceivedRequest } from '../../target/target.js'
import type { MockCall } from '../handler.js'
import type { Operation, ResourceType } from './authorizer.js'

export interface GuardedCall extends MockCall {
  /** The size of the request's frame. */
  requestBytes: number
  /** Reads nothing more from the connection for this long after the response. */
  mute(ms: number): void
}

export type Serve = Next<ReceivedRequest<Api>, object>

/** A topic as any request or response names it. */
export interface NamedTopic {
  name?: string | null
  topic?: string
  topicName?: string
  topicId?: string
}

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

/** Some APIs answer once for a topic that is named twice, and some also once for such a partition. */
type Joining = 'by topic' | 'by partition'

export function joined(topics: readonly NamedTopic[], joining: Joining): object[] {
  const byTopic = new Map<string, { topic: NamedTopic; list: string; partitions: Map<unknown, object> }>()
  for (const topic of topics) {
    const [list, partitions] = Object.entries(topic).find(([, value]) => Array.isArray(value)) as [
      string,
      Record<string, unknown>[],
    ]
    const key = `${topicNameIn(topic)} ${topic.topicId}`
    if (partitions.length === 0 && joining === 'by partition') continue
    if (!byTopic.has(key)) byTopic.set(key, { topic, list, partitions: new Map() })
    for (const partition of partitions) {
      const index = joining === 'by partition' ? (partition.index ?? partition.partitionIndex) : Symbol()
      byTopic.get(key)!.partitions.set(index, partition)
    }
  }
  return [...byTopic.values()].map(({ topic, list, partitions }) => ({ ...topic, [list]: [...partitions.values()] }))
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

  /** An unknown id passes, for the handler to refuse. */
  mayOnTopic(operation: Operation, entry: NamedTopic): boolean {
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
    const byError = new Map<ErrorName | undefined, unknown[]>([[undefined, []]])
    for (const item of this.body[list] as ItemOf<RequestOf<A>[List]>[]) {
      const error = errorOf(item)
      if (!byError.get(error)?.push(item)) byError.set(error, [item])
    }
    const only = (items: unknown): Partial<RequestOf<A>> => ({ [list]: items }) as Partial<RequestOf<A>>
    const served = await this.serve(only(byError.get(undefined)))
    if (byError.size === 1 || (served as { errorCode?: number }).errorCode) return served
    const all = [...byError].flatMap(([error, items]) => {
      if (error === undefined) return (served[answers] ?? []) as object[]
      const refused = this.refusal(error, only(items))[answers] as object[]
      return joining ? joined(refused, joining) : refused
    })
    return { ...served, [answers]: all }
  }

  #with(changes: Partial<RequestOf<A>>): ReceivedRequest<Api> {
    return { ...this.request, body: { ...this.request.body, ...changes } }
  }
}

export type Step<A extends Api> = (guarded: GuardedRequest<A>) => ResponseInitOf<A> | Promise<ResponseInitOf<A>>

/** What the guard does for one API, in one respect. */
export interface Layer {
  api: Api
  step(guarded: never): object | Promise<object>
}

export function around<A extends Api>(api: A, step: Step<A>): Layer {
  return { api, step }
}

/** Kafka refuses a name that comes twice before it looks at anything else. */
export function repeatedIn<Key>(keys: readonly Key[]): Set<Key> {
  const seen = new Set<Key>()
  return new Set(keys.filter((key) => seen.has(key) || !seen.add(key)))
}
