import { encode, encodeResponse, req } from 'kafka-wire'
import { Metadata, Produce } from 'kafka-wire/schemas'
import t from 'tap'
import { looksPasted, readPaste } from '../../src/cli/paste.js'
import { pasteTarget } from '../fuzz/paste-target.js'
import { hex } from '../support/bytes.js'
import { command, jsonLines } from '../support/command.js'

const frame = encode('1', 200, req.metadata(1, ['a']))
const bytesOf = (text, format) => hex(readPaste(Buffer.from(text), format).streams[0].bytes)
const decimal = [...frame]
const pairs = hex(frame).match(/../g)

t.test('bytes as logs and bug reports have them', async (t) => {
  const pasted = {
    go: `[${decimal.join(' ')}]`,
    erlang: `<<${decimal.join(',')}>>`,
    'one to a line': decimal.join('\r\n'),
    'rust {:x?}': `[${decimal.map((byte) => byte.toString(16)).join(', ')}]`,
    rust: String.raw`b"\0\0\0\x12\0\x03\0\x01\0\0\0\xc8\0\x011\0\0\0\x01\0\x01a"`,
    strace: String.raw`sendto(3, "\0\0\0\22\0\3\0\1\0\0\0\310\0\0011\0\0\0\1\0\1a", 22, 0, NULL, 0) = 22`,
    'bare escapes': String.raw`\x00\x00\x00\x12\x00\x03\x00\x01\x00\x00\x00\xC8\x00\x011\x00\x00\x00\x01\x00\x01a`,
    literal: `new byte[] {\n0, 0, 0, 18, // size (4 bytes)\n/* the rest */ (byte) 0x${pairs.slice(4).join(', 0x')},\n};`,
    markdown: `> \`\`\`text\n> $ cat frame\n> ${hex(frame)}\n> \`\`\`\n`,
    netty: `WRITE: 22B\n  |  0  1  2 |\n|00000000| ${pairs.slice(0, 16).join(' ')} |....|\n|00000010| ${pairs.slice(16).join(' ')}    |..a|\n+---+`,
  }
  for (const [name, text] of Object.entries(pasted)) {
    t.equal(bytesOf(text), hex(frame), name)
    t.equal(bytesOf(`${text}\n${text}`), hex(frame).repeat(2), `${name}, twice`)
    t.ok(looksPasted(text), `${name}, as an argument`)
  }
  for (const path of ['frame.bin', 'logs/a', 'my frame', 'C:\\logs\\x0.txt']) t.notOk(looksPasted(path), path)
})

t.test('damage is named', async (t) => {
  const cases = [
    ['[0, 0, 0, 2, 300, 1]', /item 5 of the list is '300', which does not fit/],
    [`[${decimal}]\n[0, 0, 0, 2, 1, oops]`, /item 6 of the list is 'oops'/],
    [String.raw`b'\x00\x0'`, /bad escape/],
    ['"\\u0000\\u0000\\u0000\\u0001\ufffd"', /U\+FFFD/],
    ['0000000 000000 001000\n0000020 000000\n0000022', /line 2: .* offset 0000020/],
  ]
  for (const [text, message] of cases) t.throws(() => bytesOf(text), message, text)
  const cuts = ['<<0,0,0,200,0,...>>', String.raw`"\0\0\0\310"...`, String.raw`b'\x00\x00`, `got ${hex(frame)}...`]
  for (const text of cuts) t.ok(readPaste(Buffer.from(text)).cut, text)
})

t.test('no reading passes over bytes in silence', async (t) => {
  const cutOf = (text) => readPaste(Buffer.from(text)).cut
  const whole = `a=${hex(frame)}\n`
  t.match(cutOf(`${whole}b=${hex(frame).slice(0, -2)}`), /line 2 has bytes that are not part of a whole frame/)
  t.match(cutOf(`${whole}b=${pairs.slice(5).join(' ')}`), /line 2 has bytes/)
  t.match(cutOf(`[${decimal}]\n{${decimal.slice(0, -1)}, byte('a')}`), /not in a list/)
  const log = readPaste(Buffer.from(`${whole}trace=00-4bf92f3577b34da6a3ce929d0e0e4736 00000000000000000123.log`))
  t.match(log, { cut: null, warning: /skipped: 1/ }, 'ids are no frames')
  const [row, message] = ['0000 000c 0012 0000 0000 0001 0002 6869', /line 2: .* offset 00000020/]
  t.throws(() => bytesOf(`00000000: ${row}\n00000020: ${row}`), message, 'a dump that lacks a row')
})

