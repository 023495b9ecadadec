const WARM_UP_MS = 400
const SAMPLE_MS = 60
const SAMPLES = 9

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1]
}

/** The median time of a call in microseconds, over samples that are long enough to include garbage collection. */
export async function time<Result>(run: () => Result | Promise<Result>): Promise<{ micros: number; result: Result }> {
  const first = run()
  let result = await first
  const isAsync = first instanceof Promise
  const sample = async (calls: number): Promise<number> => {
    const start = performance.now()
    if (isAsync) for (let call = 0; call < calls; call++) result = await run()
    else for (let call = 0; call < calls; call++) result = run() as Awaited<Result>
    return (performance.now() - start) / calls
  }

  let calls = 1
  for (const end = performance.now() + WARM_UP_MS; performance.now() < end;) {
    calls = Math.min(calls * 4, Math.ceil(SAMPLE_MS / (await sample(calls))))
  }
  const samples: number[] = []
  while (samples.length < SAMPLES) samples.push(await sample(calls))
  return { micros: median(samples) * 1000, result }
}
