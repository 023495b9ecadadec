// A script is a list of steps, each a move and a seed. Any part of one is a script too, which is how it shrinks.

import { setTimeout as sleep } from 'node:timers/promises'
import { make, req } from 'kafka-wire'
import { MockCluster } from 'kafka-wire/testing'
import { IdPairs } from '../../src/replay/id-pairs.js'
import { Random } from '../support/random.js'
import { AREAS, mockOptionsOf, movesOf } from './areas.js'
import { firstDifference, normalForm, show } from './normal-form.js'
import { overlookedFor } from './overlooked.js'
import { PASSWORD, Side, Unsettled, afterMetadata, passingCodes } from './side.js'
import { bodyOf } from './spoil.js'
import { newPrefix } from './world.js'

const ANSWER_TIMEOUT_MS = 10_000

export function scriptOf(area, seed, length) {
  const random = new Random(seed)
  // Each script leaves some moves out, so that the others get further.
  const some = movesOf(area).filter(({ weight = 1 }) => weight > 1 || random.chance(0.7))
  const moves = (some.length > 0 ? some : movesOf(area)).flatMap((move) => Array(move.weight ?? 1).fill(move))
  return random.list(length, () => ({ move: random.pick(moves), seed: random.uint32() }))
}

const orLate = (answer) => Promise.race([answer, sleep(ANSWER_TIMEOUT_MS, 'no answer yet', { ref: false })])

/** One script, on Kafka and on a new mock. With `pauseMs`, Kafka has that long to settle after each step. */
class Run {
  /** Each request that was sent, as text. */
  sent = []
  #waiting = []
  #ids = new IdPairs()

  constructor(area, kafka, mock, pauseMs) {
    Object.assign(this, { area, kafka, mock, pauseMs, sides: [kafka, mock] })
  }

  async open() {
    for (const side of this.sides) {
      for (const kind of ['group', 'transaction']) await side.ok(req.findCoordinator(4, kind, side.world.name('g')))
      const wanted = Object.entries({ a: 2, b: 1 }).map(([name, numPartitions]) => ({
        name: side.world.name(name),
        numPartitions,
      }))
      for (const { name, topicId, numPartitions } of (await side.send(req.createTopics(7, wanted))).topics)
        side.world.topics.set(name, { name, id: topicId, partitions: numPartitions })
    }
    for (const [name, { id }] of this.kafka.world.topics)
      this.#ids.pair('topic', id, this.mock.world.topics.get(name).id)
    await afterMetadata(this.kafka)
    for (const [name, { partitions }] of this.kafka.world.topics)
      await this.kafka.ok(req.listOffsets(7, name, partitions - 1, 'latest'))
  }

  /** Gives the difference, if the step shows one. */
  async take({ move, seed }) {
    const { kafka, mock } = this
    const [toKafka, toMock] = this.sides.map(({ world }) => this.#requestOf(move, new Random(seed), world))
    if (!toMock || !toKafka || overlookedFor(move.api).some(({ skips }) => skips?.(toMock, mock.world)))
      return undefined
    const user = this.area.users ? new Random(seed + 1).pick(this.area.users) : 'admin'
    const text = `${this.area.users ? `${user}: ` : ''}${move.api.name} v${toMock.version} ${show(toMock.body)}`
    const exchange = { move, toKafka, toMock, number: this.sent.push(text.replaceAll(mock.world.prefix, '')) }

    const answered = mock.send(toMock, user, await mock.connection(user)).then((body) => (exchange.fromMock = body))
    await (move.mayWait ? this.#letMockRun() : orLate(answered))
    exchange.asking = this.#askKafka(exchange, user, await kafka.connection(user)).then(
      (body) => (exchange.fromKafka = body),
    )
    this.#waiting.push(exchange)
    // It must have reached the coordinator before the next step does.
    if (exchange.fromMock === undefined) await sleep(30 + 3 * this.pauseMs)
    return this.#compareAnswered()
  }

  #requestOf(move, random, world) {
    const [ours, theirs] = [this.mock, this.kafka].map(({ versions }) => versions.range(move.api))
    if (!ours || !theirs) return undefined
    const [min, max] = [Math.max(ours.min, theirs.min), Math.min(ours.max, theirs.max)]
    const version = random.chance(0.3) ? max : min + random.below(max - min + 1)
    const sensible = move.body(random, world, version)
    return sensible && make(move.api, version, bodyOf(move, version, sensible, random, world))
  }

