// Topics and groups as owners of settings, with the rules that Kafka has in code and not in its definitions.

import { refuseIf } from '../refusal.js'
import { BROKER_CONFIG_DEF, GROUP_CONFIG_DEF, TOPIC_CONFIG_DEF } from './config-defs.js'
import { itemsOf } from './config-key.js'
import type { ResourceKind } from './resource-config.js'

export const TOPIC: ResourceKind = {
  name: 'topic',
  definitions: TOPIC_CONFIG_DEF,
  check(topic) {
    const [minLag, maxLag] = ['min', 'max'].map((side) => BigInt(topic.get(`${side}.compaction.lag.ms`)))
    refuseIf(minLag > maxLag, 'INVALID_CONFIG', 'min.compaction.lag.ms is over max.compaction.lag.ms')
    refuseIf(topic.get('remote.storage.enable') === 'true', 'INVALID_CONFIG', 'the brokers have no tiered storage')
  },
}

/** The broker's setting that bounds a group's, such as `group.share.min.session.timeout.ms`. */
export function boundOf(name: string, side: 'min' | 'max'): string | undefined {
  const bound = `group.${name.replace(/\.(num\.)?/, `.${side}.`)}`
  return bound in BROKER_CONFIG_DEF ? bound : undefined
}

export const GROUP: ResourceKind = {
  name: 'group',
  definitions: GROUP_CONFIG_DEF,
  check(group, given) {
    const { broker, changed } = group
    const tags = itemsOf(given.get('streams.rack.aware.assignment.tags')?.trim() ?? '')
    refuseIf(new Set(tags).size < tags.length, 'INVALID_CONFIG', 'streams.rack.aware.assignment.tags has a tag twice')
    for (const name of changed.keys()) {
      const [min, max, value] = [boundOf(name, 'min'), boundOf(name, 'max'), group.number(name)]
      refuseIf(min && value < broker.number(min), 'INVALID_CONFIG', `${name} is under the brokers' ${min}`)
      refuseIf(max && value > broker.number(max), 'INVALID_CONFIG', `${name} is over the brokers' ${max}`)
    }
    for (const protocol of ['consumer', 'share', 'streams']) {
      const [session, heartbeat] = [`${protocol}.session.timeout.ms`, `${protocol}.heartbeat.interval.ms`]
      const isSessionTooShort =
        (changed.has(session) || changed.has(heartbeat)) && group.number(session) <= group.number(heartbeat)
      refuseIf(isSessionTooShort, 'INVALID_CONFIG', `${session} must be over ${heartbeat}`)
    }
    const lacksAssignor = !itemsOf(broker.get('group.streams.assignors')).includes(group.get('streams.assignor.name'))
    refuseIf(lacksAssignor, 'INVALID_CONFIG', 'streams.assignor.name is not among group.streams.assignors')
    const isInternalName = group.get('errors.deadletterqueue.topic.name').startsWith('__')
    refuseIf(isInternalName, 'INVALID_CONFIG', 'errors.deadletterqueue.topic.name cannot be an internal name')
  },
}
