import { execFileSync } from 'node:child_process'
import { createReadStream } from 'node:fs'
import { Readable } from 'node:stream'
import { inspect } from 'node:util'
import { gzipSync } from 'node:zlib'
import { CaptureSummarizer, readCapture } from 'kafka-wire/capture'
import t from 'tap'
import { pcapOf } from '../../scripts/capture/packets.js'
import { make, req } from '../../src/index.js'
import { ApiVersions, SaslAuthenticate } from '../../src/schemas/index.js'
import { SESSION, START, exchangeOn, flowOf, lineOf, lookUp, session } from '../support/captures.js'
import { plain } from '../support/plain.js'

const FILE = pcapOf(session(flowOf()))

/** The events, and the error that ended them if there was one. */
async function readAll(chunks, options) {
  const [capture, events] = [readCapture(chunks, options), []]
  let error
  try {
    for await (const event of capture) events.push(event)
  } catch (thrown) {
    error = thrown
  }
  return { capture, events, lines: events.map(lineOf), error }
}

/** Each chunk overwrites the one before. */
function* inChunks(bytes, size) {
  const chunk = new Uint8Array(size)
  for (let at = 0; at < bytes.length; at += size) yield chunk.subarray(0, Buffer.from(bytes).copy(chunk, 0, at))
}

t.test('events have their connection, and can be kept', async (t) => {
  const { events, lines, capture, error } = await readAll(inChunks(FILE, 150))
  t.strictSame([lines, error], [SESSION, undefined])
  const connection = { id: 1, client: '10.0.0.7:50000', server: '10.0.0.1:4321', clientSoftware: null }
  t.strictSame(events[0].connection, connection)
  t.equal(events[0].connection, events[2].connection)
  t.strictSame(
    events.map(({ response }) => Buffer.from(response.frame).readInt32BE(4)),
    [1, 2, 3],
  )
  t.strictSame(capture.stats.connections, { kafka: 1, tls: 0, other: 0 })

  const again = await readAll([pcapOf([...session(flowOf(), [1]), ...session(flowOf(), [1], START + 5000)])])
  t.strictSame(
    again.events.map(({ connection }) => connection.id),
    [1, 2],
    'the same ports, used again',
  )
})

t.test('gzip, in several members or cut off', async (t) => {
  const members = [FILE.subarray(0, 300), FILE.subarray(300)].map((part) => gzipSync(part))
  t.strictSame(
    (await readAll([Buffer.of(), members[0].subarray(0, 1), members[0].subarray(1), members[1]])).lines,
    SESSION,
  )
  t.strictSame((await readAll([gzipSync(FILE).subarray(0, -8)])).lines, SESSION)
  t.match((await readAll([gzipSync(FILE).fill(0xff, 12, 40)])).error, {
    code: 'MALFORMED',
    message: /gzip data is damaged/,
  })
})

t.test('gzip on the path that a browser takes', async (t) => {
  const script = `
    import { readCapture } from 'kafka-wire/capture'
    for await (const { correlationId } of readCapture(process.stdin)) console.log(correlationId)`
  const [node, args, options] = plain(
    process.execPath,
    '--conditions=kafka-wire-portable',
    '--input-type=module',
    '-e',
    script,
  )
  const run = (input) => execFileSync(node, args, { ...options, input, encoding: 'utf8', stdio: 'pipe' })
  t.equal(run(gzipSync(FILE)), '1\n2\n3\n')
  t.throws(() => run(gzipSync(FILE).fill(0xff, 12, 40)), { stderr: /the gzip data is damaged/ })
})

t.test('damage throws after all that came before it, and a last part of a packet is counted', async (t) => {
  const flow = flowOf()
  const start = pcapOf([...flow.open(START), ...lookUp(flow, 1), lookUp(flow, 2)[0]])
  const { lines, error } = await readAll([start, Buffer.alloc(16, 0xff)])
  t.strictSame(lines, ['#1 t1 t1', '#2 t2 UNANSWERED'])
  t.match(error, { name: 'KafkaWireError', code: 'MALFORMED', message: `damaged at byte ${start.length}` })

  const cut = await readAll([start, Buffer.alloc(9)])
  t.strictSame([cut.error, cut.capture.stats.leftoverBytes], [undefined, 9])
})

