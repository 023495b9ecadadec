import type { Api } from '../codec/api.js'
import { quote } from '../codec/describe.js'
import { KafkaWireError } from '../codec/errors.js'
import { isAbortOf } from '../common/timers.js'
import type { Transport } from '../conn/transport.js'
import { readRequest } from '../frame/decode-request.js'
import type { AcceptedClient, Tap } from '../node/listeners.js'
import { errors } from '../rsp/errors.js'
import { ApiVersions } from '../schemas/codecs/ApiVersions.js'
import { apiVersionsRefusalFrame } from '../server/api-versions.js'
import type { Call } from '../server/call.js'
import type { ChannelSettings } from '../server/channel-options.js'
import { ServerEngine } from '../server/engine.js'
import type { ServerEvent } from '../server/reports.js'
import type { Next } from '../server/middleware.js'
import { ServerRunner } from '../server/server-runner.js'
import type { ReceivedRequest } from '../target/request-log.js'
import type { Listener } from './listeners.js'
import type { ServedApis } from './served-apis.js'
import type { MockState } from './state.js'

/** What a connection needs of its cluster. */
export interface MockHost {
  apis: ServedApis
  channel: ChannelSettings
  tap: Tap
  currentState(): MockState
  /** Records a request, and takes it through the interceptors to `serve`. */
  exchange(
    frame: Uint8Array,
    request: ReceivedRequest<Api>,
    call: Call,
    serve: Next<ReceivedRequest<Api>>,
  ): Promise<object | undefined>
  onEvent: (event: ServerEvent) => void
}

/** One client's connection to one of the mock's brokers. Like Kafka, it serves one request at a time. */
export class MockConnection extends ServerEngine {
  readonly runner: ServerRunner
  readonly #host: MockHost
  readonly #nodeId: number
  readonly #listenerName: string
  readonly #clientHost: string

  constructor(transport: Transport, client: AcceptedClient, nodeId: number, listener: Listener, host: MockHost) {
    const { name, security, idleTimeoutMs = Infinity } = listener
    const { principal: subject, remoteAddress } = client
    const principal = subject !== undefined && security.principalOf ? security.principalOf(subject) : subject
    const sasl = host.currentState().security.saslOf(security)
    super({ ...host.channel, ...sasl, idleTimeoutMs, principal, remoteAddress })
    this.#listenerName = name
    this.#host = host
    this.#nodeId = nodeId
    this.#clientHost = `/${(remoteAddress ?? '').replace(/^::ffff:/, '')}`
    this.runner = new ServerRunner(this, host.tap(transport, client, nodeId), { onEvent: host.onEvent }).start()
    const refuse = (message: string): void => this.closeWith(new KafkaWireError('TLS_FAILED', message))
    // Where a certificate is only requested, Kafka takes a client with none, but not one with a stranger's.
    if (client.isUntrusted) refuse("a client's certificate is not trusted")
    else if (subject !== undefined && principal === undefined)
      refuse(`none of ssl.principal.mapping.rules matches ${quote(subject, 200)}`)
  }

  protected hasRoom(pending: number): boolean {
    return pending === 0
  }

  protected dispatch(frame: Uint8Array, call: Call): void {
    const refusal = apiVersionsRefusalFrame(frame, ApiVersions, this.#host.apis.apiVersionsRange)
    if (refusal !== undefined) return call.respond(refusal)
    this.#answer(frame, call).catch((error: unknown) =>
      isAbortOf(this.runner.signal, error) ? call.respond(undefined) : call.fail(error),
    )
  }

  async #answer(frame: Uint8Array, call: Call): Promise<void> {
    const { read } = this.#host.channel
    const request: ReceivedRequest<Api> = Object.assign(readRequest<Api>(frame, read), { nodeId: this.#nodeId })
    const body = await this.#host.exchange(frame, request, call, async (current) => {
      const served = await this.#host.apis.answer(current, {
        state: this.#host.currentState(),
        listenerName: this.#listenerName,
        principal: this.principal,
        clientHost: this.#clientHost,
        signal: this.runner.signal,
        requestBytes: frame.length,
        mute: (ms) => void (call.muteMs = Math.max(call.muteMs, ms)),
        answerSasl: (sasl) => new Promise((resolve) => this.answerSasl(sasl, call, resolve)),
      })
      // Closing is all that a broker can do about an error under acks 0.
      if (!request.expectsResponse) for (const { error } of errors(current, served)) throw error
      return served
    })
    if (call.isDropped) call.respond(undefined)
    else if (!call.isSettled) call.answer(request, body, false)
  }
}