  /** The mock has no timer in these paths, so what it has not answered after other round trips waits for another request. */
  async #letMockRun() {
    for (let trips = 0; trips < 3; trips++) await this.mock.send(req.apiVersions(0))
  }

  async #askKafka(exchange, user, connection) {
    const { toKafka, toMock } = exchange
    let body = await this.kafka.send(toKafka, user, connection)
    const isPassing = (code) => !passingCodes(toMock, exchange.fromMock ?? '').includes(code)
    for (let tries = 1; tries < 9 && passingCodes(toKafka, body).some(isPassing); tries++) {
      await sleep(2 ** tries)
      body = await this.kafka.send(toKafka, user)
    }
    return body
  }

  async #compareAnswered() {
    if (this.#waiting.length > 1) await this.#letMockRun()
    // The newest first, since it is what ends the wait of the others.
    for (const exchange of this.#waiting.splice(0).reverse()) {
      if (exchange.fromMock !== undefined) await orLate(exchange.asking)
      const { move, toKafka, toMock, number, fromKafka = 'no answer yet', fromMock = 'no answer yet' } = exchange
      if ((exchange.fromKafka ?? exchange.fromMock) === undefined) {
        this.#waiting.unshift(exchange)
        continue
      }
      const [kafka, mock] = [
        [toKafka, fromKafka, this.kafka],
        [toMock, fromMock, this.mock],
      ].map(([request, body, { world }]) => {
        if (typeof body === 'string') return body
        move.learn?.(world, request, body)
        return normalForm(request, body, world)
      })
      const difference = firstDifference(move.api, kafka, mock, this.#ids)
      if (difference) return { ...difference, api: move.api, number, fromKafka, fromMock }
      this.isOver ||= overlookedFor(move.api).some(
        ({ endsScript }) => typeof fromKafka === 'object' && endsScript?.(fromKafka),
      )
      await move.settle?.(this.kafka, toKafka, fromKafka)
    }
    if (this.pauseMs > 0) await sleep(this.pauseMs)
  }

  async cleanUp() {
    const { kafka } = this
    for (const area of new Set([...Object.values(AREAS).filter(({ users }) => !users), this.area]))
      await area.cleanUp?.(kafka)
    const { topics } = await kafka.send(req.metadata(12, 'all'))
    const own = topics.map(({ name }) => name).filter((name) => name.includes(kafka.world.prefix))
    if (own.length > 0) await kafka.send(req.deleteTopics(6, own))
  }
}

/** Gives the requests that were sent, and the first difference if there is one. */
export async function runScript(judge, area, steps, { pauseMs = 0, prepareMock } = {}) {
  const prefix = newPrefix()
  const users = area.users && Object.fromEntries(['admin', ...area.users].map((name) => [name, PASSWORD]))
  const cluster = await MockCluster.start({
    clock: 'manual',
    versions: judge.versions,
    sasl: users && { users },
    ...mockOptionsOf(area),
  })
  prepareMock?.(cluster)
  const kafka = Object.assign(new Side(users ? judge.saslAddress : judge.address, prefix, !!users), {
    marker: judge.marker,
  })
  const mock = new Side(cluster.bootstrapServers, prefix, !!users)
  const run = new Run(area, kafka, mock, pauseMs)
  try {
    await run.open()
    for (const [index, step] of steps.entries()) {
      const difference = await run.take(step)
      if (difference)
        return { sent: run.sent, prefix, difference, steps: steps.slice(0, index + 1), errors: cluster.errors }
      if (run.isOver) break
    }
    return { sent: run.sent }
  } catch (error) {
    if (error instanceof Unsettled && run.sent.length > 0) return { sent: run.sent, isUnsettled: true }
    throw error
  } finally {
    await run.cleanUp()
    await Promise.all([kafka.close(), cluster.close()])
    await mock.close()
  }
}
