import { LENIENT, STRICT, STRICT_BUT_FOR_QUIRKS, type Deviation, type Tolerance } from './deviations.js'
import { checkMaxElements } from './budget.js'
import { checkBoolean, checkKeys, optionalFunction } from './values.js'

export interface DecodeOptions {
  /**
   * How much one call may allocate. Each item of an array, tag, batch, record and header is an element, and text or a
   * large item counts as one for each 256 bytes of heap. The default is 100,000 for a request, 500,000 for any other
   * message, and 250,000 for records, so that no frame fills a heap of 256 MB.
   */
  maxElements?: number
  /**
   * True takes all that Java's reader takes, and what other clients are known to. False refuses every deviation. Left
   * out, messages are strict but for a few named quirks of released software, and records are read as in Java.
   */
  lenient?: boolean
  /** Called for each place where the bytes break the protocol and are read all the same. */
  onDeviation?: (deviation: Deviation) => void
}

/** Checked options. */
export interface ReadSettings {
  /** Undefined for the default of whatever is read. */
  readonly maxElements: number | undefined
  readonly tolerance: Tolerance
  readonly onDeviation?: DecodeOptions['onDeviation']
}

export const DECODE_OPTIONS = ['maxElements', 'lenient', 'onDeviation'] as const
export const DEFAULT_READ_SETTINGS: ReadSettings = {
  maxElements: undefined,
  tolerance: STRICT_BUT_FOR_QUIRKS,
}

/** A decoder that is passed to `map` gets an index in place of its options. */
export function readSettingsOf(
  options: DecodeOptions | undefined,
  knownKeys: readonly string[] = DECODE_OPTIONS,
): ReadSettings {
  if (options === undefined || typeof options === 'number') return DEFAULT_READ_SETTINGS
  const { maxElements, lenient, onDeviation } = checkKeys('options', options, knownKeys as typeof DECODE_OPTIONS)
  return {
    maxElements: checkMaxElements(maxElements),
    tolerance: lenient === undefined ? STRICT_BUT_FOR_QUIRKS : checkBoolean('lenient', lenient) ? LENIENT : STRICT,
    onDeviation: optionalFunction('onDeviation', onDeviation),
  }
}
