import { readFileSync, writeFileSync } from 'node:fs'
import { checkOutput, inputFor } from './inputs.js'
import { SCRATCH, jsonFrom, type Entrant } from './processes.js'
import { median } from './timing.js'
import type { Workload } from './workloads.js'

export interface Measurement {
  micros: number
  peakBytes: number
}

function reasonOf(error: unknown): string {
  const { stderr, message } = error as { stderr?: string; message: string }
  return /^\w*Error.*/m.exec(stderr ?? '')?.[0] ?? message
}

/**
 * Runs each entrant in a process of its own, in turns, so that a busy moment hits them alike. Each output is checked.
 * An entrant that cannot do the work is left out, and one that cannot run here says why.
 */
export async function measure(
  work: Workload,
  entrants: readonly Entrant[],
  rounds: number,
): Promise<Map<string, Measurement>> {
  const [inputFile, outputFile] = [`${SCRATCH}/input.bin`, `${SCRATCH}/output.bin`]
  const input = await inputFor(work)
  writeFileSync(inputFile, input)
  const runs = new Map(entrants.map((entrant) => [entrant, [] as Measurement[]]))
  for (let round = 0; round < rounds; round++) {
    for (const [entrant, results] of runs) {
      let result: Measurement | null = null
      writeFileSync(outputFile, '')
      try {
        result = jsonFrom<Measurement | null>([...entrant.command, JSON.stringify(work), inputFile, outputFile])
      } catch (error) {
        console.error(`${entrant.name} cannot run ${work.id} here: ${reasonOf(error)}`)
      }
      if (result === null) {
        runs.delete(entrant)
        continue
      }
      checkOutput(work, input, readFileSync(outputFile), entrant.isBodyOnly ?? false)
      results.push(result)
    }
  }
  const middle = (results: Measurement[]): Measurement => ({
    micros: median(results.map(({ micros }) => micros)),
    peakBytes: median(results.map(({ peakBytes }) => peakBytes)),
  })
  return new Map([...runs].map(([{ name }, results]) => [name, middle(results)]))
}
