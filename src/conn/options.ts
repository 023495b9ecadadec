import { kindOf } from '../codec/describe.js'
import { readSettingsOf, type DecodeOptions } from '../codec/decode-options.js'
import { atPath, invalidValue } from '../codec/errors.js'
import {
  checkInt16,
  checkInt32,
  checkKeys,
  checkLimit,
  checkObject,
  checkString,
  checkText,
  orDefault,
  optionalFunction,
} from '../codec/values.js'
import { count, timer } from '../common/options.js'
import { Versions } from '../frame/versions.js'
import { apiVersions, type ClientSoftware } from '../req/handshake.js'
import { API_KEYS, type ApiName } from '../schemas/api-keys.js'
import type { SaslMechanism } from './sasl/mechanism.js'

export type VersionsByApi = Readonly<Partial<Record<ApiName, number>>>

export interface RequiredFeatures {
  /** For each API, the version that the broker must reach. */
  apis?: VersionsByApi
  /** For each feature, such as `transaction.version`, the finalized level that the cluster must reach. */
  features?: Readonly<Record<string, number>>
}

/**
 * Null turns a timer off.
 *
 * Unless `lenient` is false, a connection works around two faults of other brokers, and emits a `deviation` event. It
 * drops a response to a Produce with acks 0, and it tries ApiVersions v0 if a refusal of a newer version is garbled.
 */
export interface ConnectionOptions extends Omit<DecodeOptions, 'onDeviation'> {
  /** The default is `'kafka-wire'`. */
  clientId?: string | null
  /** The largest response. The default is 100 MiB. */
  maxFrameBytes?: number
  /** What the broker is known to speak. ApiVersions is then skipped. */
  versions?: Versions
  /** Sent in ApiVersions. The default is this package. */
  clientSoftware?: ClientSoftware
  /**
   * The mechanism to log in with, such as `scramSha512(credentials)`.
   *
   * If the session expires, the connection logs in again at 85 to 95% of its lifetime. Other requests are held
   * meanwhile, and so is a request that would wait behind a long poll until then. Kafka refuses a new login within a
   * second of the last one. That ends the connection, and a supervisor reconnects.
   */
  sasl?: SaslMechanism
  /** The broker's host name without a port, for a mechanism that signs it, such as `awsMskIam`. */
  brokerHost?: string
  /** Caps on the negotiated versions: `{ Fetch: 11 }`, or a release such as `'3.6'`. */
  maxVersions?: VersionsByApi | string
  /** Checked at the handshake, after `maxVersions` and before any credential is sent. */
  requiredFeatures?: RequiredFeatures
  /**
   * After this much idle time, ApiVersions is sent. The connection fails if the answer takes as long again. The default
   * is 30,000.
   */
  keepaliveIntervalMs?: number | null
  /**
   * Counted from when a request is first in the queue, and added to its own wait on the broker. The default is 30,000.
   */
  responseTimeoutMs?: number | null
  /** Metadata and FindCoordinator requests past this many fail at once. The default is 0, for no cap. */
  maxPendingLookups?: number
  /** Between `stats` events. The first interval only sets the baseline. The default is 60,000. */
  statsIntervalMs?: number | null
  /** The timeout of dial and handshake together, and of each re-authentication. The default is 30,000. */
  operationTimeoutMs?: number | null
  /** The default is 1. They wrap from 2^31 - 1 to 0. */
  firstCorrelationId?: number
  /** Gives numbers from 0 to 1 for jitter. The default is `Math.random`. */
  random?: () => number
}

/** All but `brokerHost`, which is no option where the broker's address is known. */
export const CONNECTION_OPTIONS = [
  'clientId',
  'maxFrameBytes',
  'maxElements',
  'lenient',
  'versions',
  'clientSoftware',
  'sasl',
  'maxVersions',
  'requiredFeatures',
  'keepaliveIntervalMs',
  'responseTimeoutMs',
  'maxPendingLookups',
  'statsIntervalMs',
  'operationTimeoutMs',
  'firstCorrelationId',
  'random',
] as const

