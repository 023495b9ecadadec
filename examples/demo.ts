// Creates a topic, produces, runs two transactions, and prints what a consumer sees.

import { parseArgs } from 'node:util'
import { nextSequence, req, rsp, type EncodableRequest, type ResponseOf } from 'kafka-wire'
import { connectCluster, type Cluster } from 'kafka-wire/cluster'
import { MockCluster } from 'kafka-wire/testing'

async function demo(cluster: Cluster): Promise<void> {
  // The cluster finds each request's broker. A broker's refusal is a code in the body, which `rsp.check` throws.
  const send = async <R extends EncodableRequest>(request: R): Promise<ResponseOf<R['api']>> =>
    rsp.check(request, (await cluster.send(request)).body as ResponseOf<R['api']>)
  const versions = await cluster.versions()
  const topic = `kafka-wire-demo-${Date.now()}`
  await send(req.createTopics(versions, [{ name: topic, numPartitions: 1 }]))
  console.log(`created ${topic}`)

  const greetings = ['hello', 'world'].map((value) => ({ key: 'greeting', value }))
  await send(req.produce(versions, topic, 0, greetings, { compression: 'lz4' }))
  console.log(`produced ${greetings.length} records`)

  const init = req.initProducerId(versions, topic)
  const txn = rsp.txn(init, await send(init))
  let firstSequence = 0
  for (const outcome of ['abort', 'commit'] as const) {
    await send(req.addPartitionsToTxn(versions, txn, [{ topic, partition: 0 }]))
    const records = [{ key: 'txn', value: `written in a transaction that ends in ${outcome}` }]
    await send(req.produce(versions, topic, 0, records, { txn, firstSequence }))
    firstSequence = nextSequence(firstSequence, records.length)
    await send(req.endTxn(versions, txn, outcome))
    console.log(`ran a transaction: ${outcome}`)
  }

  console.log('fetched, with read_committed:')
  const text = (bytes: Uint8Array | null): string => JSON.stringify(bytes && new TextDecoder().decode(bytes))
  const deadline = Date.now() + 30_000
  for (let offset = 0n, missing = greetings.length + 1; missing > 0;) {
    if (Date.now() > deadline) throw new Error(`${missing} of the records did not come`)
    const request = req.fetch(versions, topic, 0, offset, { minBytes: 1 })
    const [{ records, nextOffset, error }] = rsp.fetched(request, await send(request))
    if (error) throw error
    for (const record of records) console.log(`  offset ${record.offset}: ${text(record.key)} = ${text(record.value)}`)
    missing -= records.length
    offset = nextOffset
  }

  await send(req.deleteTopics(versions, [topic]))
  console.log(`deleted ${topic}`)
}

try {
  const { broker } = parseArgs({ options: { broker: { type: 'string' } } }).values
  const mock = broker === undefined ? await MockCluster.start({ brokers: 3 }) : undefined
  if (mock) console.log('starting a mock of three brokers; for a real one, add: -- --broker host:port')
  const cluster = await connectCluster({ bootstrapServers: broker ?? mock!.bootstrapServers })
  await demo(cluster).finally(() => Promise.all([cluster.close(), mock?.close()]))
} catch (error) {
  console.error((error as Error).message)
  process.exitCode = 1
}
