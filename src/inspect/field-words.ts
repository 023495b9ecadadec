// Between the numbers that a field holds and the words that people read and type.

import { nearest, show } from '../codec/describe.js'
import { atPath, invalidValue } from '../codec/errors.js'
import type { FieldSchema } from '../codec/field-schema.js'
import { checkInteger } from '../codec/values.js'
import { enumOf, type FieldEnum } from '../facts/enum-fields.js'
import { operationsOf, wordOf } from '../facts/words.js'

/** The tables of error codes and of APIs are too long for an error. */
export const MAX_WORDS_LISTED = 20

/** What a field's value is in words, or each item of its list. Any value that has no word is given back as it is. */
export function toWords(messageName: string, fieldName: string, value: unknown): unknown {
  const fieldEnum = enumOf(messageName, fieldName)
  if (fieldEnum === undefined) return value
  const convert = (item: unknown): unknown => {
    if (typeof item !== 'number' && typeof item !== 'bigint') return item
    const words = fieldEnum.isBitField ? operationsOf(Number(item)) : wordOf(fieldEnum.table, Number(item))
    return typeof words === 'number' ? item : words
  }
  return Array.isArray(value) ? value.map(convert) : convert(value)
}

function numberOf({ name, table }: FieldEnum, word: string): number {
  if (Object.hasOwn(table, word)) return table[word]
  const words = Object.keys(table)
  if (words.length <= MAX_WORDS_LISTED)
    throw invalidValue('', `${show(word)} is not a number or one of ${words.map(show).join(', ')}`)
  const likely = nearest(word, words)
  throw invalidValue(
    '',
    `${show(word)} is not a number or a name in ${name}${likely ? `; did you mean '${likely}'?` : ''}`,
  )
}

function bitsOf(fieldEnum: FieldEnum, words: readonly unknown[]): number {
  const positionOf = (word: unknown): number =>
    typeof word === 'string' ? numberOf(fieldEnum, word) : checkInteger('', word, 0, 31, "a bit's position")
  return words.reduce<number>((bits, word, index) => bits | (1 << atPath(`[${index}]`, () => positionOf(word))), 0)
}

/** The number for a word, or for a bit field's list of words. Any other value is given back as it is. */
export function fromWords(messageName: string, { name, type }: FieldSchema, json: unknown): unknown {
  const fieldEnum = enumOf(messageName, name)
  // A message of the user's own may have a field of the same name and another type.
  if (fieldEnum === undefined || !type.startsWith('int')) return json
  if (fieldEnum.isBitField) {
    if (typeof json === 'string')
      throw invalidValue('', `${show(json)} is not a number or a list, such as ["read", "write"]`)
    return Array.isArray(json) ? bitsOf(fieldEnum, json) : json
  }
  const isDecimal = type === 'int64' && /^-?\d+$/.test(String(json))
  return typeof json === 'string' && !isDecimal ? numberOf(fieldEnum, json) : json
}
