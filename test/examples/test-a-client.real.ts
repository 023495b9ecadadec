// `EVERY_CASE=1` gives our client every malformed response, which takes minutes.

import t from 'tap'
import { needsProgram, skipIf } from '../support/real.js'
import { runScript } from '../support/run-script.js'

const OURS = [process.execPath, 'examples/print-values.js', '{broker}']
const KAFKAJS = [process.execPath, 'test/examples/kafkajs-values.js', '{broker}']
const KCAT = 'kcat -C -b {broker} -t orders -o beginning -u'.split(' ')
const LEGAL = ['a cut last batch', 'empty batches', 'an aborted transaction', 'a leader move']
const BAD_CRC = 'Fetch responses[0].partitions[0].records[2].crc: wrong'

async function run(command, ...flags) {
  const { status, stdout, stderr } = await runScript('examples/test-a-client.ts', ...flags, '--', ...command)
  const lines = stdout.split('\n').slice(0, -1)
  return { status, stderr, verdicts: Object.fromEntries(lines.map((line) => line.split(/ {2,}/).reverse())) }
}

const only = (...names) => ['--match', names.map((name) => name.replace(/[[\]().]/g, '\\$&')).join('|')]
const allRight = Object.fromEntries(LEGAL.map((name) => [name, 'read right']))

t.jobs = 2

t.test('our client reads right or fails cleanly', skipIf(false), async (t) => {
  const { status, verdicts } = await run(OURS, ...(process.env.EVERY_CASE ? ['--match', '.'] : []))
  t.has(verdicts, { ...allRight, [BAD_CRC]: 'failed cleanly' })
  t.strictSame(new Set(Object.values(verdicts)), new Set(['read right', 'failed cleanly']))
  t.ok(Object.keys(verdicts).length > 12)
  t.equal(status, 0)
})

t.test('kafkajs does not get past an empty batch, and checks no CRC', skipIf(false), async (t) => {
  const { status, verdicts } = await run(KAFKAJS, '--timeout-ms', '5000', ...only(...LEGAL, BAD_CRC))
  t.strictSame(verdicts, { ...allRight, 'empty batches': 'HUNG', [BAD_CRC]: 'read right' })
  t.equal(status, 1)
})

t.test('kcat', needsProgram('kcat', '-V'), async (t) => {
  const magic = 'Fetch responses[0].partitions[0].records[2].magic: unknown'
  t.strictSame((await run(KCAT, ...only(...LEGAL, magic))).verdicts, { ...allRight, [magic]: 'failed cleanly' })
  const verdictOf = async (command, name) => (await run(command, ...only(name))).verdicts[name]
  t.equal(await verdictOf([...KCAT, '-X', 'isolation.level=read_uncommitted'], LEGAL[2]), 'READ WRONG RECORDS')
  const afterFailure = (action) => ['sh', '-c', `${KCAT.join(' ')} || ${action}`]
  t.equal(await verdictOf(afterFailure('true'), magic), 'SKIPPED RECORDS', 'if it hides the error')
  t.equal(await verdictOf(afterFailure('kill $$'), magic), 'CRASHED')
})

t.test('a command that does not read the topic is an error', async (t) => {
  t.match(await run(['echo', 'date']), { status: 1, stderr: /with no fault, the verdict is "SKIPPED RECORDS"/ })
})
