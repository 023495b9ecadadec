// Pipelining, order, closes and backpressure.

import { createServer } from 'node:net'
import { setImmediate as turn, setTimeout as sleep } from 'node:timers/promises'
import { FrameReader, decodeBatches, decodeRequest, encode, encodeResponse, peekResponse, req } from 'kafka-wire'
import { filter } from 'kafka-wire/proxy'
import { Fetch, Produce } from 'kafka-wire/schemas'
import t from 'tap'
import { framed, joined, range } from '../support/bytes.js'
import { becomes } from '../support/eventually.js'
import { driverOf, startMock, startProxy } from '../support/mock.js'
import { Random } from '../support/random.js'
import { listen } from '../support/servers.js'
import { manualBroker, mockAndProxy, produceFrame, proxyBefore, rawClient, valuesSentTo } from './support.js'

const idsOf = (frames) => frames.map((frame) => peekResponse(frame).correlationId)
const valueIn = (records) => decodeBatches(records).batches[0].records[0].value
const heartbeat = (id) => encode('c', id, req.heartbeat(4, 'g', { memberId: 'm', generationId: 1 }))
const slowly = async (_, next) => (await sleep(2), next())

const PROXIES = {
  'no filter': (t, servers) => proxyBefore(t, servers),
  'a filter that waits': (t, servers) => proxyBefore(t, servers, { filters: [filter(Produce, [3, 9], slowly)] }),
  'the proxy for tests': (t, servers) => startProxy(t, servers),
}

for (const [kind, start] of Object.entries(PROXIES)) {
  t.test(`${kind}: 64 requests reach the broker before it answers one`, async (t) => {
    const { received, servers } = await manualBroker(t)
    const { socket, frames } = rawClient(t, await start(t, servers))
    socket.write(joined(...range(1, 64).map((id) => produceFrame(id))))
    await becomes(t, () => received.map(({ request }) => request.correlationId), range(1, 64))
    for (const { answer } of received) answer()
    await becomes(t, () => idsOf(frames), range(1, 64))
  })
}

for (const [kind, start] of Object.entries(PROXIES)) {
  t.test(`${kind}: large frames pass whole, though their buffers are used again`, async (t) => {
    const random = new Random(1)
    const mock = await startMock(t, { brokers: 1, topics: { a: 4 } })
    const proxy = await start(t, mock.bootstrapServers)
    const sent = await Promise.all(
      range(0, 3).map(async (partition) => {
        const driver = await driverOf(t, proxy)
        const values = random.list(12, () => Buffer.alloc(200_000 + random.below(100_000), random.bytes(7)))
        const read = []
        for (const first of [0, 3, 6, 9]) {
          const offsets = range(first, first + 2)
          await Promise.all(
            offsets.map((at) => driver.request(req.produce(9, 'a', partition, [{ value: values[at] }]))),
          )
          const fetches = offsets.map((at) => driver.request(req.fetch(12, 'a', partition, at, { maxBytes: 1 })))
          for (const { responses } of await Promise.all(fetches)) read.push(valueIn(responses[0].partitions[0].records))
        }
        t.ok(values.every((value, index) => value.equals(read[index])))
        return values
      }),
    )
    for (const { requests = [] } of [mock, proxy]) {
      const recorded = requests.flatMap(({ body }) => body.topicData?.[0].partitionData ?? [])
      t.ok(recorded.every(({ index, records }) => sent[index].some((value) => value.equals(valueIn(records)))))
    }
  })
}

PROXIES['an interceptor that waits'] = async (t, servers) => {
  const proxy = await startProxy(t, servers)
  proxy.intercept(Produce, () => sleep(15))
  return proxy
}

for (const [kind, start] of Object.entries(PROXIES)) {
  t.test(`${kind}: all that a client sent before it left is delivered`, async (t) => {
    const mock = await startMock(t)
    const proxy = await start(t, mock.bootstrapServers)
    const { socket } = rawClient(t, proxy)
    socket.write(joined(...range(1, 100).map((id) => produceFrame(id, 0))), () => socket.destroy())
    await becomes(t, () => valuesSentTo(mock), range(1, 100).map(String))

    const halfClosed = rawClient(t, proxy)
    halfClosed.socket.end(joined(...range(1, 50).map((id) => produceFrame(id))))
    t.strictSame(idsOf(await halfClosed.closed), range(1, 50), 'and after a FIN, answered')
    t.strictSame(proxy.errors, [])
  })
}

t.test('order holds whatever the filters do', async (t) => {
  for (const seed of range(1, 8)) {
    const random = new Random(seed)
    const plans = range(0, 299).map(() => ({
      kind: random.pick(['pass', 'pass', 'answer', 'unfiltered', 'acks 0']),
      waits: [0, 1].map(() => random.pick([() => {}, () => {}, turn, () => sleep(1)])),
    }))
    const run = async ({ correlationId }, next) => {
      const { kind, waits } = plans[correlationId]
      await waits[0]()
      const body = kind === 'answer' ? {} : await next()
      await waits[1]()
      return body
    }
    const { mock, proxy } = await mockAndProxy(t, { filters: [filter(Produce, [9, 9], run)] })
    const { socket, closed } = rawClient(t, proxy)
    const bytes = joined(
      ...plans.map(({ kind }, id) => (kind === 'unfiltered' ? heartbeat(id) : produceFrame(id, +(kind !== 'acks 0')))),
    )
    for (let at = 0; at < bytes.length; await turn())
      socket.write(bytes.subarray(at, (at += random.pick([3, 90, 5000]))))
    socket.end()
    const allBut = (left) => plans.flatMap(({ kind }, id) => (kind === left ? [] : id))
    t.strictSame(idsOf(await closed), allBut('acks 0'), `responses, seed ${seed}`)
    const arrived = () =>
      mock.requests.flatMap(({ clientId, correlationId }) => (clientId === 'c' ? correlationId : []))
    await becomes(t, arrived, allBut('answer'))
  }
})