/** Checked options. A disabled timer is `Infinity`, so it needs no special case. */
export interface ConnectionSettings {
  clientId: string | null
  maxFrameBytes: number | undefined
  decodeOptions: DecodeOptions
  versions: Versions | undefined
  clientSoftware: ClientSoftware | undefined
  sasl: SaslMechanism | undefined
  brokerHost: string | undefined
  /** The highest version allowed of an API key, or -1 for none. */
  capOf(key: number): number
  requiredFeatures: Required<RequiredFeatures>
  keepaliveIntervalMs: number
  responseTimeoutMs: number
  maxPendingLookups: number
  statsIntervalMs: number
  operationTimeoutMs: number
  firstCorrelationId: number
  random(): number
}

function checkLevels<Levels extends Readonly<Partial<Record<string, number>>>>(
  path: string,
  levels: Levels,
  names?: readonly string[],
): Levels {
  return atPath(path, () => {
    if (names !== undefined) checkKeys('', levels, names)
    for (const [name, level] of Object.entries(checkObject('', levels))) checkInt16(name, level)
    return { ...levels }
  })
}

export function capsOf(
  maxVersions: ConnectionOptions['maxVersions'] = {},
  path = 'maxVersions',
): ConnectionSettings['capOf'] {
  if (typeof maxVersions === 'string') {
    const release = Versions.release(maxVersions)
    return (key) => release.rangeOfKey(key)?.[1] ?? -1
  }
  const caps = Object.entries(checkLevels(path, maxVersions, Object.keys(API_KEYS)))
  const byKey = new Map<number, number>(caps.map(([name, cap]) => [API_KEYS[name as ApiName], cap]))
  return (key) => byKey.get(key) ?? Infinity
}

function checkSasl(sasl: SaslMechanism): SaslMechanism {
  if (typeof sasl?.name === 'string' && typeof sasl.start === 'function') return sasl
  throw invalidValue('sasl', `${kindOf(sasl)} is not a mechanism, such as plain({ username, password })`)
}

export function settingsOf(options: ConnectionOptions): ConnectionSettings {
  const {
    clientId = 'kafka-wire',
    maxFrameBytes,
    versions,
    clientSoftware,
    sasl,
    brokerHost,
    requiredFeatures = {},
  } = checkKeys('options', options, [...CONNECTION_OPTIONS, 'brokerHost'])
  if (versions !== undefined && !(versions instanceof Versions))
    throw invalidValue('versions', `${kindOf(versions)} is not a Versions`)
  // A bad name is refused now, and not in the middle of a handshake.
  apiVersions(3, { clientSoftware })
  const { apis = {}, features = {} } = checkKeys('requiredFeatures', requiredFeatures, ['apis', 'features'])
  const decodeOptions = { maxElements: options.maxElements, lenient: options.lenient }
  readSettingsOf(decodeOptions)
  return {
    clientId: clientId === null ? null : checkString('clientId', clientId),
    maxFrameBytes: maxFrameBytes === undefined ? undefined : checkLimit('maxFrameBytes', maxFrameBytes),
    decodeOptions: decodeOptions,
    versions,
    clientSoftware,
    sasl: sasl === undefined ? undefined : checkSasl(sasl),
    brokerHost: brokerHost === undefined ? undefined : checkText('brokerHost', brokerHost),
    capOf: capsOf(options.maxVersions),
    requiredFeatures: {
      apis: checkLevels('requiredFeatures.apis', apis, Object.keys(API_KEYS)),
      features: checkLevels('requiredFeatures.features', features),
    },
    keepaliveIntervalMs: timer('keepaliveIntervalMs', options.keepaliveIntervalMs, 30_000),
    responseTimeoutMs: timer('responseTimeoutMs', options.responseTimeoutMs, 30_000),
    maxPendingLookups: count('maxPendingLookups', options.maxPendingLookups, 0) || Infinity,
    statsIntervalMs: timer('statsIntervalMs', options.statsIntervalMs, 60_000),
    operationTimeoutMs: timer('operationTimeoutMs', options.operationTimeoutMs, 30_000),
    firstCorrelationId: checkInt32('firstCorrelationId', orDefault(options.firstCorrelationId, 1)),
    random: optionalFunction('random', options.random) ?? Math.random,
  }
}
