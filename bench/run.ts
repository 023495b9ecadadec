import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { cpus } from 'node:os'
import { parseArgs } from 'node:util'
import { chartOf } from './chart.js'
import { compareCodecs } from './codecs.js'
import { compareOnBroker, withBroker } from './end-to-end.js'
import { compareImports, measureBundles } from './footprint.js'
import { compareMockRates } from './mock-rates.js'
import { baselineEntrant, compiled, compiledEntrants, installPeers, javascriptEntrants } from './processes.js'
import { compareProducers } from './producers.js'
import { compareProxy, compareProxyEvents } from './proxy.js'
import { compareSizes } from './scaling.js'
import { compareStartUps } from './start-up.js'
import { WORKLOADS } from './workloads.js'

const { values, positionals } = parseArgs({
  options: {
    rounds: { type: 'string', default: '3' },
    only: { type: 'string' },
    baseline: { type: 'string' },
    chart: { type: 'string' },
    'javascript-only': { type: 'boolean' },
  },
  allowPositionals: true,
})
const rounds = Number(values.rounds)
const only = values.only?.split(',') ?? WORKLOADS.map(({ id }) => id)
const workloads = WORKLOADS.filter(({ id }) => only.includes(id))

async function runWorker(name: string, argument: string, ...flags: string[]): Promise<void> {
  execFileSync(process.execPath, [...flags, await compiled(name), argument], { stdio: 'inherit' })
}

const SECTIONS: Record<string, () => Promise<void> | void> = {
  async codecs() {
    const entrants = [...(await javascriptEntrants()), ...(values['javascript-only'] ? [] : compiledEntrants())]
    if (values.baseline !== undefined) entrants.push(await baselineEntrant(values.baseline))
    const leads = await compareCodecs(workloads, entrants, rounds)
    if (values.chart !== undefined) writeFileSync(values.chart, chartOf(leads))
  },
  crc: () => runWorker('parts-worker', 'crc'),
  forwarding: () => runWorker('parts-worker', 'forwarding'),
  async 'slow-paths'() {
    await runWorker('slow-paths-worker', values.baseline ?? '')
    await runWorker('slow-paths-worker', values.baseline ?? '', '--conditions=kafka-wire-portable')
  },
  import: () => compareImports(values.baseline),
  bundle: measureBundles,
  scaling: async () => compareSizes(workloads, (await javascriptEntrants())[0]),
  broker: () => withBroker('The end-to-end figure', (cluster) => compareOnBroker(cluster, rounds)),
  async producers() {
    // With the quick start of the tests' brokers, the broker would set the pace.
    process.env._JAVA_OPTIONS = '-XX:TieredStopAtLevel=4'
    const compare = ({ bootstrapServers }: { bootstrapServers: string }): Promise<void> =>
      compareProducers(bootstrapServers, rounds, values['javascript-only'])
    // Each run writes hundreds of megabytes.
    await withBroker('The producers', compare, { settings: { 'log.segment.delete.delay.ms': 0 } })
    delete process.env._JAVA_OPTIONS
  },
  cluster: async () => runWorker('cluster-worker', await compiled('mock-server-worker')),
  proxy: () => compareProxy(rounds),
  'proxy-events': () => compareProxyEvents(rounds),
  'start-up': () => compareStartUps(rounds),
  async 'mock-rates'() {
    // The tests' brokers start quickly, without Java's full compiler. That would flatter the mock.
    process.env._JAVA_OPTIONS = '-XX:TieredStopAtLevel=4'
    await withBroker("The mock's rates", (cluster) => compareMockRates(cluster, rounds))
    delete process.env._JAVA_OPTIONS
  },
  'mock-growth': () => runWorker('mock-growth-worker', '', '--expose-gc'),
  pipeline: () => withBroker('The pipeline', (cluster) => runWorker('pipeline-worker', cluster.bootstrapServers)),
}

const sections = positionals.length > 0 ? positionals : Object.keys(SECTIONS)
if (!(rounds >= 1) || workloads.length < only.length || sections.some((name) => !Object.hasOwn(SECTIONS, name))) {
  console.error(`Usage: npm run bench -- [SECTION...] [--only WORKLOAD,...] [--rounds N] [--javascript-only] [--baseline CHECKOUT] [--chart FILE]
  Sections: ${Object.keys(SECTIONS).join(', ')}
  Workloads: ${WORKLOADS.map(({ id }) => id).join(', ')}`)
  process.exit(2)
}

installPeers()
console.log(`Node ${process.versions.node}, ${cpus().length} cores of ${cpus()[0].model}`)
for (const name of sections) await SECTIONS[name]()
