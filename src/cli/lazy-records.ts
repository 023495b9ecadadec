// Records and headers one at a time, since a few kilobytes can inflate to millions of either.

import type { DecodeOptions } from '../codec/decode-options.js'
import type { BatchWalker } from '../codec/records/batch-walker.js'
import { DecodeSettings } from '../codec/records/decode-options.js'
import type { KafkaRecord } from '../codec/records/types.js'
import { headersAt } from '../inspect/explain-batches.js'
import { budget } from './budget.js'
import { asText } from './json-writer.js'

export interface LazyRecord extends Omit<KafkaRecord, 'headers'> {
  headers: Iterable<{ key: ReturnType<typeof asText>; value: Uint8Array | null }>
}

/** For one batch. Its records are made one at a time, so any number of them fits. */
export function batchSettings(onDeviation?: DecodeOptions['onDeviation']): DecodeSettings {
  const { maxDecompressedBytes } = budget
  return new DecodeSettings({ maxElements: Infinity, maxDecompressedBytes, lenient: true, onDeviation })
}

function* headersOf(bytes: Uint8Array, at: number): LazyRecord['headers'] {
  for (const { key, value } of headersAt(bytes, at)) yield { key: asText(key), value }
}

/** The rest of the walker's batch, which was checked. */
export function* recordsOf(walker: BatchWalker): Generator<LazyRecord> {
  const { parser } = walker
  while (walker.recordsLeft > 0) {
    walker.nextRecord()
    const { bytes, keyStart, keyLength, valueStart, valueLength, headerCount } = parser
    yield {
      offset: walker.offset(),
      timestamp: walker.timestamp(),
      key: parser.view(keyStart, keyLength),
      value: parser.view(valueStart, valueLength),
      headers: headerCount === 0 ? [] : headersOf(bytes, valueStart + Math.max(0, valueLength)),
    }
  }
}
