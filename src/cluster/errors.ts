import type { ResponseOf } from '../codec/api.js'
import { printable } from '../codec/describe.js'
import { KafkaWireError, type KafkaWireErrorCode } from '../codec/errors.js'
import { messageOf } from '../common/message-of.js'
import { ConnectionError } from '../conn/errors.js'
import { BrokerError } from '../frame/broker-error.js'
import type { EncodableRequest } from '../frame/encode.js'
import { ErrorCode } from '../schemas/errors.js'

/** Every broker was tried, and none answered. */
export class NoBrokerAvailable extends KafkaWireError {
  override name = 'NoBrokerAvailable'
  /** The error of each broker, by `host:port`. */
  readonly failures: ReadonlyMap<string, Error>

  constructor(failures: ReadonlyMap<string, Error>) {
    const reasons = [...failures].map(([address, error]) => `${address}: ${error.message}`)
    super('NO_BROKER_AVAILABLE', printable(`no broker answered. ${reasons.join('; ')}`))
    this.failures = failures
  }
}

/** None of the seeds resolves in DNS. */
export class BootstrapResolutionError extends KafkaWireError {
  override name = 'BootstrapResolutionError'

  constructor(hosts: readonly string[], cause: unknown) {
    super('BOOTSTRAP_UNRESOLVED', printable(`no seed resolves, of ${hosts.join(', ')}: ${messageOf(cause)}`), { cause })
  }
}

export interface FailedPart<Request extends EncodableRequest = EncodableRequest> {
  request: Request
  error: Error
  /** False only if this part certainly changed nothing, and so is safe to send again. */
  mayHaveBeenApplied: boolean
}

/** A `send` in which some part got no final answer. Its `code` is that of its `cause`. */
export class SendError<Request extends EncodableRequest = EncodableRequest> extends KafkaWireError {
  override name = 'SendError'
  /** False only if the request certainly changed nothing, and so is safe to send again as a whole. */
  readonly mayHaveBeenApplied: boolean
  declare readonly request: Request
  /**
   * The answers that did arrive, or undefined if there were none. A part without one has `NETWORK_EXCEPTION` if it may
   * have been applied, and otherwise `OPERATION_NOT_ATTEMPTED`.
   */
  declare readonly body: ResponseOf<Request['api']> | undefined
  declare readonly failed: readonly FailedPart<Request>[]

  /** @internal */
  constructor(request: Request, body: object | undefined, failed: FailedPart<Request>[], isPartlyApplied: boolean) {
    const { error: cause, mayHaveBeenApplied } = failed.find((part) => part.mayHaveBeenApplied) ?? failed[0]
    const fate = mayHaveBeenApplied ? 'may have been applied' : isPartlyApplied ? 'was applied in part' : 'failed'
    const reason = messageOf(cause)
    // A connection's error says as much already.
    const message = reason.includes(`${request.version} ${fate}:`) ? reason : `${request.api.name} ${fate}: ${reason}`
    super(cause instanceof KafkaWireError ? cause.code : 'CONNECT_FAILED', printable(message), { cause })
    this.mayHaveBeenApplied = mayHaveBeenApplied || isPartlyApplied
    // These are not enumerable, so that printing the error shows no records or credentials.
    Object.defineProperties(this, { request: { value: request }, body: { value: body }, failed: { value: failed } })
  }
}

export function clientClosed(): KafkaWireError {
  return new KafkaWireError('CLIENT_CLOSED', 'the client is closed')
}

export function hasErrorCode(error: unknown, errorCode: number): boolean {
  return error instanceof BrokerError && error.errorCode === errorCode
}

const TRANSIENT_CODES: readonly KafkaWireErrorCode[] = ['CONNECT_FAILED', 'CONNECTION_CLOSED', 'TIMEOUT']

/** Whether the same request may succeed later, perhaps on another broker. */
export function isTransient(error: unknown): boolean {
  // Java calls a bad checksum retriable, but the same bytes would come again.
  if (error instanceof BrokerError) return error.retriable && error.errorCode !== ErrorCode.CORRUPT_MESSAGE
  return (
    error instanceof NoBrokerAvailable || (error instanceof ConnectionError && TRANSIENT_CODES.includes(error.code))
  )
}
