// Gives each tenant its own topics, groups and transactions on one cluster: `orders` of `acme` is `acme.orders` there.
// Clients log in with SASL PLAIN. The proxy listens on loopback; beyond that, give the listener `tls`.
//
//   TENANTS=acme:password,globex:password npx jiti examples/tenant-proxy.ts --broker host:port [--port 9192]
//
// It cannot keep apart:
// - Disks, bandwidth, partition counts and quotas. To the brokers all tenants are one user, who picks any client id.
// - The cluster's id, its brokers, and their defaults, which show in a topic's configs.
// - How busy the others are, which shows in the producer ids that the cluster counts up.
// - Whoever reaches the brokers without it.
//
// It refuses ACLs, quotas, broker configs, regular expressions, share and Streams groups, and classic groups that are
// not consumers'. It learns who owns a producer id from responses, and keeps that in memory, with no limit. After a
// restart, a transactional producer must start again before it commits offsets.

import { createHash, randomBytes, timingSafeEqual } from 'node:crypto'
import { parseArgs } from 'node:util'
import { BrokerError, EncodeError, ErrorCode, type Api } from 'kafka-wire'
import { filter, startProxy, type Filter } from 'kafka-wire/proxy'
import { mapRequestNames, mapResponseNames } from 'kafka-wire/rewrite'
import * as schemas from 'kafka-wire/schemas'
import { acceptPlain } from 'kafka-wire/server'

/** The highest version that was checked for leaks. Later ones, and other APIs, are hidden and refused. */
// prettier-ignore
const OFFERED = {
  Produce: 13, Fetch: 18, ListOffsets: 11, OffsetForLeaderEpoch: 4, DeleteRecords: 2, DescribeProducers: 0,
  Metadata: 13, DescribeCluster: 2, DescribeTopicPartitions: 0, CreateTopics: 7, CreatePartitions: 3, DeleteTopics: 6,
  DescribeConfigs: 4, AlterConfigs: 2, IncrementalAlterConfigs: 1,
  FindCoordinator: 6, JoinGroup: 9, SyncGroup: 5, Heartbeat: 4, LeaveGroup: 5, ConsumerGroupHeartbeat: 1,
  ListGroups: 5, DescribeGroups: 6, ConsumerGroupDescribe: 1, DeleteGroups: 3,
  OffsetCommit: 10, OffsetFetch: 10, OffsetDelete: 0,
  InitProducerId: 6, AddOffsetsToTxn: 4, TxnOffsetCommit: 6, EndTxn: 5, ListTransactions: 2, DescribeTransactions: 0,
  AddPartitionsToTxn: 3, // Later versions are for brokers.
}
const TOPIC_AND_GROUP_CONFIGS = [2, 32]
/** No dot, and no underscore, which Kafka takes for a dot when it compares topics. So no prefix starts another. */
const TENANT = /^([a-z0-9-]+):(.+)$/

const producerOwners = new Map<bigint, string | undefined>()

const versionsOf = ({ name }: Api) => [0, OFFERED[name as keyof typeof OFFERED]] as const
const on = <A extends Api>(api: A, run: Parameters<typeof filter<A>>[2]): Filter => filter(api, versionsOf(api), run)

function renaming(api: Api): Filter {
  return on(api, async (request, next, { principal }) => {
    const prefix = `${principal}.`
    const add = (name: string): string => prefix + name
    const strip = (name: string): string | undefined =>
      name.startsWith(prefix) ? name.slice(prefix.length) : undefined
    // The proxy refuses an id whose topic this tenant's Metadata does not show, and makes the other ids follow their names.
    const topicId = (id: string): string => id

    let mapped
    try {
      mapped = mapRequestNames(request, { topic: add, topicId, group: add, transactionalId: add })
    } catch (error) {
      if (!(error instanceof EncodeError)) throw error
      throw new BrokerError(ErrorCode.INVALID_REQUEST, { errorMessage: error.message })
    }
    const body = await next(mapped)
    // A Produce with acks 0 has no response.
    if (!request.expectsResponse) return body
    return mapResponseNames(request, body, { topic: strip, topicId, group: strip, transactionalId: strip })
  })
}

/** What renaming alone would get wrong. */
const guards = [
  on(schemas.Fetch, (request, next) => {
    // A session reads topics that the request does not list, and its id could be another tenant's.
    if (request.body.sessionEpoch > 0) throw new BrokerError(ErrorCode.FETCH_SESSION_ID_NOT_FOUND)
    const sessionless = { sessionId: 0, sessionEpoch: -1, forgottenTopicsData: [] }
    const asConsumer = { replicaId: -1, replicaState: { replicaId: -1, replicaEpoch: -1n } }
    return next({ ...request, body: { ...request.body, ...sessionless, ...asConsumer } })
  }),
  ...[schemas.DescribeConfigs, schemas.AlterConfigs, schemas.IncrementalAlterConfigs].map((api) =>
    on(api, ({ body }, next) => {
      if (body.resources.every(({ resourceType }) => TOPIC_AND_GROUP_CONFIGS.includes(resourceType))) return next()
      throw new BrokerError(ErrorCode.CLUSTER_AUTHORIZATION_FAILED)
    }),
  ),
  ...[schemas.InitProducerId, schemas.EndTxn].map((api) =>
    on(api, async (request, next, { principal }) => {
      const body = await next()
      if (request.body.transactionalId !== null && body.producerId >= 0n && body.errorCode === ErrorCode.NONE)
        producerOwners.set(body.producerId, principal)
      return body
    }),
  ),
  // Tenants share the partitions that hold offsets, and there a producer id alone can join an open transaction.
  on(schemas.TxnOffsetCommit, ({ body }, next, { principal }) => {
    if (producerOwners.get(body.producerId) === principal) return next()
    throw new BrokerError(ErrorCode.INVALID_PRODUCER_ID_MAPPING)
  }),
]

/** Pages go in the order of names, so this keeps them to the tenant's prefix. It comes after the renaming, and sees its names. */
const ownPages = on(schemas.DescribeTopicPartitions, async (request, next, { principal }) => {
  const prefix = `${principal}.`
  const startsAll = request.body.topics.length === 0 && !request.body.cursor?.topicName
  const cursor = startsAll ? { topicName: prefix, partitionIndex: 0 } : request.body.cursor
  const page = await next({ ...request, body: { ...request.body, cursor } })
  return page.nextCursor?.topicName.startsWith(prefix) ? page : { ...page, nextCursor: null }
})

const digest = (password: string): Buffer => createHash('sha256').update(password).digest()
const { values } = parseArgs({ options: { broker: { type: 'string' }, port: { type: 'string', default: '0' } } })
const tenants = (process.env.TENANTS ?? '').split(',').map((entry) => TENANT.exec(entry))
if (values.broker === undefined || tenants.includes(null)) {
  console.error('Give --broker host:port, and TENANTS=name:password,… with names of a-z, 0-9 and -')
  process.exit(2)
}
const digests = new Map(tenants.map((match) => [match![1], digest(match![2])]))
const login = acceptPlain(({ username, password }) =>
  timingSafeEqual(digest(password), digests.get(username) ?? randomBytes(32)) ? username : undefined,
)

const proxy = await startProxy(values.broker, {
  port: Number(values.port),
  listener: { sasl: [login] },
  filters: [...guards, ...schemas.apis.filter(({ name }) => name in OFFERED).map(renaming), ownPages],
  unfiltered: 'refuse',
})
console.log(proxy.bootstrapServers)
