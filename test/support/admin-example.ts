// examples/admin.ts on three real brokers.

import { randomBytes } from 'node:crypto'
import { req, rsp } from 'kafka-wire'
import { PROTOCOLS } from './builders.js'
import { text } from './bytes.js'
import { becomes, eventually } from './eventually.js'
import { startScript } from './run-script.js'

const HOUR_MS = 3_600_000

export async function adminSuite(t, kafka) {
  const { versions, cluster } = kafka
  const read = async (reader, request) => reader(request, await kafka.routed(request))
  const start = (topic, words) =>
    startScript('examples/admin.ts', '--broker', cluster.bootstrapServers, '--topic', topic, ...words.split(' '))
  const run = (topic, words) => start(topic, words).ended
  const refuses = async (t, topic, words, reason) =>
    t.match(await run(topic, words), { status: 1, stderr: reason }, `${reason}`)
  const write = (topic, partition, records, options) =>
    kafka.routed(req.produce(versions, topic, partition, records, options))
  const brokers = cluster.nodes.map(({ nodeId }) => ({ type: 'broker', name: nodeId }))

  await t.test('reset', async (t) => {
    const [{ name: topic }, groupId] = [await kafka.topic(3), await kafka.group()]
    const time = Date.now() - HOUR_MS
    await write(
      topic,
      0,
      [time - 1, time, time + 1].map((timestamp) => ({ timestamp })),
    )
    await write(
      topic,
      1,
      [time - 2, time - 1].map((timestamp) => ({ timestamp })),
    )
    const words = `reset --group ${groupId} --time ${new Date(time).toISOString()}`
    t.hasStrict(await run(topic, words), { status: 0, stderr: '' })
    const committed = await read(rsp.committed, req.offsetFetch(versions, groupId, 'all'))
    t.strictSame(Object.fromEntries(committed.map(({ partition, offset }) => [partition, offset])), {
      0: 1n,
      1: 2n,
      2: 0n,
    })
    const { memberId } = await kafka.routed(req.joinGroup(3, groupId, PROTOCOLS, { protocolType: 'own' }))
    await refuses(t, topic, words, /stop its members first/)
    await kafka.routed(req.leaveGroup(versions, groupId, [{ memberId }]))
  })

  await t.test('abort', async (t) => {
    const { name: topic } = await kafka.topic(2)
    const newTxn = () =>
      read(rsp.txn, req.initProducerId(versions, kafka.name('txn'), { transactionTimeoutMs: 600_000 }))
    const [live, hanging, recent] = [await newTxn(), await newTxn(), await newTxn()]
    const writeIn = (txn, value, timestamp) => write(topic, 0, [{ value, timestamp }], { txn, firstSequence: 0 })
    // Without this check a broker takes a record that the coordinator has not heard of, which is how a transaction hangs.
    const verify = (value) =>
      kafka.routed(
        req.incrementalAlterConfigs(versions, [
          { type: 'broker', name: '', configs: { 'transaction.partition.verification.enable': value } },
        ]),
      )
    await verify('false')
    await kafka.routed(req.addPartitionsToTxn(versions, hanging, [{ topic, partition: 1 }]))
    await eventually(() => writeIn(hanging, 'hanging', Date.now() - HOUR_MS))
    await kafka.routed(req.addPartitionsToTxn(versions, live, [{ topic, partition: 0 }]))
    await writeIn(live, 'live', Date.now() - HOUR_MS)
    await writeIn(recent, 'recent', Date.now())
    await verify({ delete: true })

    const abortAt = (offset) => `abort --partition 0 --start-offset ${offset}`
    await refuses(t, topic, abortAt(1), /its coordinator will end it/)
    await refuses(t, topic, abortAt(2), /wrote in the last 15 minutes/)
    await kafka.routed(req.endTxn(versions, live, 'commit'))
    const visible = async () =>
      (await read(rsp.fetched, req.fetch(versions, topic, 0, 0)))[0].records.map(({ value }) => text(value))
    t.strictSame(await visible(), [], 'readers are stuck')
    t.hasStrict(await run(topic, abortAt(0)), { status: 0, stderr: '' })
    await becomes(t, visible, ['live'], 'and now get what was committed')
    await refuses(t, topic, abortAt(0), /No open transaction starts at offset 0/)
  })

  await t.test('move', async (t) => {
    const { name: topic } = await kafka.topic(-1, { assignments: [[1], [1]] })
    for (let batch = 0; batch < 8; batch++) await write(topic, 0, [{ value: randomBytes(900_000) }])
    const placement = async () =>
      (await read(rsp.leaders, req.metadata(versions, [topic]))).map(({ replicas }) => replicas)
    async function throttles() {
      const resources = await read(
        rsp.configs,
        req.describeConfigs(versions, [{ type: 'topic', name: topic }, ...brokers]),
      )
      return resources
        .flatMap(({ name, configs }) =>
          [...configs.values()]
            .filter((entry) => entry.name.includes('throttled') && !entry.isDefault)
            .map((entry) => `${name} ${entry.name}${name === topic ? `=${entry.value}` : ''}`),
        )
        .sort()
    }

    const slow = start(topic, 'move --bytes-per-second 1000 0:2')
    t.teardown(() => slow.child.kill('SIGKILL'))
    await becomes(t, placement, [[2, 1], [1]], 'it has started')
    const rates = [1, 2].flatMap((nodeId) =>
      ['follower', 'leader'].map((side) => `${nodeId} ${side}.replication.throttled.rate`),
    )
    await becomes(
      t,
      throttles,
      [
        ...rates,
        `${topic} follower.replication.throttled.replicas=0:2`,
        `${topic} leader.replication.throttled.replicas=0:1`,
      ],
      'with its throttle',
    )
    await refuses(t, topic, 'move --bytes-per-second 9999999 1:3', /is set already/)
    t.strictSame(await placement(), [[2, 1], [1]], 'the throttle holds it back')
    slow.child.kill('SIGINT')
    t.match(await slow.ended, { status: 1, stderr: /Interrupted/ })
    await becomes(
      t,
      async () => [await placement(), await throttles()],
      [[[1], [1]], []],
      'cancelled, with no throttle left',
    )

    await refuses(t, topic, 'move --bytes-per-second 1000 0:2,2', /INVALID_REPLICA_ASSIGNMENT/)
    await becomes(t, throttles, [], 'nor after a failure')

    t.hasStrict(await run(topic, 'move --bytes-per-second 100000000 0:2,3 1:3'), { status: 0, stderr: '' })
    await becomes(
      t,
      async () => [await placement(), await throttles()],
      [[[2, 3], [3]], []],
      'moved, with no throttle left',
    )
  })
}
