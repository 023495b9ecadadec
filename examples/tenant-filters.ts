// The filters of tenant-proxy.ts. They give each tenant its own topics, groups and transactions on one cluster: `orders`
// of `acme` is `acme.orders` there. They keep no state, so any process can serve any client.
//
// They cannot keep apart:
// - Disks, bandwidth, partition counts and quotas. To the brokers all tenants are one user, who picks any client id.
// - The cluster's id, its brokers, and their defaults, which show in a topic's configs.
// - How busy the others are, which shows in the producer ids that the cluster counts up.
// - Whoever reaches the brokers without the proxy.
//
// They refuse ACLs, quotas, broker configs, regular expressions, share and Streams groups, and classic groups that are
// not consumers'.

import { BrokerError, EncodeError, ErrorCode, req, type Api } from 'kafka-wire'
import type { Cluster } from 'kafka-wire/cluster'
import { filter, type Filter } from 'kafka-wire/proxy'
import { mapRequestNames, mapResponseNames } from 'kafka-wire/rewrite'
import * as schemas from 'kafka-wire/schemas'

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
]

/**
 * Tenants share the partitions that hold offsets, and there a producer id alone can join an open transaction. So the
 * transaction's coordinator, which may be another broker than the client's, is asked whose id it is.
 */
function ownProducerIds(cluster: Cluster): Filter {
  return on(schemas.TxnOffsetCommit, async ({ body }, next, { principal, signal }) => {
    const described = await cluster
      .send((versions) => req.describeTransactions(versions, [`${principal}.${body.transactionalId}`]), { signal })
      .catch((error: Error) => {
        throw new BrokerError(ErrorCode.COORDINATOR_NOT_AVAILABLE, { errorMessage: error.message })
      })
    const [{ errorCode, producerId, transactionState }] = described.body.transactionStates
    if (errorCode === ErrorCode.NONE && producerId === body.producerId) return next()
    if (errorCode !== ErrorCode.NONE && errorCode !== ErrorCode.TRANSACTIONAL_ID_NOT_FOUND)
      throw new BrokerError(ErrorCode.COORDINATOR_NOT_AVAILABLE)
    // A producer whose epoch ran out has its new id before the coordinator shows it, so it must try again.
    if (transactionState.startsWith('Prepare')) throw new BrokerError(ErrorCode.COORDINATOR_LOAD_IN_PROGRESS)
    throw new BrokerError(ErrorCode.INVALID_PRODUCER_ID_MAPPING)
  })
}

/** Pages go in the order of names, so this keeps them to the tenant's prefix. It comes after the renaming, and sees its names. */
const ownPages = on(schemas.DescribeTopicPartitions, async (request, next, { principal }) => {
  const prefix = `${principal}.`
  const startsAll = request.body.topics.length === 0 && !request.body.cursor?.topicName
  const cursor = startsAll ? { topicName: prefix, partitionIndex: 0 } : request.body.cursor
  const page = await next({ ...request, body: { ...request.body, cursor } })
  return page.nextCursor?.topicName.startsWith(prefix) ? page : { ...page, nextCursor: null }
})

/** For a proxy with `unfiltered: 'refuse'`, whose principals are the tenants' names. */
export function tenantFilters(cluster: Cluster): Filter[] {
  const renamings = schemas.apis.filter(({ name }) => name in OFFERED).map(renaming)
  return [...guards, ownProducerIds(cluster), ...renamings, ownPages]
}
