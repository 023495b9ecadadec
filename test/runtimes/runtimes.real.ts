// The packed package on each runtime, and the two examples that need one.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { delimiter, join } from 'node:path'
import { encodeResponse, req } from 'kafka-wire'
import { Fetch, Produce } from 'kafka-wire/schemas'
import { build } from 'rolldown'
import t from 'tap'
import { WebSocket } from 'ws'
import { launchChromium } from '../../scripts/chromium.js'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { fromBase64, joined } from '../support/bytes.js'
import { needsChromium } from '../support/chromium.js'
import { temporaryFolder } from '../support/command.js'
import { eventually } from '../support/eventually.js'
import { LiveKafka } from '../support/live-kafka.js'
import { startMock } from '../support/mock.js'
import { install, pack, run } from '../support/packed.js'
import { plain } from '../support/plain.js'
import { Random } from '../support/random.js'
import { needsKafka, needsTool, startOracle, toolPath } from '../support/real.js'
import { startScript } from '../support/run-script.js'
import { saslSettings } from '../support/secured.js'
import { listen } from '../support/servers.js'
import { exercise } from './exercise.js'

const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd']
const base64 = (bytes) => Buffer.from(bytes).toString('base64')

async function openPage(t, url) {
  const browser = await launchChromium()
  t.teardown(() => browser.close())
  const page = await browser.newPage()
  await page.goto(url)
  return page
}

/** Serves `entry` with the example's config, and gives its URL. */
async function startWorker(t, app, entry, env) {
  const folder = temporaryFolder(t)
  cpSync('examples/worker/config.capnp', join(folder, 'config.capnp'))
  await build({
    input: join(app, entry),
    platform: 'browser',
    external: /^cloudflare:/,
    output: { file: join(folder, 'worker.js') },
  })
  const flags = ['serve', join(folder, 'config.capnp'), '--socket-addr=http=127.0.0.1:0', '--control-fd=1']
  const child = spawn(...plain(toolPath('workerd'), ...flags), {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
    detached: true,
  })
  // Its launcher may be a script, so the whole group goes.
  t.teardown(() => process.kill(-child.pid, 'SIGKILL'))
  return `http://127.0.0.1:${JSON.parse((await once(child.stdout, 'data'))[0]).port}`
}

