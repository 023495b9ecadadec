// Each command runs in a process of its own, with the heap of 256 MB that the decoders' defaults must protect.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:net'
import { FrameReader, encode, encodeBatch, encodeResponse, peekRequest, req } from 'kafka-wire'
import { ApiVersions, Fetch, Metadata } from 'kafka-wire/schemas'
import t from 'tap'
import { pcapOf } from '../../scripts/capture/packets.js'
import { hex, range } from '../support/bytes.js'
import { START, flowOf } from '../support/captures.js'
import { COMMAND, startServerCommand } from '../support/command.js'
import { untilClosed } from '../support/mock.js'
import { plain } from '../support/plain.js'
import { concat, frameOf, gzipBatchOf, int32, metadataOf, produceOf, recordOf, times, varint } from './inputs.js'

const HEAP = '--max-old-space-size=256'
const REFUSED = { status: 1, stderr: /^error: .*maxElements, which is \d+; --max-elements raises it.*\n$/m }

/** Keeps only the ends of the output. */
async function inHeap(args, input) {
  const child = spawn(...plain(process.execPath, HEAP, ...args))
  const result = { length: 0, tail: '', stderr: '' }
  child.stdout.on('data', (chunk) => {
    result.length += chunk.length
    result.tail = (result.tail + chunk.subarray(-400)).slice(-400)
  })
  child.stderr.on('data', (chunk) => (result.stderr = (result.stderr + chunk).slice(-2000)))
  child.stdin.on('error', () => {}).end(input)
  return { status: (await once(child, 'close'))[0], ...result }
}

const run = (line, input) => inHeap([COMMAND, ...line.split(' ')], input)
const read = (tail) => ({ status: 0, stderr: /^(filled in .*\n)?$/, tail })
const manyRecords = (count) => gzipBatchOf(count, times(count, recordOf('01 01 00')))
const manyHeaders = (count) => gzipBatchOf(1, recordOf('01 01', varint(count * 2), times(count, '0001')))
const tagsOf = (count) =>
  concat(varint(count), Array.from({ length: count }, (_, tag) => `${hex(varint(tag))}00`).join(''))

const partitions = range(0, 99).map((partitionIndex) => ({
  partitionIndex,
  replicaNodes: [1, 2, 3],
  isrNodes: [1, 2, 3],
}))
const METADATA = encodeResponse(
  { api: Metadata, version: 12, correlationId: 1 },
  { topics: range(0, 1999).map((index) => ({ name: `topic-${index}`, partitions })) },
)
const LAST_PARTITION = /"partitionIndex":99,.*\}\],"topicAuthorizedOperations":-2147483648\}\]\}/

/** 50 MiB of records of 100 bytes. */
const BATCH = encodeBatch(range(0, 999).map((index) => ({ value: `${index}`.padStart(100, 'v') })))
const RECORDS = times(Math.ceil((50 << 20) / BATCH.length), BATCH)
const FETCHED = encodeResponse(
  { api: Fetch, version: 4, correlationId: 1 },
  { responses: [{ topic: 't', partitions: [{ records: RECORDS }] }] },
)

/** DeleteTopics v1, with a name of its own for each topic. */
function deletedTopics(count, errorCode) {
  const results = Buffer.alloc(count * 8)
  for (let index = 0; index < count; index++)
    results.write(
      `\0\x04${index.toString(36).padStart(4, '0')}\0${String.fromCharCode(errorCode)}`,
      index * 8,
      'latin1',
    )
  return frameOf('00000001 00000000', int32(count), results)
}

function captureOf(...exchanges) {
  const flow = flowOf()
  const opening = flow.open(START)
  const sent = exchanges.flatMap((frames) =>
    frames.flatMap((frame, side) => flow.send(side ? 'server' : 'client', START, frame)),
  )
  return pcapOf([...opening, ...sent])
}

