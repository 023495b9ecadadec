// The topics in which Kafka's coordinators keep their state. The mock's coordinators do not write to them.

import { attempt, refuseIf } from '../refusal.js'
import type { MockState } from '../state.js'
import { INTERNAL_TOPICS } from './topic-names.js'

type Coordinator = keyof typeof INTERNAL_TOPICS

interface InternalTopic {
  /** Of the broker's settings for it. */
  prefix: string
  hasMinIsr: boolean
  configs: Record<string, string>
}

const TOPICS: Record<Coordinator, InternalTopic> = {
  group: {
    prefix: 'offsets.topic',
    hasMinIsr: false,
    configs: { 'cleanup.policy': 'compact', 'compression.type': 'producer' },
  },
  transaction: {
    prefix: 'transaction.state.log',
    hasMinIsr: true,
    configs: {
      'cleanup.policy': 'compact',
      'compression.type': 'uncompressed',
      'unclean.leader.election.enable': 'false',
    },
  },
  share: {
    prefix: 'share.coordinator.state.topic',
    hasMinIsr: true,
    configs: { 'cleanup.policy': 'delete', 'compression.type': 'producer', 'retention.ms': '-1' },
  },
}

/** Creates the topic of a kind of coordinator, if it is missing. Without that topic Kafka has no such coordinator. */
export function ensureInternalTopic({ topics, nodes, configs: { broker } }: MockState, coordinator: Coordinator): void {
  const name = INTERNAL_TOPICS[coordinator]
  if (topics.byName.has(name)) return
  const { prefix, hasMinIsr, configs } = TOPICS[coordinator]
  // Kafka's defaults need three brokers, and the mock's default is one.
  const replicas = (setting: string): number =>
    Math.min(broker.number(setting), broker.isSet(setting) ? Infinity : nodes.all.length)
  const entries = Object.entries({
    ...configs,
    'segment.bytes': broker.get(`${prefix}.segment.bytes`),
    ...(hasMinIsr && { 'min.insync.replicas': String(replicas(`${prefix}.min.isr`)) }),
  })
  const assign = (): number[][] =>
    topics.spread(0, broker.number(`${prefix}.num.partitions`), replicas(`${prefix}.replication.factor`))
  const { errorCode, errorMessage } = attempt(() => void topics.add(topics.plan(name, assign, entries)))
  refuseIf(errorCode, 'COORDINATOR_NOT_AVAILABLE', `${name} cannot be created: ${errorMessage}`)
}
