// Whole features that a broker may lack. It says so by not advertising their APIs, or by UNSUPPORTED_VERSION.

import type { Api } from '../codec/api.js'
import { BrokerError } from '../frame/broker-error.js'
import type { EncodableRequest } from '../frame/encode.js'
import * as req from '../req/index.js'
import * as rsp from '../rsp/index.js'
import { AddPartitionsToTxn } from '../schemas/codecs/AddPartitionsToTxn.js'
import { ConsumerGroupHeartbeat } from '../schemas/codecs/ConsumerGroupHeartbeat.js'
import { EndTxn } from '../schemas/codecs/EndTxn.js'
import { FindCoordinator } from '../schemas/codecs/FindCoordinator.js'
import { InitProducerId } from '../schemas/codecs/InitProducerId.js'
import { OffsetCommit } from '../schemas/codecs/OffsetCommit.js'
import { ShareFetch } from '../schemas/codecs/ShareFetch.js'
import { ShareGroupHeartbeat } from '../schemas/codecs/ShareGroupHeartbeat.js'
import { ErrorCode } from '../schemas/errors.js'
import type { ProbeClient } from './probe-client.js'
import { newId } from './probed-cluster.js'
import { Skip, isSkip } from './verdicts.js'

export type Feature = 'groups' | 'idempotence' | 'transactions' | 'the consumer protocol' | 'share groups'

interface FeatureTest {
  apis: readonly Api[]
  /** A request that changes no group, and that a broker refuses as unsupported when the feature is off. */
  question?(client: ProbeClient): EncodableRequest
}

function heartbeatOfNobody(
  client: ProbeClient,
  api: typeof ConsumerGroupHeartbeat | typeof ShareGroupHeartbeat,
): EncodableRequest {
  return client.request(api, { groupId: client.cluster.newName(), memberId: newId(), memberEpoch: 1 })
}

const FEATURES: Record<Feature, FeatureTest> = {
  groups: { apis: [FindCoordinator, OffsetCommit] },
  idempotence: { apis: [InitProducerId], question: ({ versions }) => req.initProducerId(versions, null) },
  transactions: {
    apis: [FindCoordinator, InitProducerId, AddPartitionsToTxn, EndTxn],
    question: ({ versions, cluster }) => req.initProducerId(versions, cluster.newName()),
  },
  'the consumer protocol': {
    apis: [ConsumerGroupHeartbeat],
    question: (client) => heartbeatOfNobody(client, ConsumerGroupHeartbeat),
  },
  'share groups': {
    apis: [ShareGroupHeartbeat, ShareFetch],
    question: (client) => heartbeatOfNobody(client, ShareGroupHeartbeat),
  },
}

export async function skipWithout(checking: ProbeClient, feature: Feature): Promise<void> {
  const { apis, question } = FEATURES[feature]
  const missing = apis.find((api) => !checking.has(api))
  if (missing) throw new Skip(`it needs ${feature}, and the broker does not advertise ${missing.name}`)
  const isOff = await checking.shared(feature, async (client) => {
    try {
      const request = question?.(client)
      if (request) rsp.check(request, await client.route(request))
      return false
    } catch (error) {
      // Any other failure is for the checks to report.
      return isSkip(error) || (error instanceof BrokerError && error.errorCode === ErrorCode.UNSUPPORTED_VERSION)
    }
  })
  if (isOff) throw new Skip(`it needs ${feature}, which the broker has turned off`)
}
