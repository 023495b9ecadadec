/** How a peer deviated from the protocol. New ones may be added. */
export type DeviationCode =
  /** Bytes after a message's last field, or after compressed records. They are skipped. */
  | 'TRAILING_BYTES'
  /** A string that is not UTF-8. It is read with U+FFFD. */
  | 'INVALID_UTF8'
  /** A tag that comes again. Its last value counts. */
  | 'REPEATED_TAG'
  /** A known tag whose size is not that of its value. Reading goes on after the value. */
  | 'WRONG_TAG_SIZE'
  /** A varint with more bits than its type. They are dropped. */
  | 'VARINT_OVERFLOW'
  /** Null in a string, bytes or array that cannot be null. It is read as empty. */
  | 'UNEXPECTED_NULL'
  /**
   * A message in the layout of another version. The place is where it stops fitting its own. Java accepts this only in
   * an ApiVersions response.
   */
  | 'OTHER_VERSION'
  /** A message of magic 0 inside one of magic 1, or the reverse. Each is read by its own magic. */
  | 'MIXED_MAGIC'
  /** A response to a Produce with acks 0. A connection drops it. */
  | 'RESPONSE_TO_ACKS_0'

/** A place where bytes break the protocol, and were read all the same. `path` and `offset` are as in a `DecodeError`. */
export interface Deviation {
  code: DeviationCode
  path: string
  offset: number
}

/** The deviations that a reader accepts. */
export interface Tolerance {
  readonly codes: readonly DeviationCode[]
  /** Which rows of the tables in `quirks.ts` apply. */
  readonly quirks: 'none' | 'named' | 'all'
}

export const STRICT: Tolerance = { codes: [], quirks: 'none' }
export const STRICT_BUT_FOR_QUIRKS: Tolerance = { codes: [], quirks: 'named' }
/** Just what Kafka's generated readers accept, and so what a broker does. */
export const LIKE_JAVA: Tolerance = {
  codes: ['TRAILING_BYTES', 'INVALID_UTF8', 'REPEATED_TAG', 'WRONG_TAG_SIZE', 'VARINT_OVERFLOW'],
  quirks: 'none',
}
export const LENIENT: Tolerance = { codes: /* @__PURE__ */ LIKE_JAVA.codes.concat('UNEXPECTED_NULL'), quirks: 'all' }
