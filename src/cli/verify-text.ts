// How the results of `dump --verify` are shown.

import { printable } from '../codec/describe.js'
import type { LogReport, VerifyResult } from '../log/index.js'
import { color, counted, print, printJson, timeText, withFlagHint } from './output.js'

function lineOf(result: VerifyResult): string {
  if (result.type === 'partition') {
    const { folder, ok, segments, records, firstOffset, logEndOffset } = result
    const offsets =
      logEndOffset > firstOffset ? `offsets ${firstOffset}-${logEndOffset - 1n}` : `next offset ${logEndOffset}`
    const facts = `${counted(segments, 'segment')}, ${counted(records, 'record')}, ${offsets}`
    return `${ok ? color.green('ok     ') : color.red('FAILED ')} ${color.bold(printable(folder))}: ${facts}`
  }
  if (result.type === 'openTransaction') {
    const { folder, producerId, producerEpoch, firstOffset, records, timestamp } = result
    const facts = `from offset ${firstOffset}, with ${counted(records, 'record')}, last at ${timeText(timestamp)}`
    return `${color.cyan('open   ')} ${printable(folder)}: a transaction of producer ${producerId} epoch ${producerEpoch} ${facts}`
  }
  const label = { damage: color.red('damage '), unreadable: color.red('unread '), warning: color.yellow('warning') }
  return `${label[result.type]} ${printable(`${result.file}: ${result.message}`)}`
}

export function printResult(given: VerifyResult, json: boolean | undefined): void {
  const result = 'message' in given ? { ...given, message: withFlagHint(given.message) } : given
  // Set at once, since a reader such as `head` may end the command early.
  if (result.type === 'damage' || result.type === 'unreadable') process.exitCode = 1
  if (json) printJson(result, true)
  else print(lineOf(result))
}

export function printTotals(report: LogReport, json: boolean | undefined): void {
  const { ok, findings } = report
  const [partitions, openTransactions] = [report.partitions.length, report.openTransactions.length]
  const [damage, unreadable, warnings] = ['damage', 'unreadable', 'warning'].map(
    (type) => findings.filter((finding) => finding.type === type).length,
  )
  if (json) return printJson({ type: 'summary', ok, partitions, damage, unreadable, warnings, openTransactions }, true)
  const parts = [
    damage > 0 ? `Damage in ${counted(damage, 'place')}` : ok ? 'No damage' : 'Not all was checked',
    unreadable > 0 && `${counted(unreadable, 'file')} unread`,
    partitions > 1 && counted(partitions, 'partition'),
    warnings > 0 && counted(warnings, 'warning'),
    openTransactions > 0 && counted(openTransactions, 'open transaction'),
  ]
  print(color.bold(`${parts.filter(Boolean).join(', ')}.`))
}
