import { parseArgs } from 'node:util'
import { compareCodecs } from './codecs.js'
import { compiledEntrants, installPeers, javascriptEntrants } from './processes.js'
import { WORKLOADS } from './workloads.js'

const { values, positionals } = parseArgs({
  options: { rounds: { type: 'string', default: '3' }, js: { type: 'boolean' } },
  allowPositionals: true,
})
installPeers()
await compareCodecs(
  WORKLOADS.filter(({ id }) => positionals.length === 0 || positionals.includes(id)),
  [...(await javascriptEntrants()), ...(values.js ? [] : compiledEntrants())],
  Number(values.rounds),
)
