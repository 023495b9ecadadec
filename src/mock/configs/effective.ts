// Which of a broker's settings change what the mock does. The option `configs` takes no others.

import { BROKER_CONFIG_DEF, GROUP_CONFIG_DEF, TOPIC_CONFIG_DEF } from './config-defs.js'
import { boundOf } from './resource-kinds.js'

const OF_BROKERS = [
  'auto.create.topics.enable',
  'controller.quota.window.num',
  'controller.quota.window.size.seconds',
  'default.replication.factor',
  'delete.topic.enable',
  'fetch.max.bytes',
  'group.consumer.assignors',
  'group.consumer.max.size',
  'group.consumer.migration.policy',
  'group.initial.rebalance.delay.ms',
  'group.max.session.timeout.ms',
  'group.max.size',
  'group.min.session.timeout.ms',
  'group.share.max.share.sessions',
  'group.share.max.size',
  'log.cleaner.backoff.ms',
  'log.cleaner.enable',
  'log.dir',
  'log.dirs',
  'log.retention.check.interval.ms',
  'max.request.partition.size.limit',
  'num.partitions',
  'offset.metadata.max.bytes',
  'offsets.retention.check.interval.ms',
  'offsets.retention.minutes',
  'producer.id.expiration.check.interval.ms',
  'producer.id.expiration.ms',
  'quota.window.num',
  'quota.window.size.seconds',
  'transaction.max.timeout.ms',
  'transactional.id.expiration.ms',
  'share.coordinator.state.topic.min.isr',
  'transaction.state.log.min.isr',
  ...['offsets.topic', 'transaction.state.log', 'share.coordinator.state.topic'].flatMap((prefix) =>
    ['num.partitions', 'replication.factor', 'segment.bytes'].map((name) => `${prefix}.${name}`),
  ),
]

const OF_TOPICS = [
  'cleanup.policy',
  'compression.type',
  'delete.retention.ms',
  'max.compaction.lag.ms',
  'max.decompressed.message.bytes',
  'max.message.bytes',
  'message.timestamp.after.max.ms',
  'message.timestamp.before.max.ms',
  'message.timestamp.type',
  'min.cleanable.dirty.ratio',
  'min.compaction.lag.ms',
  'min.insync.replicas',
  'retention.bytes',
  'retention.ms',
  'segment.bytes',
  'segment.ms',
  'unclean.leader.election.enable',
]

const OF_GROUPS = [
  'consumer.assignment.interval.ms',
  'consumer.heartbeat.interval.ms',
  'consumer.session.timeout.ms',
  'share.assignment.interval.ms',
  'share.delivery.count.limit',
  'share.heartbeat.interval.ms',
  'share.partition.max.record.locks',
  'share.record.lock.duration.ms',
  'share.session.timeout.ms',
]

/** That is also so of what a topic's or a group's setting falls back on, or is bounded by. */
export function hasEffect(name: string): boolean {
  const strongest = BROKER_CONFIG_DEF[name]?.synonyms?.[0] ?? name
  return (
    OF_BROKERS.includes(name) ||
    OF_TOPICS.some((each) => TOPIC_CONFIG_DEF[each].synonyms?.[0] === strongest) ||
    OF_GROUPS.some((each) =>
      [GROUP_CONFIG_DEF[each].synonyms?.[0], boundOf(each, 'min'), boundOf(each, 'max')].includes(name),
    )
  )
}
