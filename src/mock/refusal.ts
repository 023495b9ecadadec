// How the mock's state and handlers answer with an error code.

import { printable } from '../codec/describe.js'
import { KafkaWireError, invalidValue } from '../codec/errors.js'
import { ErrorCode, errorName, type ErrorName } from '../schemas/errors.js'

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

/** Refuses what would take the mock past one of its own limits. `most` is that limit, such as `'100 groups'`. */
export type CheckCap = (isFull: boolean, most: string) => void

/** Kafka has no such limits, so the test is told too, and not only the client. */
export function capsReportingTo(report: (error: Error) => void): CheckCap {
  return (isFull, most) => {
    if (!isFull) return
    const message = `the mock holds at most ${most}`
    report(new KafkaWireError('LIMIT_EXCEEDED', `a request was refused: ${message}`))
    throw new Refusal('POLICY_VIOLATION', message)
  }
}

export function checkRequest(isValid: unknown, message: string): void {
  refuseIf(!isValid, 'INVALID_REQUEST', message)
}

export function found<Value>(value: Value | undefined, name: ErrorName): Value {
  if (value === undefined) throw new Refusal(name)
  return value
}

/** For a success, some of Kafka's answers have this in place of a null message. */
export const EMPTY_MESSAGE = { errorMessage: '' } as const

export interface Outcome {
  errorCode: number
  errorMessage: string | null
}

type Attempted<Result> = Outcome & Partial<[Result] extends [void] ? object : Exclude<Result, void>>

export function attempt<Result extends object | void>(step: () => Result): Attempted<Result> {
  try {
    return { errorCode: ErrorCode.NONE, errorMessage: null, ...step() } as Attempted<Result>
  } catch (error) {
    if (error instanceof Refusal) return { ...error } as Attempted<Result>
    throw error
  }
}

/** For a call from a test, in which a refusal means a wrong argument. */
export function orInvalid<Result>(path: string, step: () => Result): Result {
  try {
    return step()
  } catch (error) {
    if (!(error instanceof Refusal)) throw error
    throw invalidValue(path, printable(error.errorMessage ?? `Kafka would answer ${errorName(error.errorCode)}`))
  }
}