t.test('the packed package', needsKafka, async (t) => {
  const folder = temporaryFolder(t)
  const tarball = pack(folder)
  const app = install(folder, 'app', tarball)
  cpSync('examples', join(app, 'examples'), { recursive: true })
  cpSync('test/runtimes/exercise.js', join(app, 'exercise.js'))

  await t.test('publint', needsTool('publint'), async (t) =>
    t.match(run(app, toolPath('publint'), 'run', tarball, '--strict'), /All good/),
  )
  await t.test('its types resolve', needsTool('@arethetypeswrong/cli'), async (t) =>
    t.match(run(app, toolPath('attw'), tarball, '--profile', 'strict', '--no-definitely-typed'), /kafka-wire\/testing/),
  )

  const oracle = startOracle(t, NEWEST)
  const random = new Random(1)
  const words = random.list(300, () => random.text(5).toWellFormed())
  const value = `.${random.list(20_000, () => random.pick(words)).join(' ')}`
  const javaBatch = async (magic, compression) =>
    fromBase64(
      await oracle.ask('writeBatch', {
        magic,
        compression,
        baseOffset: 0,
        records: [{ offset: 0, timestamp: 1, key: null, value: Buffer.from(value), headers: [] }],
      }),
    )
  const records = joined(...(await Promise.all(CODECS.map((name) => javaBatch(2, name)))))
  const response = encodeResponse(
    { api: Fetch, version: 12, correlationId: 1 },
    { responses: [{ topic: 'orders', partitions: [{ records }] }] },
  )
  const input = { response: base64(response), legacy: base64(await javaBatch(1, 'gzip')), value }
  const call = `{ ...exercise(${JSON.stringify(input)}), served: await exerciseServer() }`
  const script = (name, line) =>
    writeFileSync(join(app, name), `import { exercise, exerciseServer } from './exercise.js'\n${line}\n`)
  script('print.js', `console.log(JSON.stringify(${call}))`)
  script('worker.js', `export default { fetch: async () => Response.json(${call}) }`)
  script('page.js', `globalThis.result = (async () => (${call}))()`)

  async function judge(t, { written, read, rewritten, served, ...rest }) {
    const { request, others } = exercise(input)
    t.strictSame(read, [...CODECS.map((name) => [2, name, true]), [1, 'gzip', true]], "it reads Java's batches")
    t.strictSame(rest, { request, others }, 'its requests are the bytes that the other tests check')
    t.strictSame(
      rewritten,
      { topics: ['acme.a', 'acme.b'], brokers: [{ nodeId: 1, host: 'outer', port: 19093 }], values: ['kept!'] },
      'it rewrites messages',
    )
    t.strictSame(served, { clusterId: 'for alice', error: 'undefined' }, 'it serves a client that logs in with SCRAM')
    const readByJava = await Promise.all(written.map((bytes) => oracle.ask('readBatches', { bytes })))
    t.strictSame(
      readByJava.map(([{ records }]) => records[0].value === base64(value)),
      [true, true, true, true],
      'Java reads its batches',
    )
  }

  for (const node of [process.execPath, ...(process.env.OTHER_NODES?.split(delimiter) ?? [])])
    await t.test(`Node ${run(app, node, '-v').trim()}`, (t) => judge(t, JSON.parse(run(app, node, 'print.js'))))
  await t.test('Bun', needsTool('bun'), (t) =>
    judge(t, JSON.parse(run(app, 'DO_NOT_TRACK=1', toolPath('bun'), '--no-install', 'print.js'))),
  )
  await t.test('Deno, with no permissions', needsTool('deno'), (t) =>
    judge(t, JSON.parse(run(app, 'DENO_NO_UPDATE_CHECK=1', toolPath('deno'), 'run', '--no-prompt', 'print.js'))),
  )
  await t.test('workerd', needsTool('workerd'), async (t) =>
    judge(t, await (await fetch(await startWorker(t, app, 'worker.js'))).json()),
  )
  await t.test('Chromium, under a policy that forbids eval and WebAssembly', needsChromium, async (t) => {
    const { output } = await build({ input: join(app, 'page.js'), platform: 'browser', write: false })
    const server = createServer(({ url }, response) => {
      const [type, body] =
        url === '/page.js'
          ? ['text/javascript', output[0].code]
          : ['text/html', '<script type="module" src="page.js"></script>']
      response
        .writeHead(200, { 'content-type': `${type}; charset=utf-8`, 'content-security-policy': "script-src 'self'" })
        .end(body)
    })
    const page = await openPage(t, `http://127.0.0.1:${(await listen(t, server)).port}`)
    await judge(t, await page.evaluate(() => globalThis.result))
  })

  const kafka = await LiveKafka.start(t, NEWEST, {
    listeners: ['SASL_PLAINTEXT'],
    settings: saslSettings('SASL_PLAINTEXT'),
  })
  await t.test('the page produces and fetches through the bridge', needsChromium, async (t) => {
    async function bridgeTo({ bootstrapServers }) {
      const bridge = startScript('examples/browser/bridge.ts', bootstrapServers)
      t.teardown(() => bridge.child.kill())
      return eventually(() => /http:\S+/.exec(bridge.output.stdout)[0])
    }
    const mock = await startMock(t, { brokers: 3 })
    const [url, mockUrl] = await Promise.all([kafka.cluster, mock].map(bridgeTo))
    const page = await openPage(t, url)
    async function submit(topic) {
      await page.fill('[name=topic]', topic)
      await page.fill('[name=text]', '<b>é</b>')
      await page.click('button')
      t.equal(await page.textContent('output:not(:empty)'), 'offset 0: <b>é</b>')
    }
    const { name: topic } = await kafka.topic()
    await submit(topic)
    t.strictSame(await kafka.values(topic), ['<b>é</b>'])

    mock.moveLeader('a', 0, 2)
    const moving = mock.intercept(Produce, () => (moving.remove(), mock.moveLeader('a', 0, 3)))
    await page.goto(mockUrl)
    await submit('a')
    const writes = mock.requests.filter(({ apiName }) => apiName === 'Produce').map(({ nodeId }) => nodeId)
    t.strictSame(writes, [2, 3], 'it follows a leader that moves')

    const refusal = async (path, origin) => (await once(new WebSocket(url + path, { origin }), 'error'))[0].message
    t.match(await refusal('/seed:9092', 'http://other.invalid'), /401/, "another site's page is refused")
    t.match(await refusal(`/127.0.0.1:${mock.brokers[0].port}`, url), /404/, 'and so is a broker of another cluster')
  })

  await t.test('the worker does so over its own socket, with SCRAM', needsTool('workerd'), async (t) => {
    const { name: topic } = await kafka.topic()
    await kafka.ok(
      req.alterUserScramCredentials(0, {
        upsertions: [{ user: 'worker', ...(await req.scramCredential('SCRAM-SHA-512', 'secret')) }],
      }),
    )
    const env = {
      KAFKA_BROKER: `127.0.0.1:${kafka.cluster.nodes[0].otherPorts.SASL_PLAINTEXT}`,
      KAFKA_TOPIC: topic,
      KAFKA_USERNAME: 'worker',
    }
    const post = async (url) => (await fetch(url, { method: 'POST', body: 'from a worker' })).text()
    const [right, wrong] = await Promise.all(
      ['secret', 'other'].map((KAFKA_PASSWORD) =>
        startWorker(t, app, 'examples/worker/worker.ts', { ...env, KAFKA_PASSWORD }),
      ),
    )
    t.match(await post(wrong), /SCRAM-SHA-512/)
    t.equal(await post(right), 'offset 0: from a worker\n')
    t.strictSame(await kafka.values(topic), ['from a worker'])
  })
})
