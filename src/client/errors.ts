import { printable } from '../codec/describe.js'
import { KafkaWireError } from '../codec/errors.js'
import { messageOf } from '../common/message-of.js'
import { BrokerError } from '../frame/broker-error.js'
import { partitionPlace } from '../rsp/common.js'
import { ErrorCode } from '../schemas/errors.js'

/** A publish that was not acknowledged. Its `code` is that of its `cause`. */
export class PublishError extends KafkaWireError {
  override name = 'PublishError'
  readonly topic: string
  readonly partition: number
  /**
   * False only if the batch is certainly not in the log, and so is safe to publish again. It is true after a lost
   * connection, a timeout or an abort in flight, and if the leader lost its partition while it waited for the replicas.
   */
  readonly mayHaveBeenApplied: boolean

  constructor(topic: string, partition: number, mayHaveBeenApplied: boolean, cause: unknown) {
    const fate = mayHaveBeenApplied ? 'may have been written' : 'was not written'
    const code = cause instanceof KafkaWireError ? cause.code : 'CONNECT_FAILED'
    super(code, `${partitionPlace('Publish', topic, partition)}: the batch ${fate}: ${printable(messageOf(cause))}`, {
      cause,
    })
    this.topic = topic
    this.partition = partition
    this.mayHaveBeenApplied = mayHaveBeenApplied
  }
}

const LOG_CHANGES = {
  OFFSET_OUT_OF_RANGE: 'records were deleted before they were read',
  LOG_TRUNCATED: 'the log was truncated',
  TOPIC_RECREATED: 'the topic was deleted and created again',
  CLUSTER_CHANGED: 'another cluster has taken the address',
}

export type LogChange = keyof typeof LOG_CHANGES

/**
 * The log under a subscription lost unread records, or was truncated or replaced, and there is no `offsetReset` policy.
 * Another cluster is also reported as a `clusterChanged` event, and publishes then go to the new cluster.
 */
export class LogChangedError extends KafkaWireError {
  override name = 'LogChangedError'
  readonly topic: string
  readonly partition: number
  /** The subscription's position. */
  readonly offset: bigint
  /** After a truncation, the first offset at which the log may differ from what was read, if that is known. */
  readonly divergingOffset: bigint | undefined

  constructor(
    code: LogChange,
    { topic, partition }: { topic: string; partition: number },
    offset: bigint,
    divergingOffset?: bigint,
  ) {
    const where = divergingOffset === undefined ? '' : ` to offset ${divergingOffset}`
    super(
      code,
      `${partitionPlace('Subscribe', topic, partition)}: ${LOG_CHANGES[code]}${where}, so offset ${offset} is not where it was; set offsetReset to read on`,
    )
    this.topic = topic
    this.partition = partition
    this.offset = offset
    this.divergingOffset = divergingOffset
  }
}

/** The error for a partition that a response omits. It is retriable, as in Java's client. */
export function missingPartitionError(
  apiName: string,
  { topic, partition }: { topic: string; partition: number },
): BrokerError {
  const place = `${partitionPlace(apiName, topic, partition)} is not in the response`
  return new BrokerError(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, { place })
}
