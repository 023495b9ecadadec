// Other people's programs print the bytes, and `decode` must read them back.

import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { inspect } from 'node:util'
import { encode, encodeResponse, req } from 'kafka-wire'
import { Metadata } from 'kafka-wire/schemas'
import t from 'tap'
import { readPaste } from '../../src/cli/paste.js'
import { hex, joined, range } from '../support/bytes.js'
import { command, jsonLines, temporaryFolder } from '../support/command.js'
import { eventually } from '../support/eventually.js'
import { Random } from '../support/random.js'
import { needsAll, needsProgram } from '../support/real.js'
import { frameOf, times } from './inputs.js'

const random = new Random(18)
const FRAMES = [
  encode('hi', 200, req.metadata(1, ['orders'])),
  frameOf(Uint8Array.from(range(0, 255)), times(101, '00')),
  frameOf(Buffer.from(`\x001 it's "é" \\x00 [0, 1, 2, 3] // ab cd ... > | `)),
  ...random.list(4, () => frameOf(random.bytes(10 + random.below(70)))),
].map((frame) => Buffer.from(frame))

const run = (program, args, input) => execFileSync(program, args, { input, encoding: 'utf8', stdio: 'pipe' })

const PREFIXES = [
  () => 'app-1  | ',
  (line) => `2026-01-02T03:04:05.${998 + line}Z `,
  (line) => `Jan  2 03:04:0${line % 10} host shop[77]: `,
  () => '[pod/shop-7d4b9c/shop] \x1b[36mDEBUG\x1b[0m (kafka.go:12) ',
]
const logged = (text) =>
  PREFIXES.map((prefix) =>
    text
      .split(/(?<=\n)/)
      .map((line, at) => prefix(at) + line)
      .join(''),
  )
/** A logger that is given a whole dump puts its prefix before the first row alone. */
const loggedAtOnce = (text) => (/^0{6}/.test(text) && !/^0+\n/.test(text) ? [`2026/01/02 03:04:05 sent: ${text}`] : [])
const inLogs = (texts) => texts.flatMap((text) => [text, ...logged(text), ...loggedAtOnce(text)])

function readsBack(t, frame, texts, name) {
  const read = texts.map((text) => {
    try {
      const { streams, cut, warning } = readPaste(Buffer.from(text))
      const fault = frame.equals(streams[0].bytes) ? (cut ?? warning) : 'other bytes'
      return fault ? `${fault} in ${text}` : 'same'
    } catch (error) {
      return `${error.message} in ${text}`
    }
  })
  t.strictSame([...new Set(read)], ['same'], name)
}

/** The program prints each frame in several forms, with a form feed after each form and a NUL after each frame. */
function allReadBack(t, output) {
  const printed = output.split('\0')
  for (const [index, frame] of FRAMES.entries()) readsBack(t, frame, printed[index].split('\f').slice(0, -1))
}

t.test('Node', async (t) => {
  for (const frame of FRAMES) {
    const array = new Uint8Array(frame)
    const texts = [
      ...[frame, array, array.buffer, { frame }].map((value) => {
        const text = inspect(value, { maxArrayLength: null, colors: true })
        return text.includes('more bytes') ? frame.toString('base64url') : text
      }),
      ...[frame, array, { data: frame.toString('base64') }, frame.toString('latin1')].map((it) => JSON.stringify(it)),
      JSON.stringify(frame, null, 2),
      `${array}`,
    ]
    readsBack(
      t,
      frame,
      texts.flatMap((text) => [text, ...logged(text)]),
    )
  }
  for (const value of [FRAMES[1], new Uint8Array(FRAMES[1])])
    t.match(await command(['decode', inspect(value)]), { status: 1, stderr: /^error: the paste is cut off: .* more / })
})

t.test('Python', needsProgram('python3', '--version'), async (t) => {
  const script = `
import base64, json, pprint, sys
for b in map(bytes.fromhex, sys.argv[1:]):
    for text in [b, bytearray(b), list(b), tuple(b), b.hex(' '), pprint.pformat(b), base64.b64encode(b),
                 base64.encodebytes(b).decode(), json.dumps({'message': f'sent {b}'}), json.dumps(b.decode('latin1')),
                 f"2026-01-02 03:04:05,678 DEBUG [kafka.conn] can't send {b} to 'a'", f'INFO:root:sent {b.hex()} to a']:
        print(text, end='\\f')
    print(end='\\0')`
  allReadBack(t, run('python3', ['-c', script, ...FRAMES.map(hex)]))
})

t.test('Java', needsProgram('javac', '-version'), async (t) => {
  const file = join(temporaryFolder(t), 'Print.java')
  writeFileSync(
    file,
    `import java.util.*;
    class Print {
      public static void main(String[] args) {
        for (String arg : args) {
          byte[] b = HexFormat.of().parseHex(arg);
          String log = "[2026-01-02 03:04:05,678] DEBUG [Producer clientId=a] " + Arrays.toString(b) + " (a.b.C)";
          String[] texts = { Arrays.toString(b), log, Base64.getMimeEncoder().encodeToString(b) };
          for (String text : texts) System.out.print(text + "\\f");
          System.out.print("\\0");
        }
      }
    }`,
  )
  allReadBack(t, run('java', [file, ...FRAMES.map(hex)]))
})

