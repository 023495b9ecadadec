import { kindOf } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'

export interface TransportListener {
  /** The bytes must not change afterwards, since responses are views of them. */
  onBytes(bytes: Uint8Array): void
  /**
   * The peer has half-closed: it will send no more, but may still read. Call `onClose` instead if the listener lacks
   * this, or the transport cannot tell it from a close. `fromDuplex` and `fromWebStreams` call it, but a Node socket
   * needs `allowHalfOpen` to be answered afterwards.
   */
  onEnd?(): void
  /** The stream has ended, with its error if it had one. Later calls are ignored. */
  onClose(error?: unknown): void
}

/** An ordered stream of bytes to one peer. */
export interface Transport {
  /** Called once, before any write. */
  start(listener: TransportListener): void
  /** A promise says that the transport is full: nothing more is written until it settles. A failure ends the connection. */
  write(bytes: Uint8Array): void | Promise<void>
  /** Settles when all that was written has left. A driver that is closed waits a second at most for it. */
  flush?(): Promise<void>
  /** Backpressure: a server asks for no more bytes until `resume`. Without these, it buffers up to `maxBufferedBytes`. */
  pause?(): void
  resume?(): void
  /** As on Node's sockets, for the option `unrefWhenIdle`. */
  ref?(): void
  unref?(): void
  /** Frees everything at once. Called once. */
  close(): void | Promise<void>
}

/** Opens a new transport, and gives up when `signal` says so. What it throws is retried, unless it is a `KafkaWireError`. */
export type Dial = (signal: AbortSignal) => Transport | Promise<Transport>

export function checkTransport(transport: Transport): Transport {
  if ((['start', 'write', 'close'] as const).every((method) => typeof transport?.[method] === 'function'))
    return transport
  const hint = 'wrap a stream with fromDuplex, fromWebStreams or fromWebSocket'
  throw invalidValue('transport', `${kindOf(transport)} does not have start, write and close; ${hint}`)
}

/** Nothing is left to do about a transport that fails to close. */
export async function closeQuietly(transport: Transport): Promise<void> {
  try {
    await transport.close()
  } catch {
    return
  }
}
