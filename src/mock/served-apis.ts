// The mock's logic: a decoded request in, a response's body out, and no socket.

import type { Api } from '../codec/api.js'
import { KafkaWireError } from '../codec/errors.js'
import { capsOf, type VersionsByApi } from '../conn/options.js'
import { Versions } from '../frame/versions.js'
import { errorResponse } from '../inspect/error-response.js'
import { fitToVersion, knownFields, type Struct } from '../inspect/fields.js'
import { API_KEYS, type ApiName } from '../schemas/api-keys.js'
import { ApiVersions, type ApiVersionsRequest, type ApiVersionsResponseInit } from '../schemas/codecs/ApiVersions.js'
import { SaslAuthenticate } from '../schemas/codecs/SaslAuthenticate.js'
import { SaslHandshake } from '../schemas/codecs/SaslHandshake.js'
import { ErrorCode } from '../schemas/errors.js'
import { apiVersionsBody, apiVersionsRefusal, clientSoftwareOf, type AdvertisedRange } from '../server/api-versions.js'
import { isSaslKey } from '../server/sasl/session.js'
import type { ReceivedRequest } from '../target/request-log.js'
import { FEATURES, describeFeatures, isTurnedOff, type Feature } from './controller.js'
import * as handlers from './handlers.js'
import { Refusal } from './refusal.js'
import { RequestBudget, type MockLimits } from './request-budget.js'
import { guard } from './security/guard.js'
import { type GuardedCall } from './security/guarded-request.js'
import type { MockState } from './state.js'

/** What a connection knows of a request. */
export interface MockClient extends Omit<GuardedCall, 'budget' | 'features' | 'nodeId' | 'version' | 'clientId'> {
  answerSasl(request: ReceivedRequest<Api>): Promise<object>
}

const HANDLERS = new Map(Object.values(handlers).map((handler) => [handler.api.key, handler]))
/** A connection answers these by itself. */
const OF_CONNECTION = [ApiVersions, SaslHandshake, SaslAuthenticate].map((api) => ({
  api,
  min: 0,
  max: api.maxVersion,
}))

/** Kafka 4 has dropped versions of these that the mock offers unless it stands for a release. */
const FROM_VERSION_0: readonly ApiName[] = ['Produce', 'CreateTopics', 'DeleteTopics', 'DescribeConfigs']

export class ServedApis {
  readonly #ranges = new Map<number, AdvertisedRange>()
  readonly #limits: MockLimits
  readonly #features: readonly Feature[]

  constructor(versions: VersionsByApi | string | undefined, limits: MockLimits = {}) {
    this.#limits = limits
    const capOf = capsOf(versions, 'versions')
    const isRelease = typeof versions === 'string'
    const release = Versions.release(isRelease ? versions : '4.4')
    for (const { api, min, max } of [...HANDLERS.values(), ...OF_CONNECTION]) {
      const maxVersion = Math.min(max, capOf(api.key))
      // Kafka 4 advertises Produce from v0 too.
      const isFrom0 = isRelease ? api.key === API_KEYS.Produce : FROM_VERSION_0.includes(api.name as ApiName)
      const lowest = isFrom0 ? 0 : (release.rangeOfKey(api.key)?.[0] ?? 0)
      // A cap below what Kafka 4 has asks for an older broker.
      const minVersion = Math.max(min, lowest > maxVersion ? 0 : lowest)
      if (minVersion <= maxVersion) this.#ranges.set(api.key, { apiKey: api.key, minVersion, maxVersion })
    }
    this.#features = FEATURES.filter(({ needs }) =>
      Object.entries(needs).every(([name, version]) => this.serves(API_KEYS[name as ApiName], version)),
    )
  }

  get apiVersionsRange(): AdvertisedRange {
    return this.#ranges.get(ApiVersions.key) ?? { apiKey: ApiVersions.key, minVersion: 0, maxVersion: 0 }
  }

  serves(apiKey: number, version: number): boolean {
    const range = this.#ranges.get(apiKey)
    return range !== undefined && version >= range.minVersion && version <= range.maxVersion
  }

  /** It throws where Kafka would close the connection. */
  async answer(request: ReceivedRequest<Api>, client: MockClient): Promise<object> {
    const { api, version, nodeId, clientId } = request
    // The guard and interceptors see what a client would, so this cannot be left to the encoder.
    const fit = (body: object): object => fitToVersion(knownFields(api.response), version, body as Struct)
    if (api === ApiVersions) return fit(this.#apiVersions(request, client.state))
    if (!this.serves(api.key, version))
      throw new KafkaWireError('UNSUPPORTED_VERSION', `the mock does not serve ${api.name} v${version}`)
    if (isSaslKey(api.key)) return fit(await client.answerSasl(request))
    if (isTurnedOff(api.name, client.state)) return errorResponse(request, ErrorCode.UNSUPPORTED_VERSION)
    const budget = new RequestBudget(this.#limits)
    const call: GuardedCall = { ...client, budget, features: this.#features, nodeId, version, clientId: clientId ?? '' }
    return guard(request, call, async (allowed) => {
      try {
        return fit(await HANDLERS.get(api.key)!.answer(allowed.body as never, call))
      } catch (error) {
        if (error instanceof Refusal) return errorResponse(allowed, error.errorCode)
        throw error
      }
    })
  }

  #apiVersions(request: ReceivedRequest<Api>, state: MockState): ApiVersionsResponseInit {
    if (!this.serves(ApiVersions.key, request.version)) return apiVersionsRefusal(this.apiVersionsRange)
    if (request.version >= 3 && clientSoftwareOf(request) === undefined) return { errorCode: ErrorCode.INVALID_REQUEST }
    // A client may say which broker it expects to reach (KIP-1242).
    const { clusterId, nodeId } = request.body as ApiVersionsRequest
    if ((clusterId === null) !== (nodeId === -1)) return { errorCode: ErrorCode.INVALID_REQUEST }
    if (clusterId !== null && (clusterId !== state.clusterId || nodeId !== request.nodeId))
      return { errorCode: ErrorCode.REBOOTSTRAP_REQUIRED }
    return {
      ...apiVersionsBody([...this.#ranges.values()], {}),
      ...describeFeatures(this.#features, state, request.version),
    }
  }
}
