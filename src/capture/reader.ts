// From the bytes of a capture to the events of its Kafka connections. A packet may complete many frames, and each may
// take much of the heap once decoded. So what TCP delivers is queued as steps, which run only as events are taken.

import { KafkaWireError } from '../codec/errors.js'
import { ContainerReader, type Packet } from './containers.js'
import { Conversation } from './conversation.js'
import type { CaptureEvent, CaptureStats, CapturedConnection, ConnectionReason, ConversationEvent } from './events.js'
import { countPassedOver } from './passed-over.js'
import { Preamble } from './preamble.js'
import { EXPORTED_PDU, segmentOf, unknownLinkText } from './segments.js'
import type { Ending, Side } from './tcp-connection.js'
import { TcpTable, type TableListener } from './tcp-table.js'
import { TopicMatcher } from './topic-matcher.js'

/** `maxFrameBytes` is for the frames of all connections that are incomplete, or wait for a response. */
export const LIMITS = { maxConnections: 20_000, maxHeldBytes: 32 << 20, maxFrameBytes: 128 << 20 }

/** No message has its name beside its id. */
const METADATA_TOPIC = ['AAAAAAAAAAAAAAAAAAAAAQ', '__cluster_metadata'] as const
const MAX_STEP_BYTES = 128 << 10
const NOTHING_DECRYPTED =
  "tshark's export is empty: it needs the connections' handshakes in the capture, their keys in the key log, and their ports in -d"

const portOf = (endpoint: string): number => Number(endpoint.slice(endpoint.lastIndexOf(':') + 1))

class Stream implements TableListener {
  heldBytes = 0
  isWanted = false
  readonly #reader: CaptureReader
  readonly #endpoints: [string, string]
  readonly #opener: Side | undefined
  readonly #preamble = new Preamble()
  #conversation: Conversation | undefined
  #isMidStream: boolean
  #absentSide: Side | undefined
  #connection: CapturedConnection | undefined
  #time = 0
  #bytes = 0
  #hasGap = false

  constructor(reader: CaptureReader, endpoints: [string, string], isMidStream: boolean, opener: Side | undefined) {
    this.#reader = reader
    this.#endpoints = endpoints
    this.#isMidStream = isMidStream
    this.#opener = opener
  }

  data(side: Side, bytes: Uint8Array, time: number): void {
    this.#bytes += bytes.length
    // In mid-stream, the search for a request passes over any preamble.
    const start = this.#preamble.isOver || this.#isMidStream ? undefined : this.#preamble.endIn(bytes)
    if (start !== undefined) this.#reader.steps.push(() => this.#forgetPreamble())
    // Most packets have no step before them and make just one, which need not be queued.
    if (this.#reader.isIdle && bytes.length <= MAX_STEP_BYTES) return this.#push(side, bytes, time)
    for (let at = start ?? 0; at < bytes.length; at += MAX_STEP_BYTES)
      this.#reader.steps.push(() => this.#push(side, bytes.subarray(at, at + MAX_STEP_BYTES), time))
  }

  gap(side: Side, length: number | undefined, time: number): void {
    this.#hasGap = this.#preamble.isOver = true
    this.#reader.steps.push(() => this.#take(this.#open(time).gap(side, length, time)))
  }

  absent(side: Side, time: number): void {
    this.#reader.steps.push(() => {
      this.#reader.stats.oneSidedConnections++
      this.#absentSide = side
      this.#time = time
      if (this.#conversation) this.#endAbsentSide(this.#conversation)
    })
  }

