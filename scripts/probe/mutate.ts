// Judges the probe by mutation: npm run probe:mutate -- [--brokers N] [--jobs N] [--settle-ms N] [TEXT...]
// With TEXT, such as Fetch or 'EndTxn spoils', only the mutants whose names start with it run.
//
// A mutant is a proxy in front of Kafka with one fault, which is derived from the schemas:
//
// - It replaces a request's field with its default. For a list, a second mutant keeps only the first item.
// - It changes a response's field: it adds 1, appends a character or a byte, flips a boolean, drops a list's last item, or
//   adds an item to an empty list.
// - It makes records lose their keys, headers, nulls, empty values, the end of long values, or exact timestamps.
//
// A mutant is noticed if one of its API's checks fails or is blocked. Every mutant counts in the score, even one that
// changes nothing for a client. A failure that may be a timeout counts only if the check then passes with no fault. On a
// busy machine that leaves some `undecided`, which you can run again by name.
//
// test/testing/probe.real.ts runs a seeded sample of 12, which MUTANT_SEED changes, and probes both releases of Kafka.

import { parseArgs } from 'node:util'
import { connect } from 'kafka-wire/node'
import { probe } from 'kafka-wire/testing'
import { Cluster } from '../kafka/cluster.js'
import { NEWEST } from '../kafka/jars.js'
import { judge, KAFKA_SETTINGS } from './judge.js'
import { mutantsOf, type Mutant } from './mutants.js'
import { reasonFor } from './survivors.js'

const LEAST_SCORE = 0.9

const { values, positionals } = parseArgs({
  options: {
    brokers: { type: 'string', default: '1' },
    jobs: { type: 'string', default: '12' },
    'settle-ms': { type: 'string', default: '2000' },
  },
  allowPositionals: true,
})

const cluster = await Cluster.start(NEWEST, { brokers: Number(values.brokers), settings: KAFKA_SETTINGS })
try {
  const driver = await connect(cluster.nodes[0])
  const mutants = mutantsOf(driver.versions).filter(
    ({ name }) => positionals.length === 0 || positionals.some((text) => name.startsWith(text)),
  )
  await driver.close()
  if (mutants.length === 0) throw new Error('no mutant has such a name')
  // This creates the internal topics, which takes longer than the settle timeout of a mutant's run.
  await probe(cluster.bootstrapServers, { only: ['EndTxn', 'ShareAcknowledge'], quick: true })

  const survivors: Mutant[] = []
  const apis = new Set(mutants.map(({ api }) => api)).values()
  const work = async (): Promise<void> => {
    for (const api of apis) {
      // Neighbouring fields tend to be noticed by the same check.
      let likely: string[] = []
      for (const mutant of mutants.filter((candidate) => candidate.api === api)) {
        const { noticedBy, changes, isUndecided } = await judge(
          cluster.bootstrapServers,
          mutant,
          Number(values['settle-ms']),
          likely,
        )
        if (noticedBy) {
          likely = [...new Set([noticedBy.name, ...likely])].slice(0, 2)
          console.log(
            `noticed   ${mutant.name} <- ${noticedBy.status} ${noticedBy.name}: ${noticedBy.detail?.slice(0, 160)}`,
          )
        } else {
          survivors.push(mutant)
          console.log(`${isUndecided ? 'undecided' : 'survived '} ${mutant.name}, with ${changes} values changed`)
        }
      }
    }
  }
  await Promise.all(Array.from({ length: Number(values.jobs) }, work))

  console.log()
  for (const { name } of survivors) console.log(`${name}: ${reasonFor(name) ?? 'NO KNOWN REASON'}`)
  const noticed = mutants.length - survivors.length
  console.log(`\nnoticed ${noticed} of ${mutants.length} mutants: ${((100 * noticed) / mutants.length).toFixed(1)}%`)
  const isTooLow = positionals.length === 0 && noticed < LEAST_SCORE * mutants.length
  if (isTooLow || survivors.some(({ name }) => reasonFor(name) === undefined)) process.exitCode = 1
} finally {
  await cluster.stop()
}
