// Other people's consumers on logs that the mock has truncated, compacted and compressed.

import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { Fetch } from 'kafka-wire/schemas'
import t from 'tap'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { range } from '../support/bytes.js'
import { becomes } from '../support/eventually.js'
import { startMock } from '../support/mock.js'
import { needsKafka, needsProgram, startOracle } from '../support/real.js'

const named = (prefix, first, last) => range(first, last).map((index) => `${prefix}${index}`)
const recordsOf = (values) => values.map((value) => ({ value }))

/** Offsets 1, 3 and 4 are left, the last a tombstone, and then an empty batch. */
function addCompacted(mock) {
  mock.createTopic('c', { configs: { 'cleanup.policy': 'compact', 'compression.type': 'zstd' } })
  mock.produce(
    'c',
    0,
    [...'klm'].map((key) => ({ key, value: 'first' })),
  )
  mock.produce('c', 0, [{ key: 'k', value: 'second' }, { key: 'm' }])
  mock.produce('c', 0, [{ value: 'no key' }])
  mock.cleanLogs()
}

t.test("Java's consumer", needsKafka, async (t) => {
  const mock = await startMock(t, { topics: { a: 1 } })
  const oracle = startOracle(t, NEWEST)
  const settings = { 'bootstrap.servers': mock.bootstrapServers, 'auto.offset.reset': 'earliest' }

  mock.produce('a', 0, recordsOf(named('old', 0, 4)))
  await oracle.ask('startMember', { settings: { ...settings, 'group.id': 'g' }, topic: 'a' })
  await becomes(t, () => oracle.ask('memberValues'), named('old', 0, 4))
  await becomes(
    t,
    () => mock.requests.some(({ api, body }) => api === Fetch && body.sessionEpoch > 0),
    true,
    'it uses a session',
  )
  mock.truncateLog('a', 0, 3)
  mock.produce('a', 0, recordsOf(named('new', 3, 6)))
  const all = [...named('old', 0, 4), ...named('new', 3, 6)]
  await becomes(t, () => oracle.ask('memberValues'), all, 'it goes back to where the log diverged')
  await oracle.ask('stopMember')

  addCompacted(mock)
  const records = await oracle.ask('consume', { settings, topic: 'c' })
  t.strictSame(
    records.map(({ offset }) => Number(offset)),
    [1, 3, 4],
    'it reads a compacted log to its end',
  )
})

t.test('kcat reads a compacted log to its end', needsProgram('kcat', '-V'), async (t) => {
  const mock = await startMock(t)
  addCompacted(mock)
  const args = ['-b', mock.bootstrapServers, '-C', '-t', 'c', '-e', '-q', '-X', 'check.crcs=true', '-f', '%o:%k=%s ']
  const { stdout } = await promisify(execFile)('kcat', args, { timeout: 60_000 })
  t.equal(stdout, '1:l=first 3:k=second 4:m= ')
})
