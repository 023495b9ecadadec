import type { Api, RequestOf, ResponseInitOf } from '../codec/api.js'
import type { RequestBudget } from './request-budget.js'
import type { MockState } from './state.js'

export interface MockCall {
  state: MockState
  budget: RequestBudget
  /** Those that its versions allow. */
  features: readonly { name: string; maxLevel: number }[]
  nodeId: number
  /** The one that the client came through, whose addresses it is told. */
  listenerName: string
  version: number
  clientId: string
  /** As Kafka shows it, such as `/127.0.0.1`. */
  clientHost: string
  /** With no `User:` before it. Undefined for a client that has not authenticated. */
  principal: string | undefined
  /** Aborts when the client has gone. There is one for each connection. */
  signal: AbortSignal
  /** From the guard, where a session or a pattern covers topics that the request does not name. */
  isDenied?: (topic: string | undefined) => boolean
}

/** An answer may set fields that its version lacks, which are then left out. */
export interface Handler {
  api: Api
  min: number
  max: number
  answer(body: never, call: MockCall): object | Promise<object>
}

/** `min` may be below what Kafka 4 has, for the option `versions`. `max` is stated, so that a new version of a schema is not advertised before it is served. */
export function serves<A extends Api>(
  api: A,
  [min, max]: [number, number],
  answer: (body: RequestOf<A>, call: MockCall) => ResponseInitOf<A> | Promise<ResponseInitOf<A>>,
): Handler {
  return { api, min, max, answer }
}
