import { printable } from '../codec/describe.js'
import { KafkaWireError, type KafkaWireErrorCode } from '../codec/errors.js'
import { messageOf } from '../common/message-of.js'
import { ConnectionError } from '../conn/errors.js'
import { BrokerError } from '../frame/broker-error.js'
import { partitionPlace } from '../rsp/common.js'
import { ErrorCode } from '../schemas/errors.js'

/** Every broker was tried, and none answered. */
export class NoBrokerAvailable extends KafkaWireError {
  override name = 'NoBrokerAvailable'
  /** The error of each broker, by `host:port`. */
  readonly failures: ReadonlyMap<string, Error>

  constructor(failures: ReadonlyMap<string, Error>) {
    const reasons = [...failures].map(([address, error]) => `${address}: ${error.message}`)
    super('NO_BROKER_AVAILABLE', printable(`no broker answered. ${reasons.join('; ')}`))
    this.failures = failures
  }
}

/** None of the seeds resolves in DNS. */
export class BootstrapResolutionError extends KafkaWireError {
  override name = 'BootstrapResolutionError'

  constructor(hosts: readonly string[], cause: unknown) {
    super('BOOTSTRAP_UNRESOLVED', printable(`no seed resolves, of ${hosts.join(', ')}: ${messageOf(cause)}`), { cause })
  }
}

/** A publish that was not acknowledged. Its `code` is that of its `cause`. */
export class PublishError extends KafkaWireError {
  override name = 'PublishError'
  readonly topic: string
  readonly partition: number
  /** False only if the batch is certainly not in the log, and so is safe to publish again. */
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

/** The log under a subscription lost unread records, or was truncated or replaced, and there is no `offsetReset` policy. */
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

export function clientClosed(): KafkaWireError {
  return new KafkaWireError('CLIENT_CLOSED', 'the client is closed')
}

export function hasErrorCode(error: unknown, errorCode: number): boolean {
  return error instanceof BrokerError && error.errorCode === errorCode
}

const TRANSIENT_CODES: readonly KafkaWireErrorCode[] = ['CONNECT_FAILED', 'CONNECTION_CLOSED', 'TIMEOUT']

/** Whether the same request may succeed later, perhaps on another broker. */
export function isTransient(error: unknown): boolean {
  // Java calls a bad checksum retriable, but the same bytes would come again.
  if (error instanceof BrokerError) return error.retriable && error.errorCode !== ErrorCode.CORRUPT_MESSAGE
  return (
    error instanceof NoBrokerAvailable || (error instanceof ConnectionError && TRANSIENT_CODES.includes(error.code))
  )
}
