// Timeouts and cancellation. The reason of a scope's signal is always the error to throw.

import { KafkaWireError } from '../codec/errors.js'
import { retry, type Backoff } from './retry.js'
import { ConnectionError } from './connection-error.js'
import { messageOf } from './message-of.js'
import { onAbort, startTimer } from './timers.js'

export function callerAborted(cause: unknown): KafkaWireError {
  return new KafkaWireError('ABORTED', 'the caller aborted', { cause })
}

export interface Bounds {
  /** An internal signal. Its reason is thrown as it is. */
  parent?: AbortSignal
  /** The caller's signal. Its reason becomes the cause of an `ABORTED` error. */
  signal?: AbortSignal
  timeoutMs?: number
  /** When `timeoutMs` began to count. The default is now. */
  since?: number
}

/** The abort signal of one operation. It aborts with its parent, with the caller's signal, or at a timeout. */
export class Scope {
  /** The last error that was retried, for the message of a timeout. */
  lastError: unknown
  readonly #controller = new AbortController()
  readonly #cleanUps: (() => void)[]

  constructor({ parent, signal, timeoutMs = Infinity, since }: Bounds) {
    const leftMs = since === undefined ? timeoutMs : since + timeoutMs - performance.now()
    const expire = (): void => this.abort(this.#timeout(timeoutMs))
    if (leftMs <= 0) expire()
    const timer = startTimer(Math.max(0, leftMs), expire)
    this.#cleanUps = [
      () => clearTimeout(timer),
      onAbort(parent, (reason) => this.abort(reason)),
      onAbort(signal, (reason) => this.abort(callerAborted(reason))),
    ]
  }

  get signal(): AbortSignal {
    return this.#controller.signal
  }

  abort(reason: unknown): void {
    this.#controller.abort(reason)
  }

  release(): void {
    for (const cleanUp of this.#cleanUps) cleanUp()
  }

  /** Runs `work` and releases the scope. After an abort, the abort's error is thrown in place of the work's. */
  async run<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    try {
      this.signal.throwIfAborted()
      return await work(this.signal)
    } catch (error) {
      throw this.signal.aborted ? this.signal.reason : error
    } finally {
      this.release()
    }
  }

  /** Like `run`, and retries with backoff while `isWorthRetrying` accepts the error. */
  retry<Result>(
    backoff: Backoff,
    isWorthRetrying: (error: unknown) => boolean,
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const mayRetry = (error: unknown): boolean => {
      if (!isWorthRetrying(error)) return false
      this.lastError = error
      return true
    }
    return this.run((signal) => retry({ backoff, signal, isWorthRetrying: mayRetry }, () => work(signal)))
  }

  #timeout(ms: number): ConnectionError {
    const last = this.lastError === undefined ? '' : `; the last failure was: ${messageOf(this.lastError)}`
    return new ConnectionError('TIMEOUT', `no result in ${Math.max(0, Math.round(ms))} ms${last}`, {
      phase: 'ready',
      cause: this.lastError,
    })
  }
}

/** Settles as `work` does, or rejects when `signal` aborts. */
export function untilAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const stopListening = onAbort(signal, reject)
    work.then(resolve, reject).finally(stopListening)
  })
}
