// examples/producer.ts beside other producers. Each takes keyed records of 100 bytes one by one for 12 partitions, with
// idempotence, acks=all, no compression, batches of 16 KiB, a linger of 5 ms, and a callback for each record.

import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { req, rsp } from 'kafka-wire'
import { connectCluster, type Cluster } from 'kafka-wire/cluster'
import { NEWEST } from '../scripts/kafka/jars.js'
import { createEmptyTopic } from './empty-topic.js'
import { events } from './inputs.js'
import { SCRATCH, US, compiled, compiledEntrants, reasonOf, type Entrant } from './processes.js'
import { figure, printHeading, printRow } from './table.js'
import { median } from './timing.js'

/** A worker sends and flushes twice, and prints this as JSON. All but `written` is about the second time. */
export interface ProducerRun {
  written: number
  records: number
  seconds: number
  cpuSeconds: number
}

const PARTITIONS = 12
const TIMED_MS = 2000
const PEERS = ['@platformatic/kafka', 'kafkajs']
const INPUT = `${SCRATCH}/producer-input.txt`

async function countAndDelete(cluster: Cluster, topic: string): Promise<number> {
  const ends = Array.from({ length: PARTITIONS }, (_, partition) => ({ topic, partition, time: 'latest' as const }))
  const { request, body } = await cluster.send((versions) => req.listOffsetsMany(versions, ends))
  await cluster.send((versions) => req.deleteTopics(versions, [topic]))
  return rsp.offsets(request, rsp.check(request, body)).reduce((sum, { offset }) => sum + Number(offset), 0)
}

export async function compareProducers(
  bootstrapServers: string,
  rounds: number,
  javascriptOnly = false,
): Promise<void> {
  writeFileSync(
    INPUT,
    events(1000, 100)
      .map(({ key, value }) => `${key}\t${value}`)
      .join('\n'),
  )
  const worker = await compiled('producer-worker')
  const entrants: Entrant[] = [
    ...[US, ...PEERS].map((name) => ({ name, command: [process.execPath, worker, name], warmUpMs: 1500 })),
    ...(javascriptOnly ? [] : compiledEntrants('JavaProducer', 'producer')),
  ]
  const cluster = await connectCluster({ bootstrapServers })
  let topics = 0
  async function measure({ name, command: [program, ...args], warmUpMs }: Entrant): Promise<ProducerRun> {
    const topic = `producers-${topics++}`
    await createEmptyTopic(bootstrapServers, topic, PARTITIONS)
    args.push(bootstrapServers, topic, INPUT, String(warmUpMs), String(TIMED_MS))
    const output = execFileSync(program, args, { encoding: 'utf8', stdio: 'pipe', timeout: 60_000 })
    const run = JSON.parse(output.trim().split('\n').at(-1)!) as ProducerRun
    assert.equal(await countAndDelete(cluster, topic), run.written, `the broker has what ${name} reported as written`)
    return run
  }

  // This warms the broker up.
  await measure({ ...entrants[0], warmUpMs: 6000 })
  const runs = new Map(entrants.map((entrant) => [entrant, [] as ProducerRun[]]))
  for (let round = 0; round < rounds; round++) {
    for (const [entrant, own] of runs) {
      try {
        own.push(await measure(entrant))
      } catch (error) {
        if (entrant.name === US) throw error
        console.error(`${entrant.name} failed: ${reasonOf(error)}`)
        runs.delete(entrant)
      }
    }
  }
  await cluster.close()

  const names = [...runs.keys()].map(({ name }) => name)
  const mediansOf = (of: (run: ProducerRun) => number): number[] => [...runs.values()].map((own) => median(own.map(of)))
  const ofPeers = (figures: number[]): number[] => figures.filter((_, index) => PEERS.includes(names[index]))
  const rates = mediansOf(({ records, seconds }) => records / seconds)
  const costs = mediansOf(({ records, cpuSeconds }) => (cpuSeconds * 1e6) / records)
  printHeading([`Producers, with Kafka ${NEWEST}`, ...names, 'Times the best in JavaScript'])
  printRow(['Records a second', ...[...rates, rates[0] / Math.max(...ofPeers(rates))].map(figure)])
  printRow(['Microseconds of CPU a record', ...[...costs, Math.min(...ofPeers(costs)) / costs[0]].map(figure)])
}