t.test('after a filter fails, nothing later reaches the broker', async (t) => {
  const run = async ({ correlationId }, next) =>
    correlationId === 3 ? Promise.reject(await sleep(10, new Error('mine'))) : next()
  const { mock, proxy } = await mockAndProxy(t, { filters: [filter(Produce, [9, 9], run)] })
  const { socket, closed } = rawClient(t, proxy)
  socket.write(joined(...range(1, 5).map((id) => produceFrame(id)), heartbeat(6)))
  t.strictSame(idsOf(await closed), [1, 2])
  await proxy.close()
  t.strictSame([mock.requests.length, proxy.errors.map(({ message }) => message)], [2, ['mine']])
})

t.test('a broker that closes or answers wrongly', async (t) => {
  const { received, servers } = await manualBroker(t)
  const proxy = await proxyBefore(t, servers)
  for (const [act, answered, error] of [
    [([first]) => (first.answer(), first.socket.end()), [1], /closed the connection and did not answer/],
    [([, second]) => second.answer(), [], /answered correlation id 1 with 2/],
    [([first]) => (first.answer(), first.socket.write('HTTP/1.1 400')), [1], /looks like HTTP/],
    [([first]) => first.socket.write(framed('00')), [], /a frame that has no id/],
  ]) {
    const { socket, closed } = rawClient(t, proxy)
    socket.write(joined(heartbeat(1), heartbeat(2)))
    await becomes(t, () => received.length, 2)
    act(received.splice(0))
    t.strictSame(idsOf(await closed), answered)
    t.match(
      proxy.errors
        .splice(0)
        .map(({ message }) => message)
        .join('\n'),
      new RegExp(`^.*${error.source}.*$`),
    )
  }
})

t.test("a broker's answer to acks 0 is dropped", async (t) => {
  const { received, servers } = await manualBroker(t)
  const { socket, frames } = rawClient(t, await proxyBefore(t, servers))
  socket.write(joined(produceFrame(1, 0), produceFrame(2)))
  await becomes(t, () => received.length, 2)
  for (const { answer } of received) answer()
  await becomes(t, () => idsOf(frames), [2])
})

/** Answers each Fetch with 1 MiB, and as Kafka does, reads on only when that has left. */
async function generousBroker(t) {
  const broker = { answered: 0 }
  const body = { responses: [{ topic: 'a', partitions: [{ records: new Uint8Array(1 << 20) }] }] }
  const server = createServer(async (socket) => {
    const reader = new FrameReader()
    for await (const chunk of socket)
      for (const request of reader.push(chunk).map(decodeRequest)) {
        await new Promise((resolve) => socket.write(encodeResponse(request, body), resolve))
        broker.answered++
      }
  })
  return Object.assign(broker, { servers: [await listen(t, server)] })
}

const fetches = joined(...range(1, 150).map((id) => encode('c', id, req.fetch(11, 'a', 0, 0))))

t.test('a client that does not read holds the broker back', async (t) => {
  const broker = await generousBroker(t)
  const { socket, frames } = rawClient(t, await proxyBefore(t, broker.servers))
  socket.pause().write(fetches)
  await sleep(400)
  t.ok(broker.answered < 40, `${broker.answered} of 150 were answered`)
  socket.resume()
  await becomes(t, () => frames.length, 150)
})

t.test('so does a filter that holds the first response, until it asks again', async (t) => {
  const broker = await generousBroker(t)
  let answeredMeanwhile
  async function run({ correlationId }, next) {
    const body = await next()
    if (correlationId > 1) return body
    await sleep(400)
    answeredMeanwhile = broker.answered
    return next()
  }
  const { socket, frames } = rawClient(
    t,
    await proxyBefore(t, broker.servers, { filters: [filter(Fetch, [4, 12], run)] }),
  )
  socket.write(fetches)
  await becomes(t, () => idsOf(frames), range(1, 150))
  t.ok(answeredMeanwhile < 60, `${answeredMeanwhile} of 150 were answered`)
})

t.test('close waits only drainMs for a filter that never settles, and aborts its signal', async (t) => {
  const signals = []
  const { proxy } = await mockAndProxy(t, {
    filters: [filter(Produce, [9, 9], (_, __, { signal }) => new Promise(() => signals.push(signal)))],
  })
  const { socket, closed } = rawClient(t, proxy)
  socket.write(joined(heartbeat(1), produceFrame(2)))
  await becomes(t, () => signals.length, 1)
  await proxy.close({ drainMs: 20 })
  await closed
  t.ok(signals[0].aborted)
})
