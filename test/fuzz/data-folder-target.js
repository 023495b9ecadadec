// The files of a data folder other than its segments, each alone, and then a partition's folder as a whole.

import assert from 'node:assert/strict'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { crc32c } from '../../src/codec/checksums/crc32c.js'
import { abortedTransactions, offsetEntries, producersOf, timeEntries } from '../../src/log/binary-files.js'
import { DamageError } from '../../src/log/file.js'
import { verifyLog } from '../../src/log/index.js'
import { entriesOfText } from '../../src/log/text-files.js'
import { TEXT_FILES, partitionFiles } from '../cli/small-folder.js'

const isOurs = (error) => error instanceof DamageError
const FILES = Object.entries(partitionFiles())
const seedsOf = (extension) => FILES.filter(([name]) => name.endsWith(extension)).map(([, bytes]) => bytes)
const numbered = (index, bytes) => Buffer.concat([Buffer.of(index), Buffer.from(bytes)])

function readerOf(bytes) {
  let done = 0
  return (target, at) => ((count) => ((done += count), count))(Buffer.from(bytes).copy(target, at, done))
}

const INDEXES = [
  ['.index', 8, offsetEntries],
  ['.timeindex', 12, timeEntries],
  ['.txnindex', 34, abortedTransactions],
]

/** The first byte picks the kind of index. */
const indexes = {
  seeds: () => INDEXES.flatMap(([extension], kind) => seedsOf(extension).map((bytes) => numbered(kind, bytes))),
  run(bytes) {
    const [, size, entriesOf] = INDEXES[(bytes[0] ?? 0) % INDEXES.length]
    assert.ok([...entriesOf(readerOf(bytes.subarray(1)), 5n)].length * size <= bytes.length)
  },
  isOurs,
}

/** A mutation seldom keeps the checksum right, so it is set anew. */
const producerSnapshots = {
  seeds: () => seedsOf('.snapshot'),
  run(bytes) {
    const copy = Buffer.from(bytes)
    if (copy.length >= 6) copy.writeUInt32BE(crc32c(copy.subarray(6)), 2)
    assert.equal(10 + [...producersOf(copy)].length * 46, bytes.length)
  },
  isOurs,
}

const TEXTS = Object.entries(TEXT_FILES)

const checkpoints = {
  seeds: () => TEXTS.map(([, text], kind) => numbered(kind, text)),
  run: (bytes) => entriesOfText(TEXTS[(bytes[0] ?? 0) % TEXTS.length][0], bytes.subarray(1)),
  isOurs,
}

let root

/** The first byte picks the file of a sound partition that the rest replaces. */
const partitionFolders = {
  seeds: () => FILES.map(([, bytes], index) => numbered(index, bytes)),
  run(bytes) {
    if (root === undefined) {
      root = mkdtempSync(join(tmpdir(), 'kafka-wire-'))
      process.on('exit', () => rmSync(root, { recursive: true, force: true }))
      mkdirSync(join(root, 'orders-0'))
      for (const [name, sound] of FILES) writeFileSync(join(root, 'orders-0', name), sound)
    }
    const [name, sound] = FILES[(bytes[0] ?? 0) % FILES.length]
    writeFileSync(join(root, 'orders-0', name), bytes.subarray(1))
    try {
      if (!verifyLog(root).ok) throw new DamageError()
    } finally {
      writeFileSync(join(root, 'orders-0', name), sound)
    }
  },
  isOurs,
}

export const DATA_FOLDER_TARGETS = { indexes, producerSnapshots, checkpoints, partitionFolders }
