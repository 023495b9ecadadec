import { spawn, type ChildProcessByStdio } from 'node:child_process'
import { randomInt } from 'node:crypto'
import { once } from 'node:events'
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import type { Readable, Writable } from 'node:stream'
import { checkOutput, inputFor } from './inputs.js'
import { SCRATCH, US, reasonOf, type Entrant } from './processes.js'
import type { Workload } from './workloads.js'

/** One entrant on one workload. */
export interface Heat {
  entrant: Entrant
  work: Workload
}

export interface Measured {
  /** Microseconds for one call, turn by turn. There are none for a heat that was not run. */
  times: number[]
  outputBytes: number
}

const TURNS = 11
const OUTPUT_FILE = `${SCRATCH}/output.bin`

export async function inputFileFor(work: Workload): Promise<string> {
  const file = `${SCRATCH}/${work.id}-${work.count}.bin`
  writeFileSync(file, await inputFor(work))
  return file
}

class Worker {
  private readonly entrant: Entrant
  private readonly work: Workload
  private readonly inputFile: string
  private readonly child: ChildProcessByStdio<Writable, Readable, Readable>
  private readonly lines: AsyncIterator<string>
  private readonly closed: Promise<unknown>
  private errors = ''

  constructor({ entrant, work }: Heat, inputFile: string) {
    const [program, ...args] = entrant.command
    this.entrant = entrant
    this.work = work
    this.inputFile = inputFile
    this.child = spawn(program, [...args, JSON.stringify(work), inputFile, OUTPUT_FILE])
    this.child.stderr.on('data', (chunk: Buffer) => (this.errors += chunk.toString()))
    this.lines = createInterface({ input: this.child.stdout })[Symbol.asyncIterator]()
    this.closed = once(this.child, 'close')
  }

  /** False if the entrant does not do this work, or cannot on this Node. */
  async warmUp(): Promise<boolean> {
    try {
      if ((await this.line()) !== 'true') return false
      for (const end = Date.now() + this.entrant.warmUpMs; Date.now() < end;) await this.sample()
      return true
    } catch (error) {
      console.error((error as Error).message)
      return false
    }
  }

  async sample(): Promise<number> {
    this.child.stdin.write('\n')
    return Number(await this.line())
  }

  /** Gives the size of the output. */
  async finish(): Promise<number> {
    rmSync(OUTPUT_FILE, { force: true })
    this.child.stdin.end()
    await this.closed
    const output = readFileSync(OUTPUT_FILE)
    checkOutput(this.work, readFileSync(this.inputFile), output)
    return output.length
  }

  private async line(): Promise<string> {
    const { value, done } = await this.lines.next()
    if (!done) return value
    await this.closed
    throw new Error(`${this.entrant.name} failed: ${reasonOf({ stderr: this.errors, message: this.errors })}`)
  }
}

/** A process goes on collecting garbage after its turn, so in a fixed order the same one would always pay for that. */
function shuffled<Item>(items: Iterable<Item>): Item[] {
  const result: Item[] = []
  for (const item of items) result.splice(randomInt(result.length + 1), 0, item)
  return result
}

/** Each heat has a process of its own. They take short turns, one at a time, and each one's output is checked. */
export async function measure(heats: readonly Heat[], rounds: number): Promise<Measured[]> {
  const inputFiles: string[] = []
  for (const { work } of heats) inputFiles.push(await inputFileFor(work))
  const results = heats.map((): Measured => ({ times: [], outputBytes: 0 }))
  for (let round = 0; round < rounds; round++) {
    const workers = new Map<Worker, Measured>()
    for (const [index, heat] of heats.entries()) {
      if (heat.work.isBuilt && !heat.entrant.command.includes(US)) continue
      if (round > 0 && results[index].times.length === 0) continue
      const worker = new Worker(heat, inputFiles[index])
      if (await worker.warmUp()) workers.set(worker, results[index])
    }
    for (let turn = 0; turn < TURNS; turn++)
      for (const [worker, { times }] of shuffled(workers)) times.push(await worker.sample())
    for (const [worker, result] of workers) result.outputBytes = await worker.finish()
  }
  return results
}
