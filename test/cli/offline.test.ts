import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { encode, encodeResponse, req } from 'kafka-wire'
import { Metadata } from 'kafka-wire/schemas'
import t from 'tap'
import { parseHex } from '../../src/cli/pastes/hex.js'
import { hex, joined, utf8 } from '../support/bytes.js'
import { command, jsonLines, temporaryFolder } from '../support/command.js'

const COMMANDS = 'versions send encode decode describe dump proxy serve replay probe gen'.split(' ')
const frame = encode('me', 1, req.metadata(1, ['orders']))
const BODY = '{"topics": [{"name": "orders"}]}'
const ENCODE = ['encode', 'metadata', '--api-version', '1', '--client-id', 'me']

t.test('every command has help with an example', async (t) => {
  for (const name of COMMANDS)
    t.match(await command([name, '--help']), { status: 0, stdout: `Example:\n  kafka-wire ${name} `, stderr: /^$/ })
})

t.test('encode takes JSON from an argument, a file or stdin', async (t) => {
  const file = join(temporaryFolder(t), 'body.json')
  writeFileSync(file, Buffer.from(`\ufeff// mine\r\n${BODY}`, 'utf16le'))
  for (const [source, input] of [[BODY], [file], ['-', BODY]])
    t.match(await command([...ENCODE, source], input), { status: 0, stdout: `${hex(frame)}\n` })
  t.equal(hex((await command([...ENCODE, BODY, '--binary'])).bytes), hex(frame))
  for (const name of ['LIST_OFFSETS', 'list-offsets', 'ListOffsetsRequest', '2'])
    t.match((await command(['encode', name, '--api-version', '1'])).stdout, /^.{8}00020001/)
  t.match(await command(['encode', 'fetch', '--api-version', '13', '{"topics": [{"topic": "a"}]}']), {
    status: 1,
    stderr: 'Fill topicId for this version',
  })
  t.match(await command(['encode', 'fetch', '--api-version', '10', '{"rackId": "a"}']), {
    status: 0,
    stderr: 'Fetch v10 does not send rackId',
  })
})

t.test('hex as people paste it', async (t) => {
  const bytes = `00000012${'00'.repeat(44)}${hex(utf8('ab cd ef 01 |beef'))}`
  const zeros = '00 00 00 00 00 00 00 00'
  const pairs = bytes.match(/../g)
  const pasted = {
    upper: bytes.toUpperCase(),
    spaced: ` ${pairs.join(' ')}\r\n`,
    colons: pairs.join(':'),
    coloured: `\x1b[1m${pairs.join('\u00a0')}\x1b[0m`,
    prefixed: `0x${bytes}`,
    'C array': `{ ${pairs.map((pair) => `0x${pair.replace(/^0/, '')}`).join(', ')} }`,
    escaped: `"${pairs.map((pair) => `\\x${pair}`).join('')}"`,
    wrapped: bytes.replace(/.{31}/g, '$&\n'),
    'wide groups': `00000012  ${pairs.slice(4).join(' ')}`,
    xxd: `00000000: 0000 0012 0000 0000 0000 0000 0000 0000  ................\n00000010: 0000 0000 0000 0000 0000 0000 0000 0000  ................\n*\n00000030: 6162 2063 6420 6566 2030 3120 7c62 6565  ab cd ef 01 |bee\n00000040: 66                                       f\n`,
    hexdump: `00000000  00 00 00 12 00 00 00 00  ${zeros}  |................|\n00000010  ${zeros}  ${zeros}  |................|\n*\n00000030  61 62 20 63 64 20 65 66  20 30 31 20 7c 62 65 65  |ab cd ef 01 |bee|\n00000040  66                                                |f|\n00000041\n`,
    wireshark: `0000   00 00 00 12 00 00 00 00 ${zeros}   ................\n0010   ${zeros} ${zeros}   ................\n0020   ${zeros} ${zeros}\n0030   61 62 20 63 64 20 65 66 20 30 31 20 7c 62 65 65  ab cd ef 01 |bee\n0040   66                                                f`,
  }
  for (const [name, text] of Object.entries(pasted)) t.equal(hex(parseHex(text)), bytes, name)
  t.throws(() => parseHex('00 11\n22 3g'), /line 2, column 5: 'g' is not/)
  t.throws(() => parseHex('00 1 22 3'), /line 1, column 4: this group has an odd/)
  t.throws(
    () => parseHex(pasted.wireshark.replace(/0010.*\n/, '')),
    /line 2: its offset is 0020, and the bytes before it end at 10/,
  )
})

