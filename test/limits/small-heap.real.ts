// Each script runs in a process of its own. `FLOOD=.` tries every array of every API, which takes some minutes.

import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import t from 'tap'
import { plain } from '../support/plain.js'

const NAMES_A_LIMIT = /maxElements|maxDecompressedBytes/
/** Processor time, with the collector's threads. It is far above what any case takes, and far below a stall. */
const STALL_MS = 5000

t.setTimeout(1_200_000)

async function run(script, ...args) {
  const command = plain(process.execPath, '--max-old-space-size=256', `test/limits/${script}`, ...args)
  const { stdout } = await promisify(execFile)(...command)
  return stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
}

const stalls = (results) => results.filter(({ ms }) => ms > STALL_MS)

t.test('hostile frames are refused by a limit, and honest ones are read whole', async (t) => {
  const results = await run('cases.js')
  const served = results.filter(({ outcome }) => !NAMES_A_LIMIT.test(outcome))
  t.strictSame(Object.fromEntries(served.map(({ name, outcome }) => [name, outcome])), {
    '100 large subscriptions, to mock': 'answered',
    '100 times 200,000 headers, in a Fetch': '99 wait',
    '100 times 60 MiB of zeros, in a Fetch': '99 wait',
    '200,000 corrupt partitions': '200000 fail or wait',
    'a Fetch of 50 MiB': 'whole',
    'Metadata of 200 topics': '200000 partitions',
    'Metadata of 200000 topics': '200000 partitions',
  })
  t.equal(results.length, 22)
  t.strictSame(stalls(results), [])
})

const MULTIPLYING =
  '^(OffsetFetch groups|DescribeGroups groups|DeleteAcls filters|DescribeProducers topics|DescribeTransactions \\w+' +
  '|(Consumer|Share)GroupDescribe \\w+|DescribeShareGroupOffsets groups), repeated' +
  '|^(Metadata|CreatePartitions) topics, distinct|^CreateTopics topics, 10'

for (const [target, usual] of [
  ['mock', MULTIPLYING],
  ['listen', '^(Fetch topics.partitions|OffsetFetch groups.topics.partitionIndexes), distinct'],
]) {
  t.test(`the largest requests do not end ${target}`, async (t) => {
    const results = await run('flood.js', target, process.env.FLOOD ?? usual)
    t.ok(results.length > 1)
    t.strictSame(
      results.filter(({ outcome }) => outcome !== 'answered' && !NAMES_A_LIMIT.test(outcome)),
      [],
    )
    t.strictSame(stalls(results), [])
  })
}

t.test('the largest responses do not end their readers', async (t) => {
  const results = await run('responses.js', process.env.FLOOD ?? '^(Fetch responses|Metadata topics).partitions,')
  t.ok(results.length > 1)
  t.strictSame(
    results.filter(({ outcome }) => outcome !== 'read'),
    [],
  )
  t.strictSame(stalls(results), [])
})

t.test('nor a cluster', async (t) => {
  const results = await run('cluster.js')
  t.strictSame(
    results.map(({ outcome }) => outcome),
    ['200000', '45000', '235000'],
  )
  t.strictSame(stalls(results), [])
})
