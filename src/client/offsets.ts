// Offset lookups for one partition. No function here retries.

import { listOffsets, type OffsetTime } from '../req/list-offsets.js'
import type { IsolationLevel } from '../req/isolation.js'
import { offsetForLeaderEpoch } from '../req/partitions.js'
import { epochEnds, type EpochEnd } from '../rsp/epoch-ends.js'
import { offsets } from '../rsp/offsets.js'
import { OffsetForLeaderEpoch } from '../schemas/codecs/OffsetForLeaderEpoch.js'
import { ErrorCode } from '../schemas/errors.js'
import type { ClientCluster, Route, RouteOptions } from './cluster.js'
import { missingPartitionError } from './errors.js'
import type { OffsetAndEpoch } from './position.js'

export interface Partition {
  topic: string
  partition: number
}

/** Older versions are for brokers, and need the cluster's ACLs. */
const FIRST_FOR_CONSUMERS = 3
/** From a broker that advertises the API and lacks it. */
const NOT_SERVED: readonly number[] = [ErrorCode.UNSUPPORTED_VERSION, ErrorCode.INVALID_REQUEST]

export function offsetAt(
  cluster: ClientCluster,
  place: Partition,
  time: OffsetTime,
  isolationLevel: IsolationLevel | undefined,
  signal: AbortSignal,
  options?: RouteOptions,
): Promise<OffsetAndEpoch> {
  return cluster.askLeader(
    place,
    'lookups',
    signal,
    async (driver) => {
      const request = listOffsets(driver.versions, place.topic, place.partition, time, { isolationLevel })
      const body = await driver.request(request, { signal })
      const [answer] = offsets(request, body)
      if (answer === undefined) throw missingPartitionError('ListOffsets', place)
      if (answer.error) throw answer.error
      return { offset: answer.offset, leaderEpoch: body.topics.flatMap(({ partitions }) => partitions)[0].leaderEpoch }
    },
    options,
  )
}

/** Where an epoch ends in the log of the route's leader. Undefined if that broker cannot be asked. */
export function epochEndAt(
  cluster: ClientCluster,
  place: Partition,
  route: Route,
  leaderEpoch: number,
  signal: AbortSignal,
): Promise<EpochEnd | undefined> {
  return cluster.pool.use(route.leader, 'lookups', signal, async (driver) => {
    if ((driver.versions.range(OffsetForLeaderEpoch)?.max ?? -1) < FIRST_FOR_CONSUMERS) return undefined
    const request = offsetForLeaderEpoch(driver.versions, [
      { ...place, leaderEpoch, currentLeaderEpoch: route.leaderEpoch },
    ])
    const [answer] = epochEnds(request, await driver.request(request, { signal }))
    if (answer === undefined) throw missingPartitionError('OffsetForLeaderEpoch', place)
    if (answer.error === null) return answer
    if (NOT_SERVED.includes(answer.error.errorCode)) return undefined
    throw answer.error
  })
}
