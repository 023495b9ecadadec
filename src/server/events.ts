import type { OpenRequest } from '../frame/decode-request.js'
import type { ClientSoftware } from '../req/handshake.js'
import type { SaslVerdict } from './sasl/acceptor.js'

/** A request to serve. Settle it with `respond` or `fail`, also where no response is due. */
export interface RequestEvent {
  type: 'request'
  id: number
  request: OpenRequest
  principal: string | undefined
  clientSoftware: ClientSoftware | undefined
  /** Runs the request's handler, and gives what that gave. */
  answer(signal: AbortSignal): object | void | Promise<object | void>
}

/** SASL needs a verdict. Call `ask`, and pass the result to `handleCredentials`, or what it throws to `handleCredentialsError`. */
export interface VerifyCredentialsEvent {
  type: 'credentials'
  ask(): SaslVerdict | Promise<SaslVerdict>
}

/** Also comes at each re-authentication. */
export interface AuthenticatedEvent {
  type: 'authenticated'
  principal: string
  mechanism: string
}

/** Comes once, after the last frame was polled. There is no error if the client left or was idle, or the caller closed. */
export interface ServerClosedEvent {
  type: 'closed'
  error: Error | undefined
}

export type ServerConnectionEvent = RequestEvent | VerifyCredentialsEvent | AuthenticatedEvent | ServerClosedEvent
