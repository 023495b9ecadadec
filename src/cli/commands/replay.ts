import { Command } from 'commander'
import { SIGNATURE_BYTES, isCapture } from '../../capture/containers.js'
import { passedOverText } from '../../capture/passed-over.js'
import { printable, quote } from '../../codec/describe.js'
import { MAX_DELAY_MS } from '../../common/timers.js'
import { replay as runReplay } from '../../replay/replay.js'
import type { LeftOut, ReplayDifference, ReplayReport } from '../../replay/report.js'
import { brokerFlag, configFlag, integer, jsonFlag, type BrokerFlags, type OutputFlags } from '../arguments.js'
import { budget, budgetFlag } from '../budget.js'
import { brokerOptionsOf } from '../command-config.js'
import { openInput } from '../input.js'
import { color, counted, note, print, printJson, progress } from '../output.js'
import { UsageError } from '../usage-error.js'

interface Flags extends BrokerFlags, OutputFlags {
  allowDestructive?: boolean
  settleTimeout?: number
}

const REASONS: Record<LeftOut['reason'], string> = {
  DESTRUCTIVE: 'it deletes or reconfigures, which needs --allow-destructive',
  SECRET_HIDDEN: 'it was recorded without its secret',
  FROM_BROKER: 'a follower sent it',
  UNKNOWN_ID: 'it has a producer id or a session that no answer gave',
  UNREADABLE: 'it is malformed, or has an unknown API or version',
  NOT_CAPTURED: 'bytes are missing from the capture',
  TLS: 'it is encrypted',
}

function requestText({ time, client, clientId, correlationId, api, version }: ReplayDifference): string {
  const clock = new Date(time).toISOString().slice(11, -1)
  return `${clock}  ${client}  ${clientId === null ? 'null' : quote(clientId)} #${correlationId}  ${api} v${version}`
}

function differenceText({ path, topic, partition, recorded, replayed }: ReplayDifference): string {
  if (path === '') return `no answer: ${replayed as string}`
  const place = topic === undefined ? '' : ` (${topic}${partition === undefined ? '' : `-${partition}`})`
  const [was, is] = [recorded, replayed].map((value) => JSON.stringify(value) ?? 'nothing')
  return `${path}${place}: recorded ${was}, replayed ${is}`
}

function printReport({ compared, differences, leftOut }: ReplayReport): void {
  let heading: string | undefined
  for (const difference of differences) {
    if (heading !== requestText(difference)) print(color.bold((heading = requestText(difference))))
    print(`  ${printable(differenceText(difference))}`)
  }
  const counts = new Map<string, number>()
  for (const { api, reason } of leftOut) {
    const text = `${api ?? (reason === 'TLS' ? 'a connection' : 'a stretch of bytes')}: ${REASONS[reason]}`
    counts.set(text, (counts.get(text) ?? 0) + 1)
  }
  for (const [text, count] of counts) print(`${color.yellow('left out')} ${count} × ${text}`)
  const rest = leftOut.length > 0 ? `, ${leftOut.length} left out` : ''
  print(`${counted(compared, 'answer')} compared, ${counted(differences.length, 'difference')}${rest}`)
}

export const replay = new Command('replay')
  .argument('<file>', 'from --record or tcpdump, or - for stdin')
  .addOption(brokerFlag())
  .addOption(configFlag())
  .option('--allow-destructive', 'also send the requests that delete or reconfigure')
  .option(
    '--settle-timeout <ms>',
    'how long a write may take to become visible; 10000 by default',
    integer(0, MAX_DELAY_MS),
  )
  .addOption(budgetFlag())
  .addOption(jsonFlag())
  .addHelpText(
    'after',
    `
The exit code is 1 if an answer differs, or something was left out.

Example:
  kafka-wire replay session.pcapng -b 127.0.0.1:9092`,
  )
  .action(async (file: string, flags: Flags) => {
    const { servers, options } = brokerOptionsOf(flags)
    const { clientId: _, ...connectOptions } = options
    const { allowDestructive, settleTimeout: settleTimeoutMs } = flags
    const input = await openInput(file, SIGNATURE_BYTES)
    try {
      if (!isCapture(input.start)) throw new UsageError(`${quote(file, 200)} is no pcap or pcapng file`)
      note(
        `This writes to ${servers.join()} as the recorded clients did: topics, records, groups, offsets and transactions. ` +
          `Requests that delete or reconfigure are ${allowDestructive ? 'sent too' : 'left out'}.`,
      )
      const report = await runReplay(input.chunks, {
        ...connectOptions,
        ...{ bootstrapServers: servers, allowDestructive, settleTimeoutMs, maxElements: budget.maxElements },
        onProgress: (done, total) => progress(`${done} of ${total} requests`),
      })
      progress(undefined)
      if (flags.json) printJson(report, true)
      else printReport(report)
      for (const row of report.passedOver) note(`passed over ${passedOverText(row)}`)
      if (!report.ok) process.exitCode = 1
    } finally {
      input.close()
    }
  })
