import { spentOn } from '../budget.js'
import { BatchWalker } from './batch-walker.js'
import { DecodeSettings, type DecodeBatchesOptions } from './decode-options.js'
import { refuseTooMany, statedElementsAt } from './scan.js'
import type { KafkaRecord, RecordBatch } from './types.js'
import { readUsualRecords } from './read-usual.js'

export interface DecodedBatches {
  batches: RecordBatch[]
  /**
   * What a cut-off last batch lacks, or 0. Where even its length is cut off, this is only a lower bound. The padding that
   * a broker adds when it converts to an older magic does not count.
   */
  missingBytes: number
}

/** The walker's current record. */
export function recordAt(walker: BatchWalker): KafkaRecord {
  const { parser } = walker
  if (parser.headerCount > 0) walker.count(walker.headerElements)
  return {
    offset: walker.offset(),
    timestamp: walker.timestamp(),
    key: parser.view(parser.keyStart, parser.keyLength),
    value: parser.view(parser.valueStart, parser.valueLength),
    headers: parser.headers(),
  }
}

/** Undefined when no whole batch is left. */
export function readBatch(walker: BatchWalker): RecordBatch | undefined {
  const batch = walker.nextCountedBatch() as RecordBatch | undefined
  if (batch === undefined) return undefined
  const records = new Array<KafkaRecord>(walker.recordsLeft)
  let mayBeUsual = batch.magic === 2 && batch.timestampType === 'create_time'
  for (let index = 0; index < records.length; index++) {
    if (mayBeUsual) {
      const first = index
      index = readUsualRecords(walker, batch, records, index)
      walker.recordsLeft = records.length - index
      // Two other records in a row, and the rest are probably like them.
      mayBeUsual = index > first || first === 0
    }
    walker.nextRecord()
    records[index] = recordAt(walker)
  }
  batch.records = records
  return batch
}

export function decodeBatchesWith(bytes: Uint8Array, settings: DecodeSettings): DecodedBatches {
  const walker = new BatchWalker(bytes, settings)
  refuseTooMany(walker.view, settings.maxElements, statedElementsAt)
  const batches: RecordBatch[] = []
  for (let batch; (batch = readBatch(walker)) !== undefined;) batches.push(batch)
  return { batches, missingBytes: walker.missingBytes }
}

/**
 * Reads every whole batch in a partition's bytes, of any magic and codec, control batches too. Keys and values are
 * views into `bytes`, or into what a batch inflated to.
 *
 * It also reads gzip and zstd with several members or frames, librdkafka's raw snappy blocks, and lz4 with any block
 * size, content size and checksums.
 */
export function decodeBatches(bytes: Uint8Array, options?: DecodeBatchesOptions): DecodedBatches {
  return decodeBatchesWith(bytes, new DecodeSettings(options, spentOn(bytes)))
}
