// From the bytes of a capture to the events of its Kafka connections.

import { Conversation } from '../../capture/conversation.js'
import type { ConversationEvent } from '../../capture/events.js'
import { budget } from '../budget.js'
import { ContainerReader, type Packet } from './containers.js'
import { segmentOf } from './segments.js'
import type { Side } from './tcp-connection.js'
import { TcpTable, type TableLimits, type TableListener } from './tcp-table.js'

export interface Limits extends TableLimits {
  /** For the frames of all connections that have not ended, or wait for a response. */
  maxFrameBytes: number
}

export const LIMITS: Limits = { maxConnections: 20_000, maxHeldBytes: 32 << 20, maxFrameBytes: 128 << 20 }

/** One object for each connection. */
export interface Ends {
  client: string
  server: string
  /** `client` without its port. */
  clientHost: string
}

/** For TLS, the end with the lower port counts as the server. */
export type CaptureEvent = ConversationEvent | { type: 'tls'; time: number }

/** No message has its name beside its id. */
const METADATA_TOPIC = ['AAAAAAAAAAAAAAAAAAAAAQ', '__cluster_metadata'] as const

export class Counts {
  packets = 0
  /** Of TCP with a payload, or too short to tell. */
  cutPackets = 0
  fragments = 0
  readonly packetsByUnknownLink = new Map<number, number>()
  readonly connections = { kafka: 0, tls: 0, other: 0 }
  oneSided = 0
  /** For the limit on connections. */
  forgotten = 0
  /** For the limit on frames. */
  restarted = 0
  /** Of a last packet that the capture has only in part. */
  leftoverBytes = 0
}

interface Shared {
  counts: Counts
  topicNames: Map<string, string>
  emit(event: CaptureEvent, ends: Ends): void
  /** The streams that hold bytes, and how many in all. */
  holders: Set<Stream>
  heldBytes: number
}

const portOf = (endpoint: string): number => Number(endpoint.slice(endpoint.lastIndexOf(':') + 1))

/** The frames that one push completes are all decoded before any is printed, and a packet may hold many. */
const MAX_PUSHED_BYTES = 128 << 10

class Stream implements TableListener {
  heldBytes = 0
  readonly #shared: Shared
  readonly #endpoints: [string, string]
  #conversation: Conversation | undefined
  #isMidStream: boolean
  #absentSide: Side | undefined
  #ends: Ends | undefined
  #isKafka = false
  #time = 0

  constructor(shared: Shared, endpoints: [string, string], isMidStream: boolean) {
    this.#shared = shared
    this.#endpoints = endpoints
    this.#isMidStream = isMidStream
  }

  get isWanted(): boolean {
    return this.#isKafka
  }

  data(side: Side, bytes: Uint8Array, time: number): void {
    if (side === this.#absentSide) {
      this.#absentSide = undefined
      this.restart()
    }
    for (let at = 0; at < bytes.length; at += MAX_PUSHED_BYTES)
      this.#take(this.#open(time).push(side, bytes.subarray(at, at + MAX_PUSHED_BYTES), time))
  }

  gap(side: Side, length: number | undefined, time: number): void {
    this.#take(this.#open(time).gap(side, length, time))
  }

