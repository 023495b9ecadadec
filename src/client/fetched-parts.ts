// A few kilobytes may decompress to millions of records, so a subscription decodes a response in parts.

import { NO_BYTES } from '../codec/bytes.js'
import { DecodeError } from '../codec/errors.js'
import { BatchWalker } from '../codec/records/batch-walker.js'
import { DecodeSettings, type DecodeBatchesOptions } from '../codec/records/decode-options.js'
import { recordAt } from '../codec/records/decode.js'
import type { BatchHeader, KafkaRecord } from '../codec/records/types.js'
import { unreadableBatch } from '../rsp/partition-reader.js'
import { BatchFilter, type AbortedTransaction } from '../rsp/visible-records.js'
import type { OffsetAndEpoch } from './position.js'

/** Its batches all have one leader epoch, and `offset` is the next to read after it. */
export interface Part extends OffsetAndEpoch {
  /** Empty if only markers or aborted records were passed. */
  records: KafkaRecord[]
}

/** In batches, records and headers. A part ends soon after this many, and then holds some tens of megabytes. */
const PART_ELEMENTS = 50_000
/** Inflated bytes and header keys count as an element for each this many. */
const BYTES_PER_ELEMENT = 256

/** Decodes one partition's bytes part by part, and filters the records as `rsp.fetched` does. */
export class FetchedParts {
  readonly #settings: DecodeSettings
  readonly #walker: BatchWalker
  readonly #filter: BatchFilter
  readonly #fetchOffset: bigint
  readonly #place: string
  readonly #maxRecordElements: number
  #offset: bigint
  /** The batch that is being read. */
  #batch: { header: BatchHeader; isVisible: boolean } | undefined
  #elements = 0
  #failure: Error | undefined

  constructor(
    bytes: Uint8Array | null,
    fetchOffset: bigint,
    aborted: readonly AbortedTransaction[],
    options: DecodeBatchesOptions,
    place: string,
  ) {
    this.#settings = new DecodeSettings(options)
    this.#walker = new BatchWalker(bytes ?? NO_BYTES, this.#settings)
    this.#filter = new BatchFilter(aborted)
    this.#fetchOffset = this.#offset = fetchOffset
    this.#place = place
    this.#maxRecordElements = options.maxElements ?? PART_ELEMENTS
  }

  /** After the last part: whether the bytes held only a truncated first batch. */
  get isCutOff(): boolean {
    return this.#walker.missingBytes > 0 && this.#walker.nextOffset === undefined
  }

  /** Undefined when none is left. A batch that cannot be read throws, after the parts before it. */
  next(): Part | undefined {
    if (this.#failure !== undefined) throw this.#failure
    const records: KafkaRecord[] = []
    let leaderEpoch: number | undefined
    let goodCount = 0
    try {
      for (this.#elements = 0; this.#elements < PART_ELEMENTS || leaderEpoch === undefined;) {
        const batch = (this.#batch ??= this.#open())
        if (
          batch === undefined ||
          (leaderEpoch ?? batch.header.partitionLeaderEpoch) !== batch.header.partitionLeaderEpoch
        )
          break
        const offset = this.#read(batch.header, batch.isVisible, records)
        goodCount = records.length
        if (offset > this.#offset) [this.#offset, leaderEpoch] = [offset, batch.header.partitionLeaderEpoch]
        else if (goodCount > 0) leaderEpoch ??= batch.header.partitionLeaderEpoch
      }
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error
      this.#failure = unreadableBatch(error, this.#place)
      if (leaderEpoch === undefined) throw this.#failure
      records.length = goodCount
    }
    return leaderEpoch === undefined ? undefined : { records, offset: this.#offset, leaderEpoch }
  }

  #open(): { header: BatchHeader; isVisible: boolean } | undefined {
    const [walker, settings] = [this.#walker, this.#settings]
    settings.spent.reset()
    const header = walker.nextCountedBatch()
    if (header === undefined) return undefined
    this.#elements += 1 + settings.spent.decompressedBytes / BYTES_PER_ELEMENT
    let markerKey: Uint8Array | null = null
    if (header.control && walker.recordsLeft > 0) {
      walker.nextRecord()
      markerKey = walker.parser.view(walker.parser.keyStart, walker.parser.keyLength)
    }
    // Brokers send whole batches, which may end before the fetch offset.
    return { header, isVisible: this.#filter.shows(header, markerKey) && header.nextOffset > this.#fetchOffset }
  }

  /** Gives the offset to read next. */
  #read(header: BatchHeader, isVisible: boolean, records: KafkaRecord[]): bigint {
    const walker = this.#walker
    const startsEarly = header.baseOffset < this.#fetchOffset
    // The decompressed batch is in memory anyway, so its size does not count here, or a part would get only a few
    // records.
    for (let elements = 0; isVisible && walker.recordsLeft > 0; this.#elements++) {
      if (elements++ >= PART_ELEMENTS) return records.at(-1)!.offset + 1n
      walker.nextRecord()
      if (startsEarly && walker.offset() < this.#fetchOffset) elements--
      else {
        if (walker.parser.headerCount > 0) elements += this.#countHeaders()
        records.push(recordAt(walker))
      }
    }
    this.#batch = undefined
    return header.nextOffset
  }

  #countHeaders(): number {
    const { headerCount, headerKeyBytes, position } = this.#walker.parser
    const elements = headerCount + Math.floor(headerKeyBytes / BYTES_PER_ELEMENT)
    this.#elements += elements
    if (elements <= this.#maxRecordElements) return elements
    const reason = `the record at offset ${this.#walker.offset()} has ${headerCount} headers with ${headerKeyBytes} bytes of keys; set maxElements to read it`
    throw new DecodeError('LIMIT_EXCEEDED', reason, position, { path: 'headers' })
  }
}
