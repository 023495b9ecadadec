// Sends through a cluster whose one broker gives the largest answers that the limits allow.
// Usage: node --max-old-space-size=256 cluster.js

import { fork } from 'node:child_process'
import { once } from 'node:events'
import { req, rsp } from 'kafka-wire'
import { connectCluster } from 'kafka-wire/cluster'
import { listen } from 'kafka-wire/node'
import { DeleteTopics, ListOffsets, Metadata } from 'kafka-wire/schemas'
import { handle } from 'kafka-wire/server'
import { report } from './largest.js'

const list = (length, make) => Array.from({ length }, (_, index) => make(index))

async function serveAsBroker() {
  const partitions = list(200_000, (partitionIndex) => ({
    partitionIndex,
    leaderId: 1,
    replicaNodes: [1, 2, 3],
    isrNodes: [1, 2, 3],
  }))
  const { port } = await listen({
    port: 0,
    handlers: [
      handle(Metadata, [1, 12], ({ body }) => ({
        brokers: [{ nodeId: 1, host: '127.0.0.1', port }],
        controllerId: 1,
        topics: body.topics?.length === 0 ? [] : [{ name: 'a', partitions }],
      })),
      handle(ListOffsets, [1, 7], ({ body }) => ({
        topics: [
          {
            name: 'a',
            partitions: body.topics[0].partitions.map(({ partitionIndex }) => ({
              partitionIndex,
              errorCode: partitionIndex % 2 ? 29 : 0,
            })),
          },
        ],
      })),
      handle(DeleteTopics, [1, 5], () => ({
        responses: list(235_000, (index) => ({ name: `${index}`, errorCode: 29 })),
      })),
    ],
  })
  process.on('disconnect', () => process.exit()).send(port)
}

async function sendToBroker() {
  const broker = fork(import.meta.filename, { execArgv: [] })
  const [port] = await once(broker, 'message')
  const cluster = await connectCluster({ bootstrapServers: `127.0.0.1:${port}` })
  const count = async (read, request) => `${read(request, (await cluster.send(request)).body).length}`
  await report('all Metadata', () => count(rsp.leaders, req.metadata(12, 'all')))
  const partitions = list(90_000, (partition) => ({ topic: 'a', partition, time: 'latest' }))
  await report('many partitions', () => count(rsp.errors, req.listOffsetsMany(7, partitions)))
  await report('errors that were not asked for', () => count(rsp.errors, req.deleteTopics(5, ['0'])))
  await cluster.close()
  broker.disconnect()
}

await (process.send ? serveAsBroker() : sendToBroker())
