import { readFileSync } from 'node:fs'
import { inspect } from 'node:util'
import {
  ConfigError,
  ConsumerConfig,
  GROUP_ID_CONFIG,
  InvalidConfigurationError,
  parseProperties,
} from 'kafka-wire/config'
import t from 'tap'
import { keysPage } from '../../scripts/config-page.js'
import { thrown } from '../support/errors.js'

const config = (more) => new ConsumerConfig({ 'bootstrap.servers': 'b:1', ...more })
const sasl = (jaas) =>
  config({ 'security.protocol': 'SASL_PLAINTEXT', 'sasl.mechanism': 'PLAIN', 'sasl.jaas.config': jaas })

t.test('getters', async (t) => {
  const settings = config({
    'group.id': ' g ',
    'security.protocol': 'sasl_ssl',
    'check.crcs': 'FALSE',
    'retry.backoff.ms': 7,
    'bootstrap.servers': 'a:1 , b:2',
  })
  t.strictSame(
    [
      settings.getString(GROUP_ID_CONFIG),
      settings.getString('security.protocol'),
      settings.getBoolean('check.crcs'),
      settings.getLong('retry.backoff.ms'),
      settings.getInt('max.poll.records'),
      settings.getList('bootstrap.servers'),
      settings.getString('group.instance.id'),
    ],
    ['g', 'sasl_ssl', false, 7n, ConsumerConfig.DEFAULT_MAX_POLL_RECORDS, ['a:1', 'b:2'], null],
  )
  t.equal(thrown(() => settings.getInt('nope')).message, "Unknown configuration 'nope'")
  t.type(
    thrown(() => settings.getInt('toString')),
    ConfigError,
  )
  for (const getter of ['getShort', 'getDouble', 'getLong', 'getString', 'getList', 'getBoolean'])
    t.equal(thrown(() => settings[getter]('max.poll.records')).code, 'ILLEGAL_ARGUMENT')
  t.equal(thrown(() => settings.getString('sasl.jaas.config')).code, 'ILLEGAL_ARGUMENT')
})

t.test('what is derived', async (t) => {
  t.equal(config({ 'group.id': 'g', 'group.instance.id': 'i' }).getString('client.id'), 'consumer-g-i')
  const [first, second] = [1, 2].map(() =>
    Number(/^consumer-g-(\d+)$/.exec(config({ 'group.id': 'g' }).getString('client.id'))[1]),
  )
  t.equal(second, first + 1)
  t.strictSame(
    [{}, { 'group.id': 'g' }].map((more) => config(more).getBoolean('enable.auto.commit')),
    [false, true],
  )
  t.equal(config({ 'metadata.max.age.ms': '9223372036854775807' }).clientOptions().metadataMaxAgeMs, 2 ** 31 - 1)
  t.equal(config({ 'connections.max.idle.ms': -1 }).clientOptions().idleTimeoutMs, null)
})

