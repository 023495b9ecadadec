// A few kilobytes may decompress to millions of records, so a subscription decodes a response in parts.

import { ELEMENT_BYTES } from '../codec/budget.js'
import { NO_BYTES, dataViewOf } from '../codec/bytes.js'
import { DecodeError, KafkaWireError } from '../codec/errors.js'
import { BatchWalker } from '../codec/records/batch-walker.js'
import { DecodeSettings, type DecodeBatchesOptions } from '../codec/records/decode-options.js'
import { recordAt } from '../codec/records/decode.js'
import { headerAt, missingBytesAt, wholeBatchSize } from '../codec/records/scan.js'
import type { BatchHeader, KafkaRecord } from '../codec/records/types.js'
import { Scope } from '../common/scope.js'
import { unreadableBatch } from '../rsp/partition-reader.js'
import { BatchFilter, type AbortedTransaction } from '../rsp/visible-records.js'
import type { OffsetAndEpoch } from './position.js'
import type { ReadShare } from './read-budget.js'

/** Its batches all have one leader epoch, and `offset` is the next to read after it. */
export interface Part extends OffsetAndEpoch {
  /** Empty if only markers or aborted records were passed. */
  records: KafkaRecord[]
}

/** What stays the same for all of a subscription's responses. */
export interface PartSource {
  place: string
  decode: DecodeBatchesOptions
  share: ReadShare
  ended: AbortSignal
  /** How long a record may wait for the budget. */
  timeoutMs: number
}

/** A walker's place between two records of a batch. */
interface Bookmark {
  position: number
  recordsLeft: number
}

interface OpenBatch {
  header: BatchHeader
  inflatedBytes: number
  /** Set if the walker has only a copy of the records before this one. */
  rest?: Bookmark
}

/** Decodes one partition's bytes part by part, and filters the records as `rsp.fetched` does. */
export class FetchedParts {
  hasMore: boolean
  /** The bytes hold only a truncated first batch. */
  readonly isCutOff: boolean

  readonly #source: PartSource
  readonly #settings: DecodeSettings
  readonly #walker: BatchWalker
  readonly #filter: BatchFilter
  #offset: bigint
  #batch: OpenBatch | undefined
  /** What the next record counts as, if that is more than a part may have. */
  #largeRecordElements = 0
  #failure: Error | undefined

  constructor(bytes: Uint8Array, fetchOffset: bigint, aborted: readonly AbortedTransaction[], source: PartSource) {
    this.#source = source
    this.#settings = new DecodeSettings(source.decode)
    this.#walker = new BatchWalker(bytes, this.#settings)
    this.#filter = new BatchFilter(aborted)
    this.#offset = fetchOffset
    const view = dataViewOf(bytes)
    this.hasMore = hasBatchPast(view, fetchOffset)
    this.isCutOff = !this.hasMore && wholeBatchSize(view, 0) === undefined && missingBytesAt(view, 0) > 0
  }

  get isInBatch(): boolean {
    return this.#batch !== undefined
  }

