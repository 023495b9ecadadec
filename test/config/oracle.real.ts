import { readFileSync } from 'node:fs'
import * as exported from 'kafka-wire/config'
import t from 'tap'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { isSecret } from '../../src/inspect/secrets.js'
import { text } from '../support/bytes.js'
import { Random } from '../support/random.js'
import { needsKafka, startOracle } from '../support/real.js'

const { ConsumerConfig, parseProperties } = exported
const GETTERS = {
  short: 'getShort',
  double: 'getDouble',
  int: 'getInt',
  long: 'getLong',
  boolean: 'getBoolean',
  string: 'getString',
  list: 'getList',
  class: 'getString',
}
const config = (more) => new ConsumerConfig({ 'bootstrap.servers': 'b:1', ...more })
const REFUSED = 'refused'

async function ours(read) {
  try {
    return await read()
  } catch (error) {
    if (error instanceof exported.ConfigError) return REFUSED
    throw error
  }
}

t.test("Java's reading of settings", needsKafka, async (t) => {
  const oracle = startOracle(t, NEWEST)
  const java = (operation, args) =>
    oracle.ask(operation, args).catch((error) => (/^Java threw/.test(error.message) ? REFUSED : Promise.reject(error)))
  const { keys, constants } = await oracle.ask('settingDefinitions')
  const valueOf = (settings, key) => settings[GETTERS[keys[key].type]](key)?.toString() ?? null

  await t.test('each password of a client, broker, topic or group is hidden by its name alone', async (t) => {
    const tables = [keys, ...Object.values(await oracle.ask('brokerSettingDefinitions'))]
    const passwords = tables.flatMap((table) =>
      Object.keys(table).filter((name) => /^password$/i.test(table[name].type)),
    )
    t.ok(passwords.length > 15)
    t.strictSame(
      passwords.filter((name) => !isSecret('value', { name })),
      [],
    )
  })

  await t.test('types, defaults and constants', async (t) => {
    const differences = {}
    for (const key of ConsumerConfig.configNames()) {
      if (!/\.assertion\.|\.class$|\.urlencode$/.test(key))
        t.ok(Object.values(exported).includes(key), `${key} has a constant`)
      if (keys[key].type === 'password') t.throws(() => config().getString(key), /has the type password/)
      else if (!['bootstrap.servers', 'client.id'].includes(key)) {
        const value = valueOf(config(key === 'group.id' ? {} : { 'group.id': 'g' }), key)
        if (value !== keys[key].default) differences[key] = [value, keys[key].default]
      }
    }
    t.strictSame(differences, {
      'allow.auto.create.topics': ['false', 'true'],
      'isolation.level': ['read_committed', 'read_uncommitted'],
      'share.acquire.mode': ['batch_optimized', 'BATCH_OPTIMIZED'],
    })
    for (const [key, [, theirs]] of Object.entries(differences))
      t.match(readFileSync('docs/config.md', 'utf8'), new RegExp(`${key}.*Java.*${theirs}`))
    const named = Object.entries(exported).filter(([name]) => /^[A-Z_]+$/.test(name))
    t.strictSame(
      named.filter(([name, value]) => (value?.toString() ?? null) !== constants[name]).map(([name]) => name),
      ['DEFAULT_ALLOW_AUTO_CREATE_TOPICS', 'DEFAULT_ISOLATION_LEVEL', 'DEFAULT_SHARE_ACQUIRE_MODE'],
    )
    t.strictSame(
      named.filter(([name, value]) => ConsumerConfig[name] !== value),
      [],
    )
  })

  await t.test("no key of Java's is taken for a misspelling", async (t) => {
    const others = Object.keys(keys).filter((key) => !ConsumerConfig.configNames().has(key))
    t.ok(others.length > 20)
    const settings = config({ 'security.protocol': 'SSL', ...Object.fromEntries(others.map((key) => [key, ''])) })
    t.ok(settings.clientOptions().tls)
  })

  await t.test('which numbers and booleans each key takes', async (t) => {
    const disagreements = new Set()
    for (const key of [...ConsumerConfig.configNames()].filter((key) =>
      /short|int|long|double|boolean/.test(keys[key].type),
    )) {
      for (const value of [
        '-2',
        '-1',
        '0',
        '1',
        ' +007 ',
        '2147483648',
        '9223372036854775808',
        '1e3',
        '0x10',
        '30s',
        '1.0',
        '.25',
        '5e-1',
        '0.75d',
        '901',
        '3601',
        '',
        'TRUE',
        'no',
      ]) {
        const settings = { 'bootstrap.servers': 'b:1', 'group.id': 'g', [key]: value }
        // Java prints a whole double with a fraction.
        const theirs = (await java('settingValue', { settings, key })).replace(/\.0$/, '')
        if ((await ours(() => valueOf(config(settings), key))) !== theirs) disagreements.add(`${key}=${value}`)
      }
    }
    // Java fails on these only later, when it uses them.
    const negativeTimes = [
      'session.timeout.ms',
      'heartbeat.interval.ms',
      'socket.connection.setup.timeout.ms',
      'socket.connection.setup.timeout.max.ms',
    ]
    t.strictSame(
      [...disagreements],
      negativeTimes.flatMap((key) => [`${key}=-2`, `${key}=-1`]),
    )
  })

  async function compare(t, count, make, readOurs, readJava) {
    const random = new Random(7)
    const inputs = random.list(count, () => make(random))
    const expected = await Promise.all(inputs.map(readJava))
    const wrong = []
    for (const [index, input] of inputs.entries()) {
      const [found, wanted] = [await ours(() => readOurs(input)), expected[index]]
      if (JSON.stringify(found) !== JSON.stringify(wanted)) wrong.push(JSON.stringify({ input, found, wanted }))
    }
    t.strictSame(wrong.slice(0, 5), [])
    t.ok(expected.filter((result) => result !== REFUSED).length > count / 10, 'Java reads enough of them')
  }

  await t.test('files', (t) => {
    const pieces = [
      ...'ab=: \t\f#!é',
      '\\',
      '\\',
      '\n',
      '\n',
      '\r',
      '\r\n',
      '\\\n',
      '\\\r\n',
      '\\u00e9',
      '\\uD83D',
      '\\n',
      '\\t',
      'u0',
      'key',
      '漢',
    ]
    const sorted = (entries) => [...entries].sort(([a], [b]) => (a < b ? -1 : 1))
    return compare(
      t,
      20_000,
      (random) => random.list(random.below(25), () => random.pick(pieces)).join(''),
      (text) => sorted(parseProperties(text)),
      async (text) => {
        const entries = await java('properties', { text })
        return entries === REFUSED
          ? entries
          : sorted(entries.map((pair) => pair.map((units) => String.fromCharCode(...units))))
      },
    )
  })

  await t.test('JAAS values', (t) => {
    const pieces = [...'ab =;/*é$1', '\\\\', '\\"', "\\'", '\\n', '\\t', '\\q', '\\101', '\\47', '\\477']
    const value = (random) =>
      ((quote) => `${quote}x${random.list(random.below(8), () => random.pick(pieces)).join('')}${quote}`)(
        random.pick(['"', "'"]),
      )
    const gap = (random) => random.pick([' ', '\t', '\n ', ' /* c */ ', ' // c\n'])
    return compare(
      t,
      2000,
      (random) =>
        [
          'a.B',
          random.pick(['required', 'OPTIONAL']),
          'username',
          '=',
          random.chance(0.3) ? 'al-i_ce.1' : value(random),
          `password=${value(random)}`,
          random.chance(0.9) ? ';' : '',
        ]
          .map((word) => word + gap(random))
          .join(''),
      async (jaas) => {
        const { sasl } = config({
          'security.protocol': 'SASL_PLAINTEXT',
          'sasl.mechanism': 'PLAIN',
          'sasl.jaas.config': jaas,
        }).connectOptions()
        return text((await sasl.start()).bytes)
      },
      async (text) =>
        ((options) => (options === REFUSED ? options : `\0${options.username}\0${options.password}`))(
          await java('jaasOptions', { text }),
        ),
    )
  })

  await t.test('durations', (t) => {
    const part = (random, unit) =>
      random.chance(0.5)
        ? ''
        : random.pick(['', '', '', '-', '+']) +
          random.below(100) +
          random.pick(['', '', '', '', '', '.5', ',025', '.']) +
          unit
    return compare(
      t,
      5000,
      (random) =>
        [
          random.pick(['P', 'p', '-P', '+P']),
          part(random, random.pick('DDDdW')),
          random.pick(['T', 'T', 't', '']),
          part(random, 'H'),
          part(random, 'm'),
          part(random, 'S'),
        ].join(''),
      (text) =>
        config({ 'auto.offset.reset': `by_duration:${text}` }).clientOptions().subscribe.offsetReset.byDurationMs,
      // Java takes a last `t`, and refuses a last `T`.
      (text) => java('durationMs', { text: text.replace(/t$/, 'T') }),
    )
  })
})
