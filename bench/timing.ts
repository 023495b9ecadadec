const SAMPLE_MICROS = 25_000

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1]
}

/** How many times longer `slower` took, turn by turn. A shared machine changes speed, and this cancels that. */
export function medianRatio(slower: readonly number[], faster: readonly number[]): number {
  return median(faster.map((time, turn) => slower[turn] / time))
}

/** A function of its own, so that the loop adds as little as it can. */
function repeat<Result>(run: () => Result, calls: number, last: Result): Result {
  for (let call = 0; call < calls; call++) last = run()
  return last
}

/** Times a call in samples that grow to 25 ms, which is long enough to include garbage collection. */
export class Sampler<Result> {
  last: Result | undefined
  private readonly run: () => Result | Promise<Result>
  private calls = 1

  constructor(run: () => Result | Promise<Result>) {
    this.run = run
  }

  /** Microseconds for one call. */
  async sample(): Promise<number> {
    const { calls, run } = this
    const start = performance.now()
    const first = run()
    if (first instanceof Promise) {
      this.last = await first
      for (let call = 1; call < calls; call++) this.last = await run()
    } else this.last = repeat(run as () => Result, calls - 1, first)
    const micros = ((performance.now() - start) * 1000) / calls
    this.calls = Math.min(calls * 8, Math.ceil(SAMPLE_MICROS / micros))
    return micros
  }
}

/** Samples some calls of this process in turns, after a warm-up. */
export async function inTurns(runs: readonly (() => unknown)[], turns = 21): Promise<number[][]> {
  const samplers = runs.map((run) => new Sampler(run))
  const samples = runs.map((): number[] => [])
  for (let turn = 0; turn < 2 * turns; turn++) {
    for (const [index, sampler] of samplers.entries()) samples[index].push(await sampler.sample())
  }
  return samples.map((all) => all.slice(turns))
}