t.test('a bad setting names its key, its value and the rule', async (t) => {
  const cases = [
    ...['1e3', '0x10', '30s', '1.5', '', 2 ** 31, true].map((value) => ['fetch.max.wait.ms', value, /whole number/]),
    ['max.poll.records', 0, /at least 1/],
    ['check.crcs', 'yes', /true or false/],
    ['isolation.level', 'committed', /read_committed, read_uncommitted/],
    ...['by_duration:P1W', 'by_duration:PT1.5H', 'by_duration:-PT1S', 'by_duration', 'oldest'].map((value) => [
      'auto.offset.reset',
      value,
      /ISO 8601/,
    ]),
    ...['localhost', 'a:1 b:2', '::1:9092', 'a:70000', ''].map((value) => ['bootstrap.servers', value, /host:port/]),
    ['group.remote.assignor', 'uniform', /group.protocol is classic/],
    ...[
      ['session.timeout.ms', 9],
      ['heartbeat.interval.ms', 9],
      ['partition.assignment.strategy', 'x'],
    ].map((pair) => [...pair, /is consumer/, { 'group.protocol': 'CONSUMER' }]),
    ['share.acknowledgement.mode', 'implicit', /share consumer/],
    ['share.acquire.mode', 'batch_optimized', /share consumer/],
    ['ssl.keystore.type', 'PKCS11', /PEM/],
    ['ssl.truststore.type', 'PKCS11', /PEM/],
  ]
  for (const [key, value, rule, more] of cases) {
    const error = thrown(() => config({ [key]: value, ...more }))
    t.match({ ...error, message: error.message }, { name: 'ConfigError', key, message: rule })
    t.ok(error.message.startsWith(`Invalid value '${value}' for ${key}: `), error.message)
  }
  t.type(
    thrown(() => config({ 'enable.auto.commit': true })),
    InvalidConfigurationError,
  )
  t.match(thrown(() => new ConsumerConfig({ 'bootstrap.server': 'a:1' })).message, /Missing.*is bootstrap.server meant/)
  t.match(
    thrown(() => config({ 'security.protocol': 'SASL_PLAINTEXT' }).connectOptions()).message,
    /^Missing configuration 'sasl.mechanism': .*Kerberos is not supported/,
  )
  t.match(thrown(() => config({ 'group.id': 'g', 'session.timeout.ms': 900 }).group()).message, /'900' for session/)
  t.match(
    thrown(() => sasl().connectOptions()),
    { key: 'sasl.jaas.config' },
  )
  t.match(
    thrown(() => config().group()),
    { key: 'group.id' },
  )
})

t.test('no secret is shown', async (t) => {
  const settings = ConsumerConfig.parse(
    'bootstrap.servers=a:1\nssl.key.password=hunter2\nmy.token=hunter2\nMIIEhunter2AAA==\n',
  )
  const lines = []
  settings.logUnused((line) => lines.push(line))
  for (const shown of [String(settings), JSON.stringify(settings), inspect(settings, { showHidden: true }), lines[0]]) {
    t.notMatch(shown, 'hunter2')
    t.match(shown, /bootstrap.servers.*ssl.key.password.*my.token/s)
  }
  t.notMatch(thrown(() => config({ 'bootstrap.servers': 'kafka://me:hunter2@a:1' })).message, 'hunter2')
  t.notMatch(thrown(() => config({ 'ssl.key.password': 123456 })).message, '123456')
  const broken = {
    'M required password="hunter2': /character 21, a quote is not closed/,
    'M required password="hunter2"': /character 30, an option or the closing ; is expected/,
    'M required password=“hunter2”;': /character 21, a typographic quote/,
    'M required password=hunter2!;': /character 28, such a character must be inside quotes/,
    'M hunter2;': /character 3, the word required/,
    'M required password="a"; hunter2': /character 26, nothing may follow/,
    'M required password="hunter2";': /needs the options username and password/,
    'M required username="a" password="hunter2\\0";': /NUL/,
  }
  for (const [jaas, rule] of Object.entries(broken)) {
    const error = thrown(() => sasl(jaas).connectOptions())
    t.match(error.message, rule)
    t.notMatch(inspect(error), 'hunter2')
  }
})

t.test('a secret in the wrong place is not shown either', async (t) => {
  const padding = 'A'.repeat(40)
  const lines = [
    `ssl.keystore.location=-----BEGIN PRIVATE KEY-----hunter2`,
    `ssl.keystore.location=MIIhunter2${padding}`,
    `sasl.oauthbearer.assertion.file=eyJhunter2${padding}.a.b`,
    'security.protocol=SASL_SSL sasl.password=hunter2',
    'sasl.mechanism=PLAIN \\\nsasl.jaas.config=M required password="hunter2";',
    'ssl.key.passwordhunter2',
    'eyJhunter2.a.b',
  ]
  for (const line of lines) {
    const shown = []
    t.capture(process, 'emitWarning', (message) => shown.push(message))
    try {
      const settings = ConsumerConfig.parse(`bootstrap.servers=a:1\nsecurity.protocol=SASL_SSL\n${line}`)
      shown.push(inspect(settings), JSON.stringify(settings))
      settings.logUnused((message) => shown.push(message))
      settings.connectOptions()
    } catch (error) {
      shown.push(inspect(error))
    }
    t.notMatch(shown.join(), 'hunter2', line.replace('hunter2', '…'))
  }
})

