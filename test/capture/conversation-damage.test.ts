// Whatever a capture loses, an exchange that it gives is one that took place.

import assert from 'node:assert/strict'
import { encode, req } from 'kafka-wire'
import { apis } from 'kafka-wire/schemas'
import { sample } from 'kafka-wire/testing'
import t from 'tap'
import { Random } from '../support/random.js'
import { damaged, eventsOf, exchangesOf, packetsOf } from './conversation-scripts.js'

const ROUNDS = Number(process.env.ROUNDS ?? 1)

const isOf = (captured, frame) =>
  captured.size === frame?.length && Buffer.compare(captured.frame, frame.subarray(0, captured.frame.length)) === 0

const tookPlace = (exchanges, { request, response }) =>
  exchanges.some((sent) => isOf(request, sent.request) && (!response || isOf(response, sent.response)))

function forSeeds(count, check) {
  for (let seed = 0; seed < count * ROUNDS; seed++) {
    try {
      check(new Random(seed))
    } catch (cause) {
      throw new Error(`seed ${seed}: ${cause.message}`, { cause })
    }
  }
}

t.test('any split of whole streams gives every exchange, decoded and certain', async (t) => {
  let count = 0
  forSeeds(40, (random) => {
    const exchanges = exchangesOf(random, 30, random.pick([(index) => index, () => 0, (index) => -index]))
    const flip = random.below(2)
    const events = eventsOf(packetsOf(random, exchanges).map(({ side, bytes }) => ({ side: side ^ flip, bytes })))
    const hex = (frames) => frames.map((frame) => Buffer.from(frame ?? []).toString('hex')).join()
    assert.deepEqual(
      events.map(({ request, response }) => hex([request?.frame, response?.frame])).sort(),
      exchanges.map(({ request, response }) => hex([request, response])).sort(),
    )
    for (const { request, response, noResponse, doubts } of events)
      assert.ok(request.decoded && (response?.decoded ?? noResponse === 'ACKS_0') && doubts.length === 0)
    count += events.length
  })
  t.equal(count, 1200 * ROUNDS)
})

t.test('gaps, cuts and late starts give no wrong exchange, and every byte is accounted for', async (t) => {
  const seen = { paired: 0, cut: 0, found: 0 }
  forSeeds(250, (random) => {
    const exchanges = exchangesOf(random, 30)
    const midStream = random.chance(0.5)
    const packets = damaged(random, packetsOf(random, exchanges).slice(midStream ? random.below(10) : 0))
    const events = eventsOf(packets, { midStream })
    const given = events.filter(({ type }) => type === 'exchange')
    for (const exchange of given) {
      assert.ok(tookPlace(exchanges, exchange), `#${exchange.correlationId} is wrong`)
      assert.notEqual(exchange.noResponse, 'UNANSWERED')
      for (const each of [exchange.request, exchange.response ?? exchange.request])
        assert.equal(each.decoded !== undefined, each.frame.length === each.size)
      if (exchange.response) seen.paired++
      if (exchange.request.partialBody) seen.cut++
      if (exchange.doubts.includes('FOUND_BY_SEARCH')) seen.found++
    }
    for (const { correlationId, size } of events.filter(({ type }) => type === 'unpaired'))
      assert.equal(exchanges[correlationId]?.response.length, size)
    assert.equal(new Set(given.map(({ correlationId }) => correlationId)).size, given.length)
    if (events.length === 0 || packets.some(({ bytes, gap }) => !bytes && gap === undefined)) return
    const sum = (list, sizeOf) => list.reduce((total, item) => total + sizeOf(item), 0)
    assert.equal(
      sum(events, (e) => e.size ?? (e.request ? e.request.size + (e.response?.size ?? 0) : e.bytes + e.missingBytes)),
      sum(packets, ({ bytes, gap }) => gap ?? bytes.length),
    )
  })
  t.ok(seen.paired > 2000 && seen.cut > 200 && seen.found > 200, JSON.stringify(seen))
})

t.test('a frame that lacks its last byte has the fields of the whole one, for every API and version', async (t) => {
  const isPartOf = (part, whole) =>
    typeof part === 'object' && part !== null
      ? Object.keys(part).every((key) => isPartOf(part[key], whole[key]))
      : Object.is(part, whole)
  let fields = 0
  for (const api of apis)
    for (let version = api.minVersion; version <= api.maxVersion; version++) {
      const body = sample(api.request, version, version)
      const bytes = encode('me', 1, { api, version, body })
      const packets = [encode('me', 0, req.apiVersions(0)), bytes.subarray(0, -1)].map((bytes) => ({ side: 0, bytes }))
      const { request } = eventsOf(packets).find(({ correlationId }) => correlationId === 1)
      assert.ok(request.partialBody && isPartOf(request.partialBody, body), `${api.name} v${version}`)
      fields += Object.keys(request.partialBody).length
    }
  t.ok(fields > 800, `${fields} fields`)
})

t.test('where correlation ids repeat, no loss gives a wrong pairing', async (t) => {
  const seen = { paired: 0, ambiguous: 0 }
  forSeeds(200, (random) => {
    const period = random.pick([1, 2, 5])
    const exchanges = exchangesOf(random, 30, (index) => index % period)
    // Until an id has come twice, nothing tells such a client from any other.
    const packets = [
      ...packetsOf(random, exchanges.slice(0, 6)),
      ...damaged(random, packetsOf(random, exchanges.slice(6))),
    ]
    for (const exchange of eventsOf(packets).filter(({ type }) => type === 'exchange')) {
      assert.ok(!exchange.response || tookPlace(exchanges, exchange), `#${exchange.correlationId} is mispaired`)
      if (exchange.response) seen.paired++
      if (exchange.noResponse === 'AMBIGUOUS') seen.ambiguous++
    }
  })
  t.ok(seen.paired > 2000 && seen.ambiguous > 200, JSON.stringify(seen))
})
