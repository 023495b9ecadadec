// Joins each response with its request.

import { ELEMENT_BYTES } from '../codec/budget.js'
import { int32At } from '../codec/bytes.js'
import { readSettingsOf, type DecodeOptions, type ReadSettings } from '../codec/decode-options.js'
import { groupBy } from '../codec/group-by.js'
import { objectsIn } from '../common/objects-in.js'
import { SIZE_BYTES } from '../frame/frame-size.js'
import { PRODUCE_KEY, expectsResponse } from '../frame/request.js'
import type { RawFrame } from './direction.js'
import type { CapturedExchange, CapturedRequest, ConversationEvent, Doubt } from './events.js'
import { bodyOf, capturedRequest, capturedResponse } from './read-frames.js'
import { REQUEST_ID_AT, readsAsResponse } from './recognize.js'
import { learnTopicNames } from './field-search.js'

export interface Limits {
  maxBufferedBytes: number
  maxWaitingRequests: number
  maxElements: number | undefined
}

interface Waiting {
  exchange: CapturedExchange
  weight: number
  isRepeat: boolean
  /** Whether a response may be owed to an earlier request that does not wait here. */
  followsUnseen: boolean
  /** False for a Produce whose acks could not be read. */
  isOwedResponse: boolean
}

/** How many of the latest correlation ids are remembered, to notice a client that repeats them. */
const RECENT_IDS = 16
const FEW_WAITING = 8
/** How many responses may wait for a request that the capture has out of order. */
const MAX_EARLY_RESPONSES = 16
/** Twice what each takes at most, so that the requests which wait leave the heap to the frame that is being read. */
const HEAP_PER_FIELD_BYTE = 4
const HEAP_PER_OBJECT = 2 * ELEMENT_BYTES
const HEAP_PER_REQUEST = 1000

function doubt({ doubts }: CapturedExchange, reason: Doubt): void {
  if (!doubts.includes(reason)) doubts.push(reason)
}

/** The decoded form takes far more memory than its bytes, but for records, which stay a view. */
function weightOf({ frame, decoded, partialBody }: CapturedRequest): number {
  let fieldBytes = decoded ? frame.length : 0
  if (decoded?.apiName === 'Produce')
    for (const { partitionData } of decoded.body.topicData)
      for (const { records } of partitionData) fieldBytes -= records?.length ?? 0
  const objects = objectsIn([decoded?.body ?? partialBody ?? {}, decoded?.headerTags, decoded?.deviations])
  return HEAP_PER_REQUEST + frame.length + fieldBytes * HEAP_PER_FIELD_BYTE + objects * HEAP_PER_OBJECT
}

function idOf({ frame }: RawFrame): number {
  return int32At(frame, SIZE_BYTES)
}

export class Pairing {
  readonly #limits: Limits
  readonly #options: DecodeOptions
  readonly #settings: ReadSettings
  readonly #topicNames: Map<string, string>
  readonly #emit: (event: ConversationEvent) => void
  /** Oldest first. */
  readonly #waiting = [] as Waiting[]
  /** Only while many wait. A search of a few is quicker than to keep this up. */
  #waitingById: Map<number, Waiting[]> | undefined
  readonly #early: RawFrame[] = []
  readonly #recentIds: number[] = []
  readonly #recentAcks0: boolean[] = []
  #requestCount = 0
  #bytes = 0
  #repeatsIds = false
  /** Whether a request was ever missed or given up, or a response came out of turn. Nothing shows when that is made good. */
  #mayLackRequest = false
  /** Whether a response may have been missed since the last one that was paired. */
  #mayLackResponse = false

  constructor(limits: Limits, topicNames: Map<string, string>, emit: (event: ConversationEvent) => void) {
    this.#limits = limits
    this.#options = { lenient: true, maxElements: limits.maxElements }
    this.#settings = readSettingsOf(this.#options)
    this.#topicNames = topicNames
    this.#emit = emit
  }

  get bufferedBytes(): number {
    return this.#bytes
  }

  /** The oldest request that waits with this correlation id. */
  waitingFor(correlationId: number): CapturedRequest | undefined {
    return this.#waitingWith(correlationId)?.exchange.request
  }

  lose(kind: 'request' | 'response'): void {
    if (kind === 'request') this.#mayLackRequest = true
    else this.#mayLackResponse = true
  }

