import { int32At } from '../codec/bytes.js'
import { ConnectionError } from '../common/connection-error.js'
import { Fifo } from '../common/fifo.js'
import { waitAtMost } from '../common/timers.js'
import { allocateFrame } from '../common/spare-frames.js'
import { Pump } from '../conn/pump.js'
import type { Transport } from '../conn/transport.js'
import { UnansweredIds } from '../conn/unanswered.js'
import { factsOf } from '../facts/apis.js'
import { FrameError, FrameReader } from '../frame/frame-reader.js'
import { SIZE_BYTES } from '../frame/frame-size.js'
import { apiKeyOf } from '../frame/peek.js'
import { API_KEYS } from '../schemas/api-keys.js'

/** A frame on its way to a broker. Just one of its two methods is called, once. */
export interface Outgoing {
  frame: Uint8Array
  /** A bare SASL token has no correlation id, and a Produce with acks 0 has no response. */
  awaits: 'response' | 'token' | 'nothing'
  resolve(response: Uint8Array | undefined): void
  reject(error: unknown): void
}

/** Sends a frame, and gives the response if one is due. */
export type SendFrame = (frame: Uint8Array, awaits: Outgoing['awaits']) => Promise<Uint8Array | undefined>

export interface BrokerSocketListener {
  /** Bytes have been read or written. */
  onProgress(): void
  /** With an error if something was lost that no `Outgoing` has heard of. */
  onClose(error: Error | undefined): void
}

const CORRELATION_ID_OFFSET = SIZE_BYTES + 4

/** A broker may hold these for long, and reads nothing behind them meanwhile. */
const LONG_POLL_KEYS = new Set(
  Object.entries(API_KEYS).flatMap(([name, key]) => (factsOf({ name }).waits ? [key as number] : [])),
)

export function isLongPoll(frame: Uint8Array): boolean {
  return LONG_POLL_KEYS.has(apiKeyOf(frame))
}

export function brokerClosed(what: string, cause?: unknown): ConnectionError {
  return new ConnectionError('CONNECTION_CLOSED', `the broker closed the connection ${what}`, { phase: 'ready', cause })
}

/** Writes frames to a broker, and pairs its responses with them. It reads nothing of a frame but the correlation id. */
export class BrokerSocket extends Pump {
  unsentBytes = 0
  isClosed = false
  readonly #listener: BrokerSocketListener
  readonly #reader: FrameReader
  readonly #unsent = new Fifo<Uint8Array>()
  /** Without their frames, which are free once they are written. */
  readonly #awaited = new Fifo<{
    correlationId: number | undefined
    resolve: Outgoing['resolve']
    reject: Outgoing['reject']
  }>()
  readonly #unanswered = new UnansweredIds()
  /** How many responses must still come before the broker has reached every request that is not a long poll. */
  #dueResponses = 0
  #ended: Promise<void> | undefined

  constructor(transport: Transport, maxFrameBytes: number | undefined, listener: BrokerSocketListener) {
    super(transport)
    this.#listener = listener
    this.#reader = new FrameReader({ maxFrameBytes })
    this.#reader.allocate = allocateFrame
    transport.start({ onBytes: this.#read, onClose: this.lose })
  }

  get awaitsResponses(): boolean {
    return this.#awaited.length > 0
  }

  get awaitsOnlyLongPolls(): boolean {
    return this.awaitsResponses && this.#dueResponses === 0
  }

  readonly exchange: SendFrame = (frame, awaits) =>
    new Promise((resolve, reject) => this.send({ frame, awaits, resolve, reject }))

  send({ frame, awaits, resolve, reject }: Outgoing): void {
    if (this.isClosed) return reject(brokerClosed('before a request was sent'))
    this.#unsent.push(frame)
    this.unsentBytes += frame.length
    this.queuePump()
    const correlationId = awaits === 'token' ? undefined : int32At(frame, CORRELATION_ID_OFFSET)
    if (!isLongPoll(frame)) this.#dueResponses = this.#awaited.length + Number(awaits !== 'nothing')
    if (awaits !== 'nothing') return this.#awaited.push({ correlationId, resolve, reject })
    this.#unanswered.add(correlationId!)
    resolve(undefined)
  }

  /** Sends a FIN. The broker then serves what it has, and closes. */
  end(): Promise<void> {
    return (this.#ended ??= this.transport.flush!())
  }

  async close(flushMs: number): Promise<void> {
    this.pump()
    if (!this.isClosed) await waitAtMost(flushMs, undefined, this.end())
    await this.transport.close()
  }

  readonly #poll = (): Uint8Array | undefined => {
    const frame = this.#unsent.shift()
    if (frame !== undefined) this.unsentBytes -= frame.length
    return frame
  }

  protected drain(): void {
    this.writeFrom(this.#poll)
  }

  protected afterPump(): void {
    if (!this.isClosed) this.#listener.onProgress()
  }

  readonly #read = (bytes: Uint8Array): void => {
    try {
      for (const frame of this.#reader.push(bytes)) this.#pair(frame)
    } catch (error) {
      if (!(error instanceof FrameError)) throw error
      for (const frame of error.frames) this.#pair(frame)
      this.#fail(error)
    }
    this.#listener.onProgress()
  }

  #pair(frame: Uint8Array): void {
    const awaited = this.#awaited.first
    const id = frame.length < SIZE_BYTES + 4 ? undefined : int32At(frame, SIZE_BYTES)
    if (awaited !== undefined && (awaited.correlationId ?? id) === id) {
      if (this.#dueResponses > 0) this.#dueResponses--
      return this.#awaited.shift()!.resolve(frame)
    }
    if (this.#unanswered.isAnsweredBy(frame, awaited?.correlationId)) return
    const message = `the broker answered ${awaited ? `correlation id ${awaited.correlationId}` : 'no request'} with ${id ?? 'a frame that has no id'}`
    this.#fail(new ConnectionError('UNEXPECTED_RESPONSE', message, { phase: 'ready' }))
  }

  protected onLost(cause: unknown): void {
    const hasLost = this.awaitsResponses || this.#unsent.length > 0 || this.isFull
    this.#fail(
      hasLost
        ? brokerClosed(this.awaitsResponses ? 'and did not answer' : 'before it had read every request', cause)
        : undefined,
    )
  }

  #fail(error: Error | undefined): void {
    if (this.isClosed) return
    this.isClosed = true
    void this.transport.close()
    this.#unsent.takeAll()
    this.unsentBytes = 0
    const awaited = this.#awaited.takeAll()
    for (const { reject } of awaited) reject(error)
    this.#listener.onClose(awaited.length > 0 ? undefined : error)
  }
}