t.test('what is not a capture is named', async (t) => {
  for (const [chunks, message] of [
    [[], /neither a pcap nor a pcapng/],
    [[Buffer.from('hi')], /neither a pcap nor a pcapng/],
    [[Buffer.from('28b52ffd'.padEnd(40, '0'), 'hex')], /compressed with zstd/],
    [[Buffer.from(FILE).fill(127, 20, 21)], /link type 127 is not/],
    [['text'], /^chunks\[\]: /],
    [createReadStream('no-such.pcap').on('error', () => {}), /^ENOENT/],
  ])
    t.match((await readAll(chunks)).error, { message })
  for (const chunks of ['orders.pcap', FILE, undefined, {}])
    t.throws(() => readCapture(chunks), { code: 'INVALID_VALUE', path: 'chunks' })
  t.throws(() => readCapture([], { life: true }), { code: 'UNKNOWN_FIELD' })
  t.throws(() => new CaptureSummarizer({ release: '4.0' }), { code: 'INVALID_VALUE', path: 'capture' })
})

t.test('leaving the loop closes the source', async (t) => {
  for (const bytes of [FILE, gzipSync(FILE)]) {
    const source = new Readable({ read() {} }).on('error', () => {})
    const closed = new Promise((resolve) => source.once('close', resolve))
    source.push(bytes)
    for await (const _ of readCapture(source)) break
    // The gunzip stream has asked for the next chunk already.
    source.push(Buffer.of(0))
    await closed
    t.equal(source.readableEnded, false)
  }
})

t.test('a live capture gives up a lost packet while no other comes', async (t) => {
  const flow = flowOf()
  const [opening, first, [, lostAnswered]] = [flow.open(START), lookUp(flow, 1), lookUp(flow, 2)]
  async function* source() {
    yield pcapOf([...opening, ...first, lostAnswered, ...lookUp(flow, 3)])
    await new Promise(() => {})
  }
  const lines = []
  for await (const event of readCapture(source(), { live: true }))
    if (lines.push(lineOf(event)) && event.correlationId === 3) break
  t.strictSame([lines[0], lines.at(-1)], ['#1 t1 t1', '#3 t3 t3'])
})

t.test('the summary knows the software and the topics, and printed events hide secrets', async (t) => {
  const [flow, topicId] = [flowOf(), 'q83vEjRWeJCrze8SNFZ4kA']
  const exchanges = [
    [make(ApiVersions, 3, { clientSoftwareName: 'shop', clientSoftwareVersion: '1.2' }), {}],
    [make(SaslAuthenticate, 2, { authBytes: Buffer.from('\0me\0hunter2') }), {}],
    [
      req.fetch(13, { name: 'orders', id: topicId }, 0, 0),
      { responses: [{ topicId, partitions: [{ errorCode: 6 }] }] },
    ],
    [req.metadata(12, ['orders']), { topics: [{ name: 'orders', topicId }] }],
  ]
  const packets = [
    ...flow.open(START),
    ...exchanges.flatMap((pair, id) => exchangeOn(flow, START + id * 10, id, ...pair)),
  ]
  const { capture, events } = await readAll([pcapOf(packets)])
  const summarizer = new CaptureSummarizer(capture)
  for (const event of events) summarizer.add(event)
  const summary = summarizer.summary()
  t.match(summary.clients, [{ clientId: 'test', software: 'shop 1.2', host: '10.0.0.7', requests: 4 }])
  t.match(summary.errors, [{ error: 'NOT_LEADER_OR_FOLLOWER', topic: 'orders', count: 1 }])
  t.strictSame(JSON.parse(JSON.stringify(summary)), summary)
  t.match(inspect(events[1].request, { depth: 3 }), /frame: '\[hidden\]'.*authBytes: '\[hidden\]'/s)
})
