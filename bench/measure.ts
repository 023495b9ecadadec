import { spawn, type ChildProcessByStdio } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import type { Readable, Writable } from 'node:stream'
import { checkOutput, inputFor } from './inputs.js'
import { SCRATCH, type Entrant } from './processes.js'
import type { Workload } from './workloads.js'

export interface Measurement {
  /** Microseconds for one call, turn by turn. */
  samples: number[]
  /** How far the process's peak memory rose during the work. Only JavaScript workers tell. */
  addedBytes?: number
}

const TURNS = 11
const INPUT_FILE = `${SCRATCH}/input.bin`
const OUTPUT_FILE = `${SCRATCH}/output.bin`

class Worker {
  readonly entrant: Entrant
  private readonly child: ChildProcessByStdio<Writable, Readable, Readable>
  private readonly lines: AsyncIterator<string>
  private readonly closed: Promise<unknown>
  private errors = ''

  constructor(entrant: Entrant, work: Workload) {
    const [program, ...args] = entrant.command
    this.entrant = entrant
    this.child = spawn(program, [...args, JSON.stringify(work), INPUT_FILE, OUTPUT_FILE])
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

  async finish(): Promise<{ output: Uint8Array; addedBytes?: number }> {
    rmSync(OUTPUT_FILE, { force: true })
    this.child.stdin.end()
    const { value } = await this.lines.next()
    await this.closed
    return { output: readFileSync(OUTPUT_FILE), addedBytes: value === undefined ? undefined : Number(value) }
  }

  private async line(): Promise<string> {
    const { value, done } = await this.lines.next()
    if (!done) return value
    await this.closed
    throw new Error(`${this.entrant.name} failed: ${/^\w*Error.*/m.exec(this.errors)?.[0] ?? this.errors}`)
  }
}

/** Each entrant runs in a process of its own. They take short turns, one at a time, and each one's output is checked. */
export async function measure(
  work: Workload,
  entrants: readonly Entrant[],
  rounds: number,
): Promise<Map<string, Measurement>> {
  const input = await inputFor(work)
  writeFileSync(INPUT_FILE, input)
  const results = new Map<string, Measurement>()
  for (let round = 0; round < rounds; round++) {
    const workers: Worker[] = []
    for (const entrant of entrants) {
      if (round > 0 && !results.has(entrant.name)) continue
      const worker = new Worker(entrant, work)
      if (!(await worker.warmUp())) continue
      workers.push(worker)
      if (round === 0) results.set(entrant.name, { samples: [] })
    }
    for (let turn = 0; turn < TURNS; turn++) {
      for (const worker of workers) results.get(worker.entrant.name)!.samples.push(await worker.sample())
    }
    for (const worker of workers) {
      const { output, addedBytes } = await worker.finish()
      checkOutput(work, input, output)
      results.get(worker.entrant.name)!.addedBytes = addedBytes
    }
  }
  return results
}