/** A broker that gives `answer.frame` to all but ApiVersions. */
async function startBroker(t, answer) {
  const apiKeys = Object.entries({ 1: 4, 3: 12, 18: 5, 20: 1 }).map(([key, maxVersion]) => ({
    apiKey: Number(key),
    maxVersion,
  }))
  const server = createServer((socket) => {
    const reader = new FrameReader()
    socket
      .on('error', () => {})
      .on('data', (chunk) => {
        for (const { apiKey, version, correlationId } of reader.push(chunk).map((frame) => peekRequest(frame))) {
          if (apiKey === ApiVersions.key)
            socket.write(encodeResponse({ api: ApiVersions, version, correlationId }, { apiKeys }))
          else socket.write(concat(answer.frame.subarray(0, 4), int32(correlationId), answer.frame.subarray(8)))
        }
      })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => server.close())
  return `127.0.0.1:${server.address().port}`
}

t.test('Metadata for 200,000 partitions and a Fetch of 50 MiB are shown whole', async (t) => {
  t.match(await run('decode --json --response metadata --api-version 12', METADATA), read(LAST_PARTITION))
  const capture = captureOf([encode('c', 1, req.metadata(12, 'all')), METADATA])
  t.match(await run('decode --json', capture), read(LAST_PARTITION))

  const end = RECORDS.toString('base64').slice(-100)
  const decodeFetch = 'decode --json --response fetch --api-version 4'
  t.match(await run(decodeFetch, FETCHED), read(end))
  t.match(await run(decodeFetch, Buffer.from(FETCHED).toString('hex')), read(end), 'as hex')
  const listed = await run('decode --records', captureOf([encode('c', 1, req.fetch(4, 't', 0, 0)), FETCHED]))
  t.match(listed, read(/v999"\n$/))
  t.ok(listed.length > RECORDS.length)

  const answer = { frame: METADATA }
  const address = await startBroker(t, answer)
  const proxy = await startServerCommand(t, ['proxy', '-b', address], [HEAP])
  t.match(await run(`send --direct metadata --json -b ${proxy.address}`), read(LAST_PARTITION))
  answer.frame = FETCHED
  t.match(await run(`send --direct fetch {"topics":[]} --json -b ${proxy.address}`), read(end))
  t.match(await proxy.stop(), { status: 0, stdout: /Metadata v12.*Fetch v4/s, stderr: /^The proxy is at .*\n$/ })
})

t.test('dump works in parts', async (t) => {
  t.match(await run('dump -', manyRecords(600_000)), read(/null = null\n$/))
  t.match(await run('dump - --json', manyHeaders(3_900_000)), read(/"value":null\}\]\}\]\}\n$/))
  const huge = (byte) => encodeBatch([{ value: new Uint8Array(90e6).fill(byte) }])
  t.match(await run('dump -', huge(0xff)), read(/ffff\n$/))
  t.match(await run('dump - --json', huge(0x61)), read(/aaaa","headers":\[\]\}\]\}\n$/))
  const wideKey = encodeBatch([{ headers: [{ key: `€${'a'.repeat(100e6)}`, value: null }] }])
  t.match(await run('dump -', wideKey), read(/aaa": null\}\n$/))
  const inflating = gzipBatchOf(1, recordOf('01', varint(2 * 80e6), times(80e6, '61'), '00'))
  t.match(await run('dump -', concat(inflating, manyRecords(1))), {
    status: 1,
    stderr: /the batch is too large: .*maxDecompressedBytes, which is \d+; --max-elements raises it/,
    tail: /null = null\n$/,
  })
  t.match(await run('dump - --max-elements 400000', inflating), read(/aaa"\n$/))
})

t.test('dump refuses a payload of too many elements, and shows its bytes', async (t) => {
  const member = `0000 0000 0000 ${'00000000'.repeat(3)}`
  const value = concat('0000 0000 00000000 ffff ffff', int32(600_000), times(600_000, member))
  const segment = encodeBatch([{ key: concat('0002 000167'), value }])
  t.match(await run('dump - --topic __consumer_offsets', segment), { ...REFUSED, tail: /0000\n$/ })
})

t.test('decode --explain works in parts, and decompresses no more than a frame is worth', async (t) => {
  const uncompressed = times(80, BATCH)
  t.match(await run('decode --explain', produceOf(uncompressed)), read(/records\[79\]\.records\[999\]\.headers.*\n$/))
  t.match(await run('decode --explain', produceOf(manyRecords(1_000_000))), read(/null = null, .*\.\.\.\n$/))
  t.match(await run('decode --explain --json', produceOf(manyHeaders(1_000_000))), read(/null\}\]\}\]\}\]\n$/))
  const usual = encodeBatch(
    range(0, 4999).map((index) => ({ value: `${Math.sin(index)}`.repeat(4) })),
    { compression: 'gzip' },
  )
  t.match(await run('decode --explain', produceOf(times(200, usual))), read(/records\[199\]\.records +null = /))
  const bomb = gzipBatchOf(1, recordOf('01', varint(2 * 60e6), times(60e6, '00'), '00'))
  t.match(await run('decode --explain', produceOf(times(5, bomb))), { status: 1, stderr: /maxDecompressedBytes/ })
})

