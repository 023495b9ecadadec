import { checkBoolean, checkKeys, optionalFunction } from '../codec/values.js'
import { checkSignal, count, notify, timer } from '../common/options.js'
import type { ConnectionError } from './errors.js'
import type { ReadyEvent } from './events.js'
import type { Notice } from './connection-runner.js'
import { CONNECTION_OPTIONS, settingsOf, type ConnectionOptions } from './options.js'

/** The supervisor has lost its connection or failed to make one, and retries after `delayMs`. */
export interface ReconnectingEvent {
  type: 'reconnecting'
  error: ConnectionError
  delayMs: number
}

export type DriverEvent = ReadyEvent | ReconnectingEvent | Notice

export interface DriverOptions extends ConnectionOptions {
  /**
   * The timeout of each attempt to dial, with DNS and TLS. The default is 10,000. On Node, a host's addresses are
   * dialed one after another, `net.getDefaultAutoSelectFamilyAttemptTimeout()` apart, and the first to connect wins.
   */
  connectTimeoutMs?: number | null
  /**
   * Retries after I/O errors in dialing, with a backoff from 50 ms to 1 s. The default is 8, and 0 is one attempt. A
   * failed TLS or Kafka handshake is not retried.
   */
  connectMaxRetries?: number
  /**
   * Reconnects after a drop, with a backoff from 100 ms to 60 s and 20% of jitter. Pending requests fail, and nothing
   * is sent twice. New requests wait for up to `operationTimeoutMs`. The supervisor gives up if credentials or a
   * certificate are refused, or if a required feature is missing.
   */
  supervisor?: boolean
  /** With no request pending, the connection does not keep a Node process alive. The default is false. */
  unrefWhenIdle?: boolean
  onEvent?: (event: DriverEvent) => void
  /** Aborts connecting. It has no effect once connected. */
  signal?: AbortSignal
}

export const DRIVER_OPTIONS = /* @__PURE__ */ Array.of<Exclude<keyof DriverOptions, 'brokerHost'>>(
  ...CONNECTION_OPTIONS,
  'connectTimeoutMs',
  'connectMaxRetries',
  'supervisor',
  'unrefWhenIdle',
  'onEvent',
  'signal',
)

export interface DriverSettings {
  connection: ConnectionOptions
  connectTimeoutMs: number
  connectMaxRetries: number
  operationTimeoutMs: number
  supervisor: boolean
  unrefWhenIdle: boolean
  random(): number
  emit(event: DriverEvent): void
}

export function driverSettingsOf(options: DriverOptions): DriverSettings {
  const {
    connectTimeoutMs,
    connectMaxRetries,
    supervisor = false,
    unrefWhenIdle = false,
    onEvent,
    signal,
    ...connection
  } = checkKeys('options', options, [...DRIVER_OPTIONS, 'brokerHost'])
  const { operationTimeoutMs, random } = settingsOf(connection)
  const listener = optionalFunction('onEvent', onEvent)
  checkSignal(signal)
  return {
    connection,
    connectTimeoutMs: timer('connectTimeoutMs', connectTimeoutMs, 10_000),
    connectMaxRetries: count('connectMaxRetries', connectMaxRetries, 8),
    operationTimeoutMs,
    supervisor: checkBoolean('supervisor', supervisor),
    unrefWhenIdle: checkBoolean('unrefWhenIdle', unrefWhenIdle),
    random,
    emit: (event) => notify(listener, event),
  }
}
