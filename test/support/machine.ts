import { decodeRequest, encodeResponse } from 'kafka-wire'
import { Connection } from 'kafka-wire/conn'
import { apis } from 'kafka-wire/schemas'

/** An ApiVersions body with all that we have, but for the highest versions given by API name. */
export function versionsBody(highest = {}, features = {}) {
  return {
    apiKeys: apis.map(({ key, name, minVersion, maxVersion }) => ({
      apiKey: key,
      minVersion,
      maxVersion: highest[name] ?? maxVersion,
    })),
    finalizedFeatures: Object.entries(features).map(([name, maxVersionLevel]) => ({ name, maxVersionLevel })),
  }
}

export const ONE_STEP = { name: 'ONE', start: () => ({ bytes: Uint8Array.of(1) }) }

function drain(poll) {
  const items = []
  for (let item; (item = poll()) !== undefined;) items.push(item)
  return items
}

/** A connection, and the broker's end of it, on a clock that the test moves. Timers are off unless the test sets them. */
export class Machine {
  now = 0

  constructor(options = {}, { keepsDefaults = false } = {}) {
    const off = keepsDefaults
      ? {}
      : { keepaliveIntervalMs: null, responseTimeoutMs: null, statsIntervalMs: null, operationTimeoutMs: null }
    this.connection = new Connection({ ...off, ...options })
    this.connection.start(0)
  }

  /** One that has come through the handshake. With a lifetime, through SASL too. */
  static ready(options = {}, { lifetimeMs, ...more } = {}) {
    const machine = new Machine(lifetimeMs === undefined ? options : { sasl: ONE_STEP, ...options }, more)
    machine.answerNext(versionsBody())
    if (lifetimeMs !== undefined) machine.authenticate(lifetimeMs)
    if (machine.events().at(-1).type !== 'ready') throw new Error('the handshake failed')
    return machine
  }

  authenticate(sessionLifetimeMs, handshake = this.sent()[0]) {
    this.answer(handshake, {})
    this.connection.handleCredentials(this.events().at(-1).ask(), this.now)
    this.answerNext({ sessionLifetimeMs })
  }

  send(request) {
    return this.connection.send(request, this.now)
  }

  frames() {
    return drain(() => this.connection.pollTransmit())
  }

  sent() {
    return this.frames().map(decodeRequest)
  }

  sentNames() {
    return this.sent().map(({ apiName }) => apiName)
  }

  receive(bytes) {
    this.connection.handleBytes(bytes, this.now)
  }

  answer(request, init = {}) {
    this.receive(encodeResponse(request, init))
  }

  /** Answers the one request that is ready to go, and gives it. */
  answerNext(init) {
    const [request, ...more] = this.sent()
    if (request === undefined || more.length > 0) throw new Error('there is not exactly one request')
    this.answer(request, init)
    return request
  }

  at(now) {
    this.connection.handleTimeout((this.now = now))
    return this
  }

  get timeout() {
    return this.connection.pollTimeout()
  }

  events() {
    return drain(() => this.connection.pollEvent())
  }

  /** Events in short, such as `failed 2 TIMEOUT unsent`. */
  summary() {
    const fate = ({ mayHaveBeenApplied }) => (mayHaveBeenApplied ? 'sent' : 'unsent')
    return this.events().map(({ type, id, error }) =>
      [type, id, error?.code, id && error && fate(error)].filter(Boolean).join(' '),
    )
  }

  /** The error that closed it. */
  failure() {
    return this.events().find(({ type }) => type === 'closed').error
  }
}
