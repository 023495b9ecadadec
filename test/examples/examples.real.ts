import { once } from 'node:events'
import { req, rsp } from 'kafka-wire'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { adminSuite } from '../support/admin-example.js'
import { fromBase64, range, text } from '../support/bytes.js'
import { becomes } from '../support/eventually.js'
import { QUICK_HEARTBEATS, groupMemberSuite } from '../support/group-member.js'
import { onEachRelease } from '../support/live-kafka.js'
import { startOracle } from '../support/real.js'
import { runScript, startScript } from '../support/run-script.js'

const PARTITIONS = 30
const VALUES = range(0, 9999).map((index) => `record ${index}`)
const valuesOf = (partition) => VALUES.filter((_, index) => index % PARTITIONS === partition)

onEachRelease(
  'the examples',
  async (t, kafka) => {
    const { versions, cluster } = kafka
    const replicated = { replicationFactor: 3, configs: { 'min.insync.replicas': '2' } }
    const allInSync = async () => {
      const body = await kafka.routed(req.metadata(versions, 'all'))
      return (
        body.brokers.length === 3 &&
        body.topics.every(({ partitions }) => partitions.every(({ isrNodes }) => isrNodes.length === 3))
      )
    }
    await becomes(t, allInSync, true, 'all are up')

    const input = (await kafka.topic(PARTITIONS, replicated)).name
    // Small batches, so that copying them takes many transactions.
    for (let start = 0; start < valuesOf(0).length; start += 10) {
      const batches = range(0, PARTITIONS - 1).map((partition) => ({
        topic: input,
        partition,
        records: valuesOf(partition)
          .slice(start, start + 10)
          .map((value) => ({ value })),
      }))
      await kafka.routed(req.produceMany(versions, batches))
    }
    const oracle = startOracle(t, kafka.release)

    for (const flow of kafka.release === NEWEST ? ['1', '2'] : ['1']) {
      await t.test(`exactly once in flow ${flow}, while a broker and then the loop are killed`, async (t) => {
        const output = (await kafka.topic(PARTITIONS, replicated)).name
        const id = `${input}-to-${output}`
        const args = [
          '--broker',
          cluster.bootstrapServers,
          '--from',
          input,
          '--to',
          output,
          '--flow',
          flow,
          '--partition-max-bytes',
          '400',
        ]
        let loop = startScript('examples/exactly-once.ts', ...args)
        t.teardown(() => loop.child.kill())
        async function untilProduced(times) {
          const count = () => loop.output.stdout.split('produced').length
          for (const target = count() + times; count() < target;) {
            await Promise.race([
              once(loop.child.stdout, 'data'),
              loop.ended.then(({ stderr }) => Promise.reject(new Error(`the loop ended early: ${stderr}`))),
            ])
          }
        }

        await untilProduced(4)
        // The coordinator also leads a third of the partitions.
        const lookup = req.findCoordinator(versions, 'transaction', id)
        const { nodeId } = rsp.coordinator(lookup, await kafka.routed(lookup))
        await cluster.stopBroker(nodeId, 'SIGKILL')
        await untilProduced(4)

        // The kill races the commit, so it is repeated until it leaves a transaction open.
        for (let state; state !== 'Ongoing';) {
          if (state !== undefined) loop = startScript('examples/exactly-once.ts', ...args)
          await untilProduced(1)
          loop.child.kill('SIGKILL')
          await loop.ended
          state = (await kafka.routed(req.describeTransactions(versions, [id]))).transactionStates[0].transactionState
        }
        t.hasStrict(await runScript('examples/exactly-once.ts', ...args), { status: 0, stderr: '' })
        await cluster.startBroker(nodeId)
        await becomes(t, allInSync, true, 'the broker is back')

        const consume = async (level) => {
          const records = await oracle.ask('consume', {
            topic: output,
            settings: { 'bootstrap.servers': cluster.bootstrapServers, 'isolation.level': level },
          })
          return records.map(({ value }) => text(fromBase64(value)))
        }
        const seen = await consume('read_committed')
        const inOrder = range(0, PARTITIONS - 1).flatMap((partition) =>
          seen.filter((value) => value.slice(7) % PARTITIONS === partition),
        )
        t.equal(seen.length, VALUES.length)
        t.ok(
          String(inOrder) === String(range(0, PARTITIONS - 1).flatMap(valuesOf)).toUpperCase(),
          "Java's consumer sees each record once, in order",
        )
        t.ok((await consume('read_uncommitted')).length > VALUES.length, 'what the killed loop wrote was aborted')
      })
    }

    await t.test('the lag report', async (t) => {
      const groupId = 'behind\x1b[2J'
      await kafka.routed(
        req.offsetCommit(
          versions,
          groupId,
          [29, 2].map((partition) => ({ topic: input, partition, offset: 300 })),
        ),
      )
      const { status, stdout } = await runScript('examples/lag-report.ts', '--broker', cluster.bootstrapServers)
      const rows = stdout
        .trimEnd()
        .split('\n')
        .map((line) => line.split('\t').join(' '))
      t.strictSame(
        [status, ...rows.slice(0, 3)],
        [
          0,
          'group topic partition committed end lag',
          `behind%1B[2J ${input} 2 300 334 34`,
          `behind%1B[2J ${input} 29 300 333 33`,
        ],
      )
      t.ok(
        rows.length >= 3 + PARTITIONS && rows.slice(3).every((row) => row.endsWith(' 0')),
        'the loops have caught up',
      )
    })

    if (kafka.release === NEWEST) await t.test('the admin jobs', { timeout: 300_000 }, (t) => adminSuite(t, kafka))

    // Last, since it leaves a broker dead.
    if (kafka.release === NEWEST)
      await t.test('the group member', { timeout: 300_000 }, (t) => groupMemberSuite(t, kafka, oracle))
  },
  { brokers: 3, settings: QUICK_HEARTBEATS },
)
