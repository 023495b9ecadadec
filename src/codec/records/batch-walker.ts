import { elementsOfText } from '../budget.js'
import { dataViewOf, viewOf } from '../bytes.js'
import type { DeviationCode } from '../deviations.js'
import { DecodeError, joinPath } from '../errors.js'
import { checkBytes } from '../values.js'
import { verifyCrc } from './batch-crc.js'
import type { DecodeSettings } from './decode-options.js'
import * as layout from './layout.js'
import { openWrapper } from './legacy-wrapper.js'
import { RecordParser } from './record-parser.js'
import { headerAt, missingBytesAt, statedElementsAt, tooManyAt, wholeBatchSize } from './scan.js'
import type { BatchHeader } from './types.js'

/** Opens a partition's batches one by one, and steps a parser through the records of each. */
export class BatchWalker {
  readonly parser: RecordParser
  readonly view: DataView
  batch: BatchHeader | undefined
  batchIndex = -1
  recordsLeft = 0
  nextOffset: bigint | undefined
  missingBytes = 0

  private readonly input: Uint8Array
  private readonly settings: DecodeSettings
  private batchStart = 0
  private batchEnd = 0
  private isInflated = false
  private firstLegacyOffset = 0n
  private lastTimestampDelta: number | bigint = 0
  private lastTimestamp = 0n

  constructor(input: Uint8Array, settings: DecodeSettings) {
    this.input = checkBytes('bytes', input)
    this.view = dataViewOf(input)
    this.settings = settings
    const looksForDeviations = settings.refusesDeviations || settings.onDeviation !== undefined
    this.parser = new RecordParser((code, path, offset) => this.tolerates(code, path, offset), looksForDeviations)
  }

  /** The bytes after the current batch. */
  get bytesLeft(): number {
    return this.input.length - this.batchEnd
  }

  /** The bytes from the start of the current batch. */
  get bytesFromBatch(): number {
    return this.input.length - this.batchStart
  }

  get elementsLeft(): number {
    return this.settings.maxElements - this.settings.spent.elements
  }

  /** What the current record's headers count as. */
  get headerElements(): number {
    const { headerCount, headerKeyBytes } = this.parser
    return headerCount === 0 ? 0 : headerCount + elementsOfText(headerKeyBytes)
  }

  /** What the next batch's header says that it holds, with itself. 0 if there is no whole one. */
  get nextBatchElements(): number {
    if (this.bytesLeft < layout.LENGTH_END) return 0
    const size = layout.LENGTH_END + this.view.getInt32(this.batchEnd + layout.LENGTH_AT)
    return size > this.bytesLeft ? 0 : statedElementsAt(this.view, this.batchEnd, size)
  }

  /** Like `nextBatch`, and counts the batch and its records against `maxElements`: by its header, before it is inflated. */
  nextCountedBatch(): BatchHeader | undefined {
    if (this.nextBatchElements > Math.max(0, this.elementsLeft)) {
      this.stepToBatch()
      throw this.tooMany()
    }
    const batch = this.nextBatch()
    if (batch !== undefined) this.count(1 + batch.recordCount)
    return batch
  }

  /** Undefined when no whole batch is left. */
  nextBatch(): BatchHeader | undefined {
    this.stepToBatch()
    try {
      return (this.batch = this.openBatch())
    } catch (error) {
      throw this.located(error, '')
    }
  }

  /** Goes back to before the current batch, such as one that passed a limit. */
  rewind(): void {
    this.batchIndex--
    this.batchEnd = this.batchStart
  }

  /** To be called while `recordsLeft` is above 0. */
  nextRecord(): void {
    const { parser } = this
    const batch = this.batch!
    try {
      if (batch.magic === 2) parser.parseRecord()
      else parser.parseLegacyMessage(batch.magic, this.firstLegacyOffset, batch.baseTimestamp)
    } catch (error) {
      throw this.located(error, this.recordPath())
    }
    if (--this.recordsLeft === 0 && parser.position !== parser.end) throw this.located(this.bytesAfterRecords(), '')
  }

  /** To be called before that many objects are made for the current batch. */
  count(elements: number): void {
    if (elements > this.elementsLeft) throw this.tooMany()
    this.settings.spent.elements += elements
  }

  tooMany(): DecodeError {
    return tooManyAt(this.settings.maxElements, this.batchIndex, this.batchStart)
  }

  offset(): bigint {
    return BigInt.asIntN(64, this.batch!.baseOffset + BigInt(this.parser.offsetDelta))
  }

