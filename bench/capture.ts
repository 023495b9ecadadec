// `decode --summary` and `--html` on a large capture, against tshark listing the same file's Kafka fields.
// It takes `--mib 1024` for the size and `--keep` to leave the file, and needs tshark and GNU time.

import { spawnSync } from 'node:child_process'
import { closeSync, mkdirSync, openSync, readFileSync, rmSync } from 'node:fs'
import { parseArgs } from 'node:util'
import { writeTraffic } from './capture-traffic.js'
import { SCRATCH } from './processes.js'
import { figure, printHeading, printRow } from './table.js'

type Measured = Record<'seconds' | 'megabytes' | 'exchanges', number>

const GOALS = { megabytes: 200, timesAsFast: 10 }
const FIELDS = ['api_key', 'api_version', 'correlation_id', 'client_id', 'error']

const { values } = parseArgs({ options: { mib: { type: 'string', default: '1024' }, keep: { type: 'boolean' } } })
const mebibytes = Number(values.mib)
if (!(mebibytes > 0)) throw new Error('--mib takes a number above 0')
const [capture, outputPath, usagePath, page] = ['pcap', 'out', 'time', 'html'].map(
  (type) => `${SCRATCH}/capture.${type}`,
)

/** A short run is easily disturbed, so it can be repeated for a median. Each starts with the file in the page cache. */
function measure(
  name: string,
  command: string[],
  exchangesIn: (output: string, stderr: string) => number,
  runs = 1,
): Measured {
  const all = Array.from({ length: runs }, (): Measured => {
    spawnSync('cat', [capture], { stdio: 'ignore' })
    const output = openSync(outputPath, 'w')
    const { status, error, stderr } = spawnSync('time', ['-f', '%e %M', '-o', usagePath, ...command], {
      stdio: ['ignore', output, 'pipe'],
    })
    closeSync(output)
    if (status !== 0)
      throw new Error(`${name} failed: ${error ? `GNU time is needed: ${error.message}` : String(stderr)}`)
    const [seconds, kibibytes] = readFileSync(usagePath, 'utf8').split(' ').map(Number)
    return {
      seconds,
      megabytes: (kibibytes * 1024) / 1e6,
      exchanges: exchangesIn(readFileSync(outputPath, 'utf8'), String(stderr)),
    }
  })
  const { seconds, exchanges } = all.sort((a, b) => a.seconds - b.seconds)[runs >> 1]
  const megabytes = Math.max(...all.map((run) => run.megabytes))
  printRow([name, ...[seconds, mebibytes / seconds, megabytes].map(figure), exchanges.toLocaleString('en')])
  return { seconds, megabytes, exchanges }
}

mkdirSync(SCRATCH, { recursive: true })
try {
  const exchanges = writeTraffic(capture, mebibytes * 2 ** 20)
  console.log(`A capture of ${mebibytes} MiB, with ${exchanges.toLocaleString('en')} exchanges`)
  printHeading(['Program', 'Seconds', 'MiB/s', 'Peak memory, MB', 'Exchanges found'])
  const ours = measure(
    'kafka-wire decode --summary',
    [process.execPath, 'dist/cli/main.js', 'decode', '--summary', '--json', capture],
    (output) => (JSON.parse(output) as { requests: number }).requests,
    5,
  )
  measure(
    'kafka-wire decode --html',
    [process.execPath, 'dist/cli/main.js', 'decode', capture, '--html', page],
    (_, stderr) => Number(/([\d,]+) exchanges/.exec(stderr)![1].replaceAll(',', '')),
  )
  const tshark = measure(
    'tshark -T fields',
    [
      'tshark',
      '-n',
      '-r',
      capture,
      '-Y',
      'kafka',
      '-T',
      'fields',
      ...FIELDS.flatMap((name) => ['-e', `kafka.${name}`]),
    ],
    // Only a request has a client id.
    (output) => output.match(/(producer|consumer)-\d+/g)?.length ?? 0,
  )
  const timesAsFast = tshark.seconds / ours.seconds
  console.log(`\n${figure(timesAsFast)} times as fast (the goal is ${GOALS.timesAsFast}),`)
  console.log(`in ${figure(ours.megabytes)} MB (the goal is under ${GOALS.megabytes})`)
  if (ours.exchanges !== exchanges || timesAsFast < GOALS.timesAsFast || ours.megabytes >= GOALS.megabytes)
    process.exitCode = 1
} finally {
  for (const path of [outputPath, usagePath, page, ...(values.keep ? [] : [capture])]) rmSync(path, { force: true })
}
