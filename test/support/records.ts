import { encodeBatch, encodeControlBatch } from 'kafka-wire'
import { crc32c } from 'kafka-wire/codec'
import { loadZstd } from 'kafka-wire/zstd'
import { joined, viewOf } from './bytes.js'

export const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd']
export const FORMATS = [0, 1, 2].flatMap((magic) =>
  CODECS.filter((compression) => magic === 2 || compression !== 'zstd').map((compression) => ({ magic, compression })),
)

const loadedZstd = await loadZstd()
function runtimeWritesZstd() {
  try {
    return encodeBatch([{}], { compression: 'zstd' }).length > 0
  } catch {
    return false
  }
}
export const writesZstd = runtimeWritesZstd()

/** What to pass as `compression` on this runtime. */
export const writable = (name) => (name === 'zstd' && !writesZstd ? loadedZstd : name)

/** Records in their decoded form, with nulls, empties, gaps and times out of order, as far as the magic has them. */
export function sampleRecords(random, magic, count, baseOffset = 0n) {
  const data = () =>
    random.pick([() => null, () => random.bytes(random.below(20)), () => random.prose(random.below(3000))])()
  let offset = baseOffset - 1n
  return random.list(count, (index) => ({
    offset: (offset += index > 0 && random.chance(0.2) ? BigInt(2 + random.below(300)) : 1n),
    timestamp:
      magic === 0 ? -1n : random.pick([0n, 1787086231121n, 1787086231121n + BigInt(random.below(1e6)), 2n ** 62n]),
    key: data(),
    value: data(),
    headers: magic < 2 ? [] : random.list(random.below(3), () => ({ key: random.text(), value: data() })),
  }))
}

/** A batch with its length and CRC mended, after a test has changed it. */
export function mended(batch) {
  viewOf(batch).setInt32(8, batch.length - 12)
  viewOf(batch).setUint32(17, crc32c(batch.subarray(21)))
  return batch
}

/** A batch of magic 2 around bytes that a test compressed itself. */
export function batchAround(compressed, compression, recordCount = 1) {
  const batch = joined(encodeBatch([{}]).subarray(0, 61), compressed)
  batch[22] = CODECS.indexOf(compression)
  viewOf(batch).setInt32(57, recordCount)
  return mended(batch)
}

export const txnData = (baseOffset, producerId = 7) =>
  encodeBatch([{ value: 'v' }], { baseOffset, producerId, producerEpoch: 0, firstSequence: 0, transactional: true })
export const marker = (outcome, baseOffset, producerId = 7) =>
  encodeControlBatch(outcome, { baseOffset, producerId, producerEpoch: 0 })

/** What compaction leaves of a batch whose records are all gone. */
export function emptied(batch) {
  const header = batch.slice(0, 61)
  viewOf(header).setInt32(57, 0)
  return mended(header)
}
