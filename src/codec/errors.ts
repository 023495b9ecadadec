/** What went wrong, for programs. Messages may be reworded; these stay. New ones may be added. */
export type KafkaWireErrorCode =
  | 'INVALID_VALUE'
  | 'UNKNOWN_FIELD'
  | 'DUPLICATE'
  | 'NOT_IN_VERSION'
  | 'UNKNOWN_API'
  | 'UNSUPPORTED_VERSION'
  | 'UNSUPPORTED_COMPRESSION'
  | 'TRUNCATED'
  | 'MALFORMED'
  | 'TRAILING_BYTES'
  | 'BAD_CRC'
  | 'LIMIT_EXCEEDED'
  | 'NO_ROOM'
  | 'UNEXPECTED_RESPONSE'
  | 'BROKER_ERROR'
  | 'CONNECT_FAILED'
  | 'TLS_FAILED'
  | 'AUTHENTICATION_FAILED'
  | 'CREDENTIALS_FAILED'
  | 'MISSING_FEATURE'
  | 'CONNECTION_CLOSED'
  | 'TIMEOUT'
  | 'ABORTED'
  | 'INVALID_CONFIG'
  | 'ILLEGAL_ARGUMENT'
  | 'NO_BROKER_AVAILABLE'
  | 'BOOTSTRAP_UNRESOLVED'
  | 'BROKER_NOT_ALLOWED'
  | 'NO_OFFSET'
  | 'CLIENT_CLOSED'
  | 'OFFSET_OUT_OF_RANGE'
  | 'LOG_TRUNCATED'
  | 'TOPIC_RECREATED'
  | 'CLUSTER_CHANGED'
  | 'FILE_UNREADABLE'

/** The base of every error that this package throws. */
export class KafkaWireError extends Error {
  override name = 'KafkaWireError'
  readonly code: KafkaWireErrorCode

  constructor(code: KafkaWireErrorCode, message: string, options?: ErrorOptions) {
    super(message, options)
    this.code = code
  }
}

export interface ErrorPlace {
  /** What was being encoded or decoded, such as `Fetch v12 request`. */
  subject?: string
  /** The field, such as `topics[0].partitions[2].fetchOffset`. */
  path?: string
  cause?: unknown
}

function sentence({ subject, path }: ErrorPlace, reason: string): string {
  return [subject, path, reason].filter(Boolean).join(': ')
}

function causeOf({ cause }: ErrorPlace): ErrorOptions | undefined {
  return cause === undefined ? undefined : { cause }
}

/** The caller's fault: a value that cannot go on the wire. */
export class EncodeError extends KafkaWireError {
  override name = 'EncodeError'
  /** The field or argument at fault. Empty when the fault is in no single one. */
  readonly path: string
  /** The message without its place. */
  readonly reason: string

  constructor(code: KafkaWireErrorCode, reason: string, place: ErrorPlace = {}) {
    super(code, sentence(place, reason), causeOf(place))
    this.path = place.path ?? ''
    this.reason = reason
  }
}

/** The peer's fault: bytes that are not what the protocol says, or that pass a limit. */
export class DecodeError extends KafkaWireError {
  override name = 'DecodeError'
  /** The field that was being read. Empty when the fault is in no single one. */
  readonly path: string
  /** The message without its place. */
  readonly reason: string
  /**
   * Where the fault is, counted from the start of the bytes that were passed in. Inside a compressed batch, it is where
   * the batch starts.
   */
  readonly offset: number

  constructor(code: KafkaWireErrorCode, reason: string, offset: number, place: ErrorPlace = {}) {
    super(code, `${sentence(place, reason)} (at byte ${offset})`, causeOf(place))
    this.path = place.path ?? ''
    this.reason = reason
    this.offset = offset
  }
}

export function joinPath(outer: string, inner: string): string {
  return outer === '' || inner === '' || inner.startsWith('[') ? outer + inner : `${outer}.${inner}`
}

/**
 * The same error, one level further out. Paths are put together as an error unwinds, so that a call which succeeds
 * never pays for them.
 */
export function within(error: unknown, outerPath: string, subject?: string): unknown {
  if (!(error instanceof EncodeError || error instanceof DecodeError)) return error
  const place = { subject, path: joinPath(outerPath, error.path), cause: error.cause }
  return error instanceof EncodeError
    ? new EncodeError(error.code, error.reason, place)
    : new DecodeError(error.code, error.reason, error.offset, place)
}

/** Runs `step`, whose errors then name `path`. It costs a closure, so loops over records and fields call `within`. */
export function atPath<Result>(path: string, step: () => Result): Result {
  try {
    return step()
  } catch (error) {
    throw within(error, path)
  }
}

export function invalidValue(path: string, reason: string): EncodeError {
  return new EncodeError('INVALID_VALUE', reason, { path })
}
