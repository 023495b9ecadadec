// Dials and completes the handshake, with retries, under one deadline.

import { KafkaWireError } from '../codec/errors.js'
import type { Versions } from '../frame/versions.js'
import { fallbackFrom, type ApiVersionsMemory } from './api-versions-memory.js'
import { Connection } from './connection.js'
import type { DriverSettings } from './driver-options.js'
import { messageOf } from '../common/message-of.js'
import { ConnectionError } from './errors.js'
import { ConnectionRunner, type Notice } from './connection-runner.js'
import { retry } from '../common/retry.js'
import { onAbort, waitAtMost } from '../common/timers.js'
import { checkTransport, closeQuietly, type Dial, type Transport } from './transport.js'

const DIAL_BACKOFF = { initialMs: 50, maxMs: 1000 }

/** How to reach one broker. */
export interface Endpoint {
  dial: Dial
  /** Undefined where there is one transport, which cannot be dialed again. */
  memory: ApiVersionsMemory | undefined
}

export interface Established {
  runner: ConnectionRunner
  versions: Versions
}

function abortedError(signal: AbortSignal): ConnectionError {
  return new ConnectionError('ABORTED', 'the caller aborted connecting', { phase: 'connecting', cause: signal.reason })
}

async function dialOnce(dial: Dial, timeoutMs: number, signal: AbortSignal | undefined): Promise<Transport> {
  const attempt = new AbortController()
  const dialing = (async () => checkTransport(await dial(attempt.signal)))()
  let isDone = false
  await waitAtMost(
    timeoutMs,
    signal,
    dialing.finally(() => (isDone = true)),
  )
  if (isDone) return dialing
  attempt.abort()
  // A dial that ignores its signal may still succeed.
  dialing.then(closeQuietly, () => {})
  throw new Error(`no connection in ${Math.round(timeoutMs)} ms`)
}

async function dialWithRetries(
  dial: Dial,
  settings: DriverSettings,
  deadline: number,
  signal: AbortSignal | undefined,
): Promise<Transport> {
  let [attempts, isLate] = [0, false]
  const isWorthRetrying = (cause: unknown, failures: number, delayMs: number): boolean => {
    ;[attempts, isLate] = [failures, performance.now() + delayMs >= deadline]
    return !(cause instanceof KafkaWireError) && failures <= settings.connectMaxRetries && !isLate
  }
  try {
    return await retry({ backoff: { ...DIAL_BACKOFF, random: settings.random }, signal, isWorthRetrying }, () =>
      dialOnce(dial, Math.min(settings.connectTimeoutMs, deadline - performance.now()), signal),
    )
  } catch (cause) {
    if (signal?.aborted) throw abortedError(signal)
    if (cause instanceof KafkaWireError) throw cause
    const tries = attempts === 1 ? 'one attempt' : `${attempts} attempts`
    const message = `could not connect in ${tries}${isLate ? ', and operationTimeoutMs is spent' : ''}: ${messageOf(cause)}`
    throw new ConnectionError(isLate ? 'TIMEOUT' : 'CONNECT_FAILED', message, { phase: 'connecting', cause })
  }
}

async function dialAndShake(
  { dial }: Endpoint,
  settings: DriverSettings,
  startedAt: number,
  apiVersionsCap: number,
  signal: AbortSignal | undefined,
  onNotice: (notice: Notice) => void,
): Promise<Established | { error: ConnectionError; droppedVersion: number | undefined }> {
  const transport = await dialWithRetries(dial, settings, startedAt + settings.operationTimeoutMs, signal)
  const connection = new Connection(settings.connection)
  connection.apiVersionsCap = apiVersionsCap
  const runner = new ConnectionRunner(connection, transport, settings.unrefWhenIdle, startedAt, onNotice)
  const stopListening = onAbort(signal, () => void runner.close())
  const versions = await runner.ready
  stopListening()
  if (versions !== undefined && !signal?.aborted) return { runner, versions }
  return { error: (await runner.closed) ?? abortedError(signal!), droppedVersion: connection.droppedApiVersions }
}

export async function establish(
  endpoint: Endpoint,
  settings: DriverSettings,
  signal: AbortSignal | undefined,
  onNotice: (notice: Notice) => void,
): Promise<Established> {
  const startedAt = performance.now()
  let firstError: ConnectionError | undefined
  for (let cap = endpoint.memory?.version ?? Infinity; ;) {
    const outcome = await dialAndShake(endpoint, settings, startedAt, cap, signal, onNotice)
    if ('runner' in outcome) {
      if (firstError !== undefined) endpoint.memory!.remember(cap)
      return outcome
    }
    const { error, droppedVersion } = outcome
    const lower = droppedVersion === undefined ? undefined : fallbackFrom(droppedVersion)
    if (lower === undefined || endpoint.memory === undefined) {
      // Version 0 reports no features, so their absence there proves nothing.
      const provesNothing = droppedVersion !== undefined || (cap === 0 && error.code === 'MISSING_FEATURE')
      throw (provesNothing && firstError) || error
    }
    firstError ??= error
    cap = lower
  }
}
