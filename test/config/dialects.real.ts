import { execFileSync } from 'node:child_process'
import { symlinkSync } from 'node:fs'
import { inspect } from 'node:util'
import { ConfigError, ConsumerConfig } from 'kafka-wire/config'
import t from 'tap'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { text } from '../support/bytes.js'
import { thrown } from '../support/errors.js'
import { Random } from '../support/random.js'
import { needsKafka, needsProgram, startOracle } from '../support/real.js'
import { fileMaker } from '../support/settings-files.js'

const PACKAGE = 'org.apache.kafka.common.config.provider'
const PROVIDERS = {
  'bootstrap.servers': 'b:1',
  'config.providers': 'env,file,dir',
  'config.providers.env.class': `${PACKAGE}.EnvVarConfigProvider`,
  'config.providers.file.class': `${PACKAGE}.FileConfigProvider`,
  'config.providers.dir.class': `${PACKAGE}.DirectoryConfigProvider`,
}

t.test("kcat's reading of a file", needsProgram('kcat', '-V'), async (t) => {
  const file = fileMaker(t)
  const random = new Random(17)
  const pieces = [...'ab:=#!"\'$é \t', '\\', '\\', '\\\\', '\\n', '\\u00e9', '\\u', '\\:', '\\=']
  const value = () =>
    `${random.pick(['', ' ', '=', '\\'])}x${random.list(random.below(8), () => random.pick(pieces)).join('')}`
  const wrong = []
  for (let round = 0; round < 150; round++) {
    const lines = [
      ...['sasl.username', 'sasl.password', 'client.id'].map((key) => `${key}=${value()}`),
      `# ${value()}`,
      `check.crcs=${random.pick(['0', '1', 't', 'F', 'True', 'FALSE'])}`,
      'bootstrap.servers=127.0.0.1:1',
      'security.protocol=sasl_plaintext',
      'sasl.mechanism=PLAIN',
    ]
    const source = lines
      .map((line) => random.pick(['', ' ', '\t']) + line + random.pick(['\n', '\r\n', ' \n\n']))
      .join('')
    const dump = execFileSync('kcat', ['-q', '-F', file('kcat.conf', source), '-X', 'dump'], {
      stdio: 'pipe',
    }).toString()
    const dumped = (key) => new RegExp(`^${key} = (.*)$`, 'm').exec(dump)[1]
    const config = ConsumerConfig.parse(source)
    const { sasl, clientId } = config.connectOptions()
    const found = [text((await sasl.start()).bytes), clientId, config.getBoolean('check.crcs')].join()
    const wanted = [
      `\0${dumped('sasl.username')}\0${dumped('sasl.password')}`,
      dumped('client.id'),
      dumped('check.crcs'),
    ]
    if (found !== wanted.join()) wrong.push({ source, found, wanted })
  }
  t.strictSame(wrong.slice(0, 3), [])
})

t.test("librdkafka's defaults are all taken", needsProgram('kcat', '-V'), async (t) => {
  const rows = execFileSync('kcat', ['-X', 'list'])
    .toString()
    .split('\n')
    .map((row) => row.split('|').map((cell) => cell.trim()))
  const keys = rows.filter(([, side]) => /^[*CP]$/.test(side))
  t.ok(keys.length > 100)
  t.capture(process, 'emitWarning')
  for (const [key, , , value] of keys.filter(
    ([key]) =>
      !/^(bootstrap.servers|metadata.broker.list|group.id|group.instance.id|sasl.oauthbearer.token.endpoint.url)$/.test(
        key,
      ),
  )) {
    const settings = { 'metadata.broker.list': 'b', 'security.protocol': 'ssl', [key]: value }
    t.doesNotThrow(() => new ConsumerConfig(settings).clientOptions(), key)
  }
})

