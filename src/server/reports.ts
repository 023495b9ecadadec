// What a running server or proxy tells its operator.

import { optionalFunction } from '../codec/values.js'
import type { Address } from '../common/address.js'
import { notify } from '../common/options.js'
import type { AuthenticatedEvent } from './events.js'

export interface Broker extends Address {
  /** It is -1 for a seed. */
  nodeId: number
}

/** Whom an event is about, as far as that is known at the time. */
export interface EventSubject {
  /** The same in all events of one connection. An error that came before a connection was accepted has none. */
  connectionId?: number
  remoteAddress: string | undefined
  /** As in a handler's or filter's context. */
  principal?: string
  /** Only in a proxy: the broker's own address. A bootstrap connection has none until it has reached a broker. */
  broker?: Broker
}

/** A client has connected, and has finished any TLS handshake. */
export interface ConnectedEvent {
  type: 'connected'
}

export interface DisconnectedEvent {
  type: 'disconnected'
  durationMs: number
  /** The bytes from the client and to it, without those of TLS. */
  requestBytes: number
  responseBytes: number
}

/** An outage, or why a connection was closed: a malformed frame, a failed login, a limit, or what a handler threw. */
export interface ServerErrorEvent {
  type: 'error'
  error: Error
  /**
   * The cause is not this client, so others are affected too: no broker answers, a broker refuses the proxy's own login,
   * a port cannot be opened, or `maxConnections` is reached.
   */
  isOutage: boolean
}

export type ServerEvent = (ConnectedEvent | AuthenticatedEvent | DisconnectedEvent | ServerErrorEvent) & EventSubject

/** A request that is done. A bare SASL token is not a request. */
export interface ServedRequestEvent extends EventSubject {
  type: 'request'
  apiKey: number
  /** Undefined for a key that Kafka does not have. */
  apiName: string | undefined
  version: number
  requestBytes: number
  /** It is 0 under acks 0, and for an unanswered request. */
  responseBytes: number
  /** From the last read of the socket before the request began, until its response was ready to be written. */
  latencyMs: number
  /** The connection closed in place of a response. An error code in a response does not count. */
  unanswered: boolean
}

export interface ReportOptions {
  /**
   * Gets each connection's events, and each error. Without it, `listen` and `startProxy` emit a process warning for an
   * outage, and for a fault in your code: a failed acceptor, an `EncodeError`, or an error that is no `KafkaWireError`.
   */
  onEvent?: (event: ServerEvent) => void
  /** Gets an event for each request, once that is done. */
  onRequest?: (event: ServedRequestEvent) => void
}

export const REPORT_OPTIONS = ['onEvent', 'onRequest'] as const

export interface Reporter {
  onEvent(event: ServerEvent): void
  /** Gets the requests that were done in one turn of the event loop. */
  onRequests?(events: ServedRequestEvent[]): void
}

export function reporterOf(options: ReportOptions, fallback?: ReportOptions['onEvent']): Reporter {
  const onEvent = optionalFunction('onEvent', options.onEvent) ?? fallback
  const onRequest = optionalFunction('onRequest', options.onRequest)
  return {
    onEvent: (event) => notify(onEvent, event),
    // A microtask for each request would cost more than its event.
    onRequests: onRequest && ((events) => queueMicrotask(() => events.forEach((event) => onRequest(event)))),
  }
}

const outages = /* @__PURE__ */ new WeakSet<Error>()

/** Marks an error, which may then pass through filters and a state machine before it is reported. */
export function asOutage(error: Error): Error {
  outages.add(error)
  return error
}

export function errorEvent(error: Error, subject: EventSubject = { remoteAddress: undefined }): ServerEvent {
  return { type: 'error', error, isOutage: outages.has(error), ...subject }
}