t.test('unused keys', async (t) => {
  const settings = config({
    'fetch.min.bytes': 2,
    'fetch.min.byte': 3,
    'send.buffer.bytes': 9,
    'session.timeout.ms': 9000,
    'ssl.key.password': '',
    own: 1,
  })
  settings.clientOptions()
  settings.ignore('own')
  t.strictSame(
    [...settings.unused()],
    ['fetch.min.byte', 'send.buffer.bytes', 'session.timeout.ms', 'ssl.key.password'],
  )
  settings.getInt('send.buffer.bytes')
  const lines = []
  settings.logUnused((line) => lines.push(line))
  t.match(lines, [/: fetch.min.byte \(did you mean fetch.min.bytes\?\), session.timeout.ms, ssl.key.password$/])
})

t.test('equals', async (t) => {
  const settings = config({ 'group.id': 'g', 'fetch.min.bytes': 2 })
  const others = [
    { 'fetch.min.bytes': ' 2', 'group.id': 'g' },
    { 'group.id': 'g' },
    { 'group.id': 'g', 'fetch.min.bytes': 3 },
  ]
  t.strictSame(
    [...others.map(config), null].map((other) => settings.equals(other)),
    [true, false, false, false],
  )
})

t.test('a file as people save it reads as a clean one', async (t) => {
  const clean = '# café\nbootstrap.servers=a:1,\\\n  b:2\ngroup.id=grüppe\n'
  const utf16 = (text) => Buffer.from(text, 'utf16le')
  const saved = [
    `\ufeff${clean}`,
    ...[clean, `\ufeff${clean}`, clean.replaceAll('\n', '\r\n'), clean.replaceAll('\n', '\r'), clean.trim()].map(
      (text) => Buffer.from(text),
    ),
    Buffer.from(clean, 'latin1'),
    utf16(`\ufeff${clean}`),
    utf16(`\ufeff${clean}`).swap16(),
    '\tbootstrap.servers : a:1, b:2,  \n\n! note\ngroup.id gr\\u00fcppe \t\n',
  ]
  for (const source of saved)
    t.strictSame(ConsumerConfig.parse(source).toJSON(), { 'bootstrap.servers': 'a:1,b:2', 'group.id': 'grüppe' })
  t.match(thrown(() => parseProperties('a=1\nb=C:\\users')).message, /^line 2: .*Windows path/)
  t.match(thrown(() => parseProperties(utf16(`\ufeff${clean}`).subarray(0, -1))).message, /UTF-16.*cut off/)
  for (const [bytes, message] of [
    [utf16(clean), /UTF-16 without a byte-order mark: save it as UTF-8/],
    [Buffer.from('\xff\xfe\0\0a\0\0\0', 'latin1'), /UTF-32/],
    [Buffer.from('\xef\xbb\xbfa=\xe9', 'latin1'), /begins as UTF-8, and is damaged/],
    [Buffer.from('# \x93a comment\x94\na=5\x80', 'latin1'), /^line 2 .* may be Windows-1252/],
  ])
    t.throws(() => parseProperties(bytes), { name: 'ConfigError', message })
  t.equal(ConsumerConfig.parse(clean, { 'group.id': 'other' }).getString('group.id'), 'other')
})

t.test("the manual's table is that of the definitions", async (t) => {
  const page = readFileSync('docs/config.md', 'utf8')
  t.equal(await keysPage(page), page, 'run `npm run gen:docs`')
})
