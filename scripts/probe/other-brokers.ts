// Probes brokers that are not Apache Kafka: npm run probe:others -- [kfake] [librdkafka]
// It starts a new broker for each API, since librdkafka's mock aborts during the checks of JoinGroup.

import { execFileSync, spawn, type ChildProcess } from 'node:child_process'
import { resolve } from 'node:path'
import { createInterface } from 'node:readline'
import type { Readable } from 'node:stream'
import { probe, type ProbeCheck, type ProbeOptions } from 'kafka-wire/testing'

interface Broker {
  child: ChildProcess
  /** The stream on which it prints its address. */
  output: Readable
}

/** Each prepares its program, and gives a function that starts it. */
const BROKERS: Record<string, () => () => Broker> = {
  kfake() {
    const program = resolve('.cache/kfake')
    execFileSync('go', ['build', '-o', program, '.'], { cwd: 'test/probe/kfake', stdio: 'inherit' })
    return () => {
      const child = spawn(program, { stdio: ['pipe', 'pipe', 'inherit'] })
      return { child, output: child.stdout }
    }
  },
  librdkafka: () => () => {
    // This starts the mock that `kcat -M` does, and also works with kcat 1.7, which lacks that flag. It replaces `-b`.
    const child = spawn('kcat', ['-P', '-b', '', '-t', 'idle', '-X', 'test.mock.num.brokers=1'])
    return { child, output: child.stderr }
  },
}

async function addressOf({ output }: Broker): Promise<string> {
  for await (const line of createInterface({ input: output })) {
    const address = /127\.0\.0\.1:\d+/.exec(line)?.[0]
    if (address !== undefined) return address
  }
  throw new Error('the broker ended before it printed an address')
}

async function probeFresh(start: () => Broker, options: ProbeOptions): Promise<ProbeCheck[]> {
  const broker = start()
  try {
    const address = await addressOf(broker)
    broker.output.resume()
    const { checks } = await probe(address, { settleTimeoutMs: 3000, connectMaxRetries: 0, ...options })
    const end = broker.child.signalCode ?? broker.child.exitCode
    if (end !== null) console.log(`the broker ended with ${end} during the checks of ${options.only?.join()}`)
    return checks
  } finally {
    broker.child.kill()
  }
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BROKERS)
for (const name of names) {
  if (!Object.hasOwn(BROKERS, name)) throw new Error(`${name} is not one of ${Object.keys(BROKERS).join(', ')}`)
  const start = BROKERS[name]()
  // Each API gets a broker of its own, so that one which crashes hides little.
  const apis = new Set((await probeFresh(start, { skip: ['*'] })).map(({ api }) => api)).values()
  const checks: ProbeCheck[] = []
  const work = async (): Promise<void> => {
    for (const api of apis) checks.push(...(await probeFresh(start, { only: [api] })))
  }
  await Promise.all([work(), work(), work(), work()])
  for (const { status, name: check, detail } of checks)
    if (status === 'failed' || status === 'blocked') console.log(`${status}  ${check}: ${detail}`)
  const counts = ['passed', 'failed', 'blocked', 'skipped'].map(
    (status) => `${checks.filter((check) => check.status === status).length} ${status}`,
  )
  console.log(`\n${name}: ${counts.join(', ')}\n`)
}
