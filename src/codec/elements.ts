import { checkInteger, checkKeys } from './values.js'

export interface DecodeOptions {
  /**
   * How many objects one call may make, since each takes far more memory than its bytes on the wire: the items of
   * arrays and unknown tags, or batches, records and headers. The default is 4,000,000.
   */
  maxElements?: number
}

export const DEFAULT_MAX_ELEMENTS = 4_000_000

export function checkMaxElements(value: number = DEFAULT_MAX_ELEMENTS): number {
  return value === Infinity ? value : checkInteger('maxElements', value, 0, Number.MAX_SAFE_INTEGER, 'a count')
}

/** A decoder that is passed to `map` gets an index in place of its options. */
export function maxElementsOf(options: DecodeOptions | undefined): number {
  if (options === undefined || typeof options === 'number') return DEFAULT_MAX_ELEMENTS
  return checkMaxElements(checkKeys('options', options, ['maxElements']).maxElements)
}

export function tooManyElements(maxElements: number): string {
  return `more elements than maxElements, which is ${maxElements}`
}
