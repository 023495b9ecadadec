// The examples on one broker, in the cases that lose or repeat records if a program is careless.

import { req, rsp } from 'kafka-wire'
import { loadZstd } from 'kafka-wire/zstd'
import { range } from './bytes.js'
import { becomes } from './eventually.js'
import { startMember } from './group-member.js'
import { startOracle } from './real.js'
import { runScript } from './run-script.js'

function copy({ cluster }, from, to, ...flags) {
  return runScript(
    'examples/exactly-once.ts',
    '--broker',
    cluster.bootstrapServers,
    '--from',
    from,
    '--to',
    to,
    ...flags,
  )
}

/** Copies a topic twice, and repeats one of the jobs within the offsets' retention. Gives the test for after that. */
export async function startQuietCopies(kafka, retentionMs) {
  const [from, regular, rare] = [await kafka.topic(2), await kafka.topic(2), await kafka.topic(2)].map(
    ({ name }) => name,
  )
  await kafka.write(from, ['a', 'b', 'c'])
  await Promise.all([copy(kafka, from, regular), copy(kafka, from, rare)])
  let repeated
  const timer = setInterval(() => {
    repeated = kafka.write(from, ['busy'], {}, 1).then(() => copy(kafka, from, regular))
  }, retentionMs * 0.6).unref()
  return async (t) => {
    clearInterval(timer)
    t.hasStrict(await repeated, { status: 0 })
    const lookup = req.offsetFetch(8, `${from}-to-${rare}`, [{ topic: from, partition: 0 }])
    await becomes(t, async () => (await kafka.read(rsp.committed, lookup))[0].offset, -1n)
    const [renewed, lost] = await Promise.all([copy(kafka, from, regular), copy(kafka, from, rare)])
    t.hasStrict(renewed, { status: 0 })
    t.match(lost, { status: 1, stderr: /has records, but group .* has no offset/ })
    for (const to of [regular, rare]) t.strictSame(await kafka.values(to), ['A', 'B', 'C'])
    t.hasStrict(await copy(kafka, from, rare, '--start-over'), { status: 0 })
    t.strictSame(await kafka.values(rare), ['A', 'B', 'C', 'A', 'B', 'C'])
  }
}

export async function examplesSuite(t, kafka) {
  const { versions, cluster } = kafka

  await t.test('exactly-once writes batches that fit', async (t) => {
    const lines = range(1, 40_000).map((id) => JSON.stringify({ id, state: 'paid', note: 'x'.repeat(60) }))
    const { name: from } = await kafka.topic(2)
    await kafka.write(from, ['fits'], {}, 1)
    await kafka.write(from, lines, { compression: await loadZstd() })
    for (const flow of ['1', '2']) {
      const { name: to } = await kafka.topic(2, { configs: { 'max.message.bytes': '50000' } })
      t.hasStrict(await copy(kafka, from, to, '--flow', flow), { status: 0, stderr: '' })
      t.ok(String(await kafka.values(to)) === String(lines).toUpperCase(), `each line once, in flow ${flow}`)
      t.strictSame(await kafka.values(to, {}, 1), ['FITS'], 'and so is a batch that was taken beside a refused one')
    }
  })

  await t.test('the lag report sees past an open transaction', async (t) => {
    const [{ name: topic }, groupId, txn] = [await kafka.topic(), await kafka.group(), await kafka.txn()]
    const at = (offset) => [{ topic, partition: 0, offset }]
    await kafka.ok(req.offsetCommit(versions, groupId, at(0)))
    await kafka.ok(req.addPartitionsToTxn(versions, txn, [{ topic, partition: 0 }]))
    await kafka.write(topic, ['open'], { txn, firstSequence: 0 })
    await kafka.ok(req.addOffsetsToTxn(versions, txn, groupId))
    await kafka.ok(req.txnOffsetCommit(versions, txn, groupId, at(1)))
    await kafka.write(topic, Array(1000).fill('later'))
    const { stdout } = await runScript('examples/lag-report.ts', '--broker', cluster.bootstrapServers)
    t.match(stdout, `\n${groupId}\t${topic}\t0\t0\t1001\t1001\n`)
    await kafka.ok(req.endTxn(versions, txn, 'abort'))
  })

  await t.test("a leading member assigns a new partition of Java's topic", async (t) => {
    const [ours, { name: topic }, name] = [await kafka.topic(), await kafka.topic(), await kafka.group()]
    const member = startMember(t, cluster.bootstrapServers, name, ours.name, 'classic')
    const oracle = startOracle(t, kafka.release)
    await becomes(t, () => member.owns().partitions, [0])
    const settings = { 'bootstrap.servers': cluster.bootstrapServers, 'group.id': name, 'heartbeat.interval.ms': 200 }
    await oracle.ask('openConsumer', { name, topic, settings })
    const assigned = async () => (await oracle.ask('lookAtConsumer', { name })).assignment.length
    await becomes(t, assigned, 1)
    await kafka.ok(req.createPartitions(versions, [{ name: topic, count: 2 }]))
    await becomes(t, assigned, 2)
    await becomes(t, () => member.owns().how, 'as leader, by range')
    await oracle.ask('closeConsumer', { name })
  })
}
