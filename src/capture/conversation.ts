import { int32At } from '../codec/bytes.js'
import { kindOf, show } from '../codec/describe.js'
import { checkMaxElements } from '../codec/budget.js'
import { invalidValue } from '../codec/errors.js'
import { checkBoolean, checkBytes, checkKeys } from '../codec/values.js'
import { count } from '../common/options.js'
import { SIZE_BYTES } from '../frame/frame-size.js'
import { Direction, type Framing, type RawFrame } from './direction.js'
import type { CapturedRequest, ConversationEvent } from './events.js'
import { Pairing, type Limits } from './pairing.js'
import {
  CLIENT_ID_AT,
  MAX_LIKELY_SIZE,
  REQUEST_HEAD_BYTES,
  RESPONSE_HEAD_BYTES,
  fitsRequest,
  hasNextId,
  hasSameClientId,
  opensWithRequest,
  readsAsRequest,
  readsAsResponse,
  sampleOf,
  startsKnownRequest,
  tlsRecordLength,
} from './recognize.js'

export interface ConversationOptions {
  /** True unless the bytes are known to start with the connection's first, as they are after a SYN. The default is false. */
  midStream?: boolean
  /** Topics' names by their ids, which it adds to, up to 100,000. Give one map to all the connections of a capture. */
  topicNames?: Map<string, string>
  /**
   * Of a longer frame, only the start is kept. When the frames that wait to be paired take more, with an estimate for
   * their decoded form, the oldest is given up. The default is 64 MiB.
   */
  maxBufferedBytes?: number
  /** When more requests wait for a response, the oldest is given up. The default is 4,096. */
  maxWaitingRequests?: number
  /** As in `DecodeOptions`, for each frame. */
  maxElements?: number
}

const OPTIONS = ['midStream', 'topicNames', 'maxBufferedBytes', 'maxWaitingRequests', 'maxElements'] as const
/** Room for any header but its client id. */
const MIN_BUFFERED_BYTES = 64
const SASL_HANDSHAKE_KEY = 17
/** A first response that is larger, and to no request, more likely shows that the stream's start is missing. */
const MAX_FIRST_UNASKED_SIZE = 64 * 1024

function checkTime(time: number): void {
  if (!Number.isFinite(time)) throw invalidValue('time', `${show(time)} is not a time in milliseconds`)
}

/**
 * Reads both directions of one connection, as a bystander saw them. The sides are 0 and 1, and it finds out which is
 * the client. Each call gives the events that it completes. No bytes make it throw.
 */
export class Conversation {
  readonly topicNames: Map<string, string>
  readonly #limits: Limits
  readonly #pairing: Pairing
  #directions: Direction[]
  #protocol: Conversation['protocol']
  #clientSide: 0 | 1 | undefined
  #events: ConversationEvent[] = []
  #tlsHeaders = 0
  /** The time of each side's latest bytes. Missing bytes may have come at any time. */
  readonly #silentSince = [-Infinity, -Infinity]
  /** Whether the client's frames, and the server's, may be SASL tokens with no header. */
  readonly #sendsTokens = { client: false, server: false }

