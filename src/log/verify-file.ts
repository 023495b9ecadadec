// What can be checked of a file without the files beside it.

import { CONTROL_RECORD_TYPES } from '../facts/enums.js'
import { endsInZeros, type Entries } from './binary-files.js'
import { entriesOfFile } from './entries.js'
import { readEpochs } from './epoch-check.js'
import { DamageError, type FileSource } from './file.js'
import type { Findings } from './findings.js'
import type { FileName } from './layout.js'
import { controlTypeIn } from './records.js'
import type { Segments } from './segment.js'

type NamedFile = { name: string; path: FileSource; kind: FileName['kind'] }

/** The fields that rise from each entry to the next. */
const ORDERS: Partial<Record<string, string[]>> = {
  index: ['offset', 'position'],
  timeindex: ['timestamp', 'offset'],
  txnindex: ['lastOffset'],
}

function checkBatches(findings: Findings, { name, path, kind }: NamedFile, segments: Segments): void {
  const isSnapshot = kind === 'checkpoint'
  let [nextOffset, isWhole] = [0n, true]
  let firstType: number | undefined
  let lastType: number | undefined
  for (const item of segments.itemsOf(path)) {
    const { position, size } = item
    if ('batch' in item) {
      const { baseOffset, control } = item.batch
      if (baseOffset < nextOffset || (isSnapshot && isWhole && baseOffset > nextOffset))
        findings.damage(
          name,
          `the batch at byte ${position} starts at offset ${baseOffset}, where ${nextOffset} is next`,
        )
      nextOffset = item.batch.nextOffset
      lastType = control ? controlTypeIn(item.records) : undefined
      if (position === 0) firstType = lastType
    } else if ('problem' in item) {
      findings.add(item.cause === 'limit' ? 'warning' : 'damage', name, `at byte ${position}, ${item.problem}`)
      isWhole = false
    } else if (isSnapshot) findings.damage(name, `the last ${size} bytes are zeros`)
  }
  if (!isSnapshot || !isWhole) return
  if (firstType !== CONTROL_RECORD_TYPES.snapshot_header)
    findings.damage(name, 'the snapshot does not start with its header')
  else if (lastType !== CONTROL_RECORD_TYPES.snapshot_footer)
    findings.damage(name, 'the snapshot is cut off before its footer')
}

/** An index that is not trimmed may keep entries from before a truncation. */
function checkOrder(entries: Entries<Record<string, bigint | number>>, fields: string[] = []): void {
  let before: Record<string, bigint | number> | undefined
  for (let [step, number] = [entries.next(), 1]; !step.done; step = entries.next(), number++) {
    const entry = step.value
    if (before && fields.some((field) => entry[field] <= before![field]) && !endsInZeros(entries))
      throw new DamageError(`entry ${number} is not after the one before it`)
    before = entry
  }
}

export function verifyAlone(findings: Findings, file: NamedFile, segments: Segments): void {
  const { name, path, kind } = file
  findings.attempt(name, () => {
    if (typeof path === 'number' || kind === undefined || kind === 'log' || kind === 'checkpoint')
      checkBatches(findings, file, segments)
    else if (kind === 'leader-epoch-checkpoint') readEpochs(path)
    else checkOrder(entriesOfFile(path, kind) as Entries<never>, ORDERS[kind])
  })
}
