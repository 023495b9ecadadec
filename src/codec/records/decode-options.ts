import { MAX_RECORD_ELEMENTS, Spent } from '../budget.js'
import { readSettingsOf, type DecodeOptions } from '../decode-options.js'
import { LENIENT, STRICT } from '../deviations.js'
import { checkBoolean, checkObject, orDefault } from '../values.js'
import { Inflater, type Codecs } from './inflater.js'

export interface DecodeBatchesOptions extends DecodeOptions {
  /** The default is true. */
  checkCrc?: boolean
  /** For the whole call. The default is 64 MiB. */
  maxDecompressedBytes?: number
  /** Used in place of the built-in codecs of the same names. */
  codecs?: Codecs
}

export const DECODE_BATCHES_OPTIONS = [
  'checkCrc',
  'maxDecompressedBytes',
  'codecs',
  'maxElements',
  'lenient',
  'onDeviation',
] as const

/** Checked options. Walks that share one also share its budgets. */
export class DecodeSettings {
  readonly checkCrc: boolean
  readonly inflater: Inflater
  readonly maxElements: number
  readonly refusesDeviations: boolean
  readonly onDeviation: DecodeOptions['onDeviation']
  readonly spent: Spent

  constructor(options: DecodeBatchesOptions = {}, spent = new Spent()) {
    const { maxElements, tolerance, onDeviation } = readSettingsOf(
      checkObject('options', options),
      DECODE_BATCHES_OPTIONS,
    )
    this.maxElements = maxElements ?? MAX_RECORD_ELEMENTS
    this.spent = spent
    this.refusesDeviations = tolerance === STRICT
    this.onDeviation = onDeviation
    this.checkCrc = checkBoolean('checkCrc', orDefault(options.checkCrc, true))
    this.inflater = new Inflater(options.codecs, options.maxDecompressedBytes, tolerance === LENIENT, spent)
  }
}
