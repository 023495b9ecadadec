export type { Compression } from '../compression/built-in.js'
export type { CompressionCodec, CompressionName } from '../compression/codec.js'
export { BatchBuilder, type BatchBuilderOptions } from './batch-builder.js'
export { encodeControlBatch, type ControlBatchOptions, type TxnOutcome } from './control.js'
export { RecordCursor } from './cursor.js'
export type { DecodeBatchesOptions } from './decode-options.js'
export { decodeBatches, type DecodedBatches } from './decode.js'
export type { EncodeBatchOptions, FinishBatchOptions } from './encode-options.js'
export { encodeBatch, encodeBatchInto } from './encode.js'
export { partitionFor } from './partitioner.js'
export { scanBatches } from './scan.js'
export { nextSequence } from './sequence.js'
export { stampBatch, type BatchStamp } from './stamp.js'
export type {
  BatchHeader,
  KafkaRecord,
  Magic,
  RecordBatch,
  RecordData,
  RecordHeader,
  RecordInit,
  ScannedBatch,
} from './types.js'
