import { spentOn } from '../budget.js'
import { invalidValue } from '../errors.js'
import { BatchWalker } from './batch-walker.js'
import { DecodeSettings, type DecodeBatchesOptions } from './decode-options.js'
import type { RecordParser } from './record-parser.js'
import type { BatchHeader, RecordHeader } from './types.js'

/**
 * Walks the records that `decodeBatches` gives, markers too, with the same checks and no allocation for a record of
 * magic 2. Its properties describe the current record. Those of type `number` cost nothing, and `offset`, `timestamp`,
 * `key`, `value` and `headers` allocate when they are read.
 */
export class RecordCursor {
  private readonly walker: BatchWalker
  private readonly parser: RecordParser
  private readonly settings: DecodeSettings
  private failure: { error: unknown } | undefined

  constructor(bytes: Uint8Array, options?: DecodeBatchesOptions)
  /** @internal */
  constructor(bytes: Uint8Array, settings: DecodeSettings)
  constructor(bytes: Uint8Array, options?: DecodeBatchesOptions) {
    this.settings = options instanceof DecodeSettings ? options : new DecodeSettings(options, spentOn(bytes))
    this.walker = new BatchWalker(bytes, this.settings)
    this.parser = this.walker.parser
  }

  /** Moves to the next record, and says false when there is none. After it has thrown, it throws again. */
  next(): boolean {
    const { walker } = this
    if (this.failure !== undefined) throw this.failure.error
    try {
      while (walker.recordsLeft === 0) if (walker.nextBatch() === undefined) return false
      walker.nextRecord()
      return true
    } catch (error) {
      this.failure = { error }
      throw error
    }
  }

  /** The current record's batch. It is the same object until the next batch. */
  get batch(): BatchHeader {
    return this.current().batch!
  }

  /** The record's offset less `batch.baseOffset`. */
  get offsetDelta(): number {
    return this.parser.offsetDelta
  }

  /** What `keyStart` and `valueStart` point into: the input, or what the batch inflated to. */
  get bytes(): Uint8Array {
    return this.parser.bytes
  }

  get keyStart(): number {
    return this.parser.keyStart
  }

  /** -1 for null. */
  get keyLength(): number {
    return this.parser.keyLength
  }

  get valueStart(): number {
    return this.parser.valueStart
  }

  /** -1 for null. */
  get valueLength(): number {
    return this.parser.valueLength
  }

  get headerCount(): number {
    return this.parser.headerCount
  }

  get offset(): bigint {
    return this.current().offset()
  }

  get timestamp(): bigint {
    return this.current().timestamp()
  }

  get key(): Uint8Array | null {
    return this.current().parser.view(this.keyStart, this.keyLength)
  }

  get value(): Uint8Array | null {
    return this.current().parser.view(this.valueStart, this.valueLength)
  }

  get headers(): RecordHeader[] {
    // The cursor keeps nothing, so the limit is for one record.
    const walker = this.current()
    if (walker.headerElements > this.settings.maxElements) throw walker.tooMany()
    return this.parser.headers()
  }

  /** Once `next` has said false: where to fetch next, past empty batches too. Undefined if no batch was whole. */
  get nextOffset(): bigint | undefined {
    return this.walker.nextOffset
  }

  /** Once `next` has said false: what a cut-off last batch lacks. */
  get missingBytes(): number {
    return this.walker.missingBytes
  }

  private current(): BatchWalker {
    if (this.walker.batch !== undefined && this.failure === undefined) return this.walker
    throw invalidValue('', 'the cursor is not on a record: read it only after next() has said true')
  }
}
