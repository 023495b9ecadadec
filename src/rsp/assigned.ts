import type { KafkaRequest } from '../frame/request.js'
import { mapList } from '../req/arguments.js'
import type {
  ConsumerGroupHeartbeat,
  ConsumerGroupHeartbeatResponse,
} from '../schemas/codecs/ConsumerGroupHeartbeat.js'
import type { ShareGroupHeartbeat, ShareGroupHeartbeatResponse } from '../schemas/codecs/ShareGroupHeartbeat.js'
import { expectExchange, throwIfFailed, topicNamer } from './common.js'

export interface AssignedPartition {
  /** The id stands in where the name is not known. */
  topic: string
  topicId: string
  partition: number
}

/** What the builders take as the `member` of the next heartbeat, and as the options of `offsetCommit` and `offsetFetch`. */
export interface AssignedMember {
  memberId: string
  memberEpoch: number
  heartbeatIntervalMs: number
  /** Null while the assignment has not changed. Empty if the member has none. */
  partitions: AssignedPartition[] | null
}

/**
 * A member's identity and assignment, after a consumer or share heartbeat. It throws the response's error. The response
 * has only topic ids: names come from the request's `{ name, id }` topics, and from `leaders`, as `rsp.leaders` gives them.
 */
export function assigned(
  request: KafkaRequest<typeof ConsumerGroupHeartbeat | typeof ShareGroupHeartbeat>,
  body: ConsumerGroupHeartbeatResponse | ShareGroupHeartbeatResponse,
  leaders: readonly { topic: string; topicId: string }[] = [],
): AssignedMember {
  expectExchange(request, body, 'ConsumerGroupHeartbeat', 'ShareGroupHeartbeat')
  throwIfFailed(request.apiName, body)
  const known = mapList('leaders', leaders, ({ topic, topicId }) => ({ topic, topicId }))
  const nameOf = topicNamer(known, request.body)
  const partitions = body.assignment?.topicPartitions.flatMap(({ topicId, partitions }) =>
    partitions.map((partition) => ({ topic: nameOf({ topicId }), topicId, partition })),
  )
  return {
    memberId: body.memberId ?? request.body.memberId,
    memberEpoch: body.memberEpoch,
    heartbeatIntervalMs: body.heartbeatIntervalMs,
    partitions: partitions ?? null,
  }
}
