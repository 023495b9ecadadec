import { Command, InvalidArgumentError, Option } from 'commander'
import { printable, quote } from '../../codec/describe.js'
import { EncodeError } from '../../codec/errors.js'
import { entryKindOf, readEntries, readLog, verifyLog, type LogFinding } from '../../log/index.js'
import { jsonFlag, repeatable, secretsFlag, type OutputFlags } from '../arguments.js'
import { budget, budgetFlag } from '../budget.js'
import { writeJson } from '../json-writer.js'
import { color, complain, note, showReadProgress, timeText, withFlagHint, writeJsonLine } from '../output.js'
import { writeBatchJson, writeBatchText } from '../record-text.js'
import { write } from '../stdio.js'
import { UsageError } from '../usage-error.js'
import { printResult, printTotals } from '../verify-text.js'
import { Warnings } from '../warnings.js'

const STDIN = 0

type Range = Partial<Record<'fromOffset' | 'toOffset' | 'fromTime' | 'toTime', bigint>>

interface Flags extends OutputFlags, Range {
  topic?: string
  key?: string[]
  keyHex?: Buffer[]
  verify?: boolean
}

function parseOffset(text: string): bigint {
  if (/^\d{1,19}$/.test(text) && BigInt(text) < 2n ** 63n) return BigInt(text)
  throw new InvalidArgumentError('It must be a whole number, from 0 up.')
}

export function parseTime(text: string): bigint {
  // Such a time would be in the first months of 1970.
  if (/^\d{4}$|^\d{8}$|^\d{10}$/.test(text))
    throw new InvalidArgumentError(
      'It could be a date, seconds or milliseconds. Write it as 2025-01-31T09:30Z, or in milliseconds with 13 digits.',
    )
  if (/^\d{1,18}$/.test(text)) return BigInt(text)
  const match = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i.exec(text)
  const [, day, clock, zone] = match ?? []
  if (clock !== undefined && zone === undefined)
    throw new InvalidArgumentError('It needs a time zone: add Z for UTC, or an offset such as +02:00.')
  const time = Date.parse(`${day}T${clock?.replace(',', '.') ?? '00:00'}${zone?.toUpperCase() ?? 'Z'}`)
  // `Date` takes 30 February for a day in March.
  if (!Number.isNaN(time) && new Date(day).toISOString().startsWith(day)) return BigInt(time)
  throw new InvalidArgumentError('It must be a time such as 2025-01-31T09:30Z, or milliseconds since 1970.')
}

function parseHexKey(text: string): Buffer {
  const digits = /^(?:0x)?((?:[\da-f]{2})*)$/i.exec(text)?.[1]
  if (digits === undefined) throw new InvalidArgumentError('It must be pairs of hex digits.')
  return Buffer.from(digits, 'hex')
}

function rangeOf({ fromOffset, toOffset, fromTime, toTime }: Flags): Range {
  if (fromOffset !== undefined && toOffset !== undefined && fromOffset > toOffset)
    throw new UsageError('--from-offset is after --to-offset')
  if (fromTime !== undefined && toTime !== undefined && fromTime > toTime)
    throw new UsageError('--from-time is after --to-time')
  return { fromOffset, toOffset, fromTime, toTime }
}

function printFinding({ type, file, message, skipped }: LogFinding, json: boolean | undefined): void {
  const [where, error] = [file && `${file}: `, withFlagHint(message)]
  if (type === 'warning') return note(`warning: ${where}${message}`)
  if (skipped === undefined) return complain(where + message)
  const { position, size } = skipped
  if (json) writeJsonLine({ file: file || undefined, position, size, error })
  complain(`${where}at byte ${position}, ${error}; ${size} bytes are skipped`)
}

function printBatches(source: string | number, flags: Flags): void {
  const { topic, json, secrets, key = [], keyHex = [] } = flags
  const warnings = new Warnings(note)
  const batches = readLog(source, {
    ...budget,
    ...rangeOf(flags),
    topic,
    secrets,
    keys: key.length + keyHex.length > 0 ? [...key, ...keyHex] : undefined,
    onFinding: (finding) => printFinding(finding, json),
    onDeviation: (deviation, subject) => warnings.add(subject, deviation),
    onProgress: showReadProgress,
  })
  let file = ''
  for (const batch of batches) {
    if (!json && batch.file !== file) write(`${color.underline(printable((file = batch.file)))}\n`)
    if (json) writeBatchJson(batch)
    else writeBatchText(batch)
  }
  warnings.summarize()
}

function writeEntryLine(entry: object): void {
  Object.entries(entry).forEach(([key, value], index) => {
    write(`${index === 0 ? '' : '  '}${color.dim(`${printable(key)}:`)} `)
    if (typeof value === 'bigint') write(key === 'timestamp' ? timeText(value) : String(value))
    else if (typeof value === 'string' && /^[\w.-]+$/.test(value)) write(value)
    else writeJson(write, value)
  })
  write('\n')
}

function printEntries(path: string, flags: Flags): void {
  if (flags.key ?? flags.keyHex) throw new UsageError('that file has no keys to filter by')
  const onFinding = ({ type, message }: LogFinding): void =>
    type === 'warning' ? note(`warning: ${message}`) : complain(`${quote(path, 200)} is damaged: ${message}`)
  try {
    for (const entry of readEntries(path, { ...rangeOf(flags), onFinding }))
      (flags.json ? writeJsonLine : writeEntryLine)(entry)
  } catch (error) {
    throw error instanceof EncodeError ? new UsageError(error.reason) : error
  }
}

function run(path: string, flags: Flags): void {
  const source = path === '-' ? STDIN : path
  if (!flags.verify) return entryKindOf(path) ? printEntries(path, flags) : printBatches(source, flags)
  const report = verifyLog(source, {
    topic: flags.topic,
    maxDecompressedBytes: budget.maxDecompressedBytes,
    onResult: (result) => printResult(result, flags.json),
    onProgress: showReadProgress,
  })
  printTotals(report, flags.json)
}

export const dump = new Command('dump')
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
  .option('--key <text>', 'only records with this key; it may be repeated', repeatable(String))
  .option('--key-hex <hex>', 'the same for a key that is not text', repeatable(parseHexKey))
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
