import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { gzipSync } from 'node:zlib'
import t from 'tap'
import { EXAMPLE_PATH, exampleCapture } from '../../scripts/capture/example.js'
import { ipPacket, pcapOf } from '../../scripts/capture/packets.js'
import { encodeBatch, req } from '../../src/index.js'
import * as schemas from '../../src/schemas/index.js'
import { onLink } from '../support/capture-forms.js'
import { START, exchangeOn, flowOf, lookUp, session } from '../support/captures.js'
import { COMMAND, command, jsonLines } from '../support/command.js'
import { eventually } from '../support/eventually.js'
import { plain } from '../support/plain.js'

t.jobs = 2

const TOPIC_ID = 'q83vEjRWeJCrze8SNFZ4kA'
const PASSWORD = 'hunter2-hunter2'
const ESCAPE = '\x1b[2J\n\u202e'

const asking = (name, version, body) => ({ api: schemas[name], version, body })
const batch = (value) => encodeBatch([{ key: 'k', value, timestamp: START }], { compression: 'gzip' })
const decode = (args, input) => command(['decode', ...args], input)

function captureOf(exchanges) {
  const flow = flowOf()
  const opening = flow.open(START)
  const packets = exchanges.flatMap((exchange, index) => exchangeOn(flow, START + index * 10, index, ...exchange))
  return pcapOf([...opening, ...packets])
}

const MIXED = captureOf([
  [asking('SaslHandshake', 1, { mechanism: 'PLAIN' }), {}],
  [asking('SaslAuthenticate', 2, { authBytes: Buffer.from(`\0me\0${PASSWORD}`) }), {}],
  [req.metadata(12, 'all'), { topics: [{ name: 'orders', topicId: TOPIC_ID }] }],
  [
    asking('Fetch', 13, { topics: [{ topicId: TOPIC_ID, partitions: [{ partition: 1 }, { partition: 2 }] }] }),
    {
      responses: [
        {
          topicId: TOPIC_ID,
          partitions: [
            { partitionIndex: 1, records: batch(ESCAPE) },
            { partitionIndex: 2, errorCode: 1 },
          ],
        },
      ],
    },
  ],
  [req.produce(9, 'logs', 0, batch('v'), { acks: 0 }), undefined, 'other'],
  [asking('FindCoordinator', 4, { keyType: 1, coordinatorKeys: ['pay'] }), {}],
  [asking('OffsetFetch', 5, { groupId: ESCAPE, topics: [{ name: ESCAPE, partitionIndexes: [3] }] }), {}, ESCAPE],
  [asking('Heartbeat', 4, { groupId: 'readers' }), undefined],
])

t.test('the example is what its script makes', async (t) => {
  t.ok(exampleCapture().equals(readFileSync(EXAMPLE_PATH)), 'jiti scripts/capture/example.ts --write makes it again')
})

t.test('a line for each exchange', async (t) => {
  const { status, stdout, stderr } = await decode([], MIXED)
  t.strictSame([status, stderr], [0, ''])
  const escaped = "'\\u{1b}[2J\\u{a}\\u{202e}'"
  t.strictSame(stdout.replaceAll('  10.0.0.7:50000 > 10.0.0.1:4321', '').replace(/ {2,}/g, ' | ').split('\n'), [
    "09:30:00.000 | 'test' #0 | SaslHandshake v1 | 'PLAIN' | 2.0 ms",
    "09:30:00.010 | 'test' #1 | SaslAuthenticate v2 | 2.0 ms",
    "09:30:00.020 | 'test' #2 | Metadata v12 | all topics | 2.0 ms",
    "09:30:00.030 | 'test' #3 | Fetch v13 | orders-1,2, 1 record | 2.0 ms | OFFSET_OUT_OF_RANGE",
    "09:30:00.040 | 'other' #4 | Produce v9 | logs-0, 1 record | acks 0",
    "09:30:00.050 | 'test' #5 | FindCoordinator v4 | transaction 'pay' | 2.0 ms",
    `09:30:00.060 | ${escaped} #6 | OffsetFetch v5 | group ${escaped}, ${escaped}-3 | 2.0 ms`,
    "09:30:00.070 | 'test' #7 | Heartbeat v4 | group 'readers' | unanswered",
    '',
  ])
})

t.test('--json has whole bodies, and with --records a line for each batch', async (t) => {
  const lines = jsonLines(await decode(['--json', '--records', '--api', 'fetch'], gzipSync(MIXED)))
  t.match(lines, [
    {
      type: 'exchange',
      time: '2026-01-15T09:30:00.030000Z',
      client: '10.0.0.7:50000',
      api: 'Fetch',
      latencyMs: 2,
      topics: ['orders'],
      errors: ['OFFSET_OUT_OF_RANGE'],
      request: { topics: [{ topicId: TOPIC_ID }] },
      response: { responses: [{ partitions: [{ errorCode: 0 }, { errorCode: 1 }] }] },
    },
    { type: 'batch', correlationId: 3, topic: 'orders', partition: 1, records: [{ key: 'k', value: ESCAPE }] },
  ])
  t.equal(lines.length, 2)
})