  constructor(options: ConversationOptions = {}) {
    const {
      midStream = false,
      topicNames = new Map<string, string>(),
      ...limits
    } = checkKeys('options', options, OPTIONS)
    if (typeof topicNames?.set !== 'function') throw invalidValue('topicNames', `${kindOf(topicNames)} is not a Map`)
    this.topicNames = topicNames
    this.#limits = {
      maxBufferedBytes: count('maxBufferedBytes', limits.maxBufferedBytes, 64 << 20),
      maxWaitingRequests: count('maxWaitingRequests', limits.maxWaitingRequests, 4096),
      maxElements: checkMaxElements(limits.maxElements),
    }
    const { maxBufferedBytes } = this.#limits
    if (maxBufferedBytes < MIN_BUFFERED_BYTES)
      throw invalidValue('maxBufferedBytes', `${maxBufferedBytes} is below ${MIN_BUFFERED_BYTES}`)
    this.#pairing = new Pairing(this.#limits, topicNames, (event) => this.#events.push(event))
    this.#directions = ([0, 1] as const).map(
      (side) => new Direction(this.#requestFraming(side), checkBoolean('midStream', midStream), maxBufferedBytes),
    )
  }

  /** Undefined until the content tells, or both sides have ended. It never changes then, and only Kafka gives events. */
  get protocol(): 'kafka' | 'tls' | 'other' | undefined {
    return this.#protocol
  }

  /** Known once `protocol` is Kafka, and so before any event. */
  get clientSide(): 0 | 1 | undefined {
    return this.#clientSide
  }

  /** The bytes that it holds, for a limit on many connections together. */
  get bufferedBytes(): number {
    const directions = this.#directions
    return (
      this.#pairing.bufferedBytes +
      (directions.length > 0 ? directions[0].bufferedBytes + directions[1].bufferedBytes : 0)
    )
  }

  /**
   * The next bytes that `side` sent, at a time in milliseconds. Pass packets one by one, since their bounds help a
   * search. Neither it nor its events keep a reference to `bytes`.
   */
  push(side: 0 | 1, bytes: Uint8Array, time: number): ConversationEvent[] {
    checkBytes('bytes', bytes)
    checkTime(time)
    const direction = this.#open(side)
    if (direction === undefined || bytes.length === 0) return []
    if (this.#protocol === undefined && this.#showsTls(bytes)) {
      this.#protocol = 'tls'
      return this.#settle()
    }
    if (side !== this.#clientSide) this.#directions[1 - side].confirm(bytes)
    this.#silentSince[side] = Math.max(this.#silentSince[side], time)
    direction.push(bytes, time)
    return this.#settle()
  }

  /** The next `length` bytes that `side` sent are missing. Undefined means that their number is not known. */
  gap(side: 0 | 1, length: number | undefined, time: number): ConversationEvent[] {
    checkTime(time)
    const direction = count('length', length, 1) > 0 ? this.#open(side) : undefined
    if (direction !== undefined) this.#silentSince[side] = Infinity
    direction?.gap(length, time)
    return this.#settle()
  }

  /** Nothing more comes from `side`, or from either if it is left out. What is passed for it later is ignored. */
  end(side?: 0 | 1): ConversationEvent[] {
    const first = this.#clientSide ?? 0
    for (const each of side === undefined ? [first, 1 - first] : [side]) this.#open(each)?.end()
    return this.#settle()
  }

  #open(side: number): Direction | undefined {
    if (side !== 0 && side !== 1) throw invalidValue('side', `${show(side)} is not 0 or 1`)
    const direction: Direction | undefined = this.#directions[side]
    return direction?.hasEnded ? undefined : direction
  }

  #settle(): ConversationEvent[] {
    const directions = this.#directions
    if (this.#clientSide !== undefined) {
      const serverSide = 1 - this.#clientSide
      if (directions[serverSide].hasEnded) this.#pairing.endResponses(this.#silentSince[serverSide])
      if (directions[this.#clientSide].hasEnded) this.#pairing.endRequests()
    } else if (this.#protocol !== undefined || directions.every((each) => each.isRejected || each.hasEnded)) {
      this.#protocol ??= 'other'
      this.#directions = []
    }
    const events = this.#events
    this.#events = []
    return events
  }

  /** One header might be chance. Two are not, and neither is a record that fills a packet. */
  #showsTls(bytes: Uint8Array): boolean {
    const length = tlsRecordLength(bytes)
    if (length === 0) return false
    return ++this.#tlsHeaders > 1 || length === bytes.length || tlsRecordLength(bytes.subarray(length)) > 0
  }

  /** Both sides start with this one. The first in which it finds a request is the client. */
  #requestFraming(side: 0 | 1): Framing {
    const { maxElements } = this.#limits
    let sample: Uint8Array | undefined
    return {
      headBytes: REQUEST_HEAD_BYTES,
      mayBeQuoted: true,
      opens: (start, isAll) => {
        if (start.length < REQUEST_HEAD_BYTES && !isAll) return undefined
        if (tlsRecordLength(start) > 0) this.#protocol ??= 'tls'
        return opensWithRequest(start, isAll, maxElements)
      },
      fits: (bytes, at, end) =>
        fitsRequest(bytes, at, end) || (this.#sendsTokens.client && int32At(bytes, at) <= MAX_LIKELY_SIZE),
      mayStart: startsKnownRequest,
      reads: (start, size, startsChunk) => readsAsRequest(start, size, startsChunk, maxElements),
      // The start of a response may read as that of a request. So it takes two that fit together to tell the client.
      vouchesFor: (start) => {
        const earlier = sample
        if (this.#clientSide !== undefined) return earlier !== undefined && hasSameClientId(earlier, start)
        sample = sampleOf(start)
        return earlier !== undefined && hasSameClientId(earlier, start) && hasNextId(earlier, start)
      },
      onPlace: () => {
        if (this.#clientSide !== undefined) return
        this.#protocol = 'kafka'
        this.#clientSide = side
        this.#directions[1 - side].turn(this.#responseFraming())
      },
      onFrame: (raw) => {
        if (raw.wasSearched || sample === undefined) sample = sampleOf(raw.frame)
        this.#takeRequest(raw)
      },
      onLoss: () => this.#pairing.lose('request'),
      onSkipped: (skipped) => this.#events.push({ type: 'skipped', from: 'client', ...skipped }),
    }
  }

  #responseFraming(): Framing {
    let maxUnaskedSize = MAX_FIRST_UNASKED_SIZE
    const askedAt = (bytes: Uint8Array, at: number): CapturedRequest | undefined =>
      this.#pairing.waitingFor(int32At(bytes, at + SIZE_BYTES))
    return {
      headBytes: RESPONSE_HEAD_BYTES,
      mayBeQuoted: false,
      opens: () => true,
      fits: (bytes, at, end) => {
        const size = SIZE_BYTES + int32At(bytes, at)
        if (size < RESPONSE_HEAD_BYTES) return this.#sendsTokens.server
        return size <= maxUnaskedSize || (end - at >= RESPONSE_HEAD_BYTES && askedAt(bytes, at) !== undefined)
      },
      mayStart: (bytes, at) => int32At(bytes, at) > SIZE_BYTES && askedAt(bytes, at) !== undefined,
      reads: (start, size, startsChunk) => {
        const { api, version } = askedAt(start, 0)!
        const options = { lenient: startsChunk, maxElements: this.#limits.maxElements }
        return api !== undefined && readsAsResponse({ api, version }, start, size, options)
      },
      vouchesFor: () => true,
      onPlace: () => {},
      onFrame: (raw) => {
        maxUnaskedSize = MAX_LIKELY_SIZE
        this.#takeResponse(raw)
      },
      onLoss: () => this.#pairing.lose('response'),
      onSkipped: (skipped) => this.#events.push({ type: 'skipped', from: 'server', ...skipped }),
    }
  }

  #takeRequest(raw: RawFrame): void {
    const { frame, size, time } = raw
    // Only the mechanism knows how many tokens it takes, but none of Kafka's has a token that starts like a request.
    if (this.#sendsTokens.client && !(frame.length >= REQUEST_HEAD_BYTES && startsKnownRequest(frame, 0)))
      return void this.#events.push({ type: 'saslToken', from: 'client', time, size })
    if (frame.length < CLIENT_ID_AT) return this.#skipCutHeader('client', raw)
    const { apiKey, version } = this.#pairing.request(raw)
    this.#sendsTokens.client = apiKey === SASL_HANDSHAKE_KEY && version === 0
    this.#sendsTokens.server ||= this.#sendsTokens.client
  }

  #takeResponse(raw: RawFrame): void {
    const { frame, size, time } = raw
    const hasHeader = frame.length >= RESPONSE_HEAD_BYTES
    if (this.#sendsTokens.server) {
      const asked = hasHeader ? this.#pairing.waitingFor(int32At(frame, SIZE_BYTES)) : undefined
      if (asked === undefined && (hasHeader || frame.length === size))
        return void this.#events.push({ type: 'saslToken', from: 'server', time, size })
      if (asked) this.#sendsTokens.server = this.#sendsTokens.client || asked.apiKey === SASL_HANDSHAKE_KEY
    }
    if (hasHeader) this.#pairing.response(raw)
    else this.#skipCutHeader('server', raw)
  }

  #skipCutHeader(from: 'client' | 'server', { frame, size, time }: RawFrame): void {
    this.#pairing.lose(from === 'client' ? 'request' : 'response')
    const bytes = frame.length
    this.#events.push({ type: 'skipped', from, time, reason: 'CUT_OFF', bytes, missingBytes: size - bytes })
  }
}
