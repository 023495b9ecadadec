import { concat } from '../codec/bytes.js'

/** `start` has at least `length` bytes, unless the stream is shorter. `chunks` is still the whole stream. */
export async function peekChunks(
  source: AsyncGenerator<Uint8Array>,
  length: number,
): Promise<{ start: Uint8Array; chunks: AsyncGenerator<Uint8Array> }> {
  let start = new Uint8Array(0)
  for (let next; start.length < length && !(next = await source.next()).done;) start = concat([start, next.value])
  async function* chunks(): AsyncGenerator<Uint8Array> {
    yield start
    yield* source
  }
  return { start, chunks: chunks() }
}