  end(ending: Ending): void {
    this.#reader.steps.push(() => {
      this.#finish(ending)
      if (this.isWanted) return
      const [{ stats }, reason] = [this.#reader, this.#reasonToPassOver()]
      if (this.#connection === undefined && reason !== 'NO_DATA') stats.connections.other++
      countPassedOver(stats.passedOver, reason, this.#bytes, portOf(this.#endpoints[1 - this.#likelyClient()]))
    })
  }

  /** Lets go of all that it holds, and reads on as from mid-stream. */
  restart(): void {
    this.#finish()
    this.#isMidStream = true
  }

  #push(side: Side, bytes: Uint8Array, time: number): void {
    if (side === this.#absentSide) {
      this.#absentSide = undefined
      this.restart()
    }
    this.#take(this.#open(time).push(side, bytes, time))
  }

  #likelyClient(): Side {
    return this.#opener ?? (portOf(this.#endpoints[0]) < portOf(this.#endpoints[1]) ? 1 : 0)
  }

  #reasonToPassOver(): ConnectionReason {
    if (this.#connection) return this.#opener === undefined ? 'TLS_MID_STREAM' : 'TLS'
    if (this.#absentSide !== undefined) return 'ONE_DIRECTION'
    if (this.#hasGap) return 'MISSING_BYTES'
    return this.#bytes === 0 ? 'NO_DATA' : this.#isMidStream ? 'NO_REQUEST' : 'NOT_KAFKA'
  }

  #forgetPreamble(): void {
    if (this.#connection) return
    this.#conversation = undefined
    this.#hold(0)
  }

  #open(time: number): Conversation {
    this.#time = time
    if (this.#conversation) return this.#conversation
    const { topicNames, maxElements } = this.#reader
    this.#conversation = new Conversation({ midStream: this.#isMidStream, topicNames, maxElements })
    this.#reader.holders.add(this)
    this.#endAbsentSide(this.#conversation)
    return this.#conversation
  }

  /** So that requests are shown as they come, and not as unanswered. */
  #endAbsentSide(conversation: Conversation): void {
    const side = this.#absentSide
    if (side !== undefined) this.#take([...conversation.gap(side, undefined, this.#time), ...conversation.end(side)])
  }

  /** Without `ending`, the connection goes on and its requests are given up. */
  #finish(ending?: Ending): void {
    const events = this.#conversation?.end() ?? []
    const closedBy =
      ending?.side === undefined ? null : ending.side === this.#conversation?.clientSide ? 'client' : 'server'
    for (const event of events) {
      if (event.type !== 'exchange' || event.noResponse !== 'UNANSWERED') continue
      if (ending) event.unanswered = { waitedMs: Math.max(0, ending.time - event.request.time), closedBy }
      else event.noResponse = 'LIMIT_EXCEEDED'
    }
    this.#take(events)
    this.#conversation = undefined
    this.#reader.holders.delete(this)
    this.#hold(0)
  }

  #take(events: ConversationEvent[]): void {
    if (this.#conversation === undefined) return
    const { protocol, clientSide, bufferedBytes } = this.#conversation
    if (this.#connection === undefined && (protocol === 'kafka' || protocol === 'tls')) {
      const { connections } = this.#reader.stats
      connections[protocol]++
      const side = clientSide ?? this.#likelyClient()
      const [client, server] = [this.#endpoints[side], this.#endpoints[1 - side]]
      this.#connection = { id: connections.kafka + connections.tls, client, server, clientSoftware: null }
      this.isWanted = protocol === 'kafka'
      if (protocol === 'tls') this.#reader.events.push({ type: 'tls', time: this.#time, connection: this.#connection })
    }
    this.#hold(bufferedBytes)
    if (events.length === 0) return
    const connection = this.#connection!
    for (const event of events) {
      if (event.type === 'exchange' && event.request.decoded?.apiName === 'ApiVersions') {
        const { clientSoftwareName: name, clientSoftwareVersion: version } = event.request.decoded.body
        if (name !== '') connection.clientSoftware ??= `${name} ${version}`.trim()
      }
      if (event.type === 'exchange') this.#reader.topicMatcher.add(event, connection)
      this.#reader.events.push(Object.assign(event, { connection }))
    }
  }

  #hold(bytes: number): void {
    this.#reader.heldBytes += bytes - this.heldBytes
    this.heldBytes = bytes
  }
}

