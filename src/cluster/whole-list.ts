// Asks every broker, for the APIs in which each answers only for itself and gives no error for what the others have.

import type { Driver } from '../conn/driver.js'
import { factsOf } from '../facts/apis.js'
import { BrokerError } from '../frame/broker-error.js'
import type { EncodableRequest } from '../frame/encode.js'
import { errorOf, partitionPlace, type Broker } from '../rsp/common.js'
import type { PartitionLeader } from '../rsp/leaders.js'
import type { DescribeLogDirsRequestInit } from '../schemas/codecs/DescribeLogDirs.js'
import { ErrorCode } from '../schemas/errors.js'
import { askMetadata, type Directory, type MetadataAnswer } from './directory.js'

const leadershipIn = (partitions: readonly PartitionLeader[]): string =>
  partitions
    .flatMap(({ partition, leader, leaderEpoch }) => (partition < 0 ? [] : [leader?.nodeId, leaderEpoch]))
    .join()

function topicsInFolders({ body }: EncodableRequest): string[] | 'all' {
  const { topics = [] } = body as DescribeLogDirsRequestInit
  return topics === null ? 'all' : topics.map(({ topic = '' }) => topic)
}

/** Metadata does not list a broker that is down, and no other takes over its log folders. */
function refuseOfflineReplicas(apiName: string, { body, partitions }: MetadataAnswer): void {
  const listed = new Set(body.brokers.map(({ nodeId }) => nodeId))
  const down = partitions.flatMap(({ replicas }) => replicas).find((nodeId) => !listed.has(nodeId))
  if (down === undefined) return
  const place = `${apiName}: broker ${down} has replicas and is down, so ask the others one by one, by their node ids`
  throw new BrokerError(ErrorCode.BROKER_NOT_AVAILABLE, { place })
}

/**
 * One attempt, which fails unless the answers are the whole list. Groups and transactions move with the partitions of
 * their internal topic. So each of those must have a leader, and every broker must still see the same leaders after its
 * answer. A principal that may not describe that topic goes without this check.
 */
export async function askEveryBroker(
  directory: Directory,
  request: EncodableRequest,
  signal: AbortSignal,
  use: (broker: Broker, work: (driver: Driver, signal: AbortSignal | undefined) => Promise<void>) => Promise<void>,
): Promise<Map<Broker, object>> {
  const { name } = request.api
  const { stateTopic } = factsOf(request.api)
  const topics = stateTopic === undefined ? [] : [stateTopic]
  const before = await directory.metadata(stateTopic ? topics : topicsInFolders(request), {}, signal)
  const brokers = [...directory.brokers.values()].sort((a, b) => a.nodeId - b.nodeId)
  const unavailable = (place: string): BrokerError => new BrokerError(ErrorCode.COORDINATOR_NOT_AVAILABLE, { place })
  if (brokers.length === 0) throw unavailable(`${name}: Metadata lists no broker`)
  if (stateTopic === undefined) refuseOfflineReplicas(name, before)
  const offline = stateTopic && before.partitions.find(({ partition, leader }) => partition >= 0 && leader === null)
  if (offline) throw unavailable(`${partitionPlace(name, offline.topic, offline.partition)} has no leader`)

  const answers = new Map<Broker, object>(brokers.map((broker) => [broker, {}]))
  const asking = brokers.map((broker) =>
    use(broker, async (driver, signal) => {
      const [body, after] = await Promise.all([
        driver.request(request, { signal }) as Promise<{ errorCode?: number }>,
        stateTopic === undefined ? undefined : askMetadata(driver, topics, {}, signal),
      ])
      const place = `${name}: broker ${broker.nodeId}`
      if (body.errorCode) throw errorOf(body.errorCode, place)
      if (after && leadershipIn(after.partitions) !== leadershipIn(before.partitions))
        throw unavailable(`${place} reports that coordinators are moving`)
      answers.set(broker, body)
    }),
  )
  await Promise.all(asking)
  return answers
}
