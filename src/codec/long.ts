import Long from 'long'
import { checkInt64, type Int64 } from './values.js'

/** An int64 as a signed `Long` of the `long` package, for code that uses that type. */
export function toLong(value: Int64): Long {
  return Long.fromBigInt(checkInt64('value', value))
}
