// What a proxy asks of a broker for itself: a login, and the list of brokers.

import { KafkaWireError } from '../codec/errors.js'
import { authenticate, negotiate, type Script } from '../conn/handshake.js'
import type { ConnectionSettings } from '../conn/options.js'
import { decodeResponse } from '../frame/decode-response.js'
import { encode } from '../frame/encode.js'
import { SIZE_BYTES, framed } from '../frame/frame-size.js'
import type { Versions } from '../frame/versions.js'
import { make } from '../frame/request.js'
import { Metadata, type MetadataResponse } from '../schemas/codecs/Metadata.js'
import type { SendFrame } from './broker-socket.js'

/** Responses come in order, so it does not matter if a client uses the same correlation id. */
export class OwnRequests {
  readonly #exchange: SendFrame
  readonly #settings: ConnectionSettings
  #versions: Versions | undefined
  #hasAuthenticated = false

  constructor(exchange: SendFrame, settings: ConnectionSettings) {
    this.#exchange = exchange
    this.#settings = settings
  }

  async versions(): Promise<Versions> {
    // Every broker reads v0.
    return (this.#versions ??= await this.#run(negotiate(this.#settings, 0)))
  }

  /** Gives the session's lifetime, or 0 if it does not expire. */
  async authenticate(): Promise<number> {
    const lifetimeMs = await this.#run(authenticate(this.#settings, await this.versions(), this.#hasAuthenticated))
    this.#hasAuthenticated = true
    return lifetimeMs
  }

  async brokers(): Promise<MetadataResponse['brokers']> {
    const request = make(Metadata, (await this.versions()).pick(Metadata), { topics: [] })
    return ((await this.#request(request)) as MetadataResponse).brokers
  }

  async #run<Result>(script: Script<Result>): Promise<Result> {
    for (let answer: unknown; ;) {
      const { done, value: need } = script.next(answer)
      if (done) return need
      if ('request' in need) answer = await this.#request(need.request)
      else if ('token' in need) answer = (await this.#exchange(framed(need.token), 'token'))!.subarray(SIZE_BYTES)
      else answer = await askMechanism(need.ask)
    }
  }

  async #request(request: Parameters<typeof encode>[2]): Promise<object> {
    const { clientId, decodeOptions } = this.#settings
    return decodeResponse(request, (await this.#exchange(encode(clientId, 0, request), 'response'))!, decodeOptions)
      .body
  }
}

async function askMechanism(ask: () => unknown): Promise<unknown> {
  try {
    return await ask()
  } catch (cause) {
    if (cause instanceof KafkaWireError) throw cause
    // Another's message may quote a password.
    throw new KafkaWireError('CREDENTIALS_FAILED', 'the mechanism of upstream.sasl failed: see the cause', { cause })
  }
}