t.test('responses are not paired by a correlation id that several APIs share', async (t) => {
  const packet = (from, to, payload) => {
    const headers = Buffer.from(`4500000000000000400600007f0000017f000001${'00'.repeat(12)}5000000000000000`, 'hex')
    headers.writeUInt16BE(40 + payload.length, 2)
    headers.writeUInt32BE(from * 0x10000 + to, 20)
    return `0x0000:  ${hex(Buffer.concat([headers, payload]))}\n`
  }
  const requests = [req.heartbeat(0, 'g', { generationId: 1, memberId: 'm' }), req.listGroups(0)]
  const paste = (ids) =>
    packet(50_000, 9092, Buffer.concat(requests.map((request, index) => encode('c', ids[index], request)))) +
    packet(9092, 50_000, encodeResponse({ ...requests[0], correlationId: 7 }, {}))
  t.match(jsonLines(await command(['decode', '--json'], paste([7, 8]))).at(-1), { api: 'Heartbeat', response: true })
  const repeated = await command(['decode', '--json'], paste([7, 7]))
  t.match(repeated, { status: 1, stderr: /its correlation id does not tell which API it answers/ })
  t.equal(jsonLines(repeated).length, 2)
})

t.test('text with two readings', async (t) => {
  const heartbeat = ['decode', '[0, 0, 0, 6, 0, 0, 0, 1, 0, 27]', '--response', 'heartbeat', '--api-version', '0']
  t.match(await command(heartbeat), { status: 1, stdout: /^$/, stderr: /add --format hex or --format decimal/ })
  t.match((await command([...heartbeat, '--format', 'decimal'])).stdout, /27,\n +"errorName": "REBALANCE_IN_PROGRESS"/)
  t.match((await command([...heartbeat, '--format', 'hex'])).stdout, '"errorCode": 39')
  t.throws(() => bytesOf(String.raw`"\0\0\0\x09\01"`), /--format string or --format rust-string/)
  t.equal(bytesOf(String.raw`"\0\0\0\x09\01"`, 'rust-string'), '000000090031')
  t.throws(() => bytesOf('AAAAAmhp', 'decimal'), /not in --format decimal/)
  t.equal(bytesOf('[00, 00, 00, 06, 00, 00, 00, 01, 00, 27]'), '00000006000000010027', 'pairs of digits are hex')
  for (const between of ['\n', ', '])
    t.equal(bytesOf(`${hex(frame)}${between}000000`), `${hex(frame)}000000`, 'hex that ends early is kept')
  t.equal(bytesOf(`0000000901, ${hex(frame)}`), `0000000901${hex(frame)}`, 'also before a whole frame')
  t.equal(bytesOf(String.raw`\x00\x00\x00\x09ab`), '00000009ab', 'and so is this')
  t.match(readPaste(Buffer.from(String.raw`\x00\x00\x00\x09ab`)).warning, /read as hex, and may need --format string/)
})

t.test('a response', async (t) => {
  const topics = [{ name: 'orders', errorCode: 3 }, { name: 'fine' }, { name: 'odd', errorCode: 9999 }]
  const response = hex(encodeResponse({ api: Metadata, version: 12, correlationId: 4 }, { topics }))
  const flags = ['--response', 'Metadata', '--api-version', '12']
  t.match(await command(['decode', response]), {
    status: 1,
    stderr: /\nhint: it reads as a response of Metadata .*v12.*: add --response Metadata --api-version/,
  })
  const [{ body, errors }] = jsonLines(await command(['decode', response, '--json', ...flags]))
  t.notMatch(JSON.stringify(body), 'errorName')
  t.strictSame(errors, [
    { path: 'topics[0].errorCode', errorCode: 3, errorName: 'UNKNOWN_TOPIC_OR_PARTITION' },
    { path: 'topics[2].errorCode', errorCode: 9999, errorName: null },
  ])
  // The count passes for a correlation id, and the zeros for an empty request.
  const responses = [{ name: '' }, { name: '' }]
  const likeARequest = encodeResponse({ api: Produce, version: 1, correlationId: 1 }, { responses })
  t.match(await command(['decode'], likeARequest), { stderr: /TRAILING_BYTES.*\nhint: .*Produce v1/ })
})

t.test('long runs of one piece give a reading or an error of ours', async (t) => {
  const pieces = [...' \\0:[/"*A=\n', '0 ', ' /*', '\\x00', '"\\0" ', '... ', ' 00', '0000: 00\n', '0000 <', 'AA ']
  for (const start of ['', '[0, 0, 0, 0', '"\\x00"', '0000000 ', 'x ']) {
    const faults = pieces.flatMap((piece) => {
      try {
        pasteTarget.run(`${start}${piece.repeat(30_000 / piece.length)}!`)
        return []
      } catch (error) {
        return pasteTarget.isOurs(error) ? [] : [error]
      }
    })
    t.strictSame(faults, [], start)
  }
})
