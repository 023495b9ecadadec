// What the command puts into a page, and the browser reads: an `Overview` as one line of JSON, and then a line with the
// `Frames` of each of its exchanges. Times are milliseconds since 1970.

export interface Overview {
  /** The capture's file name. */
  source: string
  /** The flags that chose the exchanges, as they are typed. */
  filters: string[]
  /** It was made with `--records`. */
  hasRecords: boolean
  start: number
  end: number
  /** All that passed the filters, whether or not they were kept. */
  exchangeCount: number
  /** Sentences. */
  leftOut: string[]
  findings: PageFinding[]
  /** What the capture has and the findings could not take into account. */
  notJudged: string[]
  /** Those with findings, and then those with errors, come first. */
  lanes: Lane[]
  apis: { name: string; latencyMs: { p50: number; p99: number; max: number } | null }[]
  /** Those with findings come first. */
  partitions: PartitionPlot[]
  /** In the order of time. */
  exchanges: Row[]
}

export interface PageFinding {
  severity: string
  text: string
  start: number
  end: number
  /** The names of the fields that show it, besides error codes. */
  fields: string[]
  /** Its clients and groups. */
  readers: string[]
  /** Indexes into the overview's lists. */
  lanes: number[]
  partitions: number[]
  exchanges: number[]
}

/** What a lane's row of counts has after its time. */
export const COUNTS = ['requests', 'errors', 'throttles', 'rebalances'] as const

export interface Lane {
  clientId: string
  host: string
  software: string | null
  /** The counts of all exchanges, kept or not, for each step of time: flat rows of a time and `COUNTS`. */
  counts: number[]
  stepMs: number
  /** Some of its exchanges were left out. */
  isSampled: boolean
}

export interface PartitionPlot {
  name: string
  /** `reader` is a client or a group, or empty for the log's own offsets. `points` has times and offsets in turn. */
  lines: { kind: OffsetKind; reader: string; points: number[] }[]
}

export type OffsetKind = 'logEnd' | 'lastStable' | 'committed' | 'fetched'

export interface Row {
  time: number
  latencyMs?: number
  lane: number
  api: string
  version: number
  correlationId: number
  route: string
  about: string
  /** Why it has no response. */
  noResponse?: string
  /** Error codes' names, malformed frames, and a missing response that a finding is about. */
  errors?: string[]
  throttleMs?: number
  /** What this exchange did to its group. */
  rebalance?: string
  remarks?: string[]
}

export interface Frames {
  request: Field[]
  response?: Field[]
}

/** `absent`: its bytes are not in the page. */
export type FieldMark = 'error' | 'absent'

/** Each starts where the one before ends. Its path starts with `shared` characters of that one's path. */
export type Field = [shared: number, restOfPath: string, length: number, hex: string, text: string, mark?: FieldMark]
