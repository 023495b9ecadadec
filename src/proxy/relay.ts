import type { Api } from '../codec/api.js'
import { int16At } from '../codec/bytes.js'
import { KafkaWireError } from '../codec/errors.js'
import { heapBytesOf } from '../common/objects-in.js'
import { passing } from '../common/spare-frames.js'
import { isAbortOf, waitAtMost } from '../common/timers.js'
import { readRequest } from '../frame/decode-request.js'
import { encodeResponse } from '../frame/encode.js'
import { SIZE_BYTES } from '../frame/frame-size.js'
import { apiKeyOf, peekRequest } from '../frame/peek.js'
import type { Address } from '../common/address.js'
import type { AcceptedClient } from '../node/listeners.js'
import type { ClientSoftware } from '../req/handshake.js'
import { API_KEYS } from '../schemas/api-keys.js'
import { apiByKey } from '../schemas/codecs/api-table.js'
import { ApiVersions } from '../schemas/codecs/ApiVersions.js'
import { ErrorCode } from '../schemas/errors.js'
import { apiVersionsRefusal, clientSoftwareOf, wholeRangeOf } from '../server/api-versions.js'
import type { Call } from '../server/call.js'
import { ChannelRunner } from '../server/channel-runner.js'
import { Channel, MAX_ANONYMOUS_FRAME_BYTES, type Dispatcher } from '../server/channel.js'
import type { RequestContext } from '../server/handler.js'
import { isSaslKey } from '../server/sasl/session.js'
import type { ServedConnection, ServerEvent } from '../server/serve.js'
import type { Exchange, Outgoing } from './broker-socket.js'
import { LoginGate, isLoginKey } from './login-gate.js'
import type { ProxySettings } from './options.js'
import { OwnRequests } from './own-requests.js'
import { LEAST_REQUEST_BYTES, couldBeRequest, isAnswered, isPlainProduceResponse, versionOf } from './peek.js'
import type { ResponseRewriter } from './response-rewriter.js'
import { RoutedRequest, withOwnAddresses, type RouteHost } from './routed-request.js'
import type { ProxyClient, Route, Router } from './router.js'
import { SendOrder, type Turn } from './send-order.js'
import type { TopicCache } from './topic-directory.js'
import { LINGER_MS, Upstream } from './upstream.js'

/** What all of a proxy's connections share. */
export interface RelayParts {
  settings: ProxySettings
  router: Router
  rewriter: ResponseRewriter
  topics: TopicCache
  /** Set once a broker has taken a client's SaslHandshake. */
  brokersWantLogin: boolean
  onEvent: (event: ServerEvent) => void
}

const FIRST_API_VERSIONS_WITH_IDS = 5
const MAX_IN_FLIGHT = 256
/** Of requests, and apart from them of responses, that are in filters or wait behind one. A decoded body counts too. */
const MAX_HELD_BYTES = 16 << 20

/** Joins one client's connection to one of the proxy's own to a broker. */
export class Relay implements Dispatcher, ProxyClient, ServedConnection {
  readonly nodeId: number
  /** Resolves once both connections are closed. Errors have gone to `onEvent` by then. */
  readonly closed: Promise<undefined>

  readonly #parts: RelayParts
  readonly #remoteAddress: string | undefined
  readonly #channel: Channel
  readonly #runner: ChannelRunner
  readonly #upstream: Upstream
  readonly #order = new SendOrder()
  readonly #login: LoginGate
  readonly #host: RouteHost
  readonly #stopped = new AbortController()
  #clientSoftware: ClientSoftware | undefined
  #passedSasl: 'none' | 'bare tokens' | 'done' = 'none'
  #heldRequestBytes = 0
  #heldResponseBytes = 0
  /** Requests whose responses may come behind those of later ones, which must then be read. */
  #lateRequests = 0
  #hasLargeFrame = false