t.test('od and base64', needsAll(needsProgram('od', '--version'), needsProgram('base64', '--version')), async (t) => {
  const flags = ['-o', '-x', '-b', '-c', '-tx1', '-tu1', '-td1', '-Ax -tx1z', '-Ad -tx1', '-An -v -tx1', '-An -v -tu1']
  for (const size of [2, 4, 8]) flags.push(...[...'xoud'].map((type) => `-t${type}${size}`), `-tx${size} --endian=big`)
  for (const frame of FRAMES)
    readsBack(t, frame, inLogs([...flags.map((line) => run('od', line.split(' '), frame)), run('base64', [], frame)]))
})

t.test('xxd', needsProgram('xxd', '-v'), async (t) => {
  const flags = ['-a', '-g1', '-g4', '-c32', '-u', '-d', '-p', '-i', '-e', '-e -g2', '-e -g8']
  for (const frame of FRAMES) readsBack(t, frame, inLogs(flags.map((line) => run('xxd', line.split(' '), frame))))
})

const needsSniffers = needsAll(needsProgram('tcpdump', '--version'), needsProgram('tshark', '--version'))

t.test('tcpdump and tshark', needsSniffers, async (t) => {
  const answer = encodeResponse({ api: Metadata, version: 1, correlationId: 200 }, { topics: [{ errorCode: 3 }] })
  const server = createServer((socket) => socket.resume().once('end', () => socket.end(answer)))
  server.allowHalfOpen = true
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => server.close())
  const { port } = server.address()
  const tcpdump = spawn('tcpdump', ['-i', 'lo', '--immediate-mode', '-U', '-w', '-', `tcp port ${port}`])
  t.teardown(() => tcpdump.kill())
  let [capture, said] = [new Uint8Array(0), '']
  tcpdump.stdout.on('data', (chunk) => (capture = joined(capture, chunk)))
  tcpdump.stderr.on('data', (chunk) => (said += chunk))
  await eventually(() => /listening on/.exec(said)[0])
  const socket = connect(port, '127.0.0.1').setNoDelay().resume()
  await new Promise((resolve) => socket.write(FRAMES[0].subarray(0, 9), resolve))
  socket.end(FRAMES[0].subarray(9))
  await eventually(() => new RegExp(hex(answer)).exec(hex(capture))[0])
  tcpdump.kill()
  await once(tcpdump, 'close')
  const file = join(temporaryFolder(t), 'capture.pcap')
  writeFileSync(file, capture)

  const print = (flag, ...filter) => run('tcpdump', ['-n', '-r', '-', flag, ...filter], capture)
  for (const text of [
    ...['-x', '-X', '-xx', '-XX', '-vvXe'].map((it) => print(it)),
    run('tshark', ['-xr', file]),
  ].flatMap((text) => [text, ...logged(text)])) {
    const [{ bytes, answers }] = readPaste(Buffer.from(text)).streams
    t.strictSame([hex(bytes), hex(answers)], [hex(FRAMES[0]), hex(answer)])
  }
  t.match(jsonLines(await command(['decode', '--json'], print('-X'))), [
    { api: 'Metadata', clientId: 'hi' },
    { api: 'Metadata', response: true, errors: [{ errorName: 'UNKNOWN_TOPIC_OR_PARTITION' }] },
  ])
  const answered = print('-X', `src port ${port}`)
  t.match(await command(['decode'], answered), { stderr: /hint: it reads as a response of .*Metadata v1/ })
  t.match(readPaste(Buffer.from(answered.replace(/\t0x0050.*\n/, ''))).cut, /a packet is short or missing/)
})

t.test('repeats and words that od does not explain are refused', needsProgram('od', '--version'), async (t) => {
  const ask = (id, clientId = 'hi') => encode(clientId, id, req.apiVersions(0))
  const od = (flags, ...frames) => Buffer.from(run('od', flags.split(' '), Buffer.concat(frames)))
  const repeated = [ask(1), ask(1), ask(1), ask(2)]
  for (const flags of ['-An -tx1', '-An -tx1z', '-An -tu1', '-An -b', '-An -tx2'])
    t.throws(() => readPaste(od(flags, ...repeated)), /the \* at line 2 stands for repeated lines.* od -v/, flags)
  for (const flags of ['-An -v -tx1', '-An -v -tx1z', '-tx1'])
    t.same(readPaste(od(flags, ...repeated)).streams[0].bytes, Buffer.concat(repeated), flags)
  t.throws(() => readPaste(od('-tx1', ask(1), ask(1), ask(1), ask(1))), /may be octal, decimal or hex/)
  const withoutLastOffset = od('-tx1', ask(2), ask(1), ask(1)).subarray(0, -8)
  t.throws(() => readPaste(withoutLastOffset), /the \* at line 3/)
  // A size of 0x0202 reads the same with its bytes swapped.
  for (const frame of [ask(1), ask(1, 'odd'), ask(1, 'x'.repeat(504))])
    for (const flags of ['-An -v', '-An -v -tx2', '-An -v -tx4', '-An -v -tx8'])
      t.throws(() => readPaste(od(flags, frame)), /words with their bytes reversed/, flags)
})
