import type { Api } from '../codec/api.js'
import { encodeResponse } from '../frame/encode.js'
import { apiKeyOf, peekRequest, versionOf } from '../frame/peek.js'
import { PRODUCE_KEY, type KafkaRequest } from '../frame/request.js'
import { isSoftwareLabel, type ClientSoftware } from '../req/handshake.js'
import { ApiVersions, type ApiVersionsRequest, type ApiVersionsResponseInit } from '../schemas/codecs/ApiVersions.js'
import { ErrorCode } from '../schemas/errors.js'

const FIRST_PRODUCE_OF_KAFKA_4 = 3

export interface AdvertisedRange {
  apiKey: number
  minVersion: number
  maxVersion: number
}

export function wholeRangeOf({ key, minVersion, maxVersion }: Api): AdvertisedRange {
  return { apiKey: key, minVersion, maxVersion }
}

/**
 * The lowest version to advertise, where `minVersion` is the lowest that is served. Like Kafka 4, a server advertises
 * Produce from v0 though it takes only v3 and later. Otherwise librdkafka 2.0 would turn compression off, with no error.
 */
export function advertisedMinVersion(apiKey: number, minVersion: number): number {
  return apiKey === PRODUCE_KEY && minVersion <= FIRST_PRODUCE_OF_KAFKA_4 ? 0 : minVersion
}

/** `features` has each one's finalized level. Level 0 is how Kafka says that one is off. */
export function apiVersionsBody(
  ranges: readonly AdvertisedRange[],
  features: Readonly<Record<string, number>>,
): ApiVersionsResponseInit {
  const apiKeys = [...ranges].sort((a, b) => a.apiKey - b.apiKey)
  const levels = Object.entries(features).filter(([, level]) => level > 0)
  if (levels.length === 0) return { apiKeys }
  return {
    apiKeys,
    supportedFeatures: levels.map(([name, level]) => ({ name, minVersion: 1, maxVersion: level })),
    finalizedFeaturesEpoch: 1,
    finalizedFeatures: levels.map(([name, level]) => ({ name, minVersionLevel: level, maxVersionLevel: level })),
  }
}

/** Tells the client which version to try next. */
export function apiVersionsRefusal({
  minVersion,
  maxVersion,
}: Omit<AdvertisedRange, 'apiKey'>): ApiVersionsResponseInit {
  return { errorCode: ErrorCode.UNSUPPORTED_VERSION, apiKeys: [{ apiKey: ApiVersions.key, minVersion, maxVersion }] }
}

/** The answer to an ApiVersions outside the `readable` versions. Undefined for any other frame. */
export function apiVersionsRefusalFrame(
  frame: Uint8Array,
  readable: Omit<AdvertisedRange, 'apiKey'> = ApiVersions,
  offered = readable,
): Uint8Array | undefined {
  if (apiKeyOf(frame) !== ApiVersions.key) return undefined
  const version = versionOf(frame)
  if (version >= readable.minVersion && version <= readable.maxVersion) return undefined
  const { correlationId } = peekRequest(frame)
  return encodeResponse({ api: ApiVersions, version: 0, correlationId }, apiVersionsRefusal(offered))
}

/** Undefined below v3, and where Kafka would answer INVALID_REQUEST. */
export function clientSoftwareOf({ body }: KafkaRequest<Api>): ClientSoftware | undefined {
  const { clientSoftwareName: name, clientSoftwareVersion: version } = body as ApiVersionsRequest
  return isSoftwareLabel(name) && isSoftwareLabel(version) ? { name, version } : undefined
}
