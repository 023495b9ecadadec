import { Versions, req, rsp } from 'kafka-wire'
import { connectCluster } from 'kafka-wire/cluster'
import t from 'tap'
import { BareSocket } from '../../examples/bare-socket.js'
import { Cluster } from '../../scripts/kafka/cluster.js'
import { RELEASES } from '../../scripts/kafka/jars.js'
import { range, text } from './bytes.js'
import { eventually, retrying } from './eventually.js'
import { needsKafka } from './real.js'

/** A real cluster, and the short cuts that tests of it share. */
export class LiveKafka {
  names = 0

  static async start(t, release, options) {
    const kafka = new LiveKafka()
    kafka.release = release
    kafka.cluster = await Cluster.start(release, options)
    t.teardown(async () => {
      kafka.socket?.close()
      await kafka.router?.close()
      await kafka.cluster.stop()
    })
    kafka.router = await connectCluster({ bootstrapServers: kafka.cluster.bootstrapServers })
    kafka.socket = await BareSocket.open(kafka.cluster.nodes[0])
    kafka.versions = Versions.from(await kafka.ok(req.apiVersions(3)))
    return kafka
  }

  /** Every version of an API that the broker takes. There must be some, or a loop over them would test nothing. */
  versionsOf(api, { min = 0, max = Infinity } = {}) {
    const taken = this.versions.range(api)
    const versions = range(Math.max(min, taken.min), Math.min(max, taken.max))
    if (versions.length === 0) throw new Error(`Kafka ${this.release} has no such version of ${api.name}`)
    return versions
  }

  /** The first broker's answer, errors and all. */
  async ask(request) {
    // A test may have restarted that broker.
    if (!this.socket.isOpen) this.socket = await BareSocket.open(this.cluster.nodes[0])
    return this.socket.send(request)
  }

  /** The first broker's answer, once it has no error. Only a retriable one is waited out. */
  ok(request) {
    return retrying(async () => rsp.check(request, await this.ask(request)))
  }

  /** The answer of the brokers that the request belongs to. An error in it is thrown. */
  async routed(request) {
    return rsp.check(request, (await this.router.send(request)).body)
  }

  async read(reader, request) {
    return reader(request, await this.ok(request))
  }

  async errorCodes(request) {
    return rsp.errors(request, await this.ask(request)).map(({ error }) => error.errorCode)
  }

  name(prefix = 'name') {
    return `${prefix}-${++this.names}`
  }

  /** A topic that is ready for use, as `{ name, id }`. */
  async topic(numPartitions = 1, more = {}) {
    const name = this.name('topic')
    const { topics } = await this.ok(req.createTopics(this.versions, [{ name, numPartitions, ...more }]))
    const ends = range(0, topics[0].numPartitions - 1).map((partition) => ({ topic: name, partition, time: 'latest' }))
    await retrying(() => this.routed(req.listOffsetsMany(this.versions, ends)))
    return { name, id: topics[0].topicId }
  }

  async write(topic, values, options, partition = 0) {
    const request = req.produce(
      this.versions,
      topic,
      partition,
      values.map((value) => ({ value })),
      options,
    )
    return (await this.read(rsp.produced, request))[0].baseOffset
  }

  /** All of a partition, once no transaction is open in it. */
  async records(topic, options, partition = 0) {
    return eventually(async () => {
      const request = req.fetch(this.versions, topic, partition, 0, { maxBytes: 1 << 26, ...options })
      const [{ records, lastStableOffset, highWatermark, error }] = await this.read(rsp.fetched, request)
      if (error || lastStableOffset < highWatermark) throw error ?? new Error('a transaction is still open')
      return records
    })
  }

  async values(topic, options, partition) {
    return (await this.records(topic, options, partition)).map(({ value }) => text(value))
  }

  async txn(flow = 1, transactionalId = this.name('txn')) {
    if (transactionalId !== null) await this.ok(req.findCoordinator(this.versions, 'transaction', transactionalId))
    const request = req.initProducerId(this.versions, transactionalId)
    return rsp.txn(request, await this.ok(request), { flow })
  }

  /** The id of a group whose coordinator is ready. */
  async group() {
    const groupId = this.name('group')
    await this.ok(req.findCoordinator(this.versions, 'group', groupId))
    return groupId
  }
}

/** Runs `suite(t, kafka)` against each release. */
export function onEachRelease(title, suite, options) {
  for (const release of RELEASES) {
    t.test(`${title}, on Kafka ${release}`, needsKafka, async (t) =>
      suite(t, await LiveKafka.start(t, release, options)),
    )
  }
}
