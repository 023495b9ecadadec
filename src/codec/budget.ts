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

/** The budget of the first reading of a message's partitions, or of the second, and so on. */
interface Round {
  readonly spent: Spent
  readonly count: number
  next: Round | undefined
}

/**
 * A private field on a partition's records, which no caller sees. A `WeakMap` made decoding a Produce seven times as
 * slow, and a second field takes three times as long to add as the first.
 */
class Share extends OnBytes {
  #round: Round

  constructor(records: Uint8Array, round: Round) {
    super(records)
    this.#round = round
  }

  static has(records: unknown): records is Share {
    return typeof records === 'object' && records !== null && #round in records
  }

  static take(share: Share): Spent {
    const round = share.#round
    if (round.count === MAX_SHARED_READS) return new Spent()
    share.#round = round.next ??= roundOf(round.count + 1, round.spent.isFetchedAgain)
    return round.spent
  }
}

function roundOf(count: number, isFetchedAgain: boolean): Round {
  return { spent: new Spent(isFetchedAgain), count, next: undefined }
}

/**
 * Gives the records of one message's partitions one budget, though callers read them one by one. Otherwise a frame would
 * get as many budgets as it has partitions. The second reading of each shares a second budget, and so on. Call it once,
 * on a message that was just decoded.
 */
export function shareBudget(partitions: readonly { records: Uint8Array | null }[], isFetchedAgain: boolean): void {
  if (partitions.length < 2 && !isFetchedAgain) return
  const first = roundOf(0, isFetchedAgain)
  for (let index = 0; index < partitions.length; index++) {
    const { records } = partitions[index]
    if (records?.length) new Share(records, first)
  }
}

/** For one reading of a partition's records. */
export function spentOn(records: Uint8Array): Spent {
  return Share.has(records) ? Share.take(records) : new Spent()
}
