// A server, a proxy and the mock get the cases of `malformed`: a seeded part, or all with `MALFORMED=all`. They run in
// this process, so an error that escaped would fail the test. The differential tests compare the mock with Kafka.

import { createServer } from 'node:net'
import {
  FrameReader,
  KafkaWireError,
  decodeRequest,
  decodeResponse,
  encode,
  encodeResponse,
  make,
  req,
} from 'kafka-wire'
import { malformed } from 'kafka-wire/inspect'
import { listen } from 'kafka-wire/node'
import { filter } from 'kafka-wire/proxy'
import { ApiVersions, Fetch, Produce, SaslAuthenticate, SaslHandshake, apis } from 'kafka-wire/schemas'
import { handle } from 'kafka-wire/server'
import t from 'tap'
import { proxyBefore } from '../proxy/support.js'
import { versionsBody } from '../support/machine.js'
import { closing, driverOf, startMock } from '../support/mock.js'
import { RawPeer, chosenOf, pairsToSend } from '../support/raw-peer.js'
import { FORMATS } from '../support/records.js'
import { listen as listenOn } from '../support/servers.js'
import { batchIn, fetchedOf, produceOf, sampledFrames, soundFrame } from '../support/sound-frames.js'

const SHARE = 0.08
const isSasl = (api) => api === SaslHandshake || api === SaslAuthenticate
const passAll = filter('all', (request, next) => next(request))

async function startServer(t, errors) {
  const handlers = apis
    .filter((api) => api !== ApiVersions && !isSasl(api))
    .map((api) => handle(api, [api.minVersion, api.maxVersion], () => ({})))
  const { port } = await closing(t, listen({ handlers, onEvent: ({ error }) => error && errors.push(error) }))
  return { bootstrapServers: `127.0.0.1:${port}` }
}

function soundRequests(pairs) {
  // A sampled Produce has acks that no broker takes.
  const sampled = [...sampledFrames(3, pairs)].flatMap((sound) =>
    sound.isResponse ? [] : sound.api === Produce ? soundFrame(sound, 'request', { ...sound.body, acks: 1 }) : sound,
  )
  return [...sampled, ...FORMATS.map((format) => produceOf(batchIn(format)))]
}

async function checkUnharmed(t, target, errors) {
  t.strictSame(
    [...new Set(errors.filter((error) => !(error instanceof KafkaWireError)).map(({ stack }) => stack))],
    [],
    'no crash inside',
  )
  t.ok(await (await driverOf(t, target)).request(req.apiVersions(0)), 'it still serves')
}

/** `expected(outcome, theCase)` says whether an outcome is right. It is 'answered' or what `RawPeer` gives. */
async function sendCases(t, target, errors, expected) {
  const { versions } = await driverOf(t, target)
  const [peer, wrong, counts] = [new RawPeer(target.bootstrapServers), [], { answered: 0, closed: 0 }]
  for (const sound of soundRequests(pairsToSend([versions]))) {
    for (const each of chosenOf(SHARE, malformed(sound.frame))) {
      const isLast = each.path === 'size' || isSasl(sound.api)
      const got = await peer.send(each.frame, { isLast })
      // What comes back must be a sound response.
      const outcome = typeof got === 'string' ? got : decodeResponse(sound, got) && 'answered'
      counts[outcome]++
      // The first byte of the next request completes this frame.
      const javaReads = each.javaReads || each.name === 'size: one too high'
      if (!expected(outcome, { ...each, javaReads })) wrong.push(`${sound.title}, ${each.name}: ${outcome}`)
    }
  }
  peer.close()
  t.strictSame(wrong.slice(0, 30), [])
  t.ok(counts.answered > 100 && counts.closed > 100, `${counts.answered} answered, and ${counts.closed} closed`)
  await checkUnharmed(t, target, errors)
}

/** Only a handler looks into batches. */
const isInBatch = ({ path }) => /\.records\b/.test(path)

t.test('a server answers just what Java reads', async (t) => {
  const errors = []
  await sendCases(t, await startServer(t, errors), errors, (outcome, each) =>
    each.javaReads ? outcome !== 'closed' && outcome !== 'waits' : outcome === 'closed' || isInBatch(each),
  )
})

for (const [title, filters] of Object.entries({ 'no filter': [], 'a filter of every API': [passAll] })) {
  t.test(`a proxy with ${title} passes on all that Java reads`, async (t) => {
    const server = await startServer(t, [])
    const proxy = await proxyBefore(t, server.bootstrapServers, { filters })
    await sendCases(
      t,
      proxy,
      proxy.errors,
      (outcome, { javaReads }) => outcome !== 'waits' && (outcome !== 'closed' || !javaReads),
    )
  })

  t.test(`a proxy with ${title} passes on each malformed response, or closes`, async (t) => {
    let answer
    const broker = createServer({ noDelay: true }, (socket) => {
      const reader = new FrameReader()
      socket.on('data', (chunk) => {
        for (const request of reader.push(chunk).map(decodeRequest)) {
          // The proxy has requests of its own.
          if (request.clientId !== 'me')
            socket.write(encodeResponse(request, request.api === ApiVersions ? versionsBody() : {}))
          else socket.write(answer)
        }
      })
    })
    const proxy = await proxyBefore(t, [await listenOn(t, broker)], { filters })
    const { versions } = await driverOf(t, proxy)
    const [peer, wrong, counts] = [new RawPeer(proxy.bootstrapServers), [], { answered: 0, closed: 0 }]
    const pairs = pairsToSend([versions]).filter(({ api }) => !isSasl(api))
    const responses = [...sampledFrames(4, pairs)].filter(({ isResponse }) => isResponse)
    for (const sound of [...responses, ...FORMATS.map((format) => fetchedOf(batchIn(format)))]) {
      const asking = soundFrame(sound, 'request', sound.api === Produce ? { acks: 1 } : {}).frame
      for (const { name, path, frame } of chosenOf(SHARE, malformed(sound.frame, sound.options))) {
        // The proxy rightly waits for the last byte.
        if (name === 'size: one too high') continue
        answer = frame
        const got = await peer.send(asking, { isLast: path === 'size', sendsMarker: false })
        counts[typeof got === 'string' ? got : 'answered']++
        if (got === 'waits') wrong.push(`${sound.title}, ${name}`)
      }
    }
    peer.close()
    t.strictSame(wrong, [])
    t.ok(counts.answered > 100 && counts.closed > 10, `${counts.answered} answered, and ${counts.closed} closed`)
    await checkUnharmed(t, proxy, proxy.errors)
  })
}

t.test('the mock answers nothing that Java cannot read', async (t) => {
  const mock = await startMock(t)
  await sendCases(t, mock, mock.errors, (outcome, each) => each.javaReads || outcome === 'closed' || isInBatch(each))
})

t.test('a tag that only other versions have ends the connection, as on a broker', async (t) => {
  const peer = new RawPeer((await startMock(t)).bootstrapServers)
  t.teardown(() => peer.close())
  // Tag 1 is `replicaState`, from v15 on.
  const withTag = (tag) => encode('c', 1, make(Fetch, 12, { unknownTags: [{ tag, data: Uint8Array.of(0) }] }))
  t.type(await peer.send(withTag(2)), Uint8Array)
  t.equal(await peer.send(withTag(1)), 'closed')
  t.equal(decodeRequest(withTag(1)).body.unknownTags[0].tag, 1, 'a decoder keeps it')
})
