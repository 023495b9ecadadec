import { allocate } from '#platform'
import { DecodeError } from '../errors.js'

export type CompressionName = 'none' | 'gzip' | 'snappy' | 'lz4' | 'zstd'

/** Compresses the records of one batch. Both calls are synchronous, and neither may keep its input. */
export interface CompressionCodec {
  /** The format that it writes, which decides the bits in the batch's header. */
  readonly name: Exclude<CompressionName, 'none'>
  /** `level` is the caller's `compressionLevel`, if there is one. */
  compress(bytes: Uint8Array, magic: number, level?: number): Uint8Array
  /** Throws on bad input, and should stop as soon as the output would pass `maxBytes`. */
  decompress(bytes: Uint8Array, maxBytes: number, magic: number): Uint8Array
}

export interface Inflated {
  content: Uint8Array
  /** Where the compressed stream ends. Java overlooks bytes after some kinds. */
  end: number
}

export interface Compressor extends Omit<CompressionCodec, 'decompress'> {
  /** Memory from which it compresses with no copy. Its result for such content lasts only until its next call. */
  room?(): Uint8Array | undefined
}

export interface BuiltInCodec extends Compressor {
  inflate(bytes: Uint8Array, maxBytes: number, magic: number, isLenient: boolean): Inflated
}

/** A name's index is its number on the wire. */
export const COMPRESSION_NAMES: readonly CompressionName[] = ['none', 'gzip', 'snappy', 'lz4', 'zstd']

export function tooLarge(): DecodeError {
  return new DecodeError('LIMIT_EXCEEDED', 'the records inflate past maxDecompressedBytes', 0)
}

export function malformed(reason: string, offset: number): DecodeError {
  return new DecodeError('MALFORMED', reason, offset)
}

export function cutOff(what: string, offset: number): DecodeError {
  return new DecodeError('TRUNCATED', `cut off in ${what}`, offset)
}

export function withinLimit<Output>(output: Output | undefined): Output {
  if (output === undefined) throw tooLarge()
  return output
}

/** Records are views, which would keep the spare room of `output` alive, and expose what that memory held before. */
export function filledPart(output: Uint8Array, length: number): Uint8Array {
  if (length * 2 >= output.length) return output.fill(0, length).subarray(0, length)
  const content = allocate(length)
  content.set(output.subarray(0, length))
  return content
}
