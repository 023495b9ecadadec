import { int32LittleEndianAt } from '../bytes.js'

const KAFKA_SEED = 0x9747b28c
const MULTIPLIER = 0x5bd1e995

/** MurmurHash2 with Kafka's seed, as a signed int32. */
export function murmur2(bytes: Uint8Array): number {
  let hash = KAFKA_SEED ^ bytes.length
  let at = 0
  for (; at + 4 <= bytes.length; at += 4) {
    const word = Math.imul(int32LittleEndianAt(bytes, at), MULTIPLIER)
    hash = Math.imul(hash, MULTIPLIER) ^ Math.imul(word ^ (word >>> 24), MULTIPLIER)
  }
  if (at < bytes.length) {
    for (let shift = 0; at < bytes.length; at++, shift += 8) hash ^= bytes[at] << shift
    hash = Math.imul(hash, MULTIPLIER)
  }
  hash = Math.imul(hash ^ (hash >>> 13), MULTIPLIER)
  return hash ^ (hash >>> 15)
}
