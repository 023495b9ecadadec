// Puts the segments of one TCP connection in order, and gives each byte once.

import { int32At } from '../codec/bytes.js'
import { SIZE_BYTES } from '../frame/frame-size.js'
import { viewOf } from '../codec/bytes.js'
import { ACK, BY_FRAMES, EXPORTED, FIN, RST, SYN, type Segment } from './segments.js'

export type Side = 0 | 1

/** The first FIN or RST and who sent it, or else the last time at which the connection is known to have been open. */
export interface Ending {
  time: number
  side?: Side
}

export interface StreamListener {
  /** The bytes are valid as long as those of the latest packet. */
  data(side: Side, bytes: Uint8Array, time: number): void
  /** Bytes that were sent, and are not in the capture. At a side's start, their count may be unknown. */
  gap(side: Side, length: number | undefined, time: number): void
  /** Its peer acknowledges bytes, and the capture has no packet of this side at all. */
  absent(side: Side, time: number): void
  end(ending: Ending): void
}

interface Piece {
  sequence: number
  /** What its sender had received, which must be delivered first. */
  after: number | undefined
  bytes: Uint8Array
  /** On the wire, which is more than that of `bytes` where the snap length cut it. */
  length: number
  isLast: boolean
  time: number
  /** The capture's clock when it was read. */
  arrival: number
}

/** Bytes that the peer has acknowledged will not be sent again, so only the capture's own disorder can delay them. */
const REORDER_WAIT_MS = 1000
const RETRANSMISSION_WAIT_MS = 30_000
/** V8 moves the items of a longer array several times more slowly. */
const MAX_HELD_PIECES = 8000
const PIECE_BYTES = 300
/** More than any usual TCP window. */
const MAX_DISTANCE = 1 << 26
const MAX_LOSS = 1 << 30
const MAX_BYTES_BEFORE_SYN = 1 << 16

const distance = (from: number, to: number): number => (to - from) | 0

function wholeFramesLength({ bytes, start, end }: Segment): number {
  let at = start
  while (at + SIZE_BYTES <= end && int32At(bytes, at) >>> 0 <= end - at - SIZE_BYTES)
    at += SIZE_BYTES + int32At(bytes, at)
  return at - start
}

class Direction {
  first: number | undefined
  next = 0
  hasSyn = false
  isCaptured = false
  isFinished = false
  /** The most that the other side has acknowledged. */
  acknowledged: number | undefined
  time = -Infinity
  /** In tshark's export, the sequence number that the next segment would have. */
  exportedNext = 0
  /** By sequence number. */
  readonly held: Piece[] = []

  startAt(sequence: number): void {
    if (this.first === undefined) this.first = this.next = sequence
  }

  /** How many bytes before `sequence` have not been delivered. */
  missingBefore(sequence: number | undefined): number {
    if (sequence === undefined || this.first === undefined || !this.isCaptured || this.isFinished) return 0
    return Math.max(0, distance(this.next, sequence))
  }

  hold(piece: Piece): void {
    let [low, high] = [0, this.held.length]
    while (low < high) {
      const middle = (low + high) >> 1
      if (distance(this.held[middle].sequence, piece.sequence) >= 0) low = middle + 1
      else high = middle
    }
    this.held.splice(low, 0, piece)
  }
}

export class TcpConnection<Listener extends StreamListener> {
  readonly listener: Listener
  heldBytes = 0
  isClosed = false
  readonly #directions = [new Direction(), new Direction()]
  #resetAt: number | undefined
  /** While only one side is captured: what it first acknowledged, and when it acknowledged more. */
  #firstAcknowledged: number | undefined
  #oneSidedAt: number | undefined
  #isOneSided = false
  #ending: Ending | undefined
  #time = -Infinity

  constructor(listener: Listener) {
    this.listener = listener
  }