  request(raw: RawFrame): CapturedRequest {
    const request = capturedRequest(raw, this.#settings, this.#limits.maxBufferedBytes)
    const correlationId = int32At(raw.frame, REQUEST_ID_AT)
    const doubts: Doubt[] = raw.wasSearched ? ['FOUND_BY_SEARCH'] : []
    // Responses to requests from before the capture may still come.
    this.#mayLackRequest ||= raw.wasSearched
    const exchange: CapturedExchange = { type: 'exchange', correlationId, request, doubts }
    const body = bodyOf(request)
    learnTopicNames(request.api?.request, body, this.#topicNames)
    const acks = request.apiKey === PRODUCE_KEY ? (body as { acks?: number } | undefined)?.acks : 1
    const isAcks0 = !expectsResponse(request.apiKey, acks)
    const isRepeat = this.#recentIds.includes(correlationId) || this.#waitingWith(correlationId) !== undefined
    // Java's client keeps a few ids for SASL, which come again as it re-authenticates.
    this.#repeatsIds ||= isRepeat && request.api?.name.startsWith('Sasl') !== true
    const slot = this.#requestCount++ % RECENT_IDS
    this.#recentIds[slot] = correlationId
    this.#recentAcks0[slot] = isAcks0
    if (isAcks0) {
      exchange.noResponse = 'ACKS_0'
      this.#emit(exchange)
    } else
      this.#wait({
        exchange,
        weight: weightOf(request),
        isRepeat,
        followsUnseen: this.#mayLackRequest,
        isOwedResponse: acks !== undefined,
      })
    return request
  }

