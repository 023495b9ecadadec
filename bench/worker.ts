// Times one JavaScript contender on one workload. It prints a line of JSON, and leaves its output in a file.

import { readFileSync, writeFileSync } from 'node:fs'
import type { Contender } from './contenders/contender.js'
import { kafkaTs } from './contenders/kafka-ts.js'
import { kafkaWire } from './contenders/kafka-wire.js'
import { kafkajs } from './contenders/kafkajs.js'
import { platformatic } from './contenders/platformatic.js'
import { time } from './timing.js'
import type { Workload } from './workloads.js'

const CONTENDERS: Record<string, Contender> = {
  'kafka-wire': kafkaWire,
  '@platformatic/kafka': platformatic,
  'kafka-ts': kafkaTs,
  kafkajs,
}

const [name, work, inputFile, outputFile] = process.argv.slice(2)
const job = CONTENDERS[name](JSON.parse(work) as Workload, readFileSync(inputFile))
if (job === undefined) {
  console.log('null')
} else {
  const { micros, result } = await time(job.run)
  console.log(JSON.stringify({ micros, peakBytes: process.resourceUsage().maxRSS * 1024 }))
  writeFileSync(outputFile, job.output(result))
}
