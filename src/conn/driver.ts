import type { Api, ResponseOf } from '../codec/api.js'
import { invalidValue, type KafkaWireErrorCode } from '../codec/errors.js'
import { checkKeys, checkObject } from '../codec/values.js'
import type { EncodableRequest } from '../frame/encode.js'
import { checkApi } from '../frame/request.js'
import type { Versions } from '../frame/versions.js'
import { ApiVersionsMemory } from './api-versions-memory.js'
import { checkSignal } from '../common/options.js'
import { driverSettingsOf, type DriverOptions, type DriverSettings } from './driver-options.js'
import { messageOf } from '../common/message-of.js'
import { CLOSED_BY_CALLER, ConnectionError, aborted, requestFailure, type Fault } from './errors.js'
import { establish, type Endpoint, type Established } from './establish.js'
import type { Traffic } from './events.js'
import { labelOf } from './exchange.js'
import type { ConnectionRunner, Submit } from './connection-runner.js'
import { retry } from '../common/retry.js'
import { onAbort, startTimer } from '../common/timers.js'
import { checkTransport, closeQuietly, type Dial, type Transport } from './transport.js'

export interface RequestOptions {
  /** Aborts the request. If it was already sent, its response is discarded. */
  signal?: AbortSignal
}

export interface RawRequestOptions extends RequestOptions {
  /** The default is true. */
  expectsResponse?: boolean
}

/** A Produce with acks 0 has no response. */
export type ResponseTo<A extends Api> = A extends { name: 'Produce' } ? ResponseOf<A> | undefined : ResponseOf<A>

/** A request that waits for the supervisor's next connection. */
type WaitingRequest = (outcome: ConnectionRunner | Fault) => void

const RECONNECT_BACKOFF = { initialMs: 100, maxMs: 60_000 }
/** A retry of these would fail the same way, and might lock an account. */
const FATAL_CODES: readonly KafkaWireErrorCode[] = ['AUTHENTICATION_FAILED', 'TLS_FAILED', 'MISSING_FEATURE']

/** A `Connection` with its transport and timers, behind promises. `open` and `connect` make one. */
export class Driver {
  /** Resolves when the driver has closed and will not reconnect, with the error that ended it unless the caller did. */
  readonly closed: Promise<ConnectionError | undefined>

  readonly #endpoint: Endpoint
  readonly #settings: DriverSettings
  readonly #closing = new AbortController()
  readonly #held = new Set<WaitingRequest>()
  #current: Established
  #endedBy: Fault | undefined

  /** @internal */
  constructor(endpoint: Endpoint, settings: DriverSettings, first: Established) {
    this.#endpoint = endpoint
    this.#settings = settings
    this.#current = first
    this.closed = this.#supervise()
  }

  /** What the broker speaks, as of the last handshake. */
  get versions(): Versions {
    return this.#current.versions
  }

  /** The totals of the present connection. Records are counted only while `statsIntervalMs` is on. */
  get traffic(): Traffic {
    return this.#current.runner.traffic
  }

  /** Gives the response's body. A broker's error codes are in it, and do not reject. Requests go out in the order of the calls. */
  async request<Request extends EncodableRequest>(
    request: Request,
    options?: RequestOptions,
  ): Promise<ResponseTo<Request['api']>> {
    const signal = options === undefined ? undefined : checkSignal(checkKeys('options', options, ['signal']).signal)
    checkApi('request.api', checkObject('request', request).api)
    const body = await this.#submit((connection, now) => connection.send(request, now), request, signal)
    return body as ResponseTo<Request['api']>
  }

