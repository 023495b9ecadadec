// One OAuth token for all the connections of a config. It is refreshed on demand, so an idle client asks for none.

import { waitAtMost } from '../../common/timers.js'
import type { Settings } from '../settings/settings.js'
import type { Token } from './token-endpoint.js'

/** How long a login waits for a refresh while the old token is still valid. */
const REFRESH_WAIT_MS = 2000
/**
 * Some brokers refuse a token with an error code, which a mechanism never sees. So a token that gets no reply for this
 * long is refreshed.
 */
const REPLY_WAIT_MS = 1000

interface CachedToken extends Token {
  refreshAt: number
  /** When it was first handed out since a broker last accepted it. */
  unansweredSince?: number
}

export class TokenCache {
  readonly #window: { factor: number; jitter: number; minPeriodMs: number; bufferMs: number }
  #cached: CachedToken | undefined
  #refreshing: Promise<CachedToken> | undefined

  constructor(settings: Settings) {
    this.#window = {
      factor: settings.read('sasl.login.refresh.window.factor'),
      jitter: settings.read('sasl.login.refresh.window.jitter'),
      minPeriodMs: settings.read('sasl.login.refresh.min.period.seconds') * 1000,
      bufferMs: settings.read('sasl.login.refresh.buffer.seconds') * 1000,
    }
  }

  async get(requestToken: () => Promise<Token>): Promise<string> {
    const token = this.#fresh() ?? (await this.#refreshed(requestToken))
    token.unansweredSince ??= Date.now()
    return token.value
  }

  noteReply(value: string, isAccepted: boolean): void {
    if (this.#cached?.value !== value) return
    if (isAccepted) this.#cached.unansweredSince = undefined
    else this.#cached = undefined
  }

  #unexpired(): CachedToken | undefined {
    return this.#cached !== undefined && Date.now() < this.#cached.expiresAt ? this.#cached : undefined
  }

  #fresh(): CachedToken | undefined {
    const token = this.#unexpired()
    if (token === undefined) return undefined
    const { refreshAt, unansweredSince = Infinity } = token
    return Date.now() < Math.min(refreshAt, unansweredSince + REPLY_WAIT_MS) ? token : undefined
  }

  async #refreshed(requestToken: () => Promise<Token>): Promise<CachedToken> {
    const refreshing = (this.#refreshing ??= requestToken()
      .then((token) => (this.#cached = { ...token, refreshAt: this.#refreshAt(token) }))
      .finally(() => (this.#refreshing = undefined)))
    const old = this.#unexpired()
    if (old === undefined) return refreshing
    // A session ends when its token does, so the new token is worth a short wait.
    await waitAtMost(Math.min(REFRESH_WAIT_MS, (old.expiresAt - Date.now()) / 2), undefined, refreshing)
    return this.#unexpired() ?? refreshing
  }

  #refreshAt({ expiresAt }: Token): number {
    const { factor, jitter, minPeriodMs, bufferMs } = this.#window
    const now = Date.now()
    const lifetimeMs = expiresAt - now
    const waitMs = lifetimeMs * (factor + jitter * Math.random())
    if (minPeriodMs + bufferMs > lifetimeMs) return now + waitMs
    return now + Math.min(Math.max(waitMs, minPeriodMs), lifetimeMs - bufferMs)
  }
}
