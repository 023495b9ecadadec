import type { Api } from '../codec/api.js'
import { int16At } from '../codec/bytes.js'
import { quote } from '../codec/describe.js'
import { KafkaWireError } from '../codec/errors.js'
import { heapBytesOf } from '../common/objects-in.js'
import { passing } from '../common/spare-frames.js'
import { isAbortOf, waitAtMost } from '../common/timers.js'
import type { Transport } from '../conn/transport.js'
import { readRequest } from '../frame/decode-request.js'
import { SIZE_BYTES } from '../frame/frame-size.js'
import { apiKeyOf, peekRequest, versionOf } from '../frame/peek.js'
import type { AcceptedClient } from '../node/listeners.js'
import type { ClientSoftware } from '../req/handshake.js'
import { API_KEYS } from '../schemas/api-keys.js'
import { apiByKey } from '../schemas/codecs/api-table.js'
import { ApiVersions } from '../schemas/codecs/ApiVersions.js'
import { ErrorCode } from '../schemas/errors.js'
import { apiVersionsRefusalFrame, clientSoftwareOf, wholeRangeOf } from '../server/api-versions.js'
import type { Call } from '../server/call.js'
import type { OpenConnection } from '../server/closing.js'
import { MAX_ANONYMOUS_FRAME_BYTES, ServerEngine } from '../server/engine.js'
import type { RequestContext } from '../server/handler.js'
import { errorEvent, type Reporter } from '../server/reports.js'
import { isSaslKey } from '../server/sasl/session.js'
import { ServerRunner } from '../server/server-runner.js'
import type { BrokerDirectory, BrokerChoice } from './broker-directory.js'
import type { SendFrame, Outgoing } from './broker-socket.js'
import { LoginGate, isLoginKey } from './login-gate.js'
import type { ProxySettings } from './options.js'
import { OwnRequests } from './own-requests.js'
import { LEAST_REQUEST_BYTES, couldBeRequest, isAnswered, isPlainProduceResponse } from './peek.js'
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
  directory: BrokerDirectory
  rewriter: ResponseRewriter
  topics: TopicCache
  /** Set once a broker has taken a client's SaslHandshake. */
  brokersWantLogin: boolean
  reporter: Reporter
}

const FIRST_API_VERSIONS_WITH_IDS = 5
const MAX_IN_FLIGHT = 256
/** Of requests, and apart from them of responses, that are in filters or wait behind one. A decoded body counts too. */
const MAX_HELD_BYTES = 16 << 20

/** Joins one client's connection to one of the proxy's own to a broker. */
export class Relay extends ServerEngine implements ProxyClient {
  readonly nodeId: number
  /** It counts as closed once both connections are. Errors have gone to `onEvent` by then. */
  readonly connection: OpenConnection

  readonly #parts: RelayParts
  readonly #runner: ServerRunner
  readonly #upstream: Upstream
  readonly #order = new SendOrder()
  readonly #own: OwnRequests
  readonly #login: LoginGate
  readonly #unknownName: string | undefined
  readonly #host: RouteHost
  readonly #stopped = new AbortController()
  #clientSoftware: ClientSoftware | undefined
  #passedSasl: 'none' | 'bare tokens' | 'done' = 'none'
  #heldRequestBytes = 0
  #heldResponseBytes = 0
  /** Requests whose responses may come behind those of later ones, which must then be read. */
  #lateRequests = 0
  #hasLargeFrame = false
  #brokersLearned: Promise<void> | undefined

