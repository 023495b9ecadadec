import { encodeBatch } from 'kafka-wire'
import { KafkaClient } from 'kafka-wire/client'
import { range } from './bytes.js'
import { listen, scriptedServer } from './servers.js'

export const batchAt = (baseOffset, count = 1) =>
  encodeBatch(
    range(1, count).map((index) => ({ value: `v${Number(baseOffset) + index - 1}` })),
    { baseOffset },
  )

export const fetchAnswer = (partition, topic = 'a') => ({
  responses: [{ topic, partitions: [{ lastStableOffset: partition.highWatermark ?? 0, ...partition }] }],
})

export const produceAnswer = (answer) => ({ responses: [{ name: 'a', partitionResponses: [answer] }] })

export const fetchOffsetOf = ({ body }) => body.topics[0].partitions[0].fetchOffset

/**
 * Brokers that say what a test tells them to, which no real one would on demand. Node 0 leads the topic `a`, whose
 * offsets go from 2 to 5. Replace an entry of `on` to change an answer: undefined means none.
 */
export class ScriptedCluster {
  requests = []
  events = []
  leaderId = 0
  on = {
    Metadata: ({ body }) => ({
      brokers: this.nodes,
      topics: (body.topics ?? [{ name: 'a' }, { name: '__own' }]).map(({ name }) => ({
        name,
        isInternal: name === '__own',
        ...(name === 'missing' ? { errorCode: 3 } : { partitions: [{ leaderId: this.leaderId }] }),
      })),
    }),
    ListOffsets: ({ body }) => ({
      topics: [
        { name: 'a', partitions: [{ offset: { '-2': 2, '-1': 5 }[body.topics[0].partitions[0].timestamp] ?? -1 }] },
      ],
    }),
    Fetch: (request) => {
      const offset = fetchOffsetOf(request)
      if (offset < 2n || offset > 5n) return fetchAnswer({ errorCode: 1 })
      return offset < 5n ? fetchAnswer({ highWatermark: 5, records: batchAt(offset, Number(5n - offset)) }) : undefined
    },
    Produce: ({ expectsResponse }) => expectsResponse && produceAnswer({ baseOffset: this.sent('Produce').length - 1 }),
    FindCoordinator: ({ body }) => ({ coordinators: [{ key: body.coordinatorKeys[0], ...this.nodes[0] }] }),
    OffsetFetch: ({ body }) => ({
      groups: [
        {
          groupId: body.groups[0].groupId,
          topics: [{ name: 'a', partitions: [{ committedOffset: this.commits.at(-1) ?? -1 }] }],
        },
      ],
    }),
    OffsetCommit: () => ({}),
  }

  static async start(t, brokers = 1) {
    const cluster = new ScriptedCluster()
    cluster.t = t
    cluster.nodes = []
    for (const nodeId of range(0, brokers - 1)) {
      const server = scriptedServer((request, socket) => {
        cluster.requests.push({ ...request, nodeId, socket, at: performance.now() })
        return cluster.on[request.apiName](request, socket, nodeId)
      })
      cluster.nodes.push({ nodeId, ...(await listen(t, server)) })
    }
    cluster.seeds = cluster.nodes.map(({ host, port }) => `${host}:${port}`)
    return cluster
  }

  sent(apiName) {
    return this.requests.filter((request) => request.apiName === apiName)
  }

  get commits() {
    return this.sent('OffsetCommit').map(({ body }) => body.topics[0].partitions[0].committedOffset)
  }

  /** Gives these answers to the next requests of an API, and then the usual ones. */
  once(apiName, ...answers) {
    const usual = this.on[apiName]
    this.on[apiName] = (...args) => {
      const answer = answers.length > 0 ? answers.shift() : usual
      return typeof answer === 'function' ? answer(...args) : answer
    }
  }

  eventTypes(pattern = /./) {
    return this.events.map(({ type }) => type).filter((type) => pattern.test(type))
  }

  async connect(source, overrides) {
    const client = await KafkaClient.connect(source, { onEvent: (event) => this.events.push(event), ...overrides })
    this.t.teardown(() => client.close({ timeoutMs: 0 }))
    return client
  }

  client(options) {
    return this.connect({ bootstrapServers: this.seeds[0], retryBackoffMs: 1, reconnectBackoffMs: 1, ...options })
  }
}

export async function take(iterator, count) {
  const items = []
  while (items.length < count) items.push((await iterator.next()).value)
  return items
}

export const offsetsOf = (records) => records.map(({ offset }) => Number(offset))
