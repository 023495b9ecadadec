// From the numbers of an enumeration or a bit field to its words.

import { ACL_OPERATIONS } from './enums.js'

/** An enumeration, from word to number, such as `ACL_OPERATIONS`. */
export type EnumTable = Readonly<Record<string, number>>

/** A word of `Table`, or a number that it lacks, as a newer broker may send. */
export type WordOrNumber<Table extends EnumTable> = (keyof Table & string) | number

/** The word for a number: `wordOf(ACL_OPERATIONS, 4)` is `'write'`. A number that the table lacks stays a number. */
export function wordOf<Table extends EnumTable>(table: Table, number: number): WordOrNumber<Table> {
  for (const word in table) if (table[word] === number) return word
  return number
}

/** What a field of authorized operations holds when the request did not ask for them. */
export const OPERATIONS_OMITTED = -0x80000000

/**
 * The words in a bit field such as `topicAuthorizedOperations`, or null if the broker left them out, as it does unless
 * the request asks. A bit that `ACL_OPERATIONS` lacks is given as its position.
 */
export function operationsOf(bits: number): WordOrNumber<typeof ACL_OPERATIONS>[] | null {
  if (bits === OPERATIONS_OMITTED) return null
  const operations: WordOrNumber<typeof ACL_OPERATIONS>[] = []
  for (let bit = 0; bit < 32; bit++) if (bits & (1 << bit)) operations.push(wordOf(ACL_OPERATIONS, bit))
  return operations
}
