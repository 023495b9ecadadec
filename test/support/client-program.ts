// Small programs that a test watches from outside. Each prints a line when it has nothing more to do.

import { setTimeout as sleep } from 'node:timers/promises'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { KafkaClient } from 'kafka-wire/client'

const [name, bootstrapServers, topic] = process.argv.slice(2)
const client = await KafkaClient.connect({ bootstrapServers, onEvent() {} })

async function follow(options, onFirst) {
  const records = client.subscribe(topic, 0, undefined, { groupId: `${topic}-${name}`, ...options })
  await records.ready
  await client.publish(topic, 0, { value: name })
  for await (const _ of records) if (await onFirst()) break
}

const programs = {
  break: () => follow({}, () => sleep(100, true)),
  abort() {
    const controller = new AbortController()
    return follow({ signal: controller.signal }, () => void setTimeout(() => controller.abort(), 100)).catch(
      ({ code }) => code,
    )
  },
  close: () => follow({}, () => void setTimeout(() => client.close(), 100)),
  async memory() {
    setFlagsFromString('--expose-gc')
    const [collect, sizes] = [runInNewContext('gc'), []]
    for await (const { offset } of client.subscribe(topic, 0, 0)) {
      if (offset % 100_000n !== 99_999n) continue
      await sleep(100)
      collect()
      await sleep(10)
      collect()
      const { heapUsed, arrayBuffers } = process.memoryUsage()
      if (sizes.push(heapUsed + arrayBuffers) === 10) return sizes
    }
  },
}

console.log(JSON.stringify({ result: await programs[name]() }))