  absent(side: Side, time: number): void {
    this.#shared.counts.oneSided++
    this.#absentSide = side
    this.#time = time
    if (this.#conversation) this.#endAbsentSide(this.#conversation)
  }

  end(): void {
    if (this.#conversation === undefined && !this.#isMidStream) return
    this.#finish()
    if (this.#ends === undefined) this.#shared.counts.connections.other++
  }

  /** Lets go of all that it holds, and reads on as from mid-stream. */
  restart(): void {
    this.#finish('LIMIT_EXCEEDED')
    this.#isMidStream = true
  }

  #open(time: number): Conversation {
    this.#time = time
    if (this.#conversation) return this.#conversation
    const { topicNames } = this.#shared
    const { maxElements } = budget
    this.#conversation = new Conversation({ midStream: this.#isMidStream, topicNames, maxElements })
    this.#endAbsentSide(this.#conversation)
    return this.#conversation
  }

  /** So that requests are shown as they come, and not as unanswered. */
  #endAbsentSide(conversation: Conversation): void {
    const side = this.#absentSide
    if (side !== undefined) this.#take([...conversation.gap(side, undefined, this.#time), ...conversation.end(side)])
  }

  #finish(noResponse?: 'LIMIT_EXCEEDED'): void {
    const events = this.#conversation?.end() ?? []
    for (const event of events)
      if (noResponse && event.type === 'exchange' && event.noResponse === 'UNANSWERED') event.noResponse = noResponse
    this.#take(events)
    this.#conversation = undefined
    this.#hold(0)
  }

  #take(events: ConversationEvent[]): void {
    if (this.#conversation === undefined) return
    const { protocol, clientSide, bufferedBytes } = this.#conversation
    if (this.#ends === undefined && (protocol === 'kafka' || protocol === 'tls')) {
      const side = clientSide ?? (portOf(this.#endpoints[0]) < portOf(this.#endpoints[1]) ? 1 : 0)
      const [client, server] = [this.#endpoints[side], this.#endpoints[1 - side]]
      this.#ends = { client, server, clientHost: client.replace(/^\[|\]?:\d+$/g, '') }
      this.#isKafka = protocol === 'kafka'
      this.#shared.counts.connections[protocol]++
      if (protocol === 'tls') this.#shared.emit({ type: 'tls', time: this.#time }, this.#ends)
    }
    for (const event of events) this.#shared.emit(event, this.#ends!)
    this.#hold(bufferedBytes)
  }

  #hold(bytes: number): void {
    if (bytes === 0) this.#shared.holders.delete(this)
    else if (this.heldBytes === 0) this.#shared.holders.add(this)
    this.#shared.heldBytes += bytes - this.heldBytes
    this.heldBytes = bytes
  }
}

export class CaptureReader {
  readonly counts = new Counts()
  readonly topicNames = new Map<string, string>([METADATA_TOPIC])
  readonly #containers = new ContainerReader((packet) => this.#takePacket(packet))
  readonly #table: TcpTable
  readonly #shared: Shared
  readonly #maxFrameBytes: number

  /** An event's bytes are valid only during the call. */
  constructor(emit: Shared['emit'], limits = LIMITS) {
    this.#shared = { counts: this.counts, topicNames: this.topicNames, emit, holders: new Set(), heldBytes: 0 }
    this.#table = new TcpTable((endpoints, isMidStream) => new Stream(this.#shared, endpoints, isMidStream), limits)
    this.#maxFrameBytes = limits.maxFrameBytes
  }

  /** After a `DamagedCaptureError`, only `end` may be called. */
  push(chunk: Uint8Array): void {
    this.#containers.push(chunk)
  }

  /** Says that a live capture has had no packet for so long. */
  idle(ms: number): void {
    this.#table.expire(ms)
  }

  end(): void {
    this.#table.end()
    this.counts.forgotten = this.#table.forgotten
    this.counts.leftoverBytes = this.#containers.heldBytes
  }

  #takePacket(packet: Packet): void {
    const { counts } = this
    counts.packets++
    const segment = segmentOf(packet)
    if (typeof segment !== 'string') {
      if (packet.cutBytes > 0 && segment.end - segment.start < segment.length) counts.cutPackets++
      this.#table.add(segment)
      if (this.#shared.heldBytes > this.#maxFrameBytes) this.#shed()
    } else if (segment === 'cut header') counts.cutPackets += packet.cutBytes > 0 ? 1 : 0
    else if (segment === 'fragment') counts.fragments++
    else if (segment === 'unknown link')
      counts.packetsByUnknownLink.set(packet.linkType, (counts.packetsByUnknownLink.get(packet.linkType) ?? 0) + 1)
  }

  /** It frees a quarter, so that the next packet need not do it again. */
  #shed(): void {
    for (const stream of [...this.#shared.holders].sort((a, b) => b.heldBytes - a.heldBytes)) {
      if (this.#shared.heldBytes <= this.#maxFrameBytes * 0.75) return
      if (stream.isWanted) this.counts.restarted++
      stream.restart()
    }
  }
}
