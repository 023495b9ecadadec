import { printable } from '../codec/describe.js'
import { KafkaWireError } from '../codec/errors.js'
import { errorName, isRetriable, type ErrorName } from '../schemas/errors.js'

export interface BrokerErrorDetails {
  /** What the code is about, such as `Produce: 'orders' partition 3`. */
  place?: string
  /** The broker's error message. */
  errorMessage?: string | null
  cause?: unknown
  others?: readonly BrokerError[]
}

/** Escaping can make a text six times as long. */
const MAX_SHOWN_MESSAGE = 2000

/** An error code in a response. */
export class BrokerError extends KafkaWireError {
  override name = 'BrokerError'
  /** Kafka's number, as in `ErrorCode`. */
  readonly errorCode: number
  /** Kafka's name, or null for a code that is newer than this package. */
  readonly errorName: ErrorName | null
  /** The broker's error message, unescaped, if it sent one. */
  readonly errorMessage: string | null
  /** Whether to retry, perhaps after refreshing metadata. For a code from a broker, this follows Java's client. */
  readonly retriable: boolean
  /** From `rsp.check`: the response's further errors. */
  readonly others: readonly BrokerError[]

  constructor(errorCode: number, { place, errorMessage, cause, others = [] }: BrokerErrorDetails = {}) {
    const name = errorName(errorCode) ?? null
    const parts = [place, `${name ?? 'unknown error code'} (${errorCode})`, errorMessage?.slice(0, MAX_SHOWN_MESSAGE)]
    const more = others.length > 0 ? `; and ${others.length} more` : ''
    super(
      'BROKER_ERROR',
      printable(parts.filter(Boolean).join(': ')) + more,
      cause === undefined ? undefined : { cause },
    )
    this.errorCode = errorCode
    this.errorName = name
    this.errorMessage = errorMessage || null
    this.retriable = isRetriable(errorCode)
    this.others = others
  }
}

/** For a case in which a retry helps, though the code is not a retriable one. */
export class RetriableBrokerError extends BrokerError {
  override readonly retriable = true
}