  timestamp(): bigint {
    const batch = this.batch!
    if (batch.timestampType === 'log_append_time') return batch.maxTimestamp
    const delta = this.parser.timestampDelta
    // Neighbours often share a millisecond.
    if (delta !== this.lastTimestampDelta) {
      this.lastTimestampDelta = delta
      this.lastTimestamp = BigInt.asIntN(64, batch.baseTimestamp + BigInt(delta))
    }
    return this.lastTimestamp
  }

  private stepToBatch(): void {
    this.batchIndex++
    this.batchStart = this.batchEnd
    this.isInflated = false
    this.recordsLeft = 0
  }

  private openBatch(): BatchHeader | undefined {
    const start = this.batchStart
    const size = wholeBatchSize(this.view, start)
    if (size === undefined) {
      this.missingBytes = missingBytesAt(this.view, start)
      return undefined
    }
    const batch = headerAt(this.view, start, size)
    this.batchEnd = start + size
    if (this.settings.checkCrc) verifyCrc(this.input, start, this.batchEnd)
    if (batch.magic === 2) this.openRecords(batch)
    else this.openLegacyMessage(batch)
    this.recordsLeft = batch.recordCount
    this.nextOffset = batch.nextOffset
    this.lastTimestampDelta = 0
    this.lastTimestamp = batch.baseTimestamp
    return batch
  }

  private openRecords(batch: BatchHeader): void {
    const { parser } = this
    const start = this.batchStart + layout.RECORDS_AT
    // The log cleaner leaves empty batches with nothing to inflate.
    if (batch.compression === 'none' || start === this.batchEnd)
      parser.open(this.input, start, this.batchEnd, this.view)
    else this.openInflated(batch, start, this.batchEnd)

    const { recordCount } = batch
    const size = parser.end - parser.position
    if (recordCount < 0 || recordCount * layout.MIN_RECORD_BYTES > size) {
      this.isInflated = false
      const at = this.batchStart + layout.RECORD_COUNT_AT
      throw new DecodeError('MALFORMED', `${size} bytes cannot hold ${recordCount} records`, at, {
        path: 'recordCount',
      })
    }
    if (recordCount === 0 && size > 0) throw this.bytesAfterRecords()
  }

  private openLegacyMessage(batch: BatchHeader): void {
    const { parser } = this
    parser.open(this.input, this.batchStart, this.batchEnd, this.view)
    this.firstLegacyOffset = batch.baseOffset
    if (batch.compression === 'none') return
    parser.parseLegacyMessage(batch.magic, 0n, 0n)
    this.openInflated(batch, parser.valueStart, parser.valueStart + Math.max(0, parser.valueLength))
    this.firstLegacyOffset = openWrapper(batch, parser.bytes, this.settings.checkCrc)
  }

  private openInflated({ compression, magic }: BatchHeader, start: number, end: number): void {
    const name = compression as Exclude<typeof compression, 'none'>
    const { content, end: used } = this.settings.inflater.inflate(name, viewOf(this.input, start, end), magic, start)
    if (start + used < end && !this.tolerates('TRAILING_BYTES', 'records', start + used)) {
      const reason = `bad ${name} data: ${end - start - used} bytes follow it`
      throw new DecodeError('MALFORMED', reason, start + used, { path: 'records' })
    }
    this.parser.open(content, 0, content.length)
    this.isInflated = true
  }

  private tolerates(code: DeviationCode, path: string, offset: number): boolean {
    if (this.settings.refusesDeviations) return false
    this.settings.onDeviation?.({
      code,
      path: this.pathOf(this.recordPath(), path),
      offset: this.isInflated ? this.batchStart : offset,
    })
    return true
  }

  private recordPath(): string {
    return this.recordsLeft === 0 ? '' : `records[${this.batch!.recordCount - this.recordsLeft}]`
  }

  private pathOf(part: string, field: string): string {
    return joinPath(joinPath(`batches[${this.batchIndex}]`, part), field)
  }

  private bytesAfterRecords(): DecodeError {
    const { position, end } = this.parser
    return new DecodeError('MALFORMED', `${end - position} bytes follow the last record`, position)
  }

  private located(error: unknown, part: string): unknown {
    if (!(error instanceof DecodeError)) return error
    const place = { path: this.pathOf(part, error.path), cause: error.cause }
    if (!this.isInflated) return new DecodeError(error.code, error.reason, error.offset, place)
    const reason = `${error.reason}, at byte ${error.offset} of what the batch inflates to`
    return new DecodeError(error.code, reason, this.batchStart, place)
  }
}
