import { writeFileSync } from 'node:fs'
import { Command } from 'commander'
import { messageOf } from '../../common/message-of.js'
import { junitXml } from '../../probe/junit.js'
import { checkPatterns } from '../../probe/plan.js'
import { probe as runProbe } from '../../probe/probe.js'
import { explanationOf, isTrouble, type ProbeCheck, type ProbeReport } from '../../probe/report.js'
import { brokerFlag, configFlag, jsonFlag, type BrokerFlags, type OutputFlags } from '../arguments.js'
import { brokerOptionsOf } from '../command-config.js'
import { color, complain, print, printJson, progress } from '../output.js'
import { stopSignal } from '../stop-signal.js'
import { UsageError } from '../usage-error.js'

interface ProbeFlags extends BrokerFlags, OutputFlags {
  only?: string[]
  skip?: string[]
  expectedFailures?: string[]
  quick?: boolean
  junit?: string
}

const PAINT = { failed: color.red, blocked: color.yellow, passed: color.green, skipped: color.dim }
const WORST_FIRST = Object.keys(PAINT) as ProbeCheck['status'][]

function tally(checks: readonly ProbeCheck[]): string {
  const counts = WORST_FIRST.map(
    (status) => [checks.filter((check) => check.status === status).length, status] as const,
  )
  return counts
    .filter(([count]) => count > 0)
    .map((pair) => pair.join(' '))
    .join(', ')
}

function printReport({ checks }: ProbeReport): void {
  for (const api of new Set(checks.map((check) => check.api))) {
    const own = checks.filter((check) => check.api === api)
    const worst = WORST_FIRST.find((status) => own.some((check) => check.status === status))!
    const versions = own.flatMap(({ version }) => version ?? [])
    const range =
      versions.length === 0 ? '' : `v${[...new Set([Math.min(...versions), Math.max(...versions)])].join('-')}`
    print(`${PAINT[worst](worst.padEnd(7))}  ${api.padEnd(24)} ${range.padEnd(6)} ${color.dim(tally(own))}`)
    for (const check of own) {
      const { name, status, expectedToFail } = check
      const [detail, ...exchange] = explanationOf(check)
      const mark = expectedToFail && isTrouble(check) ? ' (expected)' : ''
      if (status !== 'passed') print(`           ${PAINT[status](name)}${mark}: ${detail}`)
      else if (expectedToFail) print(`           ${PAINT[status](name)}: passed, though it is expected to fail`)
      if (!expectedToFail) for (const line of exchange) print(`             ${color.dim(line)}`)
    }
  }
  const expected = checks.filter((check) => check.expectedToFail && isTrouble(check)).length
  print(`\n${tally(checks)}${expected > 0 ? `; ${expected} expected to fail` : ''}`)
}

/** Runs a step that fails only for a wrong flag. */
function orUsageError(step: () => unknown, prefix = ''): void {
  try {
    step()
  } catch (error) {
    throw new UsageError(prefix + messageOf(error))
  }
}

export const probe = new Command('probe')
  .addOption(brokerFlag())
  .addOption(configFlag())
  .option('--only <pattern...>', 'run only these checks: names or APIs, with * for any text')
  .option('--skip <pattern...>', 'report these checks as skipped')
  .option('--expected-failures <pattern...>', 'let these checks fail, with exit status 0')
  .option('--quick', "skip the checks that wait for one of the broker's timeouts")
  .option('--junit <file>', 'also write the report as JUnit XML')
  .addOption(jsonFlag())
  .addHelpText(
    'after',
    `\nExample:\n  kafka-wire probe -b 127.0.0.1:9092 --quick --only Fetch 'Offset*' --junit probe.xml`,
  )
  .action(async (flags: ProbeFlags) => {
    const { servers, options } = brokerOptionsOf(flags)
    const { only, skip, expectedFailures, quick, junit } = flags
    for (const [flag, patterns] of Object.entries({ only, skip, 'expected-failures': expectedFailures }))
      orUsageError(() => checkPatterns(`--${flag}`, patterns))
    // A file that cannot be written is reported before the run, and an earlier run's report does not outlive a failure.
    if (junit !== undefined) orUsageError(() => writeFileSync(junit, ''), '--junit: ')
    const report = await runProbe(servers, {
      ...options,
      ...{ only, skip, expectedFailures, quick },
      signal: stopSignal(),
      onProgress: (done, total) => progress(`${done} of ${total} checks`),
    })
    progress(undefined)
    if (junit !== undefined) writeFileSync(junit, junitXml(report))
    if (flags.json) printJson(report, true)
    else printReport(report)
    if (report.leftBehind.length > 0) complain(`could not remove ${report.leftBehind.join(', ')}`)
    if (!report.ok) process.exitCode = 1
  })
