import { MAX_DECOMPRESSED_BYTES, type Spent } from '../budget.js'
import { BUILT_IN_CODECS } from '../compression/built-in.js'
import type { CompressionCodec, Inflated } from '../compression/codec.js'
import { printable } from '../describe.js'
import { DecodeError, invalidValue } from '../errors.js'
import { checkBytes, checkKeys, checkLimit, orDefault } from '../values.js'

export type Codecs = Partial<Record<CompressionCodec['name'], Pick<CompressionCodec, 'decompress'>>>

/** No codec makes more of one byte than zstd, which writes 128 KiB in four. */
const MAX_RATIO = 1 << 15

/** Decompresses batches out of one budget. */
export class Inflater {
  private readonly spent: Spent
  private readonly codecs: Codecs | undefined
  private readonly maxBytes: number
  private readonly isLenient: boolean

  constructor(codecs: Codecs | undefined, maxBytes: number | undefined, isLenient: boolean, spent: Spent) {
    this.spent = spent
    this.isLenient = isLenient
    this.codecs = codecs === undefined ? undefined : checkCodecs(codecs)
    this.maxBytes = checkLimit('maxDecompressedBytes', orDefault(maxBytes, MAX_DECOMPRESSED_BYTES))
  }

  /** `offset` is where `compressed` starts, for errors. */
  inflate(name: CompressionCodec['name'], compressed: Uint8Array, magic: number, offset: number): Inflated {
    const { spent } = this
    const [own, bytesLeft] = [this.codecs?.[name], Math.max(0, this.maxBytes - spent.decompressedBytes)]
    let inflated: Inflated
    try {
      inflated = own
        ? { content: own.decompress(compressed, bytesLeft, magic), end: compressed.length }
        : BUILT_IN_CODECS[name].inflate(compressed, bytesLeft, magic, this.isLenient)
    } catch (cause) {
      // A failure takes time too. The first is free, so that one bad partition does not starve the others.
      if (spent.hasFailedToDecompress) spent.decompressedBytes += Math.min(bytesLeft, compressed.length * MAX_RATIO)
      spent.hasFailedToDecompress = true
      if (cause instanceof DecodeError && cause.code === 'LIMIT_EXCEEDED') throw this.tooLarge(offset)
      const [detail, at] =
        cause instanceof DecodeError
          ? [cause.reason, Math.min(cause.offset, compressed.length)]
          : [printable(cause instanceof Error ? cause.message : String(cause)), 0]
      throw new DecodeError('MALFORMED', `bad ${name} data: ${detail}`, offset + at, { path: 'records', cause })
    }
    if (checkBytes(`codecs.${name}.decompress()`, inflated.content).length > bytesLeft) throw this.tooLarge(offset)
    spent.decompressedBytes += inflated.content.length
    return inflated
  }

  private tooLarge(offset: number): DecodeError {
    const reason = `the batches inflate past maxDecompressedBytes, which is ${this.maxBytes}`
    return new DecodeError('LIMIT_EXCEEDED', reason, offset, { path: 'records' })
  }
}

function checkCodecs(codecs: Codecs): Codecs {
  for (const [name, codec] of Object.entries(checkKeys('codecs', codecs, ['gzip', 'snappy', 'lz4', 'zstd']))) {
    if (codec !== undefined && typeof codec?.decompress !== 'function') {
      throw invalidValue(`codecs.${name}`, 'a codec has a `decompress` function')
    }
  }
  return codecs
}