t.test('decode reads what fits, and refuses the rest', async (t) => {
  const deleted = 'decode --json --response deletetopics --api-version 1'
  t.match(await run(deleted, deletedTopics(490_000, 0)), read(/"errorCode":0\}\]\}\}\n$/))
  const tagged = frameOf('00000001 00 00000000 0000', tagsOf(499_000))
  t.match(await run('decode --json --response heartbeat --api-version 4', tagged), read(/"tag":498999,"data":""/))
  const tooLarge = {
    structs: ['', metadataOf(200_000)],
    tags: ['', frameOf('0003 0009 00000001 ffff', tagsOf(200_000), '01 000000 00')],
    deviations: ['', frameOf('0003 0001 00000001 ffff', int32(90_000), times(90_000, 'ffff'))],
    numbers: ['', frameOf('002b 0000 00000001 ffff 00000001 0000', int32(10e6), times(10e6, '00000001'), '00000000')],
    explained: [' --explain', metadataOf(10e6)],
    trial: [' --explain --response 18 --api-version 0', frameOf('00000001 0023', int32(2e6), times(6 * 2e6, '00'))],
  }
  for (const [name, [flags, frame]] of Object.entries(tooLarge))
    t.match(await run(`decode${flags}`, frame), REFUSED, name)
  t.match(await run('decode --json --max-elements 200000', metadataOf(200_000)), read(/"name":""\}\]\}\}\n$/))
})

t.test('a capture of the largest messages', async (t) => {
  const deleting = encode('c', 1, req.deleteTopics(1, ['a']))
  const answered = captureOf([deleting, deletedTopics(490_000, 0)], [deleting, deletedTopics(240_000, 3)])
  for (const flags of ['', ' --json', ' --summary']) t.match(await run(`decode${flags}`, answered), read(/\n$/), flags)
  const tags = frameOf('0003 0009 00000001 ffff', tagsOf(99_000), '01 000000 00')
  const waiting = captureOf([deleting], ...range(1, 30).map(() => [tags]))
  t.match(await run('decode', waiting), { status: 0, tail: /Metadata v9/ })
  const [refused] = (await run('decode', captureOf([deleting, deletedTopics(600_000, 0)]))).tail.split('\n')
  t.match(refused, /maxElements/)
})

