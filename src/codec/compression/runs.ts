// The two operations of snappy, LZ4 and zstd: copying literals, and copying a match. Their callers have checked the bounds.

/** A longer run is moved by the runtime, and a shorter one by a loop. */
export const LONG_RUN = 48

export function copyRun(input: Uint8Array, from: number, output: Uint8Array, to: number, length: number): void {
  if (length >= LONG_RUN) output.set(input.subarray(from, from + length), to)
  else for (let index = 0; index < length; index++) output[to + index] = input[from + index]
}

/** Copies up to three bytes more than `length`, for which both sides need room. */
export function copyWords(input: DataView, from: number, output: DataView, to: number, length: number): void {
  for (let index = 0; index < length; index += 4) output.setInt32(to + index, input.getInt32(from + index, true), true)
}

/** Copies from `distance` bytes back. The source may overlap the destination. */
export function repeatRun(output: Uint8Array, to: number, distance: number, length: number): void {
  const from = to - distance
  const end = to + length
  if (length < LONG_RUN) {
    for (; to < end; to++) output[to] = output[to - distance]
    return
  }
  // Each pass doubles the stretch that is known.
  while (to < end) {
    const run = Math.min(to - from, end - to)
    output.copyWithin(to, from, from + run)
    to += run
  }
}
