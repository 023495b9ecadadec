// Damages a copy of a real data folder in seeded ways, and says what `--verify` made of each.

import { readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { scanBatches } from 'kafka-wire'
import { verifyLog } from 'kafka-wire/log'

export function verified(path) {
  const results = []
  verifyLog(path, { onResult: (result) => results.push(result) })
  return results
}

const CHANGES = {
  flip: (bytes, at, random) => ((bytes[at] ^= 1 << random.below(8)), bytes),
  garble: (bytes, at, random) => (bytes.set(random.bytes(Math.min(16, bytes.length - at)), at), bytes),
  zero: (bytes, at) => bytes.fill(0, at, Math.min(bytes.length, at + 512)),
  cut: (bytes, at) => bytes.subarray(0, at),
  append: (bytes, _, random) => Buffer.concat([bytes, random.bytes(1 + random.below(80))]),
  remove: () => undefined,
}

/** Each change is undone before the next is made. */
export function* mutations(root, names, random, count) {
  const files = names.flatMap((folder) =>
    readdirSync(join(root, folder))
      .filter((name) => !/\.(deleted|cleaned|swap|part|tmp)$/.test(name))
      .map((name) => ({ folder, name, kind: name.replace(/^[\d-]+\./, ''), path: join(root, folder, name) })),
  )
  const kinds = [...new Set(files.map(({ kind }) => kind))]
  while (count > 0) {
    const kind = random.pick([...kinds, 'log', 'log'])
    const file = random.pick(files.filter((one) => one.kind === kind))
    const [before, change] = [readFileSync(file.path), random.pick(['flip', 'flip', 'flip', ...Object.keys(CHANGES)])]
    // Most of a preallocated index is never read, by a broker or by us.
    if (before.length === 0 || before.length > 1e6) continue
    const at = random.below(before.length)
    const after = CHANGES[change](Buffer.from(before), at, random)
    if (after?.equals(before)) continue
    count--
    if (after === undefined) rmSync(file.path)
    else writeFileSync(file.path, after)
    const types = verified(join(root, file.folder)).map(({ type }) => type)
    writeFileSync(file.path, before)
    yield { ...file, change, at, before, after, verdict: ['damage', 'warning'].find((type) => types.includes(type)) }
  }
}

function rowsOf(bytes, size) {
  return Array.from({ length: bytes.length / size }, (_, index) => bytes.subarray(index * size, (index + 1) * size))
}

/** Whether a broker would still find every record through the changed index. */
function isUsableIndex({ kind, name, path, before, after }) {
  const size = kind === 'index' ? 8 : 12
  if (after.length % size > 0) return false
  const { batches } = scanBatches(readFileSync(path.replace(/\w+$/, 'log')))
  const batchAt = (row, at) => {
    const offset = BigInt(Number.parseInt(name) + row.readInt32BE(at))
    return batches.find(({ baseOffset, nextOffset }) => baseOffset <= offset && offset < nextOffset)
  }
  if (kind === 'index')
    return rowsOf(after, size).every((row) => {
      const start = row.readInt32BE(4)
      return batches.some(({ position }) => position === start) && start <= batchAt(row, 0)?.position
    })
  return (
    after.length === before.length &&
    rowsOf(after, size).every((row) => batchAt(row, 8)?.maxTimestamp === row.readBigInt64BE(0))
  )
}

/** The least that must be said of a change in a closed log that was never compacted, and starts at offset 0. */
export function leastVerdict(mutation) {
  const { kind, change, before, after } = mutation
  switch (kind) {
    case 'log':
      return 'damage'
    case 'snapshot':
      return change === 'remove' ? undefined : 'damage'
    case 'index':
    case 'timeindex':
      if (change === 'remove' || (kind === 'timeindex' && after.length === 0)) return 'warning'
      return isUsableIndex(mutation) ? undefined : 'damage'
    case 'txnindex': {
      // A follower's last stable offset may be a later one than its leader's, even one that begins a transaction.
      const withoutStable = (bytes) => Buffer.concat(rowsOf(bytes, 34).map((row) => row.subarray(0, 26)))
      return after?.length === before.length && withoutStable(after).equals(withoutStable(before))
        ? undefined
        : 'damage'
    }
    case 'leader-epoch-checkpoint':
      return String(after).split(/\s+/, 4).join() === String(before).split(/\s+/, 4).join() ? undefined : 'warning'
    case 'partition.metadata':
      // No checksum covers the id.
      return /^version:\s0\stopic_id:\s[\w-]{22}(\s|$)/.test(after) ? undefined : 'warning'
  }
  throw new Error(`no rule for ${kind}`)
}

export const isMissed = (mutation) =>
  [undefined, 'warning', 'damage'].indexOf(mutation.verdict) <
  [undefined, 'warning', 'damage'].indexOf(leastVerdict(mutation))
