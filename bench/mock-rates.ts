// One client, on the mock, on kfake and on Apache Kafka.

import { spawn, spawnSync, type ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import type { Cluster } from '../scripts/kafka/cluster.js'
import { NEWEST, run } from '../scripts/kafka/jars.js'
import { createEmptyTopic } from './empty-topic.js'
import type { Rates } from './end-to-end.js'
import { SCRATCH, US, compiled, jsonFrom } from './processes.js'
import { figure, printHeading, printRow } from './table.js'
import { median } from './timing.js'

export async function compareMockRates(cluster: Cluster, rounds: number): Promise<void> {
  const children: ChildProcess[] = []
  async function start(program: string, ...args: string[]): Promise<string> {
    const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'] })
    children.push(child)
    return (await once(createInterface({ input: child.stdout }), 'line'))[0] as string
  }
  const addresses = new Map([
    [
      'The mock',
      await start(process.execPath, await compiled('mock-server-worker'), JSON.stringify({ maxLogBytes: 2 ** 32 })),
    ],
    [`Kafka ${NEWEST}`, cluster.bootstrapServers],
  ])
  if (spawnSync('go', ['version']).status === 0) {
    run('go', ['build', '-o', `${SCRATCH}/kfake`, '.'], 'test/probe/kfake')
    addresses.set('kfake', await start(`${SCRATCH}/kfake`))
  } else console.error('kfake is left out: it needs Go')

  const worker = await compiled('broker-worker')
  const rates = [...addresses].map((): Rates[] => [])
  // The first round warms the brokers up.
  for (let round = 0; round <= rounds; round++) {
    for (const [index, address] of [...addresses.values()].entries()) {
      const topic = `rates-${round}`
      await createEmptyTopic(address, topic)
      const result = jsonFrom<Rates>([worker, US, address, topic])
      if (round > 0) rates[index].push(result)
    }
  }
  for (const child of children) child.stdin!.end()

  printHeading(['Records a second', ...addresses.keys(), "Times Kafka's rate"])
  for (const [title, key] of [
    ['Produce', 'produced'],
    ['Consume', 'consumed'],
  ] as const) {
    const medians = rates.map((own) => median(own.map((result) => result[key])))
    printRow([title, ...[...medians, medians[0] / medians[1]].map(figure)])
  }
}
