import { printable } from '../codec/describe.js'
import { checkArray, checkObject } from '../codec/values.js'
import { explanationOf, isTrouble, type ProbeCheck, type ProbeReport } from './report.js'

/** Details hold a broker's text. XML 1.0 has no way to write most control characters, so they are spelled out. */
function escaped(text: string): string {
  return printable(text)
    .replace(/[\ufffe\uffff]/g, (char) => `\\u{${char.charCodeAt(0).toString(16)}}`)
    .replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`)
}

function elementOf(check: ProbeCheck): 'failure' | 'error' | 'skipped' | undefined {
  if (check.status === 'passed') return undefined
  if (check.status === 'skipped' || check.expectedToFail) return 'skipped'
  return check.status === 'failed' ? 'failure' : 'error'
}

function counts(checks: readonly ProbeCheck[]): string {
  const count = (element: string): number => checks.filter((check) => elementOf(check) === element).length
  return `tests="${checks.length}" failures="${count('failure')}" errors="${count('error')}" skipped="${count('skipped')}"`
}

function testCase(check: ProbeCheck): string {
  const start = `    <testcase classname="${escaped(check.api)}" name="${escaped(check.name)}"`
  const element = elementOf(check)
  if (element === undefined) return `${start}/>`
  const message = (isTrouble(check) && check.expectedToFail ? 'expected failure: ' : '') + (check.detail ?? '')
  const text = isTrouble(check) ? explanationOf(check).map(escaped).join('\n') : ''
  return `${start}>\n      <${element} message="${escaped(message)}">${text}</${element}>\n    </testcase>`
}

/**
 * A probe's report as JUnit XML, with a suite for each API. A failed check is a `failure`, a blocked one an `error`, and
 * an expected failure is `skipped`. A broker's text is escaped, and its control characters are spelled out.
 */
export function junitXml(report: ProbeReport): string {
  const checks = checkArray('report.checks', checkObject('report', report).checks)
  const suites = [...new Set(checks.map(({ api }) => api))].flatMap((api) => {
    const own = checks.filter((check) => check.api === api)
    return [`  <testsuite name="${escaped(api)}" ${counts(own)}>`, ...own.map(testCase), '  </testsuite>']
  })
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites name="kafka-wire probe" ${counts(checks)}>`,
    ...suites,
    '</testsuites>',
    '',
  ].join('\n')
}
