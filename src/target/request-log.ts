// The requests that a mock or a test proxy keeps for its test, with what became of them.

import type { Api, ResponseOf } from '../codec/api.js'
import { KafkaWireError } from '../codec/errors.js'
import { decodeBatches } from '../codec/records/decode.js'
import type { KafkaRecord } from '../codec/records/types.js'
import { mayHoldSecrets } from '../codec/secret-messages.js'
import { heapBytesOf } from '../common/objects-in.js'
import type { DecodedRequest } from '../frame/decode-request.js'
import { decodeResponse } from '../frame/decode-response.js'
import { maskBody } from '../inspect/masking.js'
import type { AnyApi } from '../schemas/codecs/api-table.js'

export type ReceivedRequest<A extends Api = AnyApi> = DecodedRequest<A> & {
  /** The broker that it went to. On a proxy's bootstrap address it is -1. */
  nodeId: number
}

export type RecordedRequest<A extends Api = AnyApi> = A extends Api
  ? ReceivedRequest<A> & {
      /** Connections count up from 1, in the order of their first requests. */
      connectionId: number
      /** As `Date.now()` gave it. */
      receivedAt: number
      /** How long the answer took. Undefined while it waits, or if the request failed. */
      elapsedMs: number | undefined
      /** What the client was sent, if anything has been. */
      readonly responseFrame: Uint8Array | undefined
      /** The body in `responseFrame`, which is decoded at each use. It throws for a frame that a test has spoiled. */
      readonly response: ResponseOf<A> | undefined
    }
  : never

/** A record as a client sent it. Its `offset` is the one in the client's batch, and not one in a log. */
export interface SentRecord extends KafkaRecord {
  /** The topic's id, if the request had only that and the name is not known. */
  topic: string
  partition: number
  /** The Produce that carried it. */
  request: Extract<RecordedRequest, { apiName: 'Produce' }>
}

interface Entry {
  bytes: number
  /** It counts towards the cap only while this is the log's generation. */
  generation: number
  responseFrame: Uint8Array | undefined
}

const KEPT_REQUESTS = 10_000
const KEPT_BYTES = 64 << 20
const DROPPED = -1

const entries = /* @__PURE__ */ new WeakMap<object, Entry>()

/** They are not enumerable, so that printing or copying a request decodes nothing and shows no secret. */
const RESPONSE_PROPERTIES: PropertyDescriptorMap & ThisType<RecordedRequest> = {
  responseFrame: {
    get() {
      return entries.get(this)?.responseFrame
    },
  },
  response: {
    get() {
      const body = this.responseFrame && decodeResponse(this, this.responseFrame, { maxElements: Infinity }).body
      if (mayHoldSecrets(this.apiName)) maskBody(body)
      return body
    },
  },
}

export class RequestLog {
  /** A test may empty it at any time. */
  readonly requests: RecordedRequest[] = []
  readonly #connectionIds = new WeakMap<object, number>()
  #connections = 0
  /** Goes up each time that `requests` is found empty. */
  #generation = 0
  #bytes = 0
  #hasDroppedProduce = false

  add(received: ReceivedRequest, frameBytes: number, connection: object): RecordedRequest {
    if (this.requests.length === 0) {
      this.#generation++
      this.#bytes = 0
      this.#hasDroppedProduce = false
    }
    if (!this.#connectionIds.has(connection)) this.#connectionIds.set(connection, ++this.#connections)
    const request = received as RecordedRequest
    request.connectionId = this.#connectionIds.get(connection)!
    request.receivedAt = Date.now()
    request.elapsedMs = undefined
    const entry = { bytes: 0, generation: this.#generation, responseFrame: undefined }
    entries.set(Object.defineProperties(request, RESPONSE_PROPERTIES), entry)
    this.requests.push(request)
    this.#count(entry, frameBytes + heapBytesOf(request.body))
    return request
  }

  noteResponse(request: RecordedRequest, frame: Uint8Array | undefined, elapsedMs: number): void {
    const entry = entries.get(request)!
    request.elapsedMs = elapsedMs
    entry.responseFrame = frame
    if (entry.generation === this.#generation) this.#count(entry, frame?.length ?? 0)
  }

  sentRecords(wanted: string | undefined, nameOf: (topicId: string) => string | undefined): SentRecord[] {
    if (this.#hasDroppedProduce && this.requests.length > 0) {
      const advice = 'empty requests before the part of the test that you want to check'
      throw new KafkaWireError('LIMIT_EXCEEDED', `requests is full and has dropped a Produce: ${advice}`)
    }
    const produces = this.requests.filter((request) => request.apiName === 'Produce')
    return produces.flatMap((request) =>
      request.body.topicData.flatMap(({ name, topicId, partitionData }) => {
        const topic = name || (nameOf(topicId) ?? topicId)
        if (wanted !== undefined && topic !== wanted) return []
        return partitionData.flatMap(({ index: partition, records: bytes }) => {
          const records = bytes === null ? [] : decodeBatches(bytes).batches.flatMap((batch) => batch.records)
          return records.map((record) => ({ topic, partition, ...record, request }))
        })
      }),
    )
  }

  #count(entry: Entry, bytes: number): void {
    const { requests } = this
    entry.bytes += bytes
    this.#bytes += bytes
    while (requests.length > 1 && (requests.length > KEPT_REQUESTS || this.#bytes > KEPT_BYTES)) {
      const oldest = requests.shift()!
      const dropped = entries.get(oldest)
      this.#hasDroppedProduce ||= oldest.apiName === 'Produce'
      this.#bytes -= dropped?.bytes ?? 0
      if (dropped) dropped.generation = DROPPED
    }
  }
}