/** After `push`, `idle` or `end`, take the first of `events` for as long as `hasEvent` is true. */
export class CaptureReader {
  readonly stats: CaptureStats = {
    packets: 0,
    connections: { kafka: 0, tls: 0, other: 0 },
    passedOver: [],
    cutPackets: 0,
    fragments: 0,
    packetsByUnknownLink: new Map(),
    oneSidedConnections: 0,
    evictedConnections: 0,
    restarts: 0,
    leftoverBytes: 0,
  }
  readonly topicNames = new Map<string, string>([METADATA_TOPIC])
  readonly topicMatcher = new TopicMatcher(this.topicNames)
  readonly maxElements: number | undefined
  readonly steps: (() => void)[] = []
  readonly events: CaptureEvent[] = []
  /** The streams that may hold bytes, and how many they hold in all. */
  readonly holders = new Set<Stream>()
  heldBytes = 0
  readonly #containers = new ContainerReader()
  readonly #table: TcpTable
  readonly #maxFrameBytes: number
  #hasEnded = false

  constructor(maxElements?: number, limits = LIMITS) {
    this.maxElements = maxElements
    this.#table = new TcpTable((...start) => new Stream(this, ...start), limits)
    this.#maxFrameBytes = limits.maxFrameBytes
  }

  get isIdle(): boolean {
    return this.steps.length === 0 && this.events.length === 0
  }

  push(chunk: Uint8Array): void {
    this.#containers.push(chunk)
  }

  /** Says that a live capture has had no packet for so long. */
  idle(ms: number): void {
    this.#table.expire(ms)
  }

  end(): void {
    this.#hasEnded = true
    this.#table.end()
    this.stats.evictedConnections = this.#table.evicted
  }

  /** Reads on until there is an event. If it throws for damage, only `end` may follow. */
  hasEvent(): boolean {
    while (this.events.length === 0) {
      if (this.steps.length > 0) this.steps.shift()!()
      else if (this.heldBytes > this.#maxFrameBytes) this.#shed()
      else {
        const packet = this.#hasEnded ? undefined : this.#containers.next()
        if (packet === undefined) return false
        this.#takePacket(packet)
      }
    }
    return true
  }

  /** For input that has come to its end. It throws if none of it could be read. */
  checkEnd(): void {
    this.stats.leftoverBytes = this.#containers.leftoverBytes()
    if (this.stats.packets === 0 && this.#containers.hasLinkType(EXPORTED_PDU))
      throw new KafkaWireError('MALFORMED', NOTHING_DECRYPTED)
    for (const [linkType, count] of this.stats.packetsByUnknownLink)
      if (count === this.stats.packets) throw new KafkaWireError('MALFORMED', unknownLinkText(linkType))
  }

  #takePacket(packet: Packet): void {
    const { stats } = this
    stats.packets++
    const segment = segmentOf(packet)
    if (typeof segment !== 'string') {
      if (packet.cutBytes > 0 && segment.end - segment.start < segment.length) stats.cutPackets++
      return this.#table.add(segment)
    }
    countPassedOver(stats.passedOver, segment, packet.end - packet.start)
    if (segment === 'CUT_HEADER') stats.cutPackets += packet.cutBytes > 0 ? 1 : 0
    else if (segment === 'FRAGMENT') stats.fragments++
    else if (segment === 'UNKNOWN_LINK')
      stats.packetsByUnknownLink.set(packet.linkType, (stats.packetsByUnknownLink.get(packet.linkType) ?? 0) + 1)
  }

  /** It frees a quarter, so that the next packet need not do it again. */
  #shed(): void {
    for (const stream of [...this.holders].sort((a, b) => b.heldBytes - a.heldBytes)) {
      if (this.heldBytes <= this.#maxFrameBytes * 0.75) return
      if (stream.isWanted) this.stats.restarts++
      stream.restart()
    }
  }
}