  constructor(
    { transport, principal, remoteAddress }: AcceptedClient,
    nodeId: number,
    brokers: readonly Address[],
    parts: RelayParts,
  ) {
    const { settings, router, rewriter, topics, onEvent } = parts
    const report = (error: Error | undefined): void => error && onEvent({ type: 'error', error, remoteAddress })
    this.nodeId = nodeId
    this.#parts = parts
    this.#remoteAddress = remoteAddress
    this.#login = new LoginGate(
      settings.answersSasl,
      new OwnRequests((frame, awaits) => this.#exchange(undefined, true, frame, awaits), settings.upstream.connection),
    )
    this.#host = {
      settings,
      rewriter,
      topics: { broker: topics.newScope(), client: topics.newScope() },
      hasFilters: () => router.hasFilters(),
      metadataRoute: () => router.metadataRoute(this),
    }
    this.#channel = new Channel({ ...settings.channel, principal }, this)
    this.#upstream = new Upstream(brokers, settings.upstream, {
      onProgress: () => this.#channel.handleRoom(),
      onClose: (error) => {
        report(error)
        this.#channel.closeAfterPending()
      },
    })
    this.#runner = new ChannelRunner(this.#channel, transport, {
      onEvent: (event) => event.type === 'authenticated' && onEvent({ ...event, remoteAddress }),
      onWritten: () => this.#pauseOrResume(),
      onClosing: report,
    })
    this.closed = this.#runner.start().closed.then(() => this.#deliverTheRest())
  }

  get context(): RequestContext {
    return {
      // The broker knows the client by a name that the proxy cannot see.
      principal: this.#passedSasl === 'none' ? this.#channel.principal : undefined,
      clientSoftware: this.#clientSoftware,
      remoteAddress: this.#remoteAddress,
      signal: this.#runner.signal,
    }
  }

  get awaitsLogin(): boolean {
    return !this.#login.isOpen
  }

  onLargeFrame(bytes: number): void {
    if (this.#hasLargeFrame) return
    this.#hasLargeFrame = true
    this.#login.confirm().then(
      () => this.#channel.handleRoom(),
      (cause: Error) => {
        const message = `a frame has ${bytes} bytes, and the limit before a login is ${MAX_ANONYMOUS_FRAME_BYTES}: ${cause.message}`
        // The broker's close may have ended the channel already.
        const error = new KafkaWireError('LIMIT_EXCEEDED', message, { cause })
        if (!this.#stopped.signal.aborted)
          this.#parts.onEvent({ type: 'error', error, remoteAddress: this.#remoteAddress })
        this.#channel.closeAfterPending()
      },
    )
  }

  async close(): Promise<void> {
    this.#stopped.abort()
    await Promise.all([this.#runner.close(), this.#upstream.close(), this.closed])
  }

  hasRoom(pending: number): boolean {
    if (this.#upstream.isFull) return false
    return (
      pending === 0 ||
      (pending < MAX_IN_FLIGHT && this.#heldRequestBytes < MAX_HELD_BYTES && !this.#parts.router.takesOneAtATime())
    )
  }

  dispatch(frame: Uint8Array, call: Call): void {
    if (this.#passedSasl === 'bare tokens') {
      if (!couldBeRequest(frame)) return this.#pass(frame, 'token', call, (response) => call.respond(response))
      this.#passedSasl = 'done'
    }
    // This throws, and names the field that is missing.
    if (frame.length < LEAST_REQUEST_BYTES) peekRequest(frame)
    const { settings, router, rewriter } = this.#parts
    const apiKey = apiKeyOf(frame)
    const version = versionOf(frame)
    if (apiKey === API_KEYS.ApiVersions && this.#refusesApiVersions(frame, version, call)) return
    if (settings.answersSasl && isSaslKey(apiKey)) return this.#answerSasl(frame, call)
    const allowed = router.versionsOf(apiKey)
    if (allowed === undefined || version < allowed.minVersion || version > allowed.maxVersion) {
      const name = apiByKey(apiKey)?.name ?? `the API with the key ${apiKey}`
      throw new KafkaWireError(
        'UNSUPPORTED_VERSION',
        `the proxy does not offer ${name}${allowed ? ` v${version}` : ''}`,
      )
    }
    const route = router.route(frame, call, this) ?? this.#ownRoute(frame, apiKey, version)
    if (apiKey === API_KEYS.SaslHandshake) this.#watchHandshake(version, call)
    if (route !== undefined) return void this.#follow(frame, route, call)

    const api: Api | undefined = allowed.api
    const looksInto = api !== undefined && rewriter.looksInto(api, version)
    const letGo = router.keepsFrames ? <Frame>(kept: Frame): Frame => kept : passing
    this.#pass(letGo(frame), isAnswered(frame, apiKey, settings.read) ? 'response' : 'nothing', call, (response) => {
      if (response !== undefined) this.#login.handleResponse(apiKey)
      if (!looksInto || response === undefined || isPlainProduceResponse(apiKey, response))
        return call.respond(letGo(response))
      withOwnAddresses({ api, version }, response, this.#host).then(
        (rewritten) => call.respond(letGo(rewritten)),
        (error: unknown) => call.fail(error),
      )
    })
  }

  #refusesApiVersions(frame: Uint8Array, version: number, call: Call): boolean {
    const range = this.#parts.rewriter.offered(wholeRangeOf(ApiVersions))!
    if (version >= range.minVersion && version <= range.maxVersion) {
      const request = readRequest(frame, this.#parts.settings.read)
      this.#clientSoftware ??= clientSoftwareOf(request)
      return false
    }
    const { correlationId } = peekRequest(frame)
    call.respond(encodeResponse({ api: ApiVersions, version: 0, correlationId }, apiVersionsRefusal(range)))
    return true
  }

  /** Under filters, an ApiVersions that says which cluster the client expects must not pass as it is. */
  #ownRoute(frame: Uint8Array, apiKey: number, version: number): Route | undefined {
    const { router, settings } = this.#parts
    if (apiKey !== API_KEYS.ApiVersions || version < FIRST_API_VERSIONS_WITH_IDS || !router.hasFilters())
      return undefined
    const request = readRequest<Api>(frame, settings.read)
    return { request, omitsAbsentFields: false, needsNames: false, run: (_, { forward }) => forward(request) }
  }

  #answerSasl(frame: Uint8Array, call: Call): void {
    const request = readRequest<Api>(frame, this.#parts.settings.read)
    this.#channel.answerSasl(request, call, (body) =>
      call.respond(encodeResponse(request, body as never, { omitAbsentFields: true })),
    )
  }

  /** The channel begins nothing after a SaslHandshake until that is answered. */
  #watchHandshake(version: number, call: Call): void {
    const { onResponse } = call
    this.#login.hasSasl = true
    call.onResponse = (response) => {
      onResponse?.(response)
      // The error code follows the correlation id.
      if (response === undefined || int16At(response, SIZE_BYTES + 4) !== ErrorCode.NONE) return
      this.#parts.brokersWantLogin = true
      this.#passedSasl = version === 0 ? 'bare tokens' : 'done'
    }
  }

  #pass(frame: Uint8Array, awaits: Outgoing['awaits'], call: Call, resolve: Outgoing['resolve']): void {
    const reject = (error: unknown): void => call.fail(error)
    if (this.#order.isOpen) return this.#upstream.send({ frame, awaits, resolve, reject })
    const { length } = frame
    this.#heldRequestBytes += length
    const release = (response: Uint8Array | undefined): void => {
      this.#heldRequestBytes -= length
      resolve(response)
    }
    const turn = this.#order.open()
    this.#order.enqueue(turn, { go: () => this.#upstream.send({ frame, awaits, resolve: release, reject }), reject })
    this.#order.release(turn)
  }

  /** With no turn, the frame goes at once. */
  async #exchange(
    turn: Turn | undefined,
    isLate: boolean,
    ...[frame, awaits]: Parameters<Exchange>
  ): ReturnType<Exchange> {
    this.#lateRequests += Number(isLate)
    this.#pauseOrResume()
    try {
      return await new Promise((resolve, reject) => {
        const go = (): void => this.#upstream.send({ frame, awaits, resolve, reject })
        if (turn === undefined) go()
        else this.#order.enqueue(turn, { go, reject })
      })
    } finally {
      this.#lateRequests -= Number(isLate)
      this.#pauseOrResume()
    }
  }

  async #follow(frame: Uint8Array, route: Route, call: Call): Promise<void> {
    const [login, turn] = [this.#login, this.#order.open()]
    const { api, expectsResponse } = route.request
    let responseBytes = 0
    const forward: Exchange = async (sent, awaits) => {
      const exchanged = this.#exchange(turn, turn.state !== 'open', sent, awaits)
      this.#order.release(turn)
      const response = await exchanged
      if (response !== undefined) login.handleResponse(api.key)
      return response
    }
    const holdResponse = (bytes: number): void => {
      if (call.isSettled) return
      responseBytes += bytes
      this.#heldResponseBytes += bytes
      this.#pauseOrResume()
    }
    const routed = new RoutedRequest(frame, route, this.#host, {
      wait: () => new Promise((go, reject) => this.#order.enqueue(turn, { go, reject })),
      forward,
      holdResponse,
      send: (sent, awaits) => this.#exchange(turn, turn.state !== 'open', sent, awaits),
    })
    const needsLogin = !isLoginKey(api.key)
    const requestBytes = frame.length + heapBytesOf(route.request.body)
    this.#heldRequestBytes += requestBytes
    try {
      // Until a login is known to be wanted, a filter may start at once, and only its own answer waits for the check.
      if (needsLogin && !login.isOpen && (login.hasSasl || this.#parts.brokersWantLogin)) await login.confirm()
      const body = await routed.run()
      const isDue = expectsResponse && !call.isSettled
      if (isDue && needsLogin && !routed.isAnsweredByBroker && !login.isCurrent) await login.confirm()
      call.respond(isDue ? routed.responseFrameOf(body!) : undefined)
    } catch (error) {
      // A filter that gives up because its client has gone has done nothing wrong.
      if (isAbortOf(this.#runner.signal, error)) call.respond(undefined)
      else call.fail(error)
    }
    this.#heldResponseBytes -= responseBytes
    if (turn.state === 'open' && !call.isLast) await routed.allPassed()
    this.#heldRequestBytes -= requestBytes
    this.#order.release(turn, call.isLast ? 'failed' : 'released')
    this.#channel.handleRoom()
  }

  #pauseOrResume(): void {
    const channel = this.#channel
    const isHeldUp = channel.unsentBytes + this.#heldResponseBytes > MAX_HELD_BYTES && this.#lateRequests === 0
    this.#upstream.setPaused(!this.#runner.signal.aborted && (channel.isBackedUp || isHeldUp))
  }

  /** The client has gone, but it may have sent requests with acks 0 that are still in a filter or a buffer. */
  async #deliverTheRest(): Promise<undefined> {
    this.#upstream.setPaused(false)
    if (!this.#order.isEmpty)
      await waitAtMost(LINGER_MS, this.#stopped.signal, new Promise<void>((resolve) => (this.#order.onEmpty = resolve)))
    await this.#upstream.end()
  }
}
