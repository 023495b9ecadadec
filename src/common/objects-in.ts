/** How many objects a decoded body holds, for those who keep many bodies and must bound their memory. */
export function objectsIn(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 0
  let count = 0
  if (Array.isArray(value)) {
    // A list of numbers or names takes more room than on the wire too.
    if (typeof value[0] !== 'object') return value.length / 8
    for (const item of value) count += objectsIn(item)
    return count
  }
  if (ArrayBuffer.isView(value)) return 0
  for (const name in value) count += objectsIn(value[name as keyof object])
  return count + 1
}

/** A decoded struct of a few fields, with its int64s. */
const HEAP_PER_OBJECT = 150

/** About what a decoded body takes, apart from its frame. */
export function heapBytesOf(body: object): number {
  return Math.ceil(HEAP_PER_OBJECT * objectsIn(body))
}