  /** Sends any bytes, and gives the next frame, or undefined if none is expected. */
  async requestRaw(frame: Uint8Array, options: RawRequestOptions = {}): Promise<Uint8Array | undefined> {
    const { signal, expectsResponse } = checkKeys('options', options, ['signal', 'expectsResponse'])
    const submit: Submit = (connection, now) => connection.sendRaw(frame, now, { expectsResponse })
    return (await this.#submit(submit, undefined, checkSignal(signal))) as Uint8Array | undefined
  }

  /** Fails all pending requests. When it resolves, no socket or timer is left. */
  async close(): Promise<void> {
    this.#end(CLOSED_BY_CALLER)
    this.#closing.abort()
    void this.#current.runner.close()
    await this.closed
  }

  #submit(
    submit: Submit,
    request: EncodableRequest | undefined,
    signal: AbortSignal | undefined,
  ): Promise<object | undefined> {
    const { runner } = this.#current
    if (runner.isOpen || !this.#settings.supervisor) return runner.request(submit, signal)

    const { operationTimeoutMs } = this.#settings
    return new Promise((resolve, reject) => {
      let stopListening = (): void => {}
      const release: WaitingRequest = (outcome) => {
        this.#held.delete(release)
        clearTimeout(timer)
        stopListening()
        if ('code' in outcome)
          reject(requestFailure(labelOf({ owner: 'caller', request }), false, outcome, 'connecting'))
        else resolve(outcome.request(submit, signal))
      }
      const late: Fault = {
        code: 'TIMEOUT',
        message: `the supervisor had no connection within ${operationTimeoutMs} ms`,
      }
      const timer = startTimer(operationTimeoutMs, () => release(late))
      this.#held.add(release)
      if (this.#endedBy !== undefined) release(this.#endedBy)
      else stopListening = onAbort(signal, (reason) => release(aborted(reason)))
    })
  }

  #end(fault: Fault): void {
    this.#endedBy ??= fault
    for (const release of this.#held) release(this.#endedBy)
  }

  async #supervise(): Promise<ConnectionError | undefined> {
    const { signal } = this.#closing
    let error = await this.#run()
    try {
      for (; this.#settings.supervisor && error !== undefined; error = await this.#run())
        this.#current = await this.#reconnect(error)
    } catch (fatal) {
      error = fatal as ConnectionError
    }
    if (signal.aborted) return undefined
    this.#end(error ?? CLOSED_BY_CALLER)
    return error
  }

  #reconnect(drop: ConnectionError): Promise<Established> {
    const { emit, random } = this.#settings
    const { signal } = this.#closing
    const isWorthRetrying = (cause: unknown, _: number, delayMs: number): boolean => {
      const error = cause as ConnectionError
      if (FATAL_CODES.includes(error.code)) return false
      emit({ type: 'reconnecting', error, delayMs })
      return true
    }
    return retry({ backoff: { ...RECONNECT_BACKOFF, random }, signal, firstFailure: drop, isWorthRetrying }, () =>
      establish(this.#endpoint, { ...this.#settings, connectMaxRetries: 0 }, signal, emit).catch((cause) => {
        if (cause instanceof ConnectionError) throw cause
        throw new ConnectionError('CONNECT_FAILED', messageOf(cause), { phase: 'connecting', cause })
      }),
    )
  }

  /** Serves on the current connection until it ends. */
  #run(): Promise<ConnectionError | undefined> {
    const { runner, versions } = this.#current
    if (this.#closing.signal.aborted) void runner.close()
    this.#settings.emit({ type: 'ready', versions })
    for (const release of this.#held) release(runner)
    return runner.closed
  }
}

/**
 * Runs a connection over a transport, and returns its driver once the handshake is done. If that fails, the transport
 * is closed. Retries and the option `supervisor` need a function that dials, in place of a transport.
 *
 * Some brokers close the connection if ApiVersions is too new for them. Given a function, the driver then tries v3 and
 * v0. `connect` does the same, and the process remembers for ten minutes what worked at each address. With a single
 * transport, set `maxVersions: { ApiVersions: 3 }`.
 */
export function open(transport: Transport | Dial, options: DriverOptions = {}): Promise<Driver> {
  return openAt(undefined, transport, options)
}

/** `open` for a broker whose address is known. */
export async function openAt(
  address: string | undefined,
  transport: Transport | Dial,
  options: DriverOptions,
): Promise<Driver> {
  const given = typeof transport === 'function' ? undefined : checkTransport(transport)
  // Once it is dialed, a transport is closed by its runner.
  let isDialed = false
  const dial: Dial = (signal) => {
    isDialed = true
    return given ?? (transport as Dial)(signal)
  }
  try {
    const settings = driverSettingsOf(options)
    if (settings.supervisor && given)
      throw invalidValue('supervisor', 'needs a function that dials, as one transport opens only once')
    const endpoint = { dial, memory: given ? undefined : new ApiVersionsMemory(address) }
    const first = await establish(endpoint, settings, options.signal, settings.emit)
    return new Driver(endpoint, settings, first)
  } catch (error) {
    if (given && !isDialed) await closeQuietly(given)
    throw error
  }
}