t.test('long text', async (t) => {
  const digits = hex(produceOf(new Uint8Array(10e6).fill(0xab)))
  const xxd = digits.replace(
    /.{1,32}/g,
    (line, at) => `${int32(at / 2)}: ${line.replace(/.{4}/g, '$& ').padEnd(40)} ................\n`,
  )
  for (const text of [digits.replace(/.{1,4096}/g, (part) => part.replace(/../g, '$& ')), xxd])
    t.match(await run('decode --json', text), read(/q6urqw=="\}\]\}\]\}\}\n$/))
  t.match(await run('decode', `\x1b[0m${xxd}`), REFUSED)
  t.match(await run('decode', `0000: ${'ab '.repeat(6e6)}`), { status: 1, stderr: /5999996 bytes follow/ })
  t.match(await run('decode', `00${'\n'.repeat(10e6)}zz`), { status: 1, stderr: /line 10000001, column 1/ })
  const listOf = (length) => `[${produceOf(new Uint8Array(length)).join()}]`
  t.match(await run('decode --json', listOf(990_000)), read(/AAAA"\}\]\}\]\}\}\n$/))
  t.match(await run('decode', listOf(1.1e6)), { status: 1, stderr: /read only as plain hex.*--max-elements/ })
})

t.test('huge JSON', async (t) => {
  const encode = 'encode produce --api-version 3 -'
  const records = Buffer.alloc(30e6, 0xab).toString('base64')
  t.match(await run(encode, JSON.stringify({ topicData: [{ partitionData: [{ records }] }] })), read(/abab\n$/))
  t.match(await run(encode, `{"topicData": [${'{},'.repeat(250_000)}]}`), read(/0000\n$/))
  const texts = [`[${'{},'.repeat(1e6)}]`, `{${' '.repeat(5e6)}}`, `"${'\\n'.repeat(3e6)}"`, `[${'0'.repeat(2e6)}]`]
  for (const text of texts) t.match(await run(encode, text), REFUSED, text.slice(0, 9))
})

t.test('send and proxy show the largest response that fits, and refuse a larger one', async (t) => {
  const answer = { frame: deletedTopics(240_000, 3) }
  const proxy = await startServerCommand(t, ['proxy', '-b', await startBroker(t, answer)], [HEAP])
  const send = () => run(`send --direct delete_topics {"topicNames":[]} --json -b ${proxy.address}`)
  t.match(await send(), { status: 1, tail: /"errorCode":3\}\]\}\n$/, stderr: /UNKNOWN_TOPIC_OR_PARTITION.*\n$/ })
  answer.frame = deletedTopics(600_000, 3)
  t.match(await send(), REFUSED)
  answer.frame = frameOf('00000001 00 00000000 01 00 00000001 01', tagsOf(499_000))
  t.match(await run(`send --direct metadata --json -b ${proxy.address}`), read(/"tag":498999,"data":""/))
  t.match(await proxy.stop(), { status: 0, stdout: /DeleteTopics.*maxElements/ })
})

t.test('serve and proxy close a connection whose frame would not fit, and go on', async (t) => {
  const mock = await startServerCommand(t, ['serve', '--port', '0'], [HEAP])
  const proxy = await startServerCommand(t, ['proxy', '-b', mock.address], [HEAP])
  const frame = frameOf('0003 0009 00000001 ffff 00', varint(200_001), times(200_000, '0100'), '000000 00')
  for (const { address, stop } of [proxy, mock]) {
    await untilClosed({ bootstrapServers: address }, frame)
    t.match(await run(`send describe_cluster -b ${address}`), { status: 0 })
    t.match(await stop(), { status: 0, stderr: /closed a connection: .*maxElements.*--max-elements/ })
  }
})

t.test("the library's explain stops at its limit", async (t) => {
  const program = `
    import { buffer } from 'node:stream/consumers'
    import { explain } from 'kafka-wire/inspect'
    const spans = explain(await buffer(process.stdin))
    console.log(spans.length, spans.at(-1).error.code)`
  const flexible = frameOf('0003 0009 00000001 ffff 00', varint(400_001), times(400_000, '0100'), '000000 00')
  t.match(await inHeap(['--input-type=module', '-e', program], flexible), read('500001 LIMIT_EXCEEDED'))
})
