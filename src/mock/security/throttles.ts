// As in Kafka, a throttled client gets its response at once, and its connection is then muted for the throttle time.

import { encodeResponse } from '../../frame/encode.js'
import type { ApiName } from '../../schemas/api-keys.js'
import type { ErrorName } from '../../schemas/errors.js'
import { repeatedIn } from '../collections.js'
import { deletionsIn, partitionCountOf } from '../logs/topic-admin.js'
import type { TopicKey } from '../logs/topics.js'
import type { GuardedRequest, Layer, Guarded, Step, Answer } from './guarded-request.js'
import type { Rate } from './meters.js'

type Seen = Pick<GuardedRequest, 'call' | 'request'>

const SIZE_BYTES = 4

function throttled<Body>({ call }: Seen, body: Body, throttleTimeMs: number): Body {
  call.mute(throttleTimeMs)
  return { ...body, throttleTimeMs }
}

/** A response that would be over the quota is not sent, and so does not count. */
function fetchThrottleMs({ request }: Seen, rate: Rate, body: object, isFlexible: boolean): number {
  // Kafka counts the body and four bytes.
  const bytes = encodeResponse(request, body as never).length - SIZE_BYTES - (isFlexible ? 1 : 0)
  const throttleMs = rate.record(bytes)
  if (throttleMs > 0) rate.record(-bytes)
  return throttleMs
}

/** Charges one request for the partitions that it creates or deletes. Versions that know the error are refused while in debt. */
function mutating<Name extends ApiName>(
  firstStrictVersion: number,
  serve: (guarded: Guarded<Name>, charge: (partitions: number) => ErrorName | undefined) => Promise<Answer<Name>>,
): Step<Name> {
  return async (guarded) => {
    const bucket = guarded.call.state.security.quotas.mutationsOf(guarded.call)
    if (bucket === undefined) return guarded.serve()
    const isStrict = guarded.call.version >= firstStrictVersion
    let throttleMs = 0
    const body = await serve(guarded, (partitions) => {
      if (partitions === 0) return undefined
      const debtMs = bucket.take(isStrict ? 0 : partitions)
      throttleMs = Math.max(throttleMs, debtMs)
      if (isStrict && debtMs > 0) return 'THROTTLING_QUOTA_EXCEEDED'
      if (isStrict) bucket.take(partitions)
      return undefined
    })
    return throttled(guarded, body, throttleMs)
  }
}

function validNames(results: readonly { name?: string; errorCode?: number }[] = []): Set<string | undefined> {
  return new Set(results.filter(({ errorCode }) => !errorCode).map(({ name }) => name))
}

export const THROTTLES: Layer = {
  async Produce(guarded) {
    const { call } = guarded
    const body = await guarded.serve()
    const rate = call.state.security.quotas.byteRateOf('producer_byte_rate', call)
    return rate ? throttled(guarded, body, rate.record(call.requestBytes - SIZE_BYTES)) : body
  },
  async Fetch(guarded) {
    const { call, body: asked } = guarded
    const rate = call.state.security.quotas.byteRateOf('consumer_byte_rate', call)
    if (rate === undefined || asked.replicaId >= 0 || asked.replicaState.replicaId >= 0) return guarded.serve()
    const body = await guarded.serve({ maxBytes: Math.min(asked.maxBytes, Math.floor(rate.burst)) })
    const throttleMs = fetchThrottleMs(guarded, rate, body, call.version >= 12)
    if (throttleMs === 0) return body
    const { errorCode, sessionId } = body
    return throttled(guarded, asked.sessionEpoch > 0 ? { errorCode, sessionId } : {}, throttleMs)
  },
  async ShareFetch(guarded) {
    const { call } = guarded
    const body = await guarded.serve()
    const rate = call.state.security.quotas.byteRateOf('consumer_byte_rate', call)
    const throttleMs = rate && !body.errorCode ? fetchThrottleMs(guarded, rate, body, true) : 0
    return throttleMs === 0 ? body : throttled(guarded, { errorMessage: null }, throttleMs)
  },

  // What would fail anyway costs nothing.
  CreateTopics: mutating(6, async (guarded, charge) => {
    const valid = validNames((await guarded.serve({ validateOnly: true })).topics)
    return guarded.serveSome('topics', 'topics', (topic) =>
      charge(valid.has(topic.name) ? partitionCountOf(topic, guarded.call.state) : 0),
    )
  }),
  CreatePartitions: mutating(3, async (guarded, charge) => {
    const valid = validNames((await guarded.serve({ validateOnly: true })).results)
    return guarded.serveSome('topics', 'results', ({ name, count }) =>
      charge(valid.has(name) ? count - guarded.call.state.topics.get({ name }).partitions.length : 0),
    )
  }),
  DeleteTopics: mutating(5, (guarded, charge) => {
    const { topics } = guarded.call.state
    const repeated = repeatedIn(deletionsIn(guarded.body).map((key) => topics.find(key)))
    const chargeFor = (key: TopicKey): ErrorName | undefined => {
      const topic = topics.find(key)
      return charge(topic && !repeated.has(topic) ? topic.partitions.length : 0)
    }
    return guarded.call.version >= 6
      ? guarded.serveSome('topics', 'responses', chargeFor)
      : guarded.serveSome('topicNames', 'responses', (name) => chargeFor({ name }))
  }),
}
