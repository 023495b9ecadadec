// What one call may allocate for a peer's bytes. A byte on the wire can take hundreds on the heap, and a full heap ends
// the process, so decoders count what they make before they make it.
//
// Each item of an array, tag, batch, record and header is one element. Text, and an item that takes more heap than
// `ELEMENT_BYTES`, count for what they take. The defaults keep a call, with what follows from it, inside a heap of 256 MB.

import { checkInteger } from './values.js'

export const ELEMENT_BYTES = 256

/** Lower than a response's, since a server makes an answer for each item. */
export const MAX_REQUEST_ELEMENTS = 100_000
/** Enough for the Metadata of 200,000 partitions. */
export const MAX_RESPONSE_ELEMENTS = 500_000
export const MAX_RECORD_ELEMENTS = 250_000
export const MAX_DECOMPRESSED_BYTES = 64 << 20

/** Undefined stands for the default of whatever is read. */
export function checkMaxElements(value: number | undefined): number | undefined {
  if (value === undefined || value === Infinity) return value
  return checkInteger('maxElements', value, 0, Number.MAX_SAFE_INTEGER, 'a count')
}

export function tooManyElements(maxElements: number): string {
  return `more elements than maxElements, which is ${maxElements}`
}

/** A character takes up to two bytes. */
export function elementsOfText(utf8Bytes: number): number {
  return Math.floor((utf8Bytes * 2) / ELEMENT_BYTES)
}

/** What reading records has used so far. */
export class Spent {
  elements = 0
  decompressedBytes = 0
  hasFailedToDecompress = false
  /** A batch did not fit, so the rest is left unread. */
  isOver = false
  /** Whether a reader may leave batches out, because the consumer will fetch them again. */
  readonly isFetchedAgain: boolean

  constructor(isFetchedAgain = false) {
    this.isFetchedAgain = isFetchedAgain
  }

  get isNothing(): boolean {
    return this.elements === 0 && this.decompressedBytes === 0
  }

  reset(): void {
    this.elements = this.decompressedBytes = 0
    this.isOver = false
  }
}

/** A program that reads a partition more often than this is not driven to it by a peer. */
const MAX_SHARED_READS = 8

/** Makes `this` in a subclass the given array. Since it extends null, no other object is made first. */
class OnBytes extends null {
  constructor(bytes: Uint8Array) {
    return bytes
  }
}

/**
 * One budget for the records of a message's partitions, though callers read them one by one. Otherwise a frame would get as
 * many budgets as it has partitions. The second reading of each shares a second budget, and so on.
 */
export class SharedBudget {
  readonly spent: Spent
  readonly reading: number
  next: SharedBudget | undefined = undefined

  constructor(isFetchedAgain: boolean, reading = 0) {
    this.spent = new Spent(isFetchedAgain)
    this.reading = reading
  }

  /** Call it once, on records that were just decoded. */
  add(records: Uint8Array): void {
    new Share(records, this)
  }
}

/**
 * A private field on a partition's records, which no caller sees. A `WeakMap` made decoding a Produce seven times as
 * slow, and a second field takes three times as long to add as the first.
 */
class Share extends OnBytes {
  #budget: SharedBudget

  constructor(records: Uint8Array, budget: SharedBudget) {
    super(records)
    this.#budget = budget
  }

  static has(records: unknown): records is Share {
    return typeof records === 'object' && records !== null && #budget in records
  }

  static take(share: Share): Spent {
    const budget = share.#budget
    if (budget.reading === MAX_SHARED_READS) return new Spent()
    share.#budget = budget.next ??= new SharedBudget(budget.spent.isFetchedAgain, budget.reading + 1)
    return budget.spent
  }
}

/** For one reading of a partition's records. */
export function spentOn(records: Uint8Array): Spent {
  return Share.has(records) ? Share.take(records) : new Spent()
}
