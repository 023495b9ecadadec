// Seeded faults on three brokers. CHAOS_SEED and CHAOS_ROUNDS make other and longer runs.

import assert from 'node:assert/strict'
import { req, rsp } from 'kafka-wire'
import { LogChangedError } from 'kafka-wire/client'
import t from 'tap'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { sendThroughFaults } from '../cluster/seeded-faults.js'
import { range, text } from '../support/bytes.js'
import { becomes, eventually } from '../support/eventually.js'
import { LiveKafka } from '../support/live-kafka.js'
import { clientOf } from '../support/mock.js'
import { Random } from '../support/random.js'
import { needsKafka } from '../support/real.js'

const [SEED, ROUNDS] = [process.env.CHAOS_SEED, process.env.CHAOS_ROUNDS].map((value) => Number(value ?? 1))
const TOPIC = 'chaos'
const labelOf = ({ value }) => text(value.subarray(0, 10))

/** Rebuilds the log from what it is given and told. Nothing else may move its offset. */
class Witness {
  log = []
  breaks = []
  #told = []

  static async start(t, cluster, options, subscribeOptions) {
    const witness = new Witness()
    const onEvent = (event) => {
      if (event.type === 'offsetReset') witness.#told.push(event)
      witness.wasThrottled ||= event.type === 'throttled'
    }
    const client = await clientOf(t, cluster, { ...options, retryBackoffMs: 50, onEvent })
    witness
      .#follow(client, { ...subscribeOptions, leaderFailureMaxAttempts: 10_000, leaderFailureTimeoutMs: 300 })
      .catch((error) => (witness.failure = error))
    return witness
  }

  async #follow(client, options) {
    for (;;) {
      try {
        for await (const record of client.subscribe(TOPIC, 0, this.log.length, options)) {
          while (this.#told[0]?.offset === BigInt(this.log.length)) this.#goBack(this.#told.shift())
          assert.equal(record.offset, BigInt(this.log.length), 'a break in silence')
          this.log.push(labelOf(record))
        }
        return
      } catch (error) {
        if (!(error instanceof LogChangedError)) throw error
        this.#goBack({ reason: error.code, newOffset: error.divergingOffset ?? 0n })
      }
    }
  }

  #goBack({ reason, newOffset }) {
    this.breaks.push(reason)
    this.log.length = Number(newOffset)
  }
}

t.test(
  `every break comes with an event or an error, seed ${SEED}`,
  { ...needsKafka, timeout: 600_000 * ROUNDS },
  async (t) => {
    const random = new Random(SEED)
    const { cluster } = await LiveKafka.start(t, NEWEST, {
      brokers: 3,
      settings: { 'offsets.topic.num.partitions': 3 },
    })
    const admin = await clientOf(t, cluster, { retryBackoffMs: 50, operationTimeoutMs: 10_000 })
    const ask = (request) => eventually(async () => rsp.check(request, await admin.request('any', request)))
    const state = async () => (await ask(req.metadata(12, [TOPIC]))).topics[0].partitions[0]
    const inSync = (count) => eventually(async () => assert.equal((await state()).isrNodes.length, count))
    const create = () =>
      ask(
        req.createTopics(7, [
          {
            name: TOPIC,
            assignments: [
              random.pick([
                [1, 2],
                [2, 3],
                [3, 1],
              ]),
            ],
            configs: { 'min.insync.replicas': '1' },
          },
        ]),
      )

    let written = 0
    async function write(batches) {
      for (const _ of range(1, batches)) {
        const values = () => random.list(1 + random.below(4), () => ({ value: `${++written}`.padEnd(3000) }))
        await eventually(async () => assert.notEqual(await admin.publishN(TOPIC, 0, values()), null))
      }
    }

    await t.test('cluster.send repeats no write and shortens no list', (t) =>
      sendThroughFaults(t, cluster, new Random(SEED), ROUNDS),
    )

    await create()
    await write(3)
    const witnesses = await Promise.all([
      Witness.start(t, cluster, { clientId: 'limited' }, { offsetReset: 'earliest' }),
      Witness.start(t, cluster, {}, {}),
      Witness.start(
        t,
        cluster,
        { maxVersions: { Fetch: 11 } },
        { offsetReset: 'earliest', prefetch: false, maxBytes: 1 },
      ),
    ])

    /** Each witness must hold just what the leader does. */
    async function agree() {
      await eventually(async () => {
        const request = req.fetch(12, TOPIC, 0, 0, { maxBytes: 1 << 26 })
        const [{ records, error }] = rsp.fetched(request, await admin.request((await state()).leaderId, request))
        assert.ifError(error)
        for (const { log, failure } of witnesses) assert.deepEqual(failure ?? log, records.map(labelOf))
      })
    }

    const FAULTS = {
      async 'a quota'() {
        const limit = (consumer_byte_rate) =>
          ask(req.alterClientQuotas(1, [{ entity: { 'client-id': 'limited' }, quotas: { consumer_byte_rate } }]))
        await limit(30_000)
        witnesses[0].wasThrottled = false
        for (let batches = 0; !witnesses[0].wasThrottled; batches++) assert.ok((await write(1), batches < 2000))
        await limit(null)
      },
      async 'a killed leader'() {
        const { leaderId } = await state()
        await Promise.all([write(5), cluster.stopBroker(leaderId, random.pick(['SIGKILL', 'SIGTERM']))])
        await write(3)
        await cluster.startBroker(leaderId)
      },
      async 'an unclean election'() {
        const { leaderId, replicaNodes } = await state()
        const follower = replicaNodes.find((nodeId) => nodeId !== leaderId)
        await cluster.stopBroker(follower, 'SIGTERM')
        await inSync(1)
        await write(1 + random.below(5))
        await agree()
        await cluster.stopBroker(leaderId, 'SIGKILL')
        await cluster.startBroker(follower)
        await eventually(async () => {
          await admin.request(
            follower,
            req.electLeaders(2, 'unclean', [{ topic: TOPIC, partition: 0 }], { timeoutMs: 2000 }),
          )
          // An election that came before the old leader was fenced must be asked for again, so this looks only once.
          const { topics } = await admin.request(follower, req.metadata(12, [TOPIC]))
          assert.equal(topics[0].partitions[0].leaderId, follower)
        })
        await write(10)
        await cluster.startBroker(leaderId)
      },
      async 'a re-created topic'() {
        await ask(req.deleteTopics(6, [TOPIC]))
        await create()
        await write(random.below(20))
      },
    }

    for (const _ of range(1, ROUNDS)) {
      for (const [, name] of Object.keys(FAULTS)
        .map((name) => [random.uint32(), name])
        .sort(([a], [b]) => a - b)) {
        await inSync(2)
        await FAULTS[name]()
        await write(2)
        await agree()
        t.pass(`after ${name}, all have the leader's ${witnesses[0].log.length} records`)
      }
    }
    for (const witness of witnesses) {
      const countOf = (reason) => witness.breaks.filter((other) => other === reason).length
      await becomes(
        t,
        () => [countOf('LOG_TRUNCATED'), countOf('TOPIC_RECREATED'), witness.breaks.length],
        [ROUNDS, ROUNDS, 2 * ROUNDS],
        'each break was told once',
      )
    }
  },
)
