// How long a test waits for a cluster: from the call to the first Metadata response.

import { Cluster } from '../scripts/kafka/cluster.js'
import { NEWEST, missingTools } from '../scripts/kafka/jars.js'
import { classPath } from '../scripts/kafka/jvm.js'
import { firstAnswer } from './first-answer.js'
import { compiled, jsonFrom } from './processes.js'
import { figure, printHeading, printRow } from './table.js'
import { median } from './timing.js'

async function realMs(brokers: number): Promise<number> {
  const start = performance.now()
  const cluster = await Cluster.start(NEWEST, { brokers })
  await firstAnswer(cluster.nodes[0])
  const elapsedMs = performance.now() - start
  await cluster.stop()
  return elapsedMs
}

export async function compareStartUps(rounds: number): Promise<void> {
  const missing = missingTools()
  if (missing) return console.error(`The start-up is left out: a broker ${missing}`)
  classPath(NEWEST)
  const worker = await compiled('mock-worker')
  printHeading([
    'Milliseconds',
    "The mock's import",
    'Its start',
    'To its first answer',
    `To that of Kafka ${NEWEST}`,
    'Times as fast',
  ])
  for (const brokers of [1, 3]) {
    const results: number[][] = []
    for (let round = 0; round < rounds; round++)
      results.push([...jsonFrom<number[]>([worker, String(brokers)]), await realMs(brokers)])
    const medians = results[0].map((_, column) => median(results.map((result) => result[column])))
    printRow([brokers === 1 ? 'One broker' : 'Three brokers', ...[...medians, medians[3] / medians[2]].map(figure)])
  }
}
