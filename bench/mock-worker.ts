// The first start of a mock in a new process, when none of its code is warm.

import { firstAnswer } from './first-answer.js'

const launchedAt = performance.now()
const { MockCluster } = await import('kafka-wire/testing')
const importedAt = performance.now()
const mock = await MockCluster.start({ brokers: Number(process.argv[2]), topics: { orders: 3 } })
const startedAt = performance.now()
await firstAnswer(mock.brokers[0])
console.log(JSON.stringify([importedAt - launchedAt, startedAt - importedAt, performance.now() - importedAt]))
await mock.close()
