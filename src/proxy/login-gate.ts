import { KafkaWireError } from '../codec/errors.js'
import { authenticationFailed } from '../conn/sasl/mechanism.js'
import { API_KEYS } from '../schemas/api-keys.js'
import { Metadata } from '../schemas/codecs/Metadata.js'
import { SaslHandshake } from '../schemas/codecs/SaslHandshake.js'
import { isSaslKey } from '../server/sasl/session.js'
import type { OwnRequests } from './own-requests.js'

/** A SASL session can end, and a broker says so only by closing at the next request. */
const SESSION_CHECK_INTERVAL_MS = 1000

/** Brokers serve these to a client that has not logged in. */
export function isLoginKey(apiKey: number): boolean {
  return apiKey === API_KEYS.ApiVersions || isSaslKey(apiKey)
}

/**
 * Where a client's SASL passes through, only the broker knows whether it wants a login and whether that is complete. So
 * a connection counts as logged in once the broker has served a request on it.
 */
export class LoginGate {
  isOpen: boolean
  /** The client has sent a SaslHandshake to the broker. */
  hasSasl = false
  readonly #own: OwnRequests
  #confirmedAt = -Infinity
  #confirming: Promise<void> | undefined

  constructor(isOpen: boolean, own: OwnRequests) {
    this.isOpen = isOpen
    this.#own = own
  }

  /** Whether a filter may answer by itself now. */
  get isCurrent(): boolean {
    return this.isOpen && (!this.hasSasl || performance.now() < this.#confirmedAt + SESSION_CHECK_INTERVAL_MS)
  }

  /** In the middle of SASL, Kafka answers one request with an error before it closes, so there a response proves nothing. */
  handleResponse(apiKey: number): void {
    this.isOpen ||= !this.hasSasl && !isLoginKey(apiKey)
  }

  /** Asks the broker for something that needs a login. It rejects with `AUTHENTICATION_FAILED` if the broker refuses. */
  confirm(): Promise<void> {
    return (this.#confirming ??= this.#ask().finally(() => (this.#confirming = undefined)))
  }

  async #ask(): Promise<void> {
    try {
      const own = this.#own
      const versions = await own.versions()
      if (versions.range(SaslHandshake) && (versions.range(Metadata) || !this.hasSasl)) await own.brokers()
    } catch (cause) {
      const isRefusal = cause instanceof KafkaWireError && cause.code !== 'CONNECT_FAILED'
      throw isRefusal
        ? authenticationFailed('the broker does not serve this client, which has not logged in', cause)
        : cause
    }
    this.isOpen = true
    this.#confirmedAt = performance.now()
  }
}
