// Prints each offset once it has finished that record. At the offset `last` it leaves its loop, in the way `fate`.

import { writeSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { KafkaClient } from 'kafka-wire/client'

const { bootstrapServers, topic, method, fate, last, ...options } = JSON.parse(process.argv[2])
const client = await KafkaClient.connect({ bootstrapServers })
const controller = new AbortController()
const subscription = client[method](topic, 0, null, { ...options, signal: controller.signal })
writeSync(1, `from ${await subscription.ready}\n`)

reading: for await (const item of subscription) {
  for (const { offset } of [item].flat()) {
    await sleep(1)
    if (offset >= last) {
      if (fate === 'throw') throw new Error('the handler failed')
      if (fate === 'close') await client.close()
      if (fate === 'abort') controller.abort()
      break reading
    }
    writeSync(1, `${offset}\n`)
  }
}
await client.close()
