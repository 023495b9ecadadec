/** The evidence of each kind of finding. New kinds and fields may be added. */
export interface FindingEvidence {
  /** `throttledMs` counts overlapping delays once. */
  throttled: { apis: string[]; responses: number; throttledMs: number; longestMs: number }
  /** `reasons` has the most frequent first. */
  leavingGroup: { protocol: string; leaves: number; reasons: { reason: string; count: number }[] }
  /** Of the partition that has most records held back. `transactionalId` is known if the capture has the transaction's first batch. */
  stuckTransaction: {
    partition: number
    lastStableOffset: number
    logEndBefore: number
    logEndAfter: number
    transactionalId: string | null
    hasEnded: boolean
  }
  /** The lags are sums over the partitions, in offsets. */
  growingLag: { measuredBy: 'committed' | 'fetched'; lagBefore: number; lagAfter: number; hasEnded: boolean }
  /** A cause is an error's name, or `no response`. */
  retries: { retries: number; causes: { cause: string; count: number }[] }
  lastingError: { api: string; errorCode: number; error: string | null; count: number; hasEnded: boolean }
  unanswered: { broker: string; apis: string[]; requests: number; longestMs: number; closedByBroker: number }
  refusedVersion: { release: string; requests: { api: string; version: number; minVersion: number }[] }
}

/** Something in a capture that a healthy cluster and its clients do not show. */
export type Finding = {
  [Kind in keyof FindingEvidence]: {
    kind: Kind
    /** `critical`: work has stopped or fails. `warning`: it is slowed, or has recovered. `notice`: it does little harm yet. */
    severity: 'critical' | 'warning' | 'notice'
    /** Who, when and the evidence, for people. Its wording may change, and it quotes names that peers chose. */
    sentence: string
    /** In ISO 8601. */
    start: string
    end: string
    clientIds: (string | null)[]
    groupIds: string[]
    /** A topic goes by its id if its name is not known. */
    topics: { topic: string; partitions: number[] }[]
    /** How many findings of the same cause were folded into this one. The lists and times cover them, and `evidence` is of the worst. */
    folded: number
    evidence: FindingEvidence[Kind]
  }
}[keyof FindingEvidence]
