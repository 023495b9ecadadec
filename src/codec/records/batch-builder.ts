import { codecToWrite } from '../compression/built-in.js'
import { KafkaWireError, within } from '../errors.js'
import { checkKeys, checkLimit, orDefault } from '../values.js'
import { FINISH_OPTIONS, batchFieldsOf, type FinishBatchOptions } from './encode-options.js'
import { RecordWriter, noRecords } from './record-writer.js'
import type { RecordInit } from './types.js'
import { batchOf } from './write-batch.js'

export interface BatchBuilderOptions {
  /** For the batch before compression, with its header. The default is no limit. */
  maxBytes?: number
}

const FIRST_BYTES = 1024
/** Each larger buffer is an allocation of its own, so a batch that outgrows the first goes straight to a usual size. */
const SECOND_BYTES = 16 << 10
const MAX_BATCH_BYTES = 0x7fffffff

/** Fills a batch of magic 2 record by record, up to a size. */
export class BatchBuilder {
  private readonly writer = new RecordWriter({ magic: 2, baseOffset: undefined, renumber: false })
  private readonly maxBytes: number
  private isFinished = false

  constructor(options: BatchBuilderOptions = {}) {
    const { maxBytes } = checkKeys('options', options, ['maxBytes'])
    this.maxBytes = Math.min(checkLimit('maxBytes', orDefault(maxBytes, Infinity)), MAX_BATCH_BYTES)
  }

  /** What the batch takes before compression, with its header. */
  get size(): number {
    return this.writer.end
  }

  get count(): number {
    return this.writer.count
  }

  /**
   * Writes the record at once, so its buffers may be reused. It gives false if the batch would pass `maxBytes`, but an
   * empty one takes any record. A refusal or an error leaves the batch as it was.
   */
  append(record: RecordInit): boolean {
    const { writer, maxBytes } = this
    if (this.isFinished)
      throw new KafkaWireError('ILLEGAL_ARGUMENT', 'the batch is finished, so append to a new builder')
    writer.now = undefined
    try {
      while (!writer.append(record, writer.bytes.length)) {
        if (writer.neededEnd > maxBytes && writer.count > 0) return false
        const larger = writer.count === 0 ? FIRST_BYTES : Math.max(SECOND_BYTES, writer.bytes.length * 2)
        writer.moveTo(Math.max(writer.neededEnd, Math.min(maxBytes, larger)))
      }
      return true
    } catch (error) {
      throw within(error, 'record')
    }
  }

  /** The bytes that `encodeBatch` gives for these records. It may be called again, as with a new epoch and sequence. */
  finish(options: FinishBatchOptions = {}): Uint8Array<ArrayBuffer> {
    const { compression, compressionLevel } = checkKeys('options', options, FINISH_OPTIONS)
    const codec = codecToWrite(compression, compressionLevel)
    const fields = batchFieldsOf(options)
    if (this.count === 0) throw noRecords()
    this.writer.checkLastOffset()
    const batch = batchOf(this.writer, codec, fields)
    this.isFinished = true
    return batch
  }
}
