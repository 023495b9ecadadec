import { isShortAscii } from '../ascii.js'
import { isBytes } from '../bytes.js'
import { murmur2 } from '../checksums/murmur2.js'
import { kindOf } from '../describe.js'
import { invalidValue } from '../errors.js'
import { putUtf8, utf8Bytes } from '../utf8.js'
import { checkInteger, checkText } from '../values.js'

/** An array of each length, since a new one would cost more than the hash. */
const shortKeys: Uint8Array[] = []

function bytesOf(key: string): Uint8Array {
  if (!isShortAscii(key)) return utf8Bytes(checkText('key', key))
  const bytes = (shortKeys[key.length] ??= new Uint8Array(key.length))
  putUtf8(bytes, 0, key, key.length)
  return bytes
}

/** The partition that Java's producer picks for a key. A record with no key may go to any. */
export function partitionFor(key: Uint8Array | string, partitionCount: number): number {
  checkInteger('partitionCount', partitionCount, 1, 0x7fffffff, 'a count of 1 or more')
  const bytes = typeof key === 'string' ? bytesOf(key) : key
  if (!isBytes(bytes)) throw invalidValue('key', `${kindOf(key)} is not a Uint8Array or a string`)
  return (murmur2(bytes) & 0x7fffffff) % partitionCount
}
