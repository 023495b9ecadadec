import { Versions } from 'kafka-wire'
import { apis } from 'kafka-wire/schemas'

/** A broker that has every version that we have, but for the ranges given by API name. */
export function brokerWith(ranges = {}, features = {}) {
  return Versions.from({
    apiKeys: apis.map(({ key, name, minVersion, maxVersion }) => ({
      apiKey: key,
      minVersion: ranges[name]?.[0] ?? minVersion,
      maxVersion: ranges[name]?.[1] ?? maxVersion,
    })),
    finalizedFeatures: Object.entries(features).map(([name, maxVersionLevel]) => ({ name, maxVersionLevel })),
  })
}

export const TOPIC_ID = '-_88EQoLTA2ODxAREhMUFQ'
export const ORDERS = { name: 'orders', id: TOPIC_ID }
export const TXN = { transactionalId: 'tx', producerId: 7n, producerEpoch: 1 }
