// Each `ts` block of the README and the manual is a whole program. It must compile, and print its `// =>` comments.

import { mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { req } from 'kafka-wire'
import t from 'tap'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { command } from '../support/command.js'
import { LiveKafka } from '../support/live-kafka.js'
import { needsKafka } from '../support/real.js'
import { runScript } from '../support/run-script.js'
import { typeErrors } from '../support/typecheck.js'

const pages = [
  'README.md',
  ...readdirSync('docs')
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
]

t.test('the examples in the docs', needsKafka, async (t) => {
  const kafka = await LiveKafka.start(t, NEWEST)
  await kafka.ok(req.createTopics(kafka.versions, [{ name: 'orders' }]))
  await kafka.write('orders', ['first', 'second'])

  mkdirSync('.cache', { recursive: true })
  const folder = mkdtempSync('.cache/docs-')
  t.teardown(() => rmSync(folder, { recursive: true }))
  const examples = pages.flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => ({ page, code })),
  )
  const files = examples.map((_, index) => `${folder}/example-${index}.ts`)
  for (const [index, { page, code }] of examples.entries()) {
    writeFileSync(files[index], code.replaceAll('9092', kafka.cluster.nodes[0].port))
    const stdout = [...code.matchAll(/\/\/ => (.*)/g)].map(([, line]) => `${line}\n`).join('')
    t.not(stdout, '', `${page} says what example ${index} prints`)
    t.strictSame(await runScript(files[index]), { status: 0, stdout, stderr: '' })
  }
  t.equal(typeErrors(files, ['--skipLibCheck']), '')

  const { status, stdout } = await runScript('examples/demo.ts', '--broker', kafka.cluster.bootstrapServers)
  t.match(
    { status, stdout },
    { status: 0, stdout: /"hello"\n.*"world"\n.*ends in commit"\n/ },
    'the demo, on a broker of yours',
  )
})

t.test('a command in the docs prints what they show', async (t) => {
  const shown = pages.flatMap((page) => [
    ...readFileSync(page, 'utf8').matchAll(/^```console\n\$ kafka-wire (.*?)\n(.*?)^```/gms),
  ])
  t.ok(shown.length > 0)
  for (const [, line, stdout] of shown) {
    const args = [...line.matchAll(/'([^']*)'|\S+/g)].map(([word, quoted]) => quoted ?? word)
    t.equal((await command(args)).stdout, stdout)
  }
})

t.test('the demo runs on the mock', async (t) => {
  t.match(await runScript('examples/demo.ts'), { status: 0, stdout: /starting a mock.*ends in commit"\ndeleted/s })
})

t.test('the demo names a bad address', async (t) => {
  t.match(await runScript('examples/demo.ts', '--broker', 'localhost'), {
    status: 1,
    stderr: /^.*'host:port'.*\n$/,
  })
})
