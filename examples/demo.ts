// Creates a topic, produces, runs two transactions, and prints what a consumer sees.

import { parseArgs } from 'node:util'
import { nextSequence, req, rsp } from 'kafka-wire'
import { MockCluster } from 'kafka-wire/testing'
import { parseAddress, type Address } from './bare-socket.js'
import { Brokers, runMain } from './brokers.js'

async function runTransactions(brokers: Brokers, topic: string): Promise<void> {
  const { versions } = brokers
  const transactionalId = topic
  const init = req.initProducerId(versions, transactionalId)
  const txn = rsp.txn(init, await brokers.sendToCoordinator('transaction', transactionalId, init))
  let firstSequence = 0
  for (const outcome of ['abort', 'commit'] as const) {
    const add = req.addPartitionsToTxn(versions, txn, [{ topic, partition: 0 }])
    await brokers.sendToCoordinator('transaction', transactionalId, add)
    const records = [{ key: 'txn', value: `written in a transaction that ends in ${outcome}` }]
    await brokers.sendToLeader(topic, 0, req.produce(versions, topic, 0, records, { txn, firstSequence }))
    firstSequence = nextSequence(firstSequence, records.length)
    await brokers.sendToCoordinator('transaction', transactionalId, req.endTxn(versions, txn, outcome))
    console.log(`ran a transaction: ${outcome}`)
  }
}

async function printRecords(brokers: Brokers, topic: string, count: number): Promise<void> {
  const text = (bytes: Uint8Array | null): string => JSON.stringify(bytes && new TextDecoder().decode(bytes))
  const deadline = Date.now() + 30_000
  for (let offset = 0n, seen = 0; seen < count;) {
    if (Date.now() > deadline) throw new Error(`only ${seen} of ${count} records came`)
    const request = req.fetch(brokers.versions, topic, 0, offset, { minBytes: 1 })
    const [{ records, nextOffset, error }] = rsp.fetched(request, await brokers.sendToLeader(topic, 0, request))
    if (error) throw error
    for (const record of records) console.log(`  offset ${record.offset}: ${text(record.key)} = ${text(record.value)}`)
    seen += records.length
    offset = nextOffset
  }
}

async function demo(seeds: readonly Address[]): Promise<void> {
  const brokers = await Brokers.connect(seeds)
  try {
    const { versions } = brokers
    const topic = `kafka-wire-demo-${Date.now()}`
    await brokers.sendToAny(req.createTopics(versions, [{ name: topic, numPartitions: 1 }]))
    console.log(`created ${topic}`)

    const records = [
      { key: 'greeting', value: 'hello' },
      { key: 'greeting', value: 'world' },
    ]
    await brokers.sendToLeader(topic, 0, req.produce(versions, topic, 0, records, { compression: 'lz4' }))
    console.log(`produced ${records.length} records`)
    await runTransactions(brokers, topic)

    console.log('fetched, with read_committed:')
    await printRecords(brokers, topic, records.length + 1)
    await brokers.sendToAny(req.deleteTopics(versions, [topic]))
    console.log(`deleted ${topic}`)
  } finally {
    await brokers.close()
  }
}

async function main(): Promise<void> {
  const { broker } = parseArgs({ options: { broker: { type: 'string' } } }).values
  if (broker !== undefined) return demo(broker.split(',').map(parseAddress))

  console.log('starting a mock of three brokers; for a real one, add: -- --broker host:port')
  const mock = await MockCluster.start({ brokers: 3 })
  await demo(mock.brokers).finally(() => mock.close())
}

runMain(main)