  /** Undefined if the offset has not moved. A batch that cannot be read throws, after the parts before it. */
  async next(): Promise<Part | undefined> {
    const { share, ended } = this.#source
    if (this.#failure !== undefined) throw this.#failure
    if (this.#largeRecordElements > 0) await this.#awaitLargeRecord()
    if (this.#isCopyRead) await share.awaitBytes(this.#batch!.inflatedBytes, ended)
    return share.inTurn(() => (ended.throwIfAborted(), this.#readPart()))
  }

  get #isCopyRead(): boolean {
    return this.#batch?.rest?.recordsLeft === this.#walker.recordsLeft
  }

  async #awaitLargeRecord(): Promise<void> {
    const { share, ended, timeoutMs, place } = this.#source
    const elements = this.#largeRecordElements
    if (elements > this.#settings.maxElements) throw unreadableBatch(this.#walker.tooMany(), place)
    try {
      await new Scope({ parent: ended, timeoutMs }).run((signal) => share.awaitElements(elements, signal))
    } catch (cause) {
      ended.throwIfAborted()
      const reason = `a record has ${elements} elements, and the records that other subscriptions hold leave no room for it within their common maxElements`
      throw new KafkaWireError('LIMIT_EXCEEDED', `${place}: ${reason}`, { cause })
    }
  }

  #readPart(): Part | undefined {
    const [{ share, place }, { spent, maxElements }] = [this.#source, this.#settings]
    const room = this.#largeRecordElements || Math.max(1, Math.min(share.elements, maxElements))
    const records: KafkaRecord[] = []
    let bytesLeft = Math.min(share.bytes, share.elements * ELEMENT_BYTES)
    let leaderEpoch: number | undefined
    let goodCount = 0
    spent.elements = this.#largeRecordElements = 0
    try {
      if (this.#isCopyRead) this.#reopen(this.#batch!)
      while (spent.elements < room && bytesLeft > 0) {
        const batch = (this.#batch ??= this.#open())
        const epoch = batch?.header.partitionLeaderEpoch
        if (batch === undefined || (leaderEpoch ?? epoch) !== epoch) break
        const isWhole = this.#readRecords(records, room)
        const offset = isWhole ? batch.header.nextOffset : (records[records.length - 1]?.offset ?? -1n) + 1n
        if (offset > this.#offset || records.length > goodCount) leaderEpoch = epoch
        if (offset > this.#offset) this.#offset = offset
        goodCount = records.length
        if (!isWhole) break
        this.#batch = undefined
        spent.elements++
        bytesLeft -= batch.inflatedBytes
      }
      this.hasMore = this.isInBatch || this.#walker.nextBatchElements > 0
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error
      this.#failure = unreadableBatch(error, place)
      records.length = goodCount
    }
    if (!this.isInBatch || this.#isCopyRead) this.#walker.parser.open(NO_BYTES, 0, 0)
    return leaderEpoch === undefined ? undefined : { records, offset: this.#offset, leaderEpoch }
  }

  /** False if records are left. */
  #readRecords(records: KafkaRecord[], room: number): boolean {
    const [walker, { spent }] = [this.#walker, this.#settings]
    const end = this.#batch!.rest?.recordsLeft ?? 0
    while (walker.recordsLeft > end) {
      const { position } = walker.parser
      walker.nextRecord()
      const elements = 1 + walker.headerElements
      if (spent.elements + elements > room) {
        if (spent.elements === 0) this.#largeRecordElements = elements
        this.#goTo({ position, recordsLeft: walker.recordsLeft + 1 })
        return false
      }
      spent.elements++
      records.push(recordAt(walker))
    }
    return end === 0
  }

  /** Leaves the walker at the first record that the reader should see. */
  #open(): OpenBatch | undefined {
    const [walker, { spent }] = [this.#walker, this.#settings]
    const { parser } = walker
    spent.decompressedBytes = 0
    const header = walker.nextBatch()
    if (header === undefined) return undefined
    let markerKey: Uint8Array | null = null
    if (header.control && walker.recordsLeft > 0) {
      walker.nextRecord()
      markerKey = parser.view(parser.keyStart, parser.keyLength)
    }
    if (!this.#filter.shows(header, markerKey)) walker.recordsLeft = 0
    // Brokers send whole batches, which may start or even end before the fetch offset.
    if (header.baseOffset < this.#offset) {
      const firstDelta = Number(this.#offset - header.baseOffset)
      this.#skipWhile(() => parser.offsetDelta < firstDelta)
    }
    const batch = { header, inflatedBytes: spent.decompressedBytes }
    this.#fit(batch)
    return batch
  }

  #reopen(batch: OpenBatch): void {
    this.#settings.spent.decompressedBytes = 0
    this.#walker.rewind()
    this.#walker.nextBatch()
    this.#goTo(batch.rest!)
    batch.rest = undefined
    this.#fit(batch)
  }

  /**
   * If the budget has no room for a decompressed batch, only a copy of its next records is kept. The rest is decompressed
   * again later, which is slow, but needs nothing from another reader.
   */
  #fit(batch: OpenBatch): void {
    const [{ share }, walker] = [this.#source, this.#walker]
    if (batch.inflatedBytes <= share.bytes || walker.recordsLeft === 0 || share.holdBytes(batch.inflatedBytes)) return
    const { parser, recordsLeft } = walker
    const start = parser.position
    const limit = start + share.bytes
    walker.nextRecord()
    this.#skipWhile(() => parser.position <= limit)
    if (walker.recordsLeft > 0) batch.rest = { position: parser.position, recordsLeft: walker.recordsLeft }
    parser.open(new Uint8Array(parser.bytes.subarray(start, parser.position)), 0, parser.position - start)
    walker.recordsLeft = recordsLeft
  }

  /** Stops before the first record that fails `test`, which looks at the parser. */
  #skipWhile(test: () => boolean): void {
    const walker = this.#walker
    while (walker.recordsLeft > 0) {
      const { position } = walker.parser
      walker.nextRecord()
      if (!test()) return this.#goTo({ position, recordsLeft: walker.recordsLeft + 1 })
    }
  }

  #goTo({ position, recordsLeft }: Bookmark): void {
    this.#walker.parser.position = position
    this.#walker.recordsLeft = recordsLeft
  }
}

/** True of a malformed batch too, so that reading it gives the error. */
function hasBatchPast(view: DataView, offset: bigint): boolean {
  try {
    for (let at = 0, size; (size = wholeBatchSize(view, at)) !== undefined; at += size)
      if (headerAt(view, at, size).nextOffset > offset) return true
    return false
  } catch {
    return true
  }
}