  /** Whether the passing of time may deliver more, or end it. */
  get isWaiting(): boolean {
    return !this.isClosed && (this.heldBytes > 0 || this.#resetAt !== undefined || this.#oneSidedAt !== undefined)
  }

  /** False if the segment belongs to a later connection between the same ports. */
  owns(side: Side, { flags, sequence, length, time }: Segment): boolean {
    const { first, next, hasSyn, isFinished } = this.#directions[side]
    if (flags & EXPORTED) return !this.isClosed
    if (flags & SYN) {
      if (this.isClosed && !(flags & ACK) && time > this.#time) return false
      const before = first === undefined ? 0 : distance(sequence + 1, first)
      return before >= 0 && before <= (hasSyn ? 0 : MAX_BYTES_BEFORE_SYN)
    }
    if (length === 0 || flags & RST) return true
    if (first === undefined) return !this.isClosed
    const ahead = distance(next, sequence)
    return ahead > -MAX_DISTANCE && (this.isClosed || isFinished ? ahead + length <= 0 : ahead < MAX_LOSS)
  }

  add(side: Side, segment: Segment, clock: number): void {
    if (this.isClosed) return
    const { flags, length, time, acknowledged } = segment
    const own = this.#directions[side]
    const other = this.#directions[1 - side]
    this.#time = Math.max(this.#time, time)
    if (flags & (FIN | RST)) this.#ending ??= { time, side }
    // An export has no FIN, so nothing shows that the connection outlasted its last bytes.
    else if (flags & EXPORTED) this.#ending = { time }
    // What was in flight may still follow. A reset's payload is a text for people, and not part of the stream.
    if (flags & RST) return void (this.#resetAt ??= clock)
    own.isCaptured = true
    if (other.isCaptured) this.#oneSidedAt = undefined
    else if (flags & ACK && !this.#isOneSided && (this.#firstAcknowledged ??= acknowledged) !== acknowledged)
      this.#oneSidedAt ??= clock
    let sequence = flags & SYN ? (segment.sequence + 1) | 0 : segment.sequence
    if (flags & EXPORTED) {
      sequence = own.exportedNext
      own.exportedNext =
        (sequence +
          (flags & BY_FRAMES && segment.end - segment.start === length ? wholeFramesLength(segment) : length)) |
        0
    }
    if (flags & SYN) {
      own.startAt(sequence)
      own.hasSyn = own.first === sequence
      if (flags & ACK) other.startAt(acknowledged)
    }
    const hasAck = flags & ACK && other.first !== undefined && distance(other.next, acknowledged) < MAX_DISTANCE
    if (hasAck && distance(other.acknowledged ?? other.next, acknowledged) > 0) other.acknowledged = acknowledged
    if (length === 0 && !(flags & FIN)) return
    // Without its own SYN, nothing says that these are this side's first bytes.
    if (own.first === undefined && other.hasSyn && length > 0) this.listener.gap(side, undefined, time)
    own.startAt(sequence)
    const isLast = (flags & FIN) !== 0
    if (own.isFinished || distance(own.next, sequence) + length < (isLast ? 0 : 1)) return
    const piece: Piece = {
      sequence,
      after: hasAck && length > 0 ? acknowledged : undefined,
      bytes: viewOf(segment.bytes, segment.start, segment.end),
      length,
      isLast,
      time,
      arrival: clock,
    }
    if (this.#isReady(side, piece)) this.#deliver(side, piece)
    else {
      own.hold({ ...piece, bytes: new Uint8Array(piece.bytes) })
      this.heldBytes += piece.bytes.length + PIECE_BYTES
    }
    this.#drain()
    while (own.held.length > MAX_HELD_PIECES) this.skipHole()
  }

  /** Gives up on what has been awaited for too long. */
  expire(clock: number): void {
    while (this.heldBytes > 0) {
      const side = this.#sideWaitingLongest()
      const own = this.#directions[side]
      const { arrival, sequence } = own.held[0]
      const mayBeSentAgain = own.missingBefore(sequence) > own.missingBefore(own.acknowledged)
      if (clock - arrival < (mayBeSentAgain ? RETRANSMISSION_WAIT_MS : REORDER_WAIT_MS)) break
      this.skipHole()
    }
    if (this.#oneSidedAt !== undefined && clock - this.#oneSidedAt >= REORDER_WAIT_MS) this.#reportAbsent()
    if (this.#resetAt !== undefined && clock - this.#resetAt >= REORDER_WAIT_MS) this.close()
  }

  /** Takes one step past what the oldest held segment waits for. */
  skipHole(): void {
    const side = this.#sideWaitingLongest()
    const otherSide = (1 - side) as Side
    const [own, other] = [this.#directions[side], this.#directions[otherSide]]
    const { after, sequence, time } = own.held[0]
    const otherHole = Math.min(
      other.missingBefore(after),
      other.held.length > 0 ? other.missingBefore(other.held[0].sequence) : Infinity,
    )
    if (otherHole > 0) this.#skip(otherSide, otherHole, time)
    else if (own.missingBefore(sequence) > 0) this.#skip(side, own.missingBefore(sequence), time)
    // Each waits for the other. So the later one is a retransmission, with a newer acknowledgement than its original.
    else this.#release(other.held.length > 0 ? otherSide : side)
    this.#drain()
  }

  close(clock = this.#time): void {
    while (this.heldBytes > 0) this.skipHole()
    if (this.isClosed) return
    this.isClosed = true
    if (this.#oneSidedAt !== undefined) this.#reportAbsent()
    for (const side of [0, 1] as const) {
      const missing = this.#directions[side].missingBefore(this.#directions[side].acknowledged)
      // A FIN takes one number.
      if (missing > 1) this.#skip(side, missing, this.#time)
    }
    this.listener.end(this.#ending ?? { time: clock })
  }

  #reportAbsent(): void {
    this.#oneSidedAt = undefined
    this.#isOneSided = true
    this.listener.absent(this.#directions[0].isCaptured ? 1 : 0, this.#time)
  }

  #sideWaitingLongest(): Side {
    const [first, second] = this.#directions.map(({ held }) => held.at(0))
    if (first === undefined || second === undefined) return first === undefined ? 1 : 0
    return (second.arrival - first.arrival || second.time - first.time) < 0 ? 1 : 0
  }

  /** A response waits for the request that it acknowledges, in whichever order they were captured. */
  #isReady(side: Side, { sequence, after }: Piece): boolean {
    return this.#directions[side].missingBefore(sequence) === 0 && this.#directions[1 - side].missingBefore(after) === 0
  }

  #drain(): void {
    const [first, second] = this.#directions
    while (this.heldBytes > 0) {
      if (first.held.length > 0 && this.#isReady(0, first.held[0])) this.#release(0)
      else if (second.held.length > 0 && this.#isReady(1, second.held[0])) this.#release(1)
      else return
    }
    if (first.isFinished && second.isFinished) this.close()
  }

  #release(side: Side): void {
    const piece = this.#directions[side].held.shift()!
    this.heldBytes -= piece.bytes.length + PIECE_BYTES
    this.#deliver(side, piece)
  }

  #deliver(side: Side, { sequence, bytes, length, isLast, time }: Piece): void {
    const own = this.#directions[side]
    const repeated = distance(sequence, own.next)
    if (own.isFinished || repeated > length) return
    if (repeated < bytes.length) {
      // The receiver could not read these bytes before those that precede them.
      own.time = Math.max(own.time, time)
      own.next = (sequence + bytes.length) | 0
      this.listener.data(side, repeated === 0 ? bytes : bytes.subarray(repeated), own.time)
    }
    const cut = length - Math.max(repeated, bytes.length)
    if (cut > 0) this.#skip(side, cut, time)
    own.isFinished = isLast
  }

  #skip(side: Side, length: number, time: number): void {
    const own = this.#directions[side]
    own.next = (own.next + length) | 0
    this.listener.gap(side, length, time)
  }
}
