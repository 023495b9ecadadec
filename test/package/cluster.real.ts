import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import t from 'tap'
import { BareSocket } from '../../examples/bare-socket.js'
import { eventually } from '../support/eventually.js'
import { needsKafka } from '../support/real.js'
import { startScript } from '../support/run-script.js'

t.test('a broker ends with the process that started it, however that ends', needsKafka, async (t) => {
  mkdirSync('.cache', { recursive: true })
  writeFileSync(
    '.cache/starts-a-broker.ts',
    `import { Cluster } from '../scripts/kafka/cluster.js'
    const { nodes, folder } = await Cluster.start('4.4.0')
    console.log(JSON.stringify({ node: nodes[0], folder }))`,
  )
  const { child, output } = startScript('.cache/starts-a-broker.ts')
  t.teardown(() => child.kill())
  const { node, folder } = await eventually(() => JSON.parse(output.stdout))
  const answers = () =>
    BareSocket.open(node).then(
      (socket) => (socket.close(), true),
      () => false,
    )
  t.ok(await answers())
  child.kill('SIGKILL')
  await t.resolves(eventually(async () => ((await answers()) ? Promise.reject(new Error('still up')) : undefined)))
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 })
})
