import { checkMaxElements, type DecodeOptions } from '../elements.js'
import { checkBoolean, checkKeys, orDefault } from '../values.js'
import { Inflater, type Codecs } from './inflater.js'

export interface DecodeBatchesOptions extends DecodeOptions {
  /** The default is true. */
  checkCrc?: boolean
  /** For the whole call. The default is 256 MiB. */
  maxDecompressedBytes?: number
  /** Used in place of the built-in codecs of the same names. */
  codecs?: Codecs
}

/** Checked options. Walks that share one also share its budgets. */
export class DecodeSettings {
  readonly checkCrc: boolean
  readonly inflater: Inflater
  readonly maxElements: number
  elements = 0

  constructor(options: DecodeBatchesOptions = {}) {
    checkKeys('options', options, ['checkCrc', 'maxDecompressedBytes', 'codecs', 'maxElements'])
    this.maxElements = checkMaxElements(options.maxElements)
    this.checkCrc = checkBoolean('checkCrc', orDefault(options.checkCrc, true))
    this.inflater = new Inflater(options.codecs, options.maxDecompressedBytes)
  }
}
