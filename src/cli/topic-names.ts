// Names for the topic ids of a capture, from a broker.

import { ZERO_UUID } from '../codec/uuid.js'
import { metadata } from '../req/metadata.js'
import type { BrokerFlags } from './arguments.js'
import { withBroker } from './with-broker.js'

/** Of all the topics that the login may describe. */
export async function topicNamesFrom(flags: BrokerFlags): Promise<Map<string, string>> {
  const names = new Map<string, string>()
  await withBroker(flags, async (driver) => {
    const { topics } = await driver.request(metadata(driver.versions, 'all'))
    for (const { topicId, name } of topics) if (name && topicId !== ZERO_UUID) names.set(topicId, name)
  })
  return names
}
