import { execFileSync, spawnSync } from 'node:child_process'
import { copyFileSync, existsSync, mkdirSync } from 'node:fs'
import { delimiter, dirname, resolve } from 'node:path'
import { build } from 'rolldown'
import { NEWEST, distribution, missingTools, run } from '../scripts/kafka/jars.js'

export const SCRATCH = resolve('.cache/bench')
export const US = 'kafka-wire'
export const JAVASCRIPT_PEERS = ['@platformatic/kafka', 'kafka-ts', 'kafkajs']

/** A heap that is still growing would time the kernel's page faults. */
const JVM_FLAGS = ['-XX:+UseSerialGC', '-Xms512m', '-Xmx512m', '-XX:+AlwaysPreTouch']

/** A program that speaks the protocol of `worker.ts`. */
export interface Entrant {
  name: string
  command: string[]
  warmUpMs: number
}

export function installPeers(): void {
  mkdirSync(SCRATCH, { recursive: true })
  if (existsSync('bench/peers/node_modules')) return
  execFileSync('npm', ['ci', '--ignore-scripts'], { cwd: 'bench/peers', stdio: ['ignore', 'ignore', 'inherit'] })
}

/** Plain JavaScript, so that no loader stands between the clock and the code. */
export async function compiled(name: string): Promise<string> {
  const file = `${SCRATCH}/${name}.js`
  await build({ input: `bench/${name}.ts`, platform: 'node', external: /^kafka-wire/, output: { file } })
  return file
}

export async function javascriptEntrants(): Promise<Entrant[]> {
  const worker = await compiled('worker')
  return [US, ...JAVASCRIPT_PEERS].map((name) => ({ name, command: [process.execPath, worker, name], warmUpMs: 1500 }))
}

/** Another checkout of this package, which has been built. A worker inside it finds that one by the package's name. */
export async function baselineEntrant(folder: string): Promise<Entrant> {
  const worker = resolve(folder, '.cache/bench/worker.js')
  mkdirSync(dirname(worker), { recursive: true })
  copyFileSync(await compiled('worker'), worker)
  return { name: 'the baseline', command: [process.execPath, worker, US], warmUpMs: 1500 }
}

/** Java's kafka-clients and franz-go, where their tools are installed. */
export function compiledEntrants(javaClass = 'JavaWorker', goFolder = ''): Entrant[] {
  const entrants: Entrant[] = []
  const missing = missingTools()
  if (missing === undefined) {
    const jars = `${distribution(NEWEST)}/*`
    run('javac', ['-proc:none', '-classpath', jars, '-d', SCRATCH, `bench/contenders/${javaClass}.java`])
    entrants.push({
      name: 'Java',
      command: ['java', ...JVM_FLAGS, '-classpath', SCRATCH + delimiter + jars, javaClass],
      warmUpMs: 2000,
    })
  } else console.error(`Java is left out: it ${missing}`)
  if (spawnSync('go', ['version']).status === 0) {
    const program = `${SCRATCH}/franz-go${goFolder}`
    run('go', ['build', '-o', program, `./${goFolder}`], 'bench/contenders/franz-go')
    entrants.push({ name: 'franz-go', command: [program], warmUpMs: 300 })
  } else console.error('franz-go is left out: it needs Go')
  return entrants
}

/** Runs a program to its end, and gives the JSON of its last line. */
export function jsonFrom<Result>(args: string[]): Result {
  const output = execFileSync(process.execPath, args, { encoding: 'utf8', stdio: 'pipe', timeout: 300_000 })
  return JSON.parse(output.trim().split('\n').at(-1)!) as Result
}

export function reasonOf(error: unknown): string {
  const { stderr, message } = error as { stderr?: string; message: string }
  return /^\w*Error.*/m.exec(stderr ?? '')?.[0] ?? message
}
