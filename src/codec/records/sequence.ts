import { checkInteger } from '../values.js'

const MAX_SEQUENCE = 0x7fffffff

/** The `firstSequence` of the batch after one of `recordCount` records. Sequences wrap at 2^31. */
export function nextSequence(firstSequence: number, recordCount: number): number {
  checkInteger('firstSequence', firstSequence, 0, MAX_SEQUENCE, 'a sequence number')
  checkInteger('recordCount', recordCount, 0, MAX_SEQUENCE, 'a count of records')
  return (firstSequence + recordCount) & MAX_SEQUENCE
}
