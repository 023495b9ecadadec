/** @module kafka-wire/server */

export type { ChannelOptions } from './channel-options.js'
export type { CloseOptions } from './closing.js'
export type { ServerConnectionEvent } from './events.js'
export { handle, type Handler, type RequestContext } from './handler.js'
export type { ServerConnectionOptions, ServerOptions } from './options.js'
export type { ReportOptions, ServedRequestEvent, ServerEvent } from './reports.js'
export type { Identity, SaslAcceptor, SaslChallenge, SaslVerdict } from './sasl/acceptor.js'
export { acceptOauthBearer, type BearerToken } from './sasl/oauth-bearer.js'
export { acceptPlain } from './sasl/plain.js'
export {
  acceptScram,
  storedScramCredential,
  type AcceptScramOptions,
  type StoredScramCredential,
} from './sasl/scram.js'
export { serve, type ServeOptions, type ServedConnection } from './serve.js'
export { ServerConnection } from './server-connection.js'
