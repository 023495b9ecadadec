// Finds the connection of each segment, within limits on their number and on what they hold.

import { int32At } from '../codec/bytes.js'
import { ACK, EXPORTED, RST, SYN, endpointsOf, type Segment } from './segments.js'
import { TcpConnection, type Side, type StreamListener } from './tcp-connection.js'

export interface TableListener extends StreamListener {
  /** At the limit, the connections for which this is false are evicted first. */
  readonly isWanted: boolean
}

export interface TableLimits {
  maxConnections: number
  maxHeldBytes: number
}

const EXPIRE_EVERY_MS = 100
const PORTS = 65_536

type Connection = TcpConnection<TableListener>
/** `opener` is the side that dialled, if the capture shows it. */
type Open = (endpoints: [string, string], isMidStream: boolean, opener: Side | undefined) => TableListener

function endpointKey(bytes: Uint8Array, at: number, length: number, port: number): string {
  let key = String.fromCharCode(port, (bytes[at] << 8) | bytes[at + 1], (bytes[at + 2] << 8) | bytes[at + 3])
  for (let index = at + 4; index < at + length; index += 2)
    key += String.fromCharCode((bytes[index] << 8) | bytes[index + 1])
  return key
}

/** A connection's key and the side that sent a segment. The ends are NaN for IPv6, and so equal no others. */
type Route = { key: string; side: Side; from: number; to: number }

/** Packets come in runs, so most have the ends of the one before, and need no new key. */
function routeOf(segment: Segment, latest: Route | undefined): Route {
  const { bytes, addressBytes, sourceAt, sourcePort, destinationAt, destinationPort } = segment
  const from = addressBytes === 4 ? int32At(bytes, sourceAt) * PORTS + sourcePort : NaN
  const to = addressBytes === 4 ? int32At(bytes, destinationAt) * PORTS + destinationPort : NaN
  if (from === latest?.from && to === latest.to) return latest
  if (from === latest?.to && to === latest.from) return { key: latest.key, side: (1 - latest.side) as Side, from, to }
  const source = endpointKey(bytes, sourceAt, addressBytes, sourcePort)
  const destination = endpointKey(bytes, destinationAt, addressBytes, destinationPort)
  const side = source < destination ? 0 : 1
  return { key: side === 0 ? source + destination : destination + source, side, from, to }
}

export class TcpTable {
  /** Wanted connections that were ended for the limit. */
  evicted = 0
  readonly #open: Open
  readonly #limits: TableLimits
  /** Closed ones stay, so that a late repeat is known as such. */
  readonly #entries = new Map<string, { connection: Connection; lastUse: number }>()
  readonly #waiting = new Set<Connection>()
  #route: Route | undefined
  #heldBytes = 0
  #uses = 0
  #clock = -Infinity
  #expiredAt = -Infinity

  constructor(open: Open, limits: TableLimits) {
    this.#open = open
    this.#limits = limits
  }

  add(segment: Segment): void {
    const { flags } = segment
    const { key, side } = (this.#route = routeOf(segment, this.#route))
    this.#clock = Math.max(this.#clock, segment.time)
    let entry = this.#entries.get(key)
    if (entry === undefined || !entry.connection.owns(side, segment)) {
      if (flags & RST || (segment.length === 0 && !(flags & SYN))) return
      if (entry !== undefined) this.#close(entry.connection)
      else if (this.#entries.size >= this.#limits.maxConnections) this.#evictSome()
      const [from, to] = endpointsOf(segment)
      const opener = flags & SYN ? ((flags & ACK ? 1 - side : side) as Side) : undefined
      // tshark can decrypt a connection only from its start.
      const listener = this.#open(side === 0 ? [from, to] : [to, from], !(flags & (SYN | EXPORTED)), opener)
      entry = { connection: new TcpConnection(listener), lastUse: 0 }
      this.#entries.set(key, entry)
    }
    entry.lastUse = ++this.#uses
    const { connection } = entry
    const { heldBytes, isWaiting } = connection
    connection.add(side, segment, this.#clock)
    this.#noteChange(connection, heldBytes, isWaiting)
    if (this.#heldBytes > this.#limits.maxHeldBytes) this.#shed()
    if (this.#clock - this.#expiredAt >= EXPIRE_EVERY_MS) this.expire(0)
  }

  /** In a live capture, time also passes while no packet comes. */
  expire(idleMs: number): void {
    this.#expiredAt = this.#clock
    for (const connection of this.#waiting) this.#change(connection, () => connection.expire(this.#clock + idleMs))
  }

  end(): void {
    for (const { connection } of this.#entries.values()) this.#close(connection)
    this.#entries.clear()
  }

  #change(connection: Connection, step: () => void): void {
    const { heldBytes, isWaiting } = connection
    step()
    this.#noteChange(connection, heldBytes, isWaiting)
  }

  /** `heldBytes` and `isWaiting` are from before the change. */
  #noteChange(connection: Connection, heldBytes: number, isWaiting: boolean): void {
    this.#heldBytes += connection.heldBytes - heldBytes
    if (connection.isWaiting === isWaiting) return
    if (isWaiting) this.#waiting.delete(connection)
    else this.#waiting.add(connection)
  }

  #close(connection: Connection): void {
    this.#change(connection, () => connection.close(this.#clock))
  }

  /** It frees a quarter, so that the next packet need not do it again. */
  #shed(): void {
    const target = this.#limits.maxHeldBytes * 0.75
    for (const connection of this.#waiting) {
      while (connection.heldBytes > 0 && this.#heldBytes > target) this.#change(connection, () => connection.skipHole())
      if (this.#heldBytes <= target) return
    }
  }

  #evictSome(): void {
    const worth = ({ isClosed, listener }: Connection): number => (isClosed ? 0 : listener.isWanted ? 2 : 1)
    const entries = [...this.#entries].sort(
      ([, a], [, b]) => worth(a.connection) - worth(b.connection) || a.lastUse - b.lastUse,
    )
    for (const [key, { connection }] of entries.slice(0, Math.ceil(entries.length / 10))) {
      if (worth(connection) === 2) this.evicted++
      this.#close(connection)
      this.#entries.delete(key)
    }
  }
}
