import { setTimeout as sleep } from 'node:timers/promises'
import { req, rsp } from 'kafka-wire'
import { plain } from 'kafka-wire/conn'
import { connect } from 'kafka-wire/node'
import { TRANSIENT_ERRORS } from '../../src/replay/overlooked.js'
import { World } from './world.js'

/** Kafka did not finish what a step began, so the script cannot go on. */
export class Unsettled extends Error {}

export const PASSWORD = 'secret'

export function passingCodes(request, outcome) {
  const codes = typeof outcome === 'string' ? [] : rsp.errors(request, outcome).map(({ error }) => error.errorCode)
  return codes.filter((code) => TRANSIENT_ERRORS.includes(code))
}

/** Kafka or the mock, for the length of one script. */
export class Side {
  #idle = new Map()
  #all = []

  constructor(address, prefix, usesSasl) {
    Object.assign(this, { address, usesSasl, world: new World(prefix) })
  }

  /** One that has no request waiting. */
  async connection(user) {
    if (!this.#idle.has(user)) this.#idle.set(user, [])
    const idle = this.#idle.get(user)
    if (idle.length > 0) return idle.pop()
    const driver = await connect(this.address, {
      clientId: this.world.name('client'),
      sasl: this.usesSasl ? plain({ username: user, password: PASSWORD }) : undefined,
      lenient: true,
      keepaliveIntervalMs: null,
    })
    this.#all.push(driver)
    this.versions = driver.versions
    return driver
  }

  /** Gives the response's body, or else 'closed' or 'no response'. */
  async send(request, user = 'admin', given = undefined) {
    const driver = given ?? (await this.connection(user))
    try {
      const body = await driver.request(request)
      // Under acks 0, only a later request shows whether the connection was closed.
      if (body === undefined) await driver.request(req.apiVersions(0))
      this.#idle.get(user).push(driver)
      return body ?? 'no response'
    } catch (error) {
      if (error.code === 'CONNECTION_CLOSED') return 'closed'
      return `failed: ${error.message}`
    }
  }

  /** Asks until `isDone` takes the response. */
  async until(request, isDone) {
    for (let tries = 0; tries < 200; await sleep(Math.min(tries++, 50))) {
      const body = await this.send(request)
      if (typeof body !== 'string' && isDone(body)) return body
    }
    throw new Unsettled(`${request.apiName} never gave what was awaited`)
  }

  ok(request) {
    return this.until(request, (body) => rsp.errors(request, body).length === 0)
  }

  close() {
    return Promise.all(this.#all.map((driver) => driver.close()))
  }
}

let marks = 0

/** A broker applies the controller's changes in order, so it has applied all that came before a change that shows. */
export async function afterMetadata(side) {
  const resource = { type: 'topic', name: side.marker }
  const value = `${1e9 + ++marks}`
  await side.ok(req.incrementalAlterConfigs(1, [{ ...resource, configs: { 'retention.ms': value } }]))
  await side.until(
    req.describeConfigs(4, [{ ...resource, keys: ['retention.ms'] }]),
    ({ results }) => results[0].configs[0]?.value === value,
  )
}
