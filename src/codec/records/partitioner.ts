import { isBytes } from '../bytes.js'
import { murmur2 } from '../checksums/murmur2.js'
import { kindOf } from '../describe.js'
import { invalidValue } from '../errors.js'
import { utf8Bytes } from '../utf8.js'
import { checkInteger, checkText } from '../values.js'

/** The partition that Java's producer picks for a key. A record with no key may go to any. */
export function partitionFor(key: Uint8Array | string, partitionCount: number): number {
  checkInteger('partitionCount', partitionCount, 1, 0x7fffffff, 'a count of 1 or more')
  const bytes = typeof key === 'string' ? utf8Bytes(checkText('key', key)) : key
  if (!isBytes(bytes)) throw invalidValue('key', `${kindOf(key)} is not a Uint8Array or a string`)
  return (murmur2(bytes) & 0x7fffffff) % partitionCount
}
