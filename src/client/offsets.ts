import { listOffsets, type OffsetTime } from '../req/list-offsets.js'
import type { IsolationLevel } from '../req/isolation.js'
import { unexpectedResponse } from '../rsp/common.js'
import { offsets } from '../rsp/offsets.js'
import type { Cluster } from './cluster.js'

export interface Partition {
  topic: string
  partition: number
}

/** One try. */
export function offsetAt(
  cluster: Cluster,
  place: Partition,
  time: OffsetTime,
  isolationLevel: IsolationLevel | undefined,
  signal: AbortSignal,
): Promise<bigint> {
  return cluster.askLeader(place, 'lookups', signal, async (driver) => {
    const request = listOffsets(driver.versions, place.topic, place.partition, time, { isolationLevel })
    const [answer] = offsets(request, await driver.request(request, { signal }))
    if (answer === undefined) throw unexpectedResponse('the ListOffsets response leaves the partition out')
    if (answer.error) throw answer.error
    return answer.offset
  })
}
