// Numbers of Kafka's protocol that several layers need. The enumerations are in `facts/enums.ts`.

// Two of `ErrorCode`, for code that must not bring the whole table into a bundle.
export const NO_ERROR = 0
export const UNSUPPORTED_VERSION = 35

export const MAX_PORT = 0xffff
export const MAX_TOPIC_NAME_LENGTH = 249

/** The last version of each API that has topic names. Later ones have only topic ids. */
export const LAST_VERSION_BY_NAME = {
  Produce: 12,
  Fetch: 12,
  OffsetCommit: 9,
  OffsetFetch: 9,
  TxnOffsetCommit: 5,
} as const

/** The first version of each API that belongs to transaction flow 2 (KIP-890). */
export const FIRST_VERSION_OF_FLOW_2 = { Produce: 12, TxnOffsetCommit: 5, EndTxn: 5 } as const

export const FIRST_VERSION_WITH_ZSTD = { Produce: 7, Fetch: 10 } as const