  response(raw: RawFrame): void {
    const waiting = this.#waitingWith(idOf(raw))
    if (waiting) {
      this.#releaseEarly(this.#early.length)
      this.#mayLackResponse ||= this.#answersOnlyATwin(waiting, raw)
      if (this.#isAmbiguous(waiting)) return this.#leaveUnpaired(waiting, raw)
      this.#pair(waiting, raw)
      this.#mayLackResponse &&= waiting.exchange.doubts.includes('REPEATED_CORRELATION_ID')
      return
    }
    // Its request was missed, or is yet to be seen, and a later one with the same id must not take its place.
    this.#mayLackRequest ||= this.#repeatsIds || this.#recentIds.includes(idOf(raw))
    this.#early.push(raw)
    this.#bytes += raw.frame.length
    if (this.#isToAcks0(raw)) this.#releaseEarly(this.#early.length)
    this.#keepLimits()
  }

  /** No more responses will come. What the server sent before a request, as at a start in mid-stream, is not its response. */
  endResponses(silentSince: number): void {
    for (const waiting of [...this.#waiting]) {
      const mayHaveCome = silentSince >= waiting.exchange.request.time || this.#early.length > 0
      const mayBeMissed = (this.#mayLackResponse && mayHaveCome) || !waiting.isOwedResponse
      this.#giveUp(waiting, mayBeMissed ? 'NOT_CAPTURED' : 'UNANSWERED')
    }
  }

  /** No more requests will come. */
  endRequests(): void {
    this.#releaseEarly(this.#early.length)
  }

  /** Of the requests that wait with this correlation id, the oldest has the place 0. */
  #waitingWith(correlationId: number, place = 0): Waiting | undefined {
    if (this.#waitingById) return this.#waitingById.get(correlationId)?.[place]
    return this.#waiting.find(({ exchange }) => exchange.correlationId === correlationId && place-- === 0)
  }

  #wait(waiting: Waiting): void {
    const { correlationId, request } = waiting.exchange
    this.#waiting.push(waiting)
    if (this.#waitingById) {
      if (!this.#waitingById.get(correlationId)?.push(waiting)) this.#waitingById.set(correlationId, [waiting])
    } else if (this.#waiting.length > FEW_WAITING)
      this.#waitingById = groupBy(this.#waiting, ({ exchange }) => exchange.correlationId)
    this.#bytes += waiting.weight
    const index = this.#early.findIndex((early) => idOf(early) === correlationId)
    const mayBeAnothers =
      waiting.isRepeat || this.#repeatsIds || (waiting.followsUnseen && this.#early[index]?.time < request.time)
    if (index >= 0 && mayBeAnothers) this.#mayLackResponse = true
    else if (index >= 0) {
      this.#releaseEarly(index)
      const raw = this.#early.shift()!
      this.#bytes -= raw.frame.length
      if (raw.time < request.time) doubt(waiting.exchange, 'OUT_OF_ORDER')
      this.#pair(waiting, raw)
    }
    this.#keepLimits()
  }

  /** A response can be missing where no byte is, as when a peer skips one. Only the content of the next shows that. */
  #answersOnlyATwin(oldest: Waiting, { frame, size }: RawFrame): boolean {
    const next = this.#waitingWith(oldest.exchange.correlationId, 1)
    const answers = ({ api, version }: CapturedRequest): boolean =>
      api !== undefined && readsAsResponse({ api, version }, frame, size, { maxElements: this.#limits.maxElements })
    if (next === undefined) return false
    const [first, second] = [oldest.exchange.request, next.exchange.request]
    return (first.api !== second.api || first.version !== second.version) && !answers(first) && answers(second)
  }

  /** Whether a response with the id of this request, the oldest that waits with it, may be to another one. */
  #isAmbiguous({ exchange, isRepeat, followsUnseen, isOwedResponse }: Waiting): boolean {
    const hasTwin = this.#waitingWith(exchange.correlationId, 1) !== undefined
    if (!hasTwin && !(isRepeat && this.#repeatsIds)) return false
    return followsUnseen || ((this.#mayLackResponse || !isOwedResponse) && (hasTwin || this.#mayLackRequest))
  }

  /** The response may have been that of any request which still waits. */
  #leaveUnpaired(waiting: Waiting, raw: RawFrame): void {
    this.#mayLackResponse = true
    doubt(waiting.exchange, 'REPEATED_CORRELATION_ID')
    this.#giveUp(waiting, 'AMBIGUOUS')
    this.#emit({ type: 'unpaired', correlationId: idOf(raw), time: raw.time, size: raw.size })
  }

  #pair(waiting: Waiting, raw: RawFrame): void {
    const { exchange } = waiting
    const { request } = exchange
    // A broker answers in order, so the responses to earlier requests have passed by now.
    for (let earlier; (earlier = this.#waiting[0]) !== waiting;) {
      if (this.#mayLackResponse || !earlier.isOwedResponse) this.#giveUp(earlier, 'NOT_CAPTURED')
      else {
        this.#mayLackRequest = true
        doubt(exchange, 'OUT_OF_ORDER')
        break
      }
    }
    this.#remove(waiting)
    if (this.#repeatsIds && waiting.followsUnseen) doubt(exchange, 'REPEATED_CORRELATION_ID')
    if (raw.wasSearched) doubt(exchange, 'FOUND_BY_SEARCH')
    const response = capturedResponse(request, raw, this.#options, this.#limits.maxBufferedBytes)
    exchange.response = response
    exchange.latencyMs = response.time - request.time
    learnTopicNames(request.api?.response, bodyOf(response), this.#topicNames)
    this.#emit(exchange)
  }

  #keepLimits(): void {
    const { maxBufferedBytes, maxWaitingRequests } = this.#limits
    while (this.#early.length > (this.#bytes > maxBufferedBytes ? 0 : MAX_EARLY_RESPONSES)) {
      this.#mayLackResponse = true
      this.#releaseEarly(1)
    }
    while (this.#waiting.length > maxWaitingRequests || (this.#bytes > maxBufferedBytes && this.#waiting.length > 1)) {
      this.#mayLackRequest = true
      this.#giveUp(this.#waiting[0], 'LIMIT_EXCEEDED')
    }
  }

  #giveUp(waiting: Waiting, reason: NonNullable<CapturedExchange['noResponse']>): void {
    this.#remove(waiting)
    waiting.exchange.noResponse = reason
    this.#emit(waiting.exchange)
  }

  /** It is always the oldest of its correlation id. */
  #remove(waiting: Waiting): void {
    const { correlationId } = waiting.exchange
    const sameId = this.#waitingById?.get(correlationId)
    if (this.#waiting.length === 1) this.#waitingById = undefined
    else if (sameId?.length === 1) this.#waitingById!.delete(correlationId)
    else sameId?.shift()
    if (this.#waiting[0] === waiting) this.#waiting.shift()
    else this.#waiting.splice(this.#waiting.indexOf(waiting), 1)
    this.#bytes -= waiting.weight
  }

  #isToAcks0(raw: RawFrame): boolean {
    return this.#recentAcks0[this.#recentIds.indexOf(idOf(raw))] === true
  }

  #releaseEarly(count: number): void {
    for (let left = count; left > 0; left--) {
      const raw = this.#early.shift()!
      this.#bytes -= raw.frame.length
      const event = { type: 'unpaired', correlationId: idOf(raw), time: raw.time, size: raw.size } as const
      this.#emit(this.#isToAcks0(raw) ? { ...event, deviation: 'RESPONSE_TO_ACKS_0' } : event)
    }
  }
}