t.test('references', needsKafka, async (t) => {
  const file = fileMaker(t)
  Object.assign(process.env, { TEST_SECRET: 'hunter2', TEST_EMPTY: '', TEST_AGAIN: '${env:TEST_SECRET} $& \\1' })
  const secrets = file('in/secrets.properties', '# note\na = hunter2 \nb:c=gr\\u00fc\\\n  ße\nc\\:d=colon\n')
  const [inside, outside] = [file('in'), file('inner/other.properties', 'a=outside')]
  file('in/lines', 'one\ntwo\n')
  file('in/sub/deep', 'deep')
  symlinkSync(file('in/lines'), file('in/link'))
  const oracle = startOracle(t, NEWEST)

  /** Where Java leaves a listed provider's reference in the value or throws, we must refuse. */
  async function compare(t, value, more) {
    const settings = { ...PROVIDERS, 'client.rack': value, ...more }
    const theirs = await oracle.ask('settingValue', { settings, key: 'client.rack' }).catch(() => value)
    let ours
    try {
      ours = new ConsumerConfig(settings).getString('client.rack')
    } catch (error) {
      t.ok(error instanceof ConfigError && error.key === 'client.rack' && !/hunter2|outside/.test(error.message))
      t.equal(theirs, value, `refused: ${error.message}`)
      return false
    }
    t.equal(ours, theirs, value)
    return ours !== value
  }

  const resolvable = [
    ...['TEST_SECRET', 'TEST_EMPTY', 'TEST_AGAIN', ':TEST_SECRET'].map((name) => `\${env:${name}}`),
    ...['a', 'b', 'c:d'].map((key) => `\${file:${secrets}:${key}}`),
    ...['lines', 'link'].map((name) => `\${dir:${inside}:${name}}`),
  ]

  await t.test('are resolved as Java resolves them', async (t) => {
    for (const value of resolvable) t.ok(await compare(t, value))
    const random = new Random(3)
    const pieces = [...resolvable, 'a', ' ', '$', '{', '}', ':', '${', '${other:a}', '${env}', '${ env:TEST_SECRET}']
    for (let round = 0; round < 200; round++)
      await compare(t, `<${random.list(1 + random.below(4), () => random.pick(pieces)).join('')}>`)
  })

  await t.test('are refused where Java gives no value', async (t) => {
    const broken = [
      ...[
        'env:TEST_ABSENT',
        'env:toString',
        'env:path:TEST_SECRET',
        'env:TEST_ABSENT:-hunter2',
        `file:${secrets}`,
        `file:${secrets}:absent`,
      ],
      ...[`file:${file('absent')}:a`, `dir:${inside}:absent`, `dir:${inside}:sub`, `dir:${inside}:sub/deep`],
      `dir:${inside}:../inner/other.properties`,
    ]
    for (const reference of broken) t.notOk(await compare(t, `\${${reference}}`))
    for (const name of [undefined, 'io.strimzi.kafka.KubernetesSecretConfigProvider'])
      t.notOk(await compare(t, '${env:TEST_SECRET}', { 'config.providers.env.class': name }))
  })

  await t.test("keep to the providers' limits", async (t) => {
    const limits = {
      'config.providers.env.param.allowlist.pattern': 'TEST_S.*|TEST',
      'config.providers.file.param.allowed.paths': inside,
      'config.providers.dir.param.allowed.paths': inside,
    }
    for (const reference of ['env:TEST_SECRET', `file:${secrets}:a`, `dir:${inside}:link`])
      t.ok(await compare(t, `\${${reference}}`, limits))
    const barred = [
      `file:${outside}:a`,
      `file:${inside}/../inner/other.properties:a`,
      `dir:${file('inner')}:other.properties`,
    ]
    for (const reference of ['env:TEST_AGAIN', ...barred]) t.notOk(await compare(t, `\${${reference}}`, limits))
  })

  await t.test('never show what they give', async (t) => {
    const config = (more) => new ConsumerConfig({ ...PROVIDERS, ...more })
    const reference = '${env:TEST_SECRET}'
    const printed = config({ 'client.rack': reference, 'ssl.key.password': reference })
    t.equal(printed.toJSON()['client.rack'], reference)
    t.notMatch(inspect(printed), 'hunter2')
    for (const key of ['fetch.min.bytes', 'security.protocol', 'ssl.truststore.location', 'sasl.mechanism']) {
      const error = thrown(() =>
        config({
          'security.protocol': key === 'sasl.mechanism' ? 'SASL_SSL' : 'SSL',
          [key]: reference,
        }).connectOptions(),
      )
      t.match(error.message, `Invalid value '${reference}' for ${key}`)
      t.notMatch(inspect(error), 'hunter2')
    }
    const endpoint = {
      'security.protocol': 'SASL_SSL',
      'sasl.mechanism': 'OAUTHBEARER',
      'sasl.oauthbearer.token.endpoint.url': 'https://127.0.0.1:1',
      'sasl.jaas.config': `M required clientId=a clientSecret=b ssl.truststore.location="${reference}";`,
    }
    t.match(thrown(() => config(endpoint).connectOptions()).message, /value for ssl.truststore.location: .*ENOENT/)
  })
})
