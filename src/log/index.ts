/** @module kafka-wire/log */

export type { OffsetEntry, ProducerState, TimeEntry, TransactionEntry } from './binary-files.js'
export { entryKindOf, readEntries, type EntryKind, type EntryTypes, type ReadEntriesOptions } from './entries.js'
export type { LogFinding } from './findings.js'
export type { OpenTransaction } from './producer-checks.js'
export { readLog, type LogBatch, type ReadLogOptions } from './read-log.js'
export type { LogRecord } from './record-meaning.js'
export type { EpochEntry, PartitionOffset } from './text-files.js'
export { verifyLog, type LogReport, type VerifyLogOptions, type VerifyResult } from './verify.js'
