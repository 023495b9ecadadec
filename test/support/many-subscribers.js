// Reads one partition with many subscriptions of one client, and prints what they read. A test runs it under a small heap.

import { setImmediate as nextTurn } from 'node:timers/promises'
import { KafkaClient } from 'kafka-wire/client'

const { bootstrapServers, topic, way, subscriptions, records, options } = JSON.parse(process.argv[2])
const client = await KafkaClient.connect({ bootstrapServers })
let inOrder = 0

const subscribe = (method = 'subscribe') => client[method](topic, 0, 0, options)
const each = (make) => Array.from({ length: subscriptions }, make)

/** Each value starts with `{"id":` and its offset. */
function check({ offset, value }, expected) {
  let id = 0
  for (let at = 6; value[at] !== 0x2c; at++) id = id * 10 + value[at] - 0x30
  if (Number(offset) === expected && id === expected) inOrder++
}

async function readAll() {
  let count = 0
  for await (const batch of subscribe('subscribeBatches')) {
    await nextTurn()
    for (const record of batch) check(record, count++)
    if (count >= records) return
  }
}

/** Each starts when the one before has its first record. */
async function withOneInHand() {
  const readers = []
  while (readers.length < subscriptions) {
    const iterator = subscribe()
    readers.push({ iterator, record: (await iterator.next()).value })
  }
  return readers
}

const ways = {
  together: () => Promise.all(each(readAll)),
  async merged() {
    const readers = await withOneInHand()
    for (let offset = 0; offset < records; offset++) {
      for (const reader of readers) {
        check(reader.record, offset)
        if (offset + 1 < records) reader.record = (await reader.iterator.next()).value
      }
    }
  },
  abandoned: () => withOneInHand().then(readAll),
}

await ways[way]()
await client.close()
console.log(JSON.stringify({ inOrder, peakMegabytes: process.resourceUsage().maxRSS >> 10 }))
