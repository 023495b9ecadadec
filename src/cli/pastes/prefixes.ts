// What a log puts before each line, such as a time or a container's name.

import { LINE_END, looksLikeBytes } from './reading.js'

const MAX_PREFIX_CHARS = 300
/** A dump's offset of zero, with its mark or its wide gap, or with the digits that od gives it. */
const ZERO_OFFSET = /(?<![\w.])(?=(?:0x)?0{4,16}(?:[:|]| - | {2}|\t)|0{6,7} )/
/** The first two bytes of a small frame, as hex or as numbers with no brackets around them. */
const BARE_ZEROS = /(?<= )(?=0(?:, ?| +)0[, ]|00[ :]?00)/
const BEFORE_BYTES = new RegExp(`^.{1,${MAX_PREFIX_CHARS}}?(?:${ZERO_OFFSET.source}|${BARE_ZEROS.source})`, 'm')
/** A byte, a word or an offset, with the punctuation of a list or a dump. */
const DATA_WORD = /^(?:[[{<(|]*(?:-|0x)?[\da-f]+,?|\|?(?:0x)?[\da-f]{4,}[:|])$/i

const wordsOf = (line: string): string[] => line.slice(0, MAX_PREFIX_CHARS).match(/\S+/g) ?? []
/** Times and counters differ from line to line. */
const shapeOf = (word: string): string => word.replace(/\d+/g, '0')

/** The words with which all lines start, but for their digits. */
function commonWords(text: string): string[] {
  const [first = [], ...others] = text
    .split(LINE_END)
    .filter((line) => line.trim() !== '')
    .map(wordsOf)
  const shapes = first.map(shapeOf)
  let count = others.length > 0 ? first.length : 0
  for (const words of others) {
    const differsAt = shapes.findIndex((shape, at) => at >= count || shape !== shapeOf(words[at] ?? ''))
    if (differsAt >= 0) count = differsAt
  }
  while (count > 0 && DATA_WORD.test(first[count - 1])) count--
  return first.slice(0, count)
}

/** Undefined if the words may be bytes, which must not be dropped. Spaces keep the columns that an error names. */
function without(words: string[], text: string): string | undefined {
  if (words.every((word) => DATA_WORD.test(word)) || looksLikeBytes(words.join(' '))) return undefined
  const patterns = words.map((word) => word.replace(/\W/g, '\\$&').replace(/\d+/g, '\\d+'))
  return text.replace(new RegExp(`^[ \\t]*${patterns.join('[ \\t]+')}`, 'gm'), ({ length }) => ' '.repeat(length))
}

/** The text without what comes before its first bytes, which later lines may have too. */
export const withoutFirstPrefix = (text: string): string | undefined =>
  without(wordsOf(BEFORE_BYTES.exec(text)?.[0] ?? ''), text)

export const withoutCommonPrefix = (text: string): string | undefined => without(commonWords(text), text)
