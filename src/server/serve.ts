import { checkKeys } from '../codec/values.js'
import { isAbortOf } from '../common/timers.js'
import { checkTransport, type Transport } from '../conn/transport.js'
import { drainAndClose, drainMsOf, type CloseOptions } from './closing.js'
import type { RequestEvent } from './events.js'
import {
  SERVER_CONNECTION_OPTIONS,
  serverSettingsOf,
  type ServerConnectionOptions,
  type ServerSettings,
} from './options.js'
import { REPORT_OPTIONS, reporterOf, type Reporter, type ReportOptions } from './reports.js'
import { ServerConnection } from './server-connection.js'
import { ServerRunner } from './server-runner.js'

export interface ServeOptions extends ServerConnectionOptions, ReportOptions {}

/** A client's connection that runs by itself. */
export interface ServedConnection {
  /** Resolves once the transport is closed, with the error that closed it. There is none if the client left or was idle. */
  readonly closed: Promise<Error | undefined>
  /** Answers the requests that have arrived, for up to `drainMs`, and closes. When it resolves, no timer is left. */
  close(options?: CloseOptions): Promise<void>
}

function answer(connection: ServerConnection, { id, answer }: RequestEvent, signal: AbortSignal): void {
  const fail = (error: unknown): void => {
    // A handler that gives up because its client has gone has done nothing wrong.
    if (isAbortOf(signal, error)) connection.abandon(id)
    else connection.fail(id, error, performance.now())
  }
  const respond = (body: object | void): void => connection.respond(id, body, performance.now())
  try {
    const result = answer(signal)
    if (typeof (result as Promise<void> | undefined)?.then === 'function')
      Promise.resolve(result).then(respond).catch(fail)
    else respond(result)
  } catch (error) {
    fail(error)
  }
}

/** `serve`, for settings that are already checked. */
export function serveWith(transport: Transport, settings: ServerSettings, reporter: Reporter): ServerRunner {
  const connection = new ServerConnection(undefined, settings)
  const runner: ServerRunner = new ServerRunner(connection, transport, {
    ...reporter,
    answer: (event) => answer(connection, event, runner.signal),
  })
  return runner.start()
}

/** Serves one client over a transport. */
export function serve(transport: Transport, options: ServeOptions): ServedConnection {
  const settings = serverSettingsOf(checkKeys('options', options, [...SERVER_CONNECTION_OPTIONS, ...REPORT_OPTIONS]))
  const runner = serveWith(checkTransport(transport), settings, reporterOf(options))
  return { closed: runner.closed, close: async (closeOptions) => drainAndClose([runner], drainMsOf(closeOptions)) }
}
