// Node cannot recover from a full heap, so what would not fit is refused before it is made.

import { getHeapStatistics } from 'node:v8'
import { MAX_RESPONSE_ELEMENTS } from '../codec/budget.js'

/** The limit includes the young generation, which holds nothing for long: 48 MiB on Node 20, and 192 MiB on Node 24. */
const YOUNG_BYTES = (Number.parseInt(process.versions.node) < 23 ? 48 : 192) * 2 ** 20
const { heap_size_limit: limit } = getHeapStatistics()

/** What one input may take. The rest is for the program, and for garbage. */
export const HEAP_BUDGET = Math.max(limit - YOUNG_BYTES, limit / 4) * 0.7

export class TooLargeError extends Error {
  constructor(subject: string) {
    super(`${subject} is too large for Node's heap: raise --max-old-space-size in NODE_OPTIONS`)
  }
}

export function checkHeap(subject: string, bytes: number): void {
  if (bytes > HEAP_BUDGET) throw new TooLargeError(subject)
}

/**
 * For input that is decoded before its heap use can be estimated. Each limit has half of the budget: an element takes
 * up to 600 bytes, and a byte of a string or of a list of numbers takes two.
 */
export const HEAP_LIMITS = {
  maxElements: Math.min(MAX_RESPONSE_ELEMENTS, Math.floor(HEAP_BUDGET / 2 / 600)),
  maxFrameBytes: Math.min(100 << 20, Math.floor(HEAP_BUDGET / 2 / 2)),
}
