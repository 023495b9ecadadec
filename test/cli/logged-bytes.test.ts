// Bytes as clients log them: behind a log's prefix, and without their size or header.

import { encode, encodeResponse, req } from 'kafka-wire'
import { Heartbeat } from 'kafka-wire/schemas'
import t from 'tap'
import { readPaste } from '../../src/cli/paste.js'
import { blankStart, completed } from '../../src/cli/pastes/missing-start.js'
import { hex } from '../support/bytes.js'
import { command, jsonLines } from '../support/command.js'

t.jobs = 2

const request = Buffer.from(encode('shop', 9, req.metadata(4, ['orders'])))
const responseOf = (version) =>
  Buffer.from(encodeResponse({ api: Heartbeat, version, correlationId: 9 }, { errorCode: 25 }))
const decode = (text, ...flags) => command(['decode', '--json', ...flags], text)
const heartbeat = (version) => ['--response', 'heartbeat', '--api-version', `${version}`]

t.test('a message without its size', async (t) => {
  const bytes = request.subarray(4)
  const literal = hex(bytes).replace(/../g, '0x$&, ')
  t.match(await decode(literal), { status: 1, stderr: /hint: .* without its size: add --starts-at header\n$/ })
  const whole = jsonLines(await decode(request))
  for (const input of [literal, bytes, bytes.toString('base64'), `DEBUG sent ${hex(bytes)} to kafka`])
    t.strictSame(jsonLines(await decode(input, '--starts-at', 'header')), whole)
  t.strictSame(jsonLines(await decode(`[${[...bytes]}]\n[${[...bytes]}]`, '--starts-at', 'header')), [
    ...whole,
    ...whole,
  ])
  const response = hex(responseOf(2).subarray(4))
  t.match((await decode(response, ...heartbeat(2))).stderr, /add --starts-at header\n$/)
  t.match(jsonLines(await decode(response, ...heartbeat(2), '--starts-at', 'header')), [
    { correlationId: 9, body: { errorCode: 25 } },
  ])
})

t.test('a body alone', async (t) => {
  const logged = JSON.stringify({ error: 'unknown member', payload: responseOf(2).subarray(8) })
  t.match(await decode(logged), { status: 1, stderr: /hint: .*--starts-at body/ })
  t.match(await decode(logged, ...heartbeat(2)), { status: 1, stderr: /hint: .* add --starts-at body\n$/ })
  t.match(await decode(logged, '--starts-at', 'body'), { status: 2, stderr: /needs --response API or --request API/ })
  for (const [version, input] of [
    [2, logged],
    [4, hex(responseOf(4).subarray(9))],
  ]) {
    const [{ body, correlationId }] = jsonLines(await decode(input, ...heartbeat(version), '--starts-at', 'body'))
    t.strictSame([body.errorCode, correlationId], [25, undefined])
  }
  const flags = ['--request', 'metadata', '--api-version', '4', '--starts-at', 'body']
  const [{ body }] = jsonLines(await decode(request))
  t.strictSame(jsonLines(await decode(request.subarray(18), ...flags)), [{ api: 'Metadata', version: 4, body }])
  const flexible = req.metadata(12, ['orders'])
  const frame = encode('', 0, flexible)
  t.equal(hex(completed(blankStart('request', flexible), frame.subarray(15))), hex(frame))
})

t.test('offsets count from the first byte that was given', async (t) => {
  const flags = [...heartbeat(2), '--starts-at', 'body']
  t.match(jsonLines(await decode('000000000019', ...flags, '--explain')), [
    [
      { path: 'throttleTimeMs', start: 0, end: 4 },
      { path: 'errorCode', start: 4, end: 6 },
    ],
  ])
  t.match(await decode('0000000000', ...flags), { status: 1, stderr: /errorCode.*\(at byte 4\)/ })
  t.match(await decode('000000000019ff', ...flags), { status: 0, stderr: /TRAILING_BYTES.*\(at byte 6\)/ })
})

t.test("a dump behind a log's prefix says what is wrong with it, and hides no bytes", async (t) => {
  const row = '00 00 00 0c 00 12 00 00  00 00 00 01 00 02 68 69'
  const read = (...lines) => readPaste(Buffer.from(lines.join('\n')))
  t.throws(() => read(`app-1  | 00000000  ${row}`, `app-1  | 00000020  ${row}`), /line 2: .*offset.* 00000020/)
  const mixed = read(`app-1  | 00000000  ${row}`, 'db-1   | ready', `app-1  | 00000010  ${row}`)
  t.strictSame([mixed.streams[0].bytes.length, mixed.cut], [32, undefined])
  t.match(read(`app-1  | 00000000  ${row}`, `db-1   | 00000010  ${row}`).cut, /line 2 has bytes/)
})
