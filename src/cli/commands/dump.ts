import { statSync } from 'node:fs'
import { Command, Option } from 'commander'
import { nearest, quote } from '../../codec/describe.js'
import { jsonFlag, secretsFlag, type OutputFlags } from '../arguments.js'
import { budgetFlag } from '../budget.js'
import { DamageError, guarded } from '../dump/file.js'
import { parseHexKey, parseOffset, parseTime, type Filter } from '../dump/filter.js'
import { isPartitionFolder, listFolder, parsePartitionName, type Folder } from '../dump/layout.js'
import { printFile, printPartitions } from '../dump/print.js'
import { reportVerification } from '../dump/verify-report.js'
import { verifyFile, verifyPartitions } from '../dump/verify.js'
import { note } from '../output.js'
import { UsageError } from '../usage-error.js'

interface Flags extends OutputFlags, Omit<Filter, 'keys'> {
  topic?: string
  key?: Buffer[]
  keyHex?: Buffer[]
  verify?: boolean
}

function filterOf({ fromOffset, toOffset, fromTime, toTime, key = [], keyHex = [] }: Flags): Filter {
  if (fromOffset !== undefined && toOffset !== undefined && fromOffset > toOffset)
    throw new UsageError('--from-offset is after --to-offset')
  if (fromTime !== undefined && toTime !== undefined && fromTime > toTime)
    throw new UsageError('--from-time is after --to-time')
  const keys = [...key, ...keyHex]
  return { fromOffset, toOffset, fromTime, toTime, keys: keys.length > 0 ? keys : undefined }
}

/** The names of the partitions' folders in a data folder, or only '' for a partition's own. */
function partitionsIn(folder: Folder, topic: string | undefined): string[] {
  if (isPartitionFolder(folder)) return ['']
  const all = folder.folders.flatMap((name) => {
    const partition = parsePartitionName(name)
    return partition ? [{ name, ...partition }] : []
  })
  if (all.length === 0 && !folder.files.some(({ kind }) => kind === 'meta.properties'))
    throw new Error(`cannot read ${quote(folder.path, 200)}: it is a folder with no segments and no partitions`)
  const wanted = all.filter((partition) => (topic ?? partition.topic) === partition.topic)
  if (topic !== undefined && wanted.length === 0) {
    const meant = nearest(topic, [...new Set(all.map((partition) => partition.topic))])
    throw new Error(`the folder has no partition of ${quote(topic, 250)}${meant ? `; did you mean ${meant}?` : ''}`)
  }
  // A broker removes their files in any order.
  for (const { name, state } of wanted) if (state === 'delete') note(`${name} is skipped, since it was deleted`)
  return wanted.filter(({ state }) => state !== 'delete').map(({ name }) => name)
}

function run(path: string, flags: Flags): void {
  const { topic, json = false, secrets = false, verify } = flags
  const options = { topic, json, secrets, filter: filterOf(flags) }
  if (path !== '-' && guarded(path, () => statSync(path)).isDirectory()) {
    const folder = listFolder(path)
    const names = partitionsIn(folder, topic)
    if (verify) reportVerification(json, (emit) => verifyPartitions(folder, names, emit))
    else printPartitions(path, names, options)
  } else if (verify) reportVerification(json, (emit) => verifyFile(path, emit))
  else {
    try {
      printFile(path, options)
    } catch (error) {
      throw error instanceof DamageError ? new Error(`${quote(path, 200)} is damaged: ${error.message}`) : error
    }
  }
}

const collected =
  (parse: (text: string) => Buffer) =>
  (text: string, earlier: Buffer[] = []): Buffer[] => [...earlier, parse(text)]

export const dump = new Command('dump')
  .description("what a broker's files hold, and whether they are damaged")
  .argument('<path>', "a data folder, a partition's folder, any file in them, or - for a segment on stdin")
  .addOption(
    new Option(
      '--verify',
      'check the files against each other, list open transactions, and exit with 1 on damage',
    ).conflicts(['fromOffset', 'toOffset', 'fromTime', 'toTime', 'key', 'keyHex']),
  )
  .option('--from-offset <n>', 'the first offset to show', parseOffset)
  .option('--to-offset <n>', 'the last offset to show', parseOffset)
  .option('--from-time <time>', 'the earliest timestamp, as 2025-01-31T09:30Z or in milliseconds', parseTime)
  .option('--to-time <time>', 'the latest timestamp', parseTime)
  .option(
    '--key <text>',
    'only records with this key; it may be repeated',
    collected((text) => Buffer.from(text)),
  )
  .option('--key-hex <hex>', 'the same for a key that is not text', collected(parseHexKey))
  .option(
    '--topic <name>',
    "in a data folder, only this topic; elsewhere, whose records they are if the folder's name does not tell",
  )
  .addOption(budgetFlag())
  .addOption(jsonFlag())
  .addOption(secretsFlag())
  .addHelpText(
    'after',
    '\nExample:\n  kafka-wire dump data/orders-0 --from-offset 1200 --key order-17\n  kafka-wire dump data --verify',
  )
  .action(run)
