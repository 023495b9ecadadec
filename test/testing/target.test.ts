// What the mock and the proxy have in common, on each.

import { setTimeout as sleep } from 'node:timers/promises'
import { ErrorCode, decodeResponse, encode, encodeResponse, req, rsp } from 'kafka-wire'
import { oauthBearer, plain, scramSha256, scramSha512 } from 'kafka-wire/conn'
import { tamper } from 'kafka-wire/inspect'
import { Fetch, Heartbeat, Metadata, Produce } from 'kafka-wire/schemas'
import t from 'tap'
import { framed, fromHex, hex, joined, range, utf8 } from '../support/bytes.js'
import { becomes } from '../support/eventually.js'
import { clientOf, driverOf, startMock, startProxy, untilClosed } from '../support/mock.js'
import { rejection } from '../support/servers.js'

const TARGETS = {
  mock: startMock,
  proxy: async (t, options) => startProxy(t, (await startMock(t, options)).bootstrapServers),
}
const codesOf = (request, body) =>
  rsp.errors(request, body).map(({ topic, partition, error }) => [topic, partition, error.errorCode])

for (const [kind, start] of Object.entries(TARGETS)) {
  t.test(`${kind}: a request has its response, time and connection`, async (t) => {
    const target = await start(t)
    const [first, second] = [await driverOf(t, target), await driverOf(t, target)]
    const before = Date.now()
    const body = await second.request(req.metadata(12, ['a']))
    const waiting = first.request(req.fetch(12, 'a', 0, 0, { maxWaitMs: 20_000, minBytes: 1 }))
    await becomes(t, () => target.requests.length, 4)
    const [, , lookUp, fetch] = target.requests
    t.strictSame(
      target.requests.map(({ connectionId }) => connectionId),
      [1, 2, 2, 1],
    )
    t.strictSame([lookUp.response, decodeResponse(lookUp, lookUp.responseFrame).body], [body, body])
    t.ok(lookUp.receivedAt >= before && lookUp.receivedAt <= Date.now() && lookUp.elapsedMs > 0)
    t.strictSame([fetch.response, fetch.elapsedMs], [undefined, undefined], 'while it waits')
    await second.request(req.produce(9, 'a', 0, [{ value: 'v' }]))
    t.strictSame(await waiting, fetch.response)
  })

  t.test(`${kind}: sentRecords has all that was sent, or throws`, async (t) => {
    const target = await start(t, { topics: { a: 2, b: 1 } })
    const driver = await driverOf(t, target)
    const [{ topicId }] = (await driver.request(req.metadata(12, ['a']))).topics
    target.requests.length = 0
    target.inject({ api: Produce, error: ErrorCode.NOT_ENOUGH_REPLICAS })
    const byId = req.produce(13, { name: 'a', id: topicId }, 1, [{ value: 'x' }, { value: 'y' }], {
      compression: 'gzip',
    })
    for (const request of [byId, byId, req.produce(9, 'b', 0, [{ value: new Uint8Array(1e6) }])])
      await driver.request(request)
    t.strictSame(
      target
        .sentRecords('a')
        .map(({ partition, value, request }) => [partition, value, codesOf(request, request.response).length]),
      [
        [1, utf8('x'), 1],
        [1, utf8('y'), 1],
        [1, utf8('x'), 0],
        [1, utf8('y'), 0],
      ],
    )
    t.strictSame(
      target.sentRecords().map(({ topic }) => topic),
      ['a', 'a', 'a', 'a', 'b'],
    )

    for (const _ of range(1, 70)) await driver.request(req.fetch(12, 'b', 0, 0))
    t.ok(target.requests.length < 70, 'responses count towards the cap')
    t.throws(() => target.sentRecords(), { code: 'LIMIT_EXCEEDED', message: /has dropped a Produce/ })
    target.requests.length = 0
    await driver.request(byId)
    t.equal(target.sentRecords().length, 2)
  })

  t.test(`${kind}: interceptors look, change, answer and delay`, async (t) => {
    const target = await start(t)
    const driver = await driverOf(t, target, { clientId: 'me' })
    const names = async () => (await driver.request(req.metadata(12, ['a']))).topics.map(({ name }) => name)
    const order = []
    const added = [
      target.intercept(Metadata, () => void order.push('looked')),
      target.intercept(Metadata, async (request, next) => {
        await sleep(5)
        request.body.topics[0].name = 'b'
        order.push((await next()).topics[0].errorCode)
      }),
    ]
    t.strictSame([await names(), order], [['b'], ['looked', 3]])
    for (const { remove } of added) remove()
    t.strictSame(await names(), ['a'])
    target.intercept(Metadata, () => ({ topics: [{ name: 'made up' }] }))
    t.strictSame(await names(), ['made up'])
    t.match(target.requests, [
      { apiName: 'ApiVersions', clientId: 'me' },
      ...Array(3).fill({ apiName: 'Metadata', version: 12 }),
    ])

    target.intercept(Heartbeat, () => Promise.reject(new Error('mine')))
    t.match(await rejection(driver.request(req.heartbeat(4, 'g', { memberId: 'm', generationId: 1 }))), {
      code: 'CONNECTION_CLOSED',
    })
    t.match(target.errors, [{ message: 'mine' }])
  })

  t.test(`${kind}: an interceptor's bytes are sent as they are`, async (t) => {
    const target = await start(t)
    const seen = []
    target.intercept(Metadata, async (_, next) => void seen.push((await next()).topics[0].errorCode))
    const own = target.intercept(Metadata, () => fromHex('00000002beef'))
    const closer = target.inject({ api: Heartbeat, drop: 'before' })
    const last = encode('me', 2, req.heartbeat(4, 'g', { memberId: 'm', generationId: 1 }))
    const frames = Buffer.concat([encode('me', 1, req.metadata(12, ['a'])), last])
    t.equal(hex(await untilClosed(target, frames)), '00000002beef')
    t.strictSame([seen, closer.hits], [[ErrorCode.UNKNOWN_SERVER_ERROR], 1], 'and the connection goes on')

    // By topic id, which makes a proxy send a Metadata of its own through the interceptors.
    target.intercept(Fetch, async (request, next) =>
      tamper(encodeResponse(request, await next()), { 'responses[0].partitions[0].highWatermark': -9n }, { request }),
    )
    own.remove()
    const driver = await driverOf(t, target)
    const [{ topicId }] = (await driver.request(req.metadata(12, ['a']))).topics
    target.intercept(Metadata, () => fromHex('00'))
    const fetch = req.fetch(13, { name: 'a', id: topicId }, 0, 0n, { maxWaitMs: 0 })
    t.equal((await driver.request(fetch)).responses[0].partitions[0].highWatermark, -9n)
    t.strictSame(target.errors, [])
  })

  t.test(`${kind}: an injection tampers with a response, or cuts it off`, async (t) => {
    const target = await start(t)
    const request = req.metadata(1, ['a'])
    const answerWith = (fault) => {
      target.inject({ api: Metadata, ...fault })
      return untilClosed(target, encode('me', 1, request))
    }
    const whole = await answerWith({ cut: 1 << 20 })
    t.equal(decodeResponse(request, whole).body.topics[0].name, 'a')
    for (const cut of [0, 3, 20, -1]) t.equal(hex(await answerWith({ cut })), hex(whole.subarray(0, cut)))
    const changes = { 'topics[0].name': null, 'brokers.(count)': 100 }
    t.equal(
      hex(await answerWith({ tamper: changes, cut: -1 })),
      hex(tamper(whole, changes, { request }).subarray(0, -1)),
    )
    t.strictSame(target.errors, [])
    t.equal((await answerWith({ tamper: { 'topics[0].nam': null } })).length, 0)
    t.match(target.errors, [{ message: /topics\[0\]\.name/ }])
    t.throws(() => target.inject({ api: Metadata, tamper: {} }), /give a path/)
    t.throws(() => target.inject({ api: Metadata, cut: 1, drop: 'after' }), /leaves no response/)
  })

  t.test(`${kind}: under acks 0, an error in an interceptor's body closes the connection`, async (t) => {
    const target = await start(t)
    target.intercept(Produce, () => ({ responses: [{ name: 'a', partitionResponses: [{ errorCode: 6 }] }] }))
    t.equal((await untilClosed(target, encode('me', 1, req.produce(9, 'a', 0, [{}], { acks: 0 })))).length, 0)
    t.strictSame(
      target.errors.map(({ errorCode }) => errorCode),
      [6],
    )
  })

  t.test(`${kind}: an injected error spares the log and the other partitions`, async (t) => {
    const target = await start(t)
    const [driver, client] = [await driverOf(t, target), await clientOf(t, target)]
    const [{ topicId: id }] = (await driver.request(req.metadata(12, ['a']))).topics
    const both = req.produceMany(
      13,
      [0, 1].map((partition) => ({ topic: { name: 'a', id }, partition, records: [{}] })),
    )
    const [elsewhere, fault] = [{ topic: 'b' }, { topic: 'a', partition: 1, times: 2 }].map((place) =>
      target.inject({ api: Produce, error: 6, ...place }),
    )
    for (const expected of [[['a', 1, 6]], [['a', 1, 6]], []]) {
      const body = await driver.request(both)
      t.strictSame(
        [codesOf(both, body), body.responses.map(({ partitionResponses }) => partitionResponses.length)],
        [expected, [2]],
      )
    }
    t.strictSame([elsewhere.hits, fault.hits], [0, 2])
    t.strictSame([(await client.offsetRange('a', 0)).tail, (await client.offsetRange('a', 1)).tail], [3n, 1n])

    const endless = target.inject({ api: Fetch, error: 29, times: Infinity })
    const fetch = req.fetch(12, 'a', 0, 0)
    t.strictSame(codesOf(fetch, await driver.request(fetch)), [['a', 0, 29]])
    endless.remove()
    t.strictSame(codesOf(fetch, await driver.request(fetch)), [])
    t.throws(() => target.inject({ api: Fetch }), /give an error/)
    t.throws(() => target.inject({ api: Fetch, eror: 1 }), /did you mean error/)
  })

  t.test(`${kind}: drops and throttles`, async (t) => {
    const target = await start(t)
    const events = []
    const client = await clientOf(t, target, { onEvent: (event) => events.push(event) })
    for (const [drop, tail] of [
      ['before', 0n],
      ['after', 1n],
    ]) {
      target.inject({ api: Produce, drop })
      t.match(await rejection(client.publish('a', 0, {})), { mayHaveBeenApplied: true })
      t.equal((await client.offsetRange('a', 0)).tail, tail, drop)
    }
    target.inject({ api: Produce, throttleMs: 20 })
    t.equal(await client.publish('a', 0, {}), 1n)
    t.match(events.at(-1), { type: 'throttled', throttleTimeMs: 20 })
  })

  t.test(`${kind}: a malformed frame closes that connection alone`, async (t) => {
    const target = await start(t, {})
    const driver = await driverOf(t, target)
    const good = encode('c', 1, req.metadata(1, []))
    for (const bad of [
      utf8('GET / HTTP/1.1\r\n'),
      fromHex('ffffffff'),
      framed(''),
      framed('0003 0001 00000001 ffff 7fffffff'),
      framed('7000 0000 00000001 ffff'),
    ])
      t.ok((await untilClosed(target, joined(good, bad))).length > 0, 'after the good frame before it is answered')
    t.match(target.errors[0].message, /looks like HTTP/)
    t.equal(target.errors.length, 5)
    t.ok(await driver.request(req.metadata(12, [])))
    t.ok(await driver.requestRaw(framed(`${hex(good.subarray(4))} 000000`)), 'spare bytes at the end pass, as in Kafka')
  })

  t.test(`${kind}: SASL`, async (t) => {
    const target = await start(t, { sasl: { users: { 'a,=b': 'pw' }, tokens: ['abc'] } })
    const mechanisms = (password, token) => [
      ...[plain, scramSha256, scramSha512].map((make) => make({ username: 'a,=b', password })),
      oauthBearer({ token }),
    ]
    for (const maxVersions of [{}, { SaslHandshake: 0 }]) {
      for (const sasl of mechanisms('pw', 'abc'))
        t.ok(await (await driverOf(t, target, { sasl, maxVersions })).request(req.metadata(12, [])), sasl.name)
      for (const sasl of mechanisms('no', 'no'))
        t.match(await rejection(driverOf(t, target, { sasl, maxVersions })), { code: 'AUTHENTICATION_FAILED' })
    }
    t.match(await rejection((await driverOf(t, target)).request(req.metadata(12, []))), { code: 'CONNECTION_CLOSED' })
  })

  t.test(`${kind}: order holds, and what it remembers is bounded`, async (t) => {
    const target = await start(t)
    const driver = await driverOf(t, target)
    target.intercept(Produce, (request) => (request.correlationId % 2 ? sleep(2) : undefined))
    const offsets = await Promise.all(
      range(0, 79).map((index) =>
        driver.request(req.produce(9, 'a', 0, [{ value: new Uint8Array(1e6) }], { acks: index % 2 })),
      ),
    )
    t.strictSame(
      offsets.map((body) => body && Number(body.responses[0].partitionResponses[0].baseOffset)),
      range(0, 79).map((index) => (index % 2 ? index : undefined)),
    )
    t.equal(target.requests.length, 67)
    await target.close()
    await becomes(t, async () => (await driver.closed).code, 'CONNECTION_CLOSED')
  })
}
