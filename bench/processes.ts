import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync } from 'node:fs'
import { resolve } from 'node:path'
import { build } from 'rolldown'

export const SCRATCH = resolve('.cache/bench')
export const US = 'kafka-wire'
export const JAVASCRIPT_PEERS = ['@platformatic/kafka', 'kafka-ts', 'kafkajs']

/** A program that takes a workload as JSON, an input file and an output file. */
export interface Entrant {
  name: string
  command: string[]
  /** Its Fetch has no size or header. */
  isBodyOnly?: boolean
}

export function installPeers(): void {
  if (existsSync('bench/peers/node_modules')) return
  execFileSync('npm', ['ci', '--ignore-scripts'], { cwd: 'bench/peers', stdio: ['ignore', 'ignore', 'inherit'] })
}

/** Plain JavaScript, so that no loader stands between the clock and the code. */
export async function compiled(name: string): Promise<string> {
  mkdirSync(SCRATCH, { recursive: true })
  const file = `${SCRATCH}/${name}.js`
  await build({ input: `bench/${name}.ts`, platform: 'node', external: /^kafka-wire/, output: { file } })
  return file
}

export async function javascriptEntrants(): Promise<Entrant[]> {
  const worker = await compiled('worker')
  return [US, ...JAVASCRIPT_PEERS].map((name) => ({ name, command: [process.execPath, worker, name] }))
}

export function jsonFrom<Result>([program, ...args]: string[]): Result {
  return JSON.parse(execFileSync(program, args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] })) as Result
}
