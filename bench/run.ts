import { cpus } from 'node:os'
import { parseArgs } from 'node:util'
import { measure } from './measure.js'
import { JAVASCRIPT_PEERS, US, installPeers, javascriptEntrants } from './processes.js'
import { figure, printHeading, printRow } from './table.js'
import { WORKLOADS } from './workloads.js'

const { values, positionals } = parseArgs({
  options: { rounds: { type: 'string', default: '3' } },
  allowPositionals: true,
})

installPeers()
console.log(`Node ${process.versions.node}, ${cpus().length} cores of ${cpus()[0].model}`)
const entrants = await javascriptEntrants()
printHeading(['Microseconds', ...entrants.map(({ name }) => name), 'Times faster', 'Goal'])
for (const work of WORKLOADS.filter(({ id }) => positionals.length === 0 || positionals.includes(id))) {
  const results = await measure(work, entrants, Number(values.rounds))
  const best = Math.min(...JAVASCRIPT_PEERS.map((name) => results.get(name)?.micros ?? Infinity))
  const ratio = best / (results.get(US)?.micros ?? NaN)
  const times = entrants.map(({ name }) => figure(results.get(name)?.micros))
  printRow([work.title, ...times, Number.isFinite(ratio) ? figure(ratio) : '', String(work.goal)])
}
