import { Refusal, refuseIf, type CheckCap } from '../refusal.js'
import { BrokerConfig, type ConfigValues } from './broker-config.js'
import { BROKER_CONFIG_DEF, KAFKA_3_BROKER_CHANGES, KAFKA_3_TOPIC_CHANGES } from './config-defs.js'
import { itemsOf, keyOf, parseValue, withChanges } from './config-key.js'
import { hasEffect } from './effective.js'
import { ResourceConfig, type ResourceKind } from './resource-config.js'
import { GROUP, TOPIC } from './resource-kinds.js'

const NONE: ConfigValues = new Map()
const MIN_ISR = 'min.insync.replicas'
const NO_DELAYS = [
  'group.initial.rebalance.delay.ms',
  'group.consumer.assignment.interval.ms',
  'group.share.assignment.interval.ms',
]
const MAX_GROUPS = 100_000

interface Surroundings {
  isBeforeKafka4: boolean
  checkCap: CheckCap
}

/** The settings of the brokers and the groups, and the source of each topic's. */
export class ClusterConfigs {
  /** What is in effect. The brokers share their state, so what is set for one of them holds for all. */
  readonly broker: BrokerConfig
  readonly #topicKind: ResourceKind
  readonly #cluster: Surroundings
  readonly #byBroker = new Map<number, ConfigValues>()
  readonly #byGroup = new Map<string, ConfigValues>()

  /** `entries` is the option `configs`. It throws a `Refusal` for a wrong one. */
  constructor(entries: readonly (readonly [string, string])[], cluster: Surroundings) {
    const { isBeforeKafka4 } = (this.#cluster = cluster)
    const definitions = isBeforeKafka4 ? withChanges(BROKER_CONFIG_DEF, KAFKA_3_BROKER_CHANGES) : BROKER_CONFIG_DEF
    this.#topicKind = isBeforeKafka4
      ? { ...TOPIC, definitions: withChanges(TOPIC.definitions, KAFKA_3_TOPIC_CHANGES) }
      : TOPIC
    for (const [name, value] of entries) {
      const key = keyOf(definitions, name)
      refuseIf(key === undefined, 'INVALID_CONFIG', `a broker has no setting ${name}`)
      refuseIf(!hasEffect(name), 'INVALID_CONFIG', `${name} would have no effect on the mock`)
      parseValue(name, key!, value)
    }
    const given = new Map([...NO_DELAYS.map((name) => [name, '0'] as const), ...entries])
    // Kafka 4's controller makes this one a default of the cluster when it first starts.
    const defaults = isBeforeKafka4
      ? NONE
      : new Map([[MIN_ISR, given.get(MIN_ISR) ?? BROKER_CONFIG_DEF[MIN_ISR].default!]])
    this.broker = new BrokerConfig(definitions, { broker: NONE, cluster: defaults, static: given })
  }

  /** Those that have a setting of their own. */
  get groupIds(): string[] {
    return [...this.#byGroup.keys()]
  }

  forNewTopic(): ResourceConfig {
    return new ResourceConfig(this.#topicKind, this.broker)
  }

  /** Any group id has settings, and they follow later changes. */
  ofGroup(groupId: string): ResourceConfig {
    const [byGroup, { checkCap }] = [this.#byGroup, this.#cluster]
    return new ResourceConfig(GROUP, this.broker, {
      get values(): ConfigValues {
        return byGroup.get(groupId) ?? NONE
      },
      set values(values: ConfigValues) {
        if (values.size === 0) byGroup.delete(groupId)
        else {
          const isFull = byGroup.size >= MAX_GROUPS && !byGroup.has(groupId)
          checkCap(isFull, `${MAX_GROUPS} groups with settings`)
          byGroup.set(groupId, values)
        }
      },
    })
  }

  /** What was set through the API for one broker, or with no id for all. */
  dynamicOf(nodeId: number | undefined): ConfigValues {
    return nodeId === undefined ? this.broker.layers.cluster : (this.#byBroker.get(nodeId) ?? NONE)
  }

  /** If one value is invalid, it throws and changes nothing. */
  replaceDynamic(nodeId: number | undefined, values: ConfigValues, validateOnly: boolean): void {
    const layers = { ...this.broker.layers, [nodeId === undefined ? 'cluster' : 'broker']: values }
    checkDynamic(
      values,
      nodeId !== undefined,
      new ResourceConfig(this.#topicKind, new BrokerConfig(this.broker.definitions, layers)),
    )
    const isMisplaced = !this.#cluster.isBeforeKafka4 && values.has(MIN_ISR) !== (nodeId === undefined)
    refuseIf(isMisplaced, 'INVALID_CONFIG', `${MIN_ISR} is set for the whole cluster`)
    if (validateOnly) return
    if (nodeId !== undefined) this.#byBroker.set(nodeId, values)
    this.broker.layers = { ...layers, broker: new Map([...this.#byBroker.values()].flatMap((each) => [...each])) }
  }
}

/** Kafka checks these even without tiered storage. A local retention of -2 stands for the whole retention. */
function checkTiers(topic: ResourceConfig): void {
  for (const unit of ['ms', 'bytes']) {
    const [whole, given, lag] = ['retention', 'local.retention', 'remote.copy.lag'].map((name) =>
      topic.number(`${name}.${unit}`),
    )
    const local = given === -2 ? whole : given
    const outlastsWhole = whole >= 0 && (local === -1 || local > whole)
    refuseIf(outlastsWhole, 'INVALID_REQUEST', `log.local.retention.${unit} is over the retention`)
    refuseIf(local >= 0 && lag > local, 'INVALID_REQUEST', `log.remote.copy.lag.${unit} is over the local retention`)
  }
}

/** Kafka keeps names that it does not know, since a plug-in may read them. */
function checkDynamic(values: ConfigValues, isPerBroker: boolean, newTopic: ResourceConfig): void {
  const proposed = newTopic.broker
  try {
    for (const name of values.keys()) {
      const key = keyOf(proposed.definitions, name)
      if (key === undefined) continue
      refuseIf(key.updateMode === undefined, 'INVALID_REQUEST', `${name} is read-only`)
      refuseIf(key.updateMode === 'per-broker' && !isPerBroker, 'INVALID_REQUEST', `${name} is set for each broker`)
      const given = values.get(name)!
      const hasRepeats = itemsOf(parseValue(name, key, given)).length < itemsOf(given.trim()).length
      refuseIf(hasRepeats, 'INVALID_REQUEST', `${name} has an item twice`)
    }
    // These three have no range in their definitions.
    refuseIf(proposed.find('log.retention.ms') === '0', 'INVALID_REQUEST', 'log.retention.ms cannot be 0')
    refuseIf(Number(proposed.find('log.roll.ms') ?? 1) < 1, 'INVALID_REQUEST', 'log.roll.ms is under 1')
    refuseIf(proposed.number('log.roll.jitter.ms') < 0, 'INVALID_REQUEST', 'log.roll.jitter.ms is negative')
    checkTiers(newTopic)
    newTopic.replace([])
    const intervals = ['consumer', 'share', 'streams'].map((protocol) => `${protocol}.assignment.interval.ms`)
    new ResourceConfig(GROUP, proposed).replace(
      intervals.filter((name) => values.has(`group.${name}`)).map((name) => [name, values.get(`group.${name}`)!]),
    )
  } catch (error) {
    throw error instanceof Refusal ? new Refusal('INVALID_REQUEST', error.errorMessage) : error
  }
}