  constructor(transport: Transport, client: AcceptedClient, choice: BrokerChoice, parts: RelayParts) {
    const { settings, router, rewriter, topics, reporter } = parts
    super({ ...settings.channel, ...client })
    this.nodeId = choice.nodeId
    this.#unknownName = choice.unknownName
    this.#parts = parts
    this.#own = new OwnRequests(
      (frame, awaits) => this.#exchange(undefined, true, frame, awaits),
      settings.upstream.connection,
    )
    this.#login = new LoginGate(settings.answersSasl, this.#own)
    this.#host = {
      settings,
      rewriter,
      topics: { broker: topics.newScope(), client: topics.newScope() },
      hasFilters: () => router.hasFilters(),
      metadataRoute: () => router.metadataRoute(this),
    }
    this.#upstream = new Upstream(choice, settings.upstream, {
      onProgress: () => this.handleRoom(),
      onClose: (error) => this.#closeAfterReport(error),
    })
    this.#runner = new ServerRunner(this, transport, {
      ...reporter,
      describe: () => ({ principal: this.#knownPrincipal, broker: this.#upstream.broker }),
      onWritten: () => this.#pauseOrResume(),
    })
    const closed = this.#runner.start().closed.then(() => this.#deliverTheRest())
    const close = async (): Promise<void> => {
      this.#stopped.abort()
      await Promise.all([this.#runner.close(), this.#upstream.close(), closed])
    }
    this.connection = { closed, close, closeWhenAnswered: () => this.#runner.closeWhenAnswered() }
  }

  /** Once SASL has passed through, the broker knows the client by a name that the proxy cannot see. */
  get #knownPrincipal(): string | undefined {
    return this.#passedSasl === 'none' ? this.principal : undefined
  }

  get context(): RequestContext {
    return {
      principal: this.#knownPrincipal,
      clientSoftware: this.#clientSoftware,
      remoteAddress: this.remoteAddress,
      signal: this.#runner.signal,
    }
  }

  protected override awaitsLogin(): boolean {
    return !this.#login.isOpen
  }

  protected override onLargeFrame(bytes: number): void {
    if (this.#hasLargeFrame) return
    this.#hasLargeFrame = true
    this.#login.confirm().then(
      () => this.handleRoom(),
      (cause: Error) => {
        const message = `a frame has ${bytes} bytes, and the limit before a login is ${MAX_ANONYMOUS_FRAME_BYTES}: ${cause.message}`
        this.#closeAfterReport(
          this.#stopped.signal.aborted ? undefined : new KafkaWireError('LIMIT_EXCEEDED', message, { cause }),
        )
      },
    )
  }

  /** The client's connection may have closed already, and then would not report the error. */
  #closeAfterReport(error: Error | undefined): void {
    if (error !== undefined) this.#parts.reporter.onEvent(errorEvent(error, this.#runner.subject))
    this.closeAfterPending()
  }

  protected hasRoom(pending: number): boolean {
    if (this.#upstream.isFull) return false
    return (
      pending === 0 ||
      (pending < MAX_IN_FLIGHT && this.#heldRequestBytes < MAX_HELD_BYTES && !this.#parts.router.takesOneAtATime())
    )
  }

  protected dispatch(frame: Uint8Array, call: Call): void {
    if (this.#passedSasl === 'bare tokens') {
      if (!couldBeRequest(frame)) {
        // Where a request has its key and version, a token has a part of a secret.
        call.summary = undefined
        return this.#pass(frame, 'token', call, (response) => call.respond(response))
      }
      this.#passedSasl = 'done'
    }
    // This throws, and names the field that is missing.
    if (frame.length < LEAST_REQUEST_BYTES) peekRequest(frame)
    const { settings, router, rewriter } = this.#parts
    const apiKey = apiKeyOf(frame)
    const version = versionOf(frame)
    if (apiKey === API_KEYS.ApiVersions) {
      const refusal = apiVersionsRefusalFrame(frame, rewriter.offered(wholeRangeOf(ApiVersions)))
      if (refusal !== undefined) return call.respond(refusal)
      const request = readRequest(frame, settings.read)
      this.#clientSoftware ??= clientSoftwareOf(request)
    }
    if (settings.answersSasl && isSaslKey(apiKey)) return this.answerSasl(readRequest<Api>(frame, settings.read), call)
    if (this.#unknownName !== undefined && !isLoginKey(apiKey)) return void this.#refuseName(this.#unknownName, call)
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

  /**
   * The client may have its broker's name from another process. Its login lets this one ask for the brokers, so that the
   * client's next connection finds the right one. This connection may have gone to any, so it serves nothing.
   */
  async #refuseName(name: string, call: Call): Promise<void> {
    const { directory } = this.#parts
    try {
      await (this.#brokersLearned ??= this.#own.brokers().then((brokers) => directory.learn(brokers, true)))
      if (directory.choiceOf(name).unknownName !== undefined)
        throw new KafkaWireError(
          'TLS_FAILED',
          `a client asked by SNI for ${quote(name, 255)}, which is neither advertisedHost nor the name of a live broker`,
        )
      call.closeAfter(undefined)
      call.respond(undefined)
    } catch (error) {
      call.fail(error)
    }
  }

  /** Under filters, an ApiVersions that says which cluster the client expects must not pass as it is. */
  #ownRoute(frame: Uint8Array, apiKey: number, version: number): Route | undefined {
    const { router, settings } = this.#parts
    if (apiKey !== API_KEYS.ApiVersions || version < FIRST_API_VERSIONS_WITH_IDS || !router.hasFilters())
      return undefined
    const request = readRequest<Api>(frame, settings.read)
    return { request, omitsAbsentFields: false, needsNames: false, middleware: () => [] }
  }

  /** The engine begins nothing after a SaslHandshake until that is answered. */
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
    ...[frame, awaits]: Parameters<SendFrame>
  ): ReturnType<SendFrame> {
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
    const forward: SendFrame = async (sent, awaits) => {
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
      const isDue = !call.isSettled && !call.isDropped
      if (isDue && expectsResponse && needsLogin && !routed.isAnsweredByBroker && !login.isCurrent)
        await login.confirm()
      if (!isDue) call.respond(undefined)
      else if (expectsResponse) call.respond(routed.responseFrameOf(body!))
      else call.answer(route.request, body)
    } catch (error) {
      // A filter that gives up because its client has gone has done nothing wrong.
      if (isAbortOf(this.#runner.signal, error)) call.respond(undefined)
      else call.fail(error)
    }
    this.#heldResponseBytes -= responseBytes
    if (turn.state === 'open' && !call.isLast) await routed.allPassed()
    this.#heldRequestBytes -= requestBytes
    this.#order.release(turn, call.isLast ? 'failed' : 'released')
    this.handleRoom()
  }

  #pauseOrResume(): void {
    const isHeldUp = this.unsentBytes + this.#heldResponseBytes > MAX_HELD_BYTES && this.#lateRequests === 0
    this.#upstream.setPaused(!this.#runner.signal.aborted && (this.isBackedUp || isHeldUp))
  }

  /** The client has gone, but it may have sent requests with acks 0 that are still in a filter or a buffer. */
  async #deliverTheRest(): Promise<undefined> {
    this.#upstream.setPaused(false)
    if (!this.#order.isEmpty)
      await waitAtMost(LINGER_MS, this.#stopped.signal, new Promise<void>((resolve) => (this.#order.onEmpty = resolve)))
    await this.#upstream.end()
  }
}
