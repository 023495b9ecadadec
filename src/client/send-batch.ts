// Sends one batch to its partition's leader. It is retried only if it was certainly not written.

import type { Scope } from '../common/scope.js'
import type { Driver } from '../conn/driver.js'
import { ConnectionError } from '../conn/errors.js'
import { mayBeApplied } from '../facts/retries.js'
import { produce } from '../req/produce.js'
import { unexpectedResponse } from '../rsp/common.js'
import { produced } from '../rsp/produced.js'
import type { Batch } from './batch.js'
import { isWorthRetrying, type ClientCluster } from './cluster.js'
import { PublishError } from './errors.js'

/** Gives the batch's first offset. With acks 0 it gives -1, after a call of `onUnanswered`. Any failure is a `PublishError`. */
export async function sendBatch(
  cluster: ClientCluster,
  batch: Batch,
  scope: Scope,
  calledAt: number,
  onUnanswered: (driver: Driver) => void,
): Promise<bigint> {
  const { topic, partition, bytes, acks, ackTimeoutMs } = batch
  let mayBeWritten = false
  // With acks 0 nobody awaits the result, so an unknown topic is reported at once, unless this client just created it.
  const attempt = (signal: AbortSignal): Promise<bigint> =>
    cluster.askLeader(
      batch,
      'publishes',
      signal,
      async (driver, route) => {
        const request = produce(driver.versions, route.topic, partition, bytes, { acks, timeoutMs: ackTimeoutMs })
        const body = await driver.request(request, { signal }).catch((error: unknown) => {
          mayBeWritten = error instanceof ConnectionError && error.mayHaveBeenApplied
          throw error
        })
        if (body === undefined) {
          onUnanswered(driver)
          return -1n
        }
        mayBeWritten = true
        const answer = produced(request, body).find((result) => result.partition === partition)
        if (answer === undefined) throw unexpectedResponse('the Produce response leaves the partition out')
        if (answer.error === null) {
          if (answer.baseOffset < 0n)
            throw unexpectedResponse('the Produce response has neither an offset nor an error')
          return answer.baseOffset
        }
        cluster.applyLeaderHint({ topic }, partition, answer.newLeader)
        mayBeWritten = mayBeApplied(answer.error.errorCode, answer.baseOffset)
        throw answer.error
      },
      { newSince: acks === 'none' ? cluster.createdAt : calledAt },
    )
  try {
    return await scope.retry(cluster.settings.retryBackoff, (error) => !mayBeWritten && isWorthRetrying(error), attempt)
  } catch (cause) {
    throw new PublishError(topic, partition, mayBeWritten, cause)
  }
}
