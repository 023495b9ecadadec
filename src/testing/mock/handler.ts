import type { Api, RequestOf, ResponseInitOf } from '../../codec/api.js'
import { ErrorCode, type ErrorName } from '../../schemas/errors.js'
import type { MockState } from './state.js'

export interface Call {
  state: MockState
  nodeId: number
  version: number
  clientId: string
  /** Aborts when the client has gone. */
  signal: AbortSignal
}

/** An answer may set fields that its version lacks, which are then left out. */
export interface Handler {
  api: Api
  min: number
  max: number
  answer(body: never, call: Call): object | Promise<object>
}

/** `max` is stated, so that a new version of a schema is not advertised before it is served. */
export function serves<A extends Api>(
  api: A,
  [min, max]: [number, number],
  answer: (body: RequestOf<A>, call: Call) => ResponseInitOf<A> | Promise<ResponseInitOf<A>>,
): Handler {
  return { api, min, max, answer }
}

/** Thrown to answer with a code: for one item inside `attempt`, and otherwise for the whole request. */
export class Refusal {
  readonly errorCode: number
  readonly errorMessage: string | null

  constructor(name: ErrorName, errorMessage: string | null = null) {
    this.errorCode = ErrorCode[name]
    this.errorMessage = errorMessage
  }
}

export function refuseIf(isRefused: unknown, name: ErrorName, message?: string): void {
  if (isRefused) throw new Refusal(name, message)
}

export function found<Value>(value: Value | undefined, name: ErrorName): Value {
  if (value === undefined) throw new Refusal(name)
  return value
}

export interface Outcome {
  errorCode: number
  errorMessage: string | null
}

type Attempted<Result> = Outcome & Partial<[Result] extends [void] ? object : Exclude<Result, void>>

export function attempt<Result extends object | void>(step: () => Result): Attempted<Result> {
  try {
    return { errorCode: 0, errorMessage: null, ...step() } as Attempted<Result>
  } catch (error) {
    if (error instanceof Refusal) return { ...error } as Attempted<Result>
    throw error
  }
}