t.test('filters', async (t) => {
  const idsOf = async (...flags) =>
    jsonLines(await decode(['--json', ...flags], MIXED)).map((line) => line.correlationId)
  t.strictSame(await idsOf('--api', 'metadata, 0', '--api', 'Heartbeat'), [2, 4, 7])
  t.strictSame(await idsOf('--topic', 'orders,logs', '--client-id', 'test'), [2, 3])
  t.strictSame(await idsOf('--topic', TOPIC_ID, '--errors'), [3])
  t.strictSame(await idsOf('--errors'), [3, 7])
  t.match(await decode(['--summary', '--json', '--client-id', 'nobody'], MIXED), {
    status: 0,
    stdout: /"requests":0/,
    stderr: 'the filters leave out all 8 exchanges\n',
  })
})

t.test('no output has a secret or a control character', async (t) => {
  const bytes = Buffer.from(`\0me\0${PASSWORD}`)
  const forms = [PASSWORD.slice(0, 4), bytes.toString('base64').slice(0, 10), '00 6d 65 00']
  const hasSecret = ({ stdout, stderr }) => forms.some((form) => (stdout + stderr).includes(form))
  const flow = flowOf(50_001)
  const login = [
    ...flow.open(START),
    ...exchangeOn(flow, START, 1, asking('SaslAuthenticate', 1, { authBytes: bytes })),
  ]
  const withCutLogin = Buffer.concat([MIXED, pcapOf(login, 54 + login[3].payload.length - 3)])
  for (const json of [[], ['--json']]) {
    const output = await decode(['--records', '--explain', ...json], withCutLogin)
    t.match(output, { status: 0, stdout: /\[hidden\]/, stderr: /the snap length cut 1 packet;/ })
    t.notOk(hasSecret(output))
    t.notMatch(output.stdout.replaceAll('\n', ''), /[\p{Cc}\p{Cf}]/u)
  }
  t.ok(hasSecret(await decode(['--json', '--secrets'], MIXED)))
})

t.test('a damaged batch is data too', async (t) => {
  const records = Buffer.concat([batch('first').fill(9, 70, 71), batch('second')])
  const body = { acks: 0, topicData: [{ name: 'logs', partitionData: [{ records }] }] }
  t.match(await decode(['--records'], captureOf([[asking('Produce', 9, body)]])), {
    status: 0,
    stdout: /logs-0 at byte 0, the batch is corrupt: crc.*\nlogs-0 batch 0-0: .*\n.*"k" = "second"\n$/,
  })
})

t.test('input that is cut, damaged or something else', async (t) => {
  const packets = session(flowOf())
  const zipped = gzipSync(pcapOf(packets), { level: 0 })
  for (const [args, input, status, lines, stderr] of [
    [[], zipped.subarray(0, -30), 0, 3, /^warning: the capture ends in mid-packet/],
    [[], Buffer.concat([pcapOf(packets), Buffer.alloc(16, 0xff)]), 1, 3, /^error: the capture is damaged at byte \d+/],
    [[], Buffer.from(zipped).fill(0xff, 10, 15), 1, 0, /^error: the gzip data is damaged/],
    [[], gzipSync('0000000a 0012 0000 00000001 ffff'), 1, 0, /neither a pcap nor a pcapng file/],
    [[], Buffer.from('28b52ffd04580100', 'hex'), 1, 0, /compressed with zstd/],
    [[], onLink(127, ipPacket)(packets), 1, 0, /^error: link type 127 is not/],
    [[], pcapOf([]), 0, 0, /^found no Kafka request in 0 packets/],
    [['--response', 'fetch', '--api-version', '4'], MIXED, 2, 0, /--response is for frames/],
    [['--errors', '0000000a 0012 0000 00000001 ffff'], '', 2, 0, /--errors is for packet captures/],
    [['--api', 'fetsh'], MIXED, 2, 0, /did you mean Fetch/],
  ]) {
    const output = await decode(args, input)
    t.match({ ...output, lines: output.stdout.split('\n').length - 1 }, { status, lines, stderr })
  }
})

function startLive(t, args) {
  const child = spawn(...plain(process.execPath, COMMAND, 'decode', '-', ...args))
  t.teardown(() => child.kill('SIGKILL'))
  let stdout = ''
  child.stdout.on('data', (chunk) => (stdout += chunk))
  return { child, shows: (pattern) => eventually(() => assert.match(stdout, pattern)) }
}

t.test('a live pipe shows each exchange while it is open, and Ctrl-C ends it in order', async (t) => {
  const { child, shows } = startLive(t, [])
  const flow = flowOf()
  const send = (packets) => child.stdin.write(pcapOf(packets))
  send([...flow.open(START), ...lookUp(flow, 1)])
  await shows(/#1 .* t1 /)
  send([lookUp(flow, 2)[0], ...lookUp(flow, 3), lookUp(flow, 4)[0]])
  await shows(/#2 .* response not captured\n.*#3 .* 2\.0 ms/)
  child.kill('SIGINT')
  t.strictSame(await once(child, 'close'), [0, null])
  await shows(/#4 .* unanswered\n$/)
})
