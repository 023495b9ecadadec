import { quote } from '../codec/describe.js'
import type { BrokerError } from '../frame/broker-error.js'
import type { KafkaRequest } from '../frame/request.js'
import type { DescribeLogDirs, DescribeLogDirsResponse } from '../schemas/codecs/DescribeLogDirs.js'
import { ErrorCode } from '../schemas/errors.js'
import { errorOf, expectExchange, throwIfFailed } from './common.js'

/** With its `nodeId` and `logDir`, as `alterReplicaLogDirs` takes it. */
export interface LogDirPartition {
  topic: string
  partition: number
  nodeId: number
  logDir: string
  sizeBytes: bigint
  /** How far it is behind the high watermark, or a future replica behind the present one. */
  offsetLag: bigint
  /** It is the copy that a move between folders is filling, and will replace the broker's other entry for this partition. */
  isFuture: boolean
}

export interface LogDir {
  /** The response does not name its broker, so this is -1 unless the body is one that `cluster.send` gave. */
  nodeId: number
  logDir: string
  error: BrokerError | null
  /** Of the folder's volume. -1 below v4, as is `usableBytes`. */
  totalBytes: bigint
  usableBytes: bigint
  /** The broker puts no new partition in it. False below v5. */
  isCordoned: boolean
  partitions: LogDirPartition[]
}

interface BrokerAnswer {
  nodeId: number
  body: object | undefined
}

const answersByBody = /* @__PURE__ */ new WeakMap<object, readonly BrokerAnswer[]>()

/** Brokers often have folders of the same name, and a body has no field that says whose they are. */
export function noteBrokersOfLogDirs(joined: object, answers: readonly BrokerAnswer[]): void {
  for (const answer of answers) answersByBody.set(answer.body!, [answer])
  answersByBody.set(joined, answers)
}

function logDirsOf(nodeId: number, body: DescribeLogDirsResponse): LogDir[] {
  const place = nodeId < 0 ? 'DescribeLogDirs' : `DescribeLogDirs: broker ${nodeId}`
  throwIfFailed(place, body)
  // Every broker has a folder. Below v3 there is no error code, and a refusal is an empty list.
  if (body.results.length === 0) throwIfFailed(place, { errorCode: ErrorCode.CLUSTER_AUTHORIZATION_FAILED })
  return body.results.map(({ logDir, errorCode, totalBytes, usableBytes, isCordoned, topics }) => ({
    nodeId,
    logDir,
    error: errorOf(errorCode, `${place}: ${quote(logDir)}`),
    totalBytes,
    usableBytes,
    isCordoned,
    partitions: topics.flatMap(({ name: topic, partitions }) =>
      partitions.map(({ partitionIndex: partition, partitionSize: sizeBytes, offsetLag, isFutureKey: isFuture }) => ({
        topic,
        partition,
        nodeId,
        logDir,
        sizeBytes,
        offsetLag,
        isFuture,
      })),
    ),
  }))
}

/**
 * Each log folder of a DescribeLogDirs response, with those of the partitions asked for that it holds. An error of a
 * whole broker is thrown.
 */
export function logDirs(request: KafkaRequest<typeof DescribeLogDirs>, body: DescribeLogDirsResponse): LogDir[] {
  expectExchange(request, body, 'DescribeLogDirs')
  const answers = answersByBody.get(body) ?? [{ nodeId: -1, body }]
  return answers.flatMap((answer) => logDirsOf(answer.nodeId, answer.body as DescribeLogDirsResponse))
}