t.test('decode', async (t) => {
  const file = join(temporaryFolder(t), 'frames')
  writeFileSync(file, joined(frame, frame))
  const expected = {
    api: 'Metadata',
    version: 1,
    correlationId: 1,
    clientId: 'me',
    body: { topics: [{ name: 'orders' }] },
  }
  for (const [args, input] of [
    [[hex(frame).repeat(2)]],
    [[file]],
    [['-'], readFileSync(file)],
    [[], `${hex(frame)}\n${hex(frame)}\n`],
  ])
    t.match(jsonLines(await command(['decode', '--json', ...args], input)), [expected, expected])
  const response = encodeResponse(
    { api: Metadata, version: 1, correlationId: 4 },
    { topics: [{ name: 'a\x1b[2J\u202e\x9b', errorCode: 3 }] },
  )
  const asResponse = ['decode', hex(response), '--response', 'metadata', '--api-version', '1']
  t.equal(JSON.parse((await command(asResponse)).stdout).body.topics[0].name, 'a\x1b[2J\u202e\x9b')
  t.match(
    (await command([...asResponse, '--explain'])).stdout,
    /00 03 +topics\[0\]\.errorCode +3 \(UNKNOWN_TOPIC_OR_PARTITION\)/,
  )
  for (const more of [[], ['--explain'], ['--explain', '--json']])
    t.match((await command([...asResponse, ...more])).stdout, /^[ -~\n]+$/, "a peer's control characters are escaped")
  t.match(await command(['decode', '--explain', hex(frame).slice(0, -4)]), {
    status: 1,
    stdout: /topics.\(count\) +1\n.*\(unread\)/,
    stderr: /topics\[0\].name: needs 6 bytes/,
  })

  const secret = hex(encode('me', 1, req.saslAuthenticate(1, utf8('hunter2'))))
  for (const more of [[], ['--explain']]) {
    t.notMatch((await command(['decode', secret, ...more])).stdout, /hunter2|aHVudGVyMg|68 75 6e/)
    t.match((await command(['decode', secret, '--secrets', ...more])).stdout, /hunter2|aHVudGVyMg/)
  }
})

t.test("describe's body is one that encode takes", async (t) => {
  t.match(
    (await command(['describe', 'fetch'])).stdout,
    /^Fetch: key 1.*\n {4}fetchOffset +int64 +0-18 +"0"\n.*A body to start from/s,
  )
  t.equal(jsonLines(await command(['describe', '--json']))[0].length, 95)
  for (const [api, version] of [
    ['produce', '9'],
    ['fetch', '17'],
    ['offsetfetch', '1'],
  ]) {
    const [{ body }] = jsonLines(await command(['describe', api, '--api-version', version, '--json']))
    t.match(await command(['encode', api, '--api-version', version, JSON.stringify(body)]), { status: 0, stderr: /^$/ })
  }
})

t.test('gen', async (t) => {
  const args = ['gen', 'test/gen/schemas', '--out', temporaryFolder(t)]
  t.match(await command([...args, '--check']), { status: 1, stderr: /out of date/ })
  t.equal((await command(args)).status, 0)
  t.match(readFileSync(join(args[3], 'codecs/Ping.ts'), 'utf8'), "from 'kafka-wire/runtime'")
  t.equal((await command([...args, '--check'])).status, 0)
})

t.test('a failure names its cause and place, with no stack', async (t) => {
  const cases = [
    [2, [], /Usage/],
    [2, ['decod'], /Did you mean decode/],
    [2, ['encode', 'metdata', '--api-version', '1'], /did you mean Metadata/],
    [2, ['encode', 'metadata'], /give --api-version: Metadata has versions 0 to 13/],
    [2, ['encode', 'metadata', '--api-version', '99'], /and not 99/],
    [2, ['send', 'metadata'], /give a broker with -b/],
    [2, ['versions', '-b', 'localhost'], /host:port/],
    [2, ['serve', '--topic', 'a b'], /a name has/],
    [1, [...ENCODE, '{"topics":\n [}'], /bad JSON at line 2, column 3: ] is expected/],
    [1, [...ENCODE, '{"topics": [], "topics": []}'], /column 16: 'topics' comes twice/],
    [1, [...ENCODE, '{"topic": []}'], /did you mean topics/],
    [1, [...ENCODE, 'body.json'], /cannot read 'body.json': no such file/],
    [1, ['decode', '0000 00zz'], /bad hex at line 1, column 8/],
    [1, ['decode', 'face.bin'], /cannot read 'face.bin'/],
    [1, ['decode', hex(frame).slice(0, -2)], /says 24, and 23 bytes follow/],
    [1, ['decode', '-'], /input is empty/],
    [1, ['dump', 'test'], /it is a folder/],
    [1, ['gen', 'absent', '--out', 'absent'], /no such folder/],
  ]
  for (const [status, args, stderr] of cases) {
    const result = await command(args)
    t.match(result, { status, stdout: /^$/, stderr }, args.join(' '))
    t.notMatch(result.stderr, /\n +at /)
  }
})
