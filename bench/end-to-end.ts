import { Cluster, type ClusterOptions } from '../scripts/kafka/cluster.js'
import { NEWEST, missingTools } from '../scripts/kafka/jars.js'
import { createEmptyTopic } from './empty-topic.js'
import { JAVASCRIPT_PEERS, US, compiled, jsonFrom, reasonOf } from './processes.js'
import { figure, printHeading, printRow } from './table.js'
import { median } from './timing.js'

export interface Rates {
  produced: number
  consumed: number
}

export async function withBroker(
  what: string,
  use: (cluster: Cluster) => Promise<void>,
  options?: ClusterOptions,
): Promise<void> {
  const missing = missingTools()
  if (missing) return console.error(`${what} is left out: a broker ${missing}`)
  const cluster = await Cluster.start(NEWEST, options)
  await use(cluster).finally(() => cluster.stop())
}

export async function compareOnBroker(cluster: Cluster, rounds: number): Promise<void> {
  const worker = await compiled('broker-worker')
  const rates = new Map([US, ...JAVASCRIPT_PEERS].map((name) => [name, [] as Rates[]]))
  let topics = 0
  // The first round warms the broker up.
  for (let round = 0; round <= rounds; round++) {
    for (const [name, own] of rates) {
      const topic = `bench-${topics++}`
      await createEmptyTopic(cluster.bootstrapServers, topic)
      try {
        const result = jsonFrom<Rates>([worker, name, cluster.bootstrapServers, topic])
        if (round > 0) own.push(result)
      } catch (error) {
        console.error(`${name} failed: ${reasonOf(error)}`)
        rates.delete(name)
      }
    }
  }
  printHeading([`Records a second, with Kafka ${NEWEST}`, ...rates.keys(), 'Times the best peer'])
  for (const [title, key] of [
    ['Produce', 'produced'],
    ['Consume', 'consumed'],
  ] as const) {
    const [ours, ...peers] = [...rates.values()].map((own) => median(own.map((result) => result[key])))
    printRow([title, ...[ours, ...peers, ours / Math.max(...peers)].map(figure)])
  }
}
