import { kindOf, quote } from '../codec/describe.js'
import { checkMaxElements } from '../codec/budget.js'
import type { ReadSettings } from '../codec/decode-options.js'
import { LIKE_JAVA } from '../codec/deviations.js'
import { invalidValue } from '../codec/errors.js'
import { checkArray, checkLimit, orDefault } from '../codec/values.js'
import { timer } from '../common/options.js'
import { DEFAULT_MAX_FRAME_BYTES } from '../frame/frame-reader.js'
import type { SaslAcceptor } from './sasl/acceptor.js'

/** What a server and a proxy ask of each client. Null turns a timer off. */
export interface ChannelOptions {
  /**
   * The mechanisms on offer. With them, every client must authenticate, by SaslAuthenticate or by the bare tokens that follow
   * SaslHandshake v0. An authorization id must be the username, or under OAUTHBEARER the principal.
   */
  sasl?: readonly SaslAcceptor[]
  /**
   * After this long a client must have authenticated again, with the same principal and mechanism, or its next request closes
   * the connection. That begins 50 ms after the responses before it, since Java's client over TLS stalls if it reads both at
   * once. The default is null, for never.
   */
  sessionLifetimeMs?: number | null
  /** For each authentication, and for a TLS handshake. The default is 30,000. */
  authenticationTimeoutMs?: number | null
  /** Closes a connection on which nothing moves and no handler runs. The default is 600,000, as in Kafka. */
  idleTimeoutMs?: number | null
  /** The largest request. The default is 100 MiB. Before authentication it is 512 KiB at most. */
  maxFrameBytes?: number
  /** For each request, as in `decodeRequest`. The default is 100,000. */
  maxElements?: number
}

export const CHANNEL_OPTIONS = [
  'sasl',
  'sessionLifetimeMs',
  'authenticationTimeoutMs',
  'idleTimeoutMs',
  'maxFrameBytes',
  'maxElements',
] as const

/** Checked options. A timer that is off lasts `Infinity`. */
export interface ChannelSettings {
  sasl: readonly SaslAcceptor[] | undefined
  /** Who the transport says that the client is. */
  principal: string | undefined
  remoteAddress: string | undefined
  sessionLifetimeMs: number
  authenticationTimeoutMs: number
  idleTimeoutMs: number
  maxFrameBytes: number
  maxBufferedBytes: number
  read: ReadSettings
}

export const DEFAULT_IDLE_TIMEOUT_MS = 600_000
const LEAST_BUFFERED_BYTES = 1 << 20

function checkAcceptors(acceptors: readonly SaslAcceptor[]): readonly SaslAcceptor[] {
  if (checkArray('sasl', acceptors).length === 0)
    throw invalidValue('sasl', 'is empty, so no client could authenticate')
  for (const [index, acceptor] of acceptors.entries()) {
    if (typeof acceptor?.name !== 'string' || typeof acceptor.accept !== 'function')
      throw invalidValue(`sasl[${index}]`, `${kindOf(acceptor)} is not an acceptor, such as acceptPlain(verify)`)
    if (acceptors.findIndex(({ name }) => name === acceptor.name) < index)
      throw invalidValue(`sasl[${index}]`, `${quote(acceptor.name)} comes twice`)
  }
  return [...acceptors]
}

export function channelSettingsOf(options: ChannelOptions): ChannelSettings {
  const maxFrameBytes = checkLimit('maxFrameBytes', orDefault(options.maxFrameBytes, DEFAULT_MAX_FRAME_BYTES))
  return {
    sasl: options.sasl === undefined ? undefined : checkAcceptors(options.sasl),
    principal: undefined,
    remoteAddress: undefined,
    // Kafka's settings and its wire both say 0 for a session with no end.
    sessionLifetimeMs: timer(
      'sessionLifetimeMs',
      options.sessionLifetimeMs === 0 ? null : options.sessionLifetimeMs,
      Infinity,
    ),
    authenticationTimeoutMs: timer('authenticationTimeoutMs', options.authenticationTimeoutMs, 30_000),
    idleTimeoutMs: timer('idleTimeoutMs', options.idleTimeoutMs, DEFAULT_IDLE_TIMEOUT_MS),
    maxFrameBytes,
    maxBufferedBytes: Math.max(LEAST_BUFFERED_BYTES, Math.min(maxFrameBytes, DEFAULT_MAX_FRAME_BYTES)),
    read: { maxElements: checkMaxElements(options.maxElements), tolerance: LIKE_JAVA },
  }
}
