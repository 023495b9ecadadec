import { NO_BYTES } from '../codec/bytes.js'
import { DecodeError } from '../codec/errors.js'
import { BatchWalker } from '../codec/records/batch-walker.js'
import type { DecodeSettings } from '../codec/records/decode-options.js'
import { readBatch, recordAt, type DecodedBatches } from '../codec/records/decode.js'
import type { BatchHeader, KafkaRecord, RecordBatch } from '../codec/records/types.js'
import type { BrokerError } from '../frame/broker-error.js'
import { ErrorCode } from '../schemas/errors.js'
import { errorAt } from './common.js'

export interface PartitionPart extends DecodedBatches {
  /** Of the batch after `batches`. */
  error: BrokerError | null
  /** The offset after what was read. */
  nextOffset: bigint
  /** The bytes that are left for a later part, since this one reached the limits. */
  unreadBytes: number
}

/** The `DecodeError` that is an error's cause has a stack. */
const ERROR_ELEMENTS = 16

function codeFor({ code }: DecodeError): number {
  if (code === 'LIMIT_EXCEEDED') return ErrorCode.RECORD_LIST_TOO_LARGE
  return code === 'UNSUPPORTED_COMPRESSION' ? ErrorCode.UNSUPPORTED_COMPRESSION_TYPE : ErrorCode.CORRUPT_MESSAGE
}

/** A partition whose bytes cannot be read fails alone, with Kafka's nearest code and the `DecodeError` as its cause. */
export function unreadableBatch(cause: DecodeError, place: string): BrokerError {
  return errorAt(`${place}: ${cause.message}`, codeFor(cause), { cause })
}

/**
 * Reads one partition's batches in parts, each as far as the budget of `settings` allows. A batch with more elements than
 * a whole budget is split between parts, so that it cannot block its partition.
 */
export class PartitionReader {
  readonly #bytes: Uint8Array
  readonly #settings: DecodeSettings
  readonly #place: () => string
  #walker: BatchWalker | undefined
  #nextOffset: bigint
  #splitBatch: BatchHeader | undefined
  /** The walker is on a record that the last part had no room for. */
  #holdsRecord = false

  constructor(bytes: Uint8Array | null, fromOffset: bigint, settings: DecodeSettings, place: () => string) {
    this.#bytes = bytes ?? NO_BYTES
    this.#nextOffset = fromOffset
    this.#settings = settings
    this.#place = place
  }

  /** While the result has `unreadBytes`, it can be called again after `settings.spent.reset()`. */
  read(): PartitionPart {
    const part: PartitionPart = { batches: [], missingBytes: 0, error: null, nextOffset: 0n, unreadBytes: 0 }
    try {
      if (this.#bytes.length > 0) this.#fill(part, (this.#walker ??= new BatchWalker(this.#bytes, this.#settings)))
    } catch (cause) {
      if (!(cause instanceof DecodeError)) throw cause
      part.error = unreadableBatch(cause, this.#place())
      this.#settings.spent.elements += ERROR_ELEMENTS
    }
    part.nextOffset = this.#nextOffset
    return part
  }

  #fill(part: PartitionPart, walker: BatchWalker): void {
    const { spent } = this.#settings
    while (!spent.isOver) {
      const isFirst = spent.isNothing
      try {
        const batch = this.#splitBatch ? this.#piece(walker, this.#splitBatch) : readBatch(walker)
        if (batch === undefined) return void (part.missingBytes = walker.missingBytes)
        part.batches.push(batch)
        const end = this.#splitBatch ? batch.records.at(-1)!.offset + 1n : batch.nextOffset
        if (end > this.#nextOffset) this.#nextOffset = end
        spent.isOver = this.#splitBatch !== undefined
      } catch (error) {
        if (!(error instanceof DecodeError) || error.code !== 'LIMIT_EXCEEDED' || this.#splitBatch) throw error
        if (isFirst && error.path.endsWith('.records')) throw error
        walker.rewind()
        if (isFirst) {
          spent.reset()
          this.#splitBatch = walker.nextBatch()
        } else spent.isOver = true
      }
    }
    part.unreadBytes = this.#splitBatch ? walker.bytesFromBatch : walker.bytesLeft
  }

  /** The next records of a split batch: at least one, unless the batch ends. */
  #piece(walker: BatchWalker, header: BatchHeader): RecordBatch {
    const { spent, maxElements } = this.#settings
    const records: KafkaRecord[] = []
    while (this.#holdsRecord || walker.recordsLeft > 0) {
      if (!this.#holdsRecord) {
        walker.nextRecord()
        // An earlier fetch has read these.
        if (walker.offset() < this.#nextOffset) continue
      }
      this.#holdsRecord = records.length > 0 && spent.elements + 1 + walker.headerElements > maxElements
      if (this.#holdsRecord) return { ...header, records }
      walker.count(1)
      records.push(recordAt(walker))
    }
    this.#splitBatch = undefined
    return { ...header, records }
  }
}
