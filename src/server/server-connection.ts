import type { Api } from '../codec/api.js'
import { KafkaWireError, invalidValue } from '../codec/errors.js'
import { checkKeys } from '../codec/values.js'
import { readRequest, type DecodedRequest, type OpenRequest } from '../frame/decode-request.js'
import { apiKeyOf, versionOf } from '../frame/peek.js'
import type { ClientSoftware } from '../req/handshake.js'
import { ApiVersions } from '../schemas/codecs/ApiVersions.js'
import { ErrorCode } from '../schemas/errors.js'
import { apiVersionsRefusalFrame, clientSoftwareOf } from './api-versions.js'
import type { Call } from './call.js'
import { ServerEngine } from './engine.js'
import {
  SERVER_CONNECTION_OPTIONS,
  serverSettingsOf,
  type ServerConnectionOptions,
  type ServerSettings,
} from './options.js'
import { bodyForThrown } from './refusal.js'
import { isSaslKey } from './sasl/session.js'

/**
 * One connection from a client, as a state machine with no socket, clock, timer or promise inside. It answers ApiVersions
 * and SASL, and makes an event of each request that has a handler. After each call, take all that `pollTransmit` and then
 * `pollEvent` have, and see that `handleTimeout` is called by the time of `pollTimeout`. `now` is in milliseconds, on any
 * clock that does not go back.
 */
export class ServerConnection extends ServerEngine {
  readonly #settings: ServerSettings
  readonly #pending = new Map<number, { call: Call; request: DecodedRequest<Api> }>()
  #clientSoftware: ClientSoftware | undefined
  #lastId = 0

  constructor(options: ServerConnectionOptions)
  /** @internal For a listener, which checks its options once for all connections. */
  constructor(options: undefined, checked: ServerSettings)
  constructor(options: ServerConnectionOptions | undefined, checked?: ServerSettings) {
    const settings = checked ?? serverSettingsOf(checkKeys('options', options!, SERVER_CONNECTION_OPTIONS))
    super(settings)
    this.#settings = settings
  }

  /** Answers a `request` event. Under acks 0 the body is not sent. A body that cannot be encoded throws. */
  respond(id: number, body: object | void, now: number): void {
    this.setTime(now)
    const { call, request } = this.#pendingOf(id)
    call.answer(request, body)
    this.#pending.delete(id)
  }

  /** Answers a `request` event with a `BrokerError`. Any other error closes the connection, after the earlier responses. */
  fail(id: number, error: unknown, now: number): void {
    this.setTime(now)
    const { call, request } = this.#pendingOf(id)
    this.#pending.delete(id)
    try {
      call.answer(request, bodyForThrown(request, error))
    } catch (failure) {
      call.fail(failure)
    }
  }

  /** @internal For a request whose client has gone. */
  abandon(id: number): void {
    this.#pendingOf(id).call.respond(undefined)
    this.#pending.delete(id)
  }

  /** @internal */
  protected hasRoom(pending: number): boolean {
    return pending < this.#settings.maxConcurrentRequests
  }

  /** @internal */
  protected dispatch(frame: Uint8Array, call: Call): void {
    const refusal = apiVersionsRefusalFrame(frame)
    if (refusal !== undefined) return call.respond(refusal)
    const { handlers, read, remoteAddress } = this.#settings
    const [apiKey, version] = [apiKeyOf(frame), versionOf(frame)]
    const handler = handlers.get(apiKey)?.find((one) => version >= one.minVersion && version <= one.maxVersion)
    const request = readRequest<Api>(frame, read, handler?.api)
    if (apiKey === ApiVersions.key) return call.answer(request, this.#apiVersions(request))
    if (isSaslKey(apiKey)) return this.answerSasl(request, call)
    if (handler === undefined)
      throw new KafkaWireError('UNSUPPORTED_VERSION', `the server has no handler for ${request.apiName} v${version}`)
    const [id, principal, clientSoftware] = [++this.#lastId, this.principal, this.#clientSoftware]
    this.#pending.set(id, { call, request })
    this.emit({
      type: 'request',
      id,
      request: request as OpenRequest,
      principal,
      clientSoftware,
      answer: (signal) => handler.answer(request as never, { principal, clientSoftware, remoteAddress, signal }),
    })
  }

  #pendingOf(id: number): { call: Call; request: DecodedRequest<Api> } {
    const pending = this.#pending.get(id)
    if (pending === undefined) throw invalidValue('id', `no request with the id ${id} is pending`)
    return pending
  }

  #apiVersions(request: DecodedRequest<Api>): object {
    const software = clientSoftwareOf(request)
    if (request.version >= 3 && software === undefined) return { errorCode: ErrorCode.INVALID_REQUEST }
    this.#clientSoftware ??= software
    return this.#settings.apiVersions
  }
}
