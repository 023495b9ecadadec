import type { Api } from '../codec/api.js'
import { LIKE_JAVA } from '../codec/deviations.js'
import { isAbortOf } from '../common/timers.js'
import { readRequest } from '../frame/decode-request.js'
import { encodeResponse } from '../frame/encode.js'
import type { AcceptedClient } from '../node/listeners.js'
import { errors } from '../rsp/errors.js'
import { refuseNewerApiVersions } from '../server/api-versions.js'
import type { Call } from '../server/call.js'
import type { ChannelSettings } from '../server/channel-options.js'
import { ChannelRunner } from '../server/channel-runner.js'
import { Channel, type Dispatcher } from '../server/channel.js'
import type { ServedConnection } from '../server/serve.js'
import type { Next, ReceivedRequest } from '../target/step.js'
import type { ServedApis } from './served-apis.js'
import type { MockState } from './state.js'

/** What a connection needs of its cluster. */
export interface MockHost {
  apis: ServedApis
  channel: ChannelSettings
  currentState(): MockState
  /** Records a request, and takes it through the interceptors to `serve`. */
  exchange(frame: Uint8Array, request: ReceivedRequest<Api>, call: Call, serve: Next): Promise<object | undefined>
  report(error: Error): void
}

/** One client's connection to one of the mock's brokers. Like Kafka, it serves one request at a time. */
export class MockConnection implements Dispatcher, ServedConnection {
  readonly closed: Promise<undefined>
  readonly #host: MockHost
  readonly #nodeId: number
  readonly #clientHost: string
  readonly #channel: Channel
  readonly #runner: ChannelRunner

  constructor({ transport, principal, remoteAddress = '' }: AcceptedClient, nodeId: number, host: MockHost) {
    this.#host = host
    this.#nodeId = nodeId
    this.#clientHost = `/${remoteAddress.replace(/^::ffff:/, '')}`
    this.#channel = new Channel({ ...host.channel, ...host.currentState().security.channel, principal }, this)
    this.#runner = new ChannelRunner(this.#channel, transport, { onClosing: (error) => error && host.report(error) })
    this.closed = this.#runner.start().closed.then(() => undefined)
  }

  close(): Promise<void> {
    return this.#runner.close()
  }

  hasRoom(pending: number): boolean {
    return pending === 0
  }

  dispatch(frame: Uint8Array, call: Call): void {
    const refusal = refuseNewerApiVersions(frame, this.#host.apis.apiVersionsRange)
    if (refusal !== undefined) return call.respond(refusal)
    this.#answer(frame, call).catch((error: unknown) =>
      isAbortOf(this.#runner.signal, error) ? call.respond(undefined) : call.fail(error),
    )
  }

  async #answer(frame: Uint8Array, call: Call): Promise<void> {
    const read = { maxElements: this.#host.channel.maxElements, tolerance: LIKE_JAVA }
    const request: ReceivedRequest<Api> = Object.assign(readRequest<Api>(frame, read), { nodeId: this.#nodeId })
    const body = await this.#host.exchange(frame, request, call, async (current) => {
      const served = await this.#host.apis.answer(current, {
        state: this.#host.currentState(),
        principal: this.#channel.principal,
        clientHost: this.#clientHost,
        signal: this.#runner.signal,
        requestBytes: frame.length,
        mute: (ms) => void (call.muteMs = Math.max(call.muteMs, ms)),
        answerSasl: (sasl) => new Promise((resolve) => this.#channel.answerSasl(sasl, call, resolve)),
      })
      // Closing is all that a broker can do about an error under acks 0.
      if (!request.expectsResponse) for (const { error } of errors(current, served)) throw error
      return served
    })
    if (!call.isSettled) call.respond(request.expectsResponse ? encodeResponse(request, body as never) : undefined)
  }
}
