import { isBytes } from '../codec/bytes.js'

/** How many objects a decoded body holds, for those who keep many bodies and must bound their memory. */
export function objectsIn(value: unknown): number {
  if (typeof value !== 'object' || value === null || isBytes(value)) return 0
  if (!Array.isArray(value)) return Object.values(value).reduce<number>((sum, field) => sum + objectsIn(field), 1)
  // A list of numbers or names takes more room than on the wire too.
  return typeof value[0] === 'object' ? value.reduce<number>((sum, item) => sum + objectsIn(item), 0) : value.length / 8
}

/** A decoded struct of a few fields, with its int64s. */
const HEAP_PER_OBJECT = 150

/** About what a decoded body takes, apart from its frame. */
export function heapBytesOf(body: object): number {
  return Math.ceil(HEAP_PER_OBJECT * objectsIn(body))
}
