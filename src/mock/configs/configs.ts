// Describing and listing settings.

import { addressText } from '../../common/address.js'
import { CONFIG_RESOURCE_TYPES, CONFIG_SOURCES, CONFIG_TYPES } from '../../facts/enums.js'
import { DescribeConfigs, type DescribeConfigsResponse } from '../../schemas/codecs/DescribeConfigs.js'
import { ListConfigResources } from '../../schemas/codecs/ListConfigResources.js'
import { isOneOf } from '../collections.js'
import { serves, type MockCall } from '../handler.js'
import { checkTopicName } from '../logs/topic-names.js'
import { EMPTY_MESSAGE, Refusal, refuseIf } from '../refusal.js'
import { BrokerConfig, type Synonym } from './broker-config.js'
import { keyOf, type ConfigDef, type ConfigKey } from './config-key.js'
import type { ResourceConfig } from './resource-config.js'

const { topic: TOPIC, broker: BROKER, group: GROUP } = CONFIG_RESOURCE_TYPES

type ConfigEntry = DescribeConfigsResponse['results'][number]['configs'][number]

function entryOf(name: string, key: ConfigKey | undefined, value: string | null, synonyms: Synonym[]): ConfigEntry {
  const isSensitive = key === undefined || key.type === 'password'
  const configSource = synonyms[0]?.source ?? CONFIG_SOURCES.default
  return {
    name,
    value: isSensitive ? null : value,
    readOnly: false,
    isDefault: configSource === CONFIG_SOURCES.default,
    configSource,
    isSensitive,
    synonyms: isSensitive ? synonyms.map((synonym) => ({ ...synonym, value: null })) : synonyms,
    configType: CONFIG_TYPES[key?.type ?? 'unknown'],
    // Kafka's own texts are Apache's, so the mock tells what its tables know.
    documentation: key === undefined ? null : `Its type is ${key.type}, and its default is ${key.default ?? 'none'}.`,
  }
}

function shownNames(definitions: ConfigDef, given: Iterable<string>, wanted: readonly string[] | null): string[] {
  const names = new Set([...Object.keys(definitions).filter((name) => !definitions[name].isInternal), ...given])
  return wanted?.length ? [...new Set(wanted)].filter((name) => names.has(name)) : [...names]
}

export function configEntries(settings: ResourceConfig, wanted: readonly string[] | null): ConfigEntry[] {
  const { kind, broker, changed } = settings
  const inherited = Object.keys(kind.definitions).filter((name) => {
    const { isInternal, synonyms } = kind.definitions[name]
    return isInternal && synonyms && broker.isSet(synonyms[0])
  })
  return shownNames(kind.definitions, [...changed.keys(), ...inherited], wanted).map((name) => {
    const [key, value] = [kind.definitions[name], settings.find(name)]
    const synonyms = key.synonyms ? broker.synonymsOf(key.synonyms[0]) : []
    if (kind.name === 'group' && !key.synonyms)
      synonyms.push({ name, value: key.default!, source: CONFIG_SOURCES.default })
    if (changed.has(name)) synonyms.unshift({ name, value, source: CONFIG_SOURCES[kind.name] })
    return entryOf(name, key, value, synonyms)
  })
}

/** Undefined for the defaults of all brokers. A broker speaks only for itself. */
export function brokerIdOf(resourceName: string, { nodeId }: MockCall): number | undefined {
  if (resourceName === '') return undefined
  const isOwn = /^[+-]?\d+$/.test(resourceName) && Number(resourceName) === nodeId
  refuseIf(!isOwn, 'INVALID_REQUEST', `this is broker ${nodeId}`)
  return nodeId
}

function brokerEntries(nodeId: number | undefined, wanted: readonly string[] | null, call: MockCall): ConfigEntry[] {
  const { configs, nodes } = call.state
  const { cluster, static: given } = configs.broker.layers
  const { listeners, rack } = nodes.find(call.nodeId)!
  const listed = (side: 'address' | 'advertised'): string =>
    listeners.map((listener) => `${listener.name}://${addressText(listener[side])}`).join()
  const own = {
    'node.id': `${nodeId}`,
    'broker.id': `${nodeId}`,
    listeners: listed('address'),
    'advertised.listeners': listed('advertised'),
    ...(rack !== null && { 'broker.rack': rack }),
  }
  const layers = { broker: configs.dynamicOf(nodeId), cluster, static: new Map([...given, ...Object.entries(own)]) }
  const { definitions } = configs.broker
  const config = new BrokerConfig(definitions, layers)
  const isDefaults = nodeId === undefined
  const names = isDefaults
    ? shownNames({}, cluster.keys(), wanted)
    : shownNames(definitions, [...layers.broker.keys(), ...cluster.keys(), ...given.keys()], wanted)
  return names.map((name) => {
    const key = keyOf(definitions, name)
    const synonyms = config.synonymsOf(name).filter(({ source }) => !isDefaults || source === CONFIG_SOURCES.cluster)
    const value = isDefaults ? cluster.get(name)! : key && !key.isInternal ? config.find(name) : synonyms[0].value
    return { ...entryOf(name, key, value, synonyms), readOnly: key?.updateMode === undefined }
  })
}

export function unservedResource(): Refusal {
  return new Refusal(
    'INVALID_REQUEST',
    'the mock has settings only for topics and brokers, and from Kafka 4 on for groups',
  )
}

function describe(type: number, name: string, wanted: readonly string[] | null, call: MockCall): ConfigEntry[] {
  switch (type) {
    case TOPIC:
      checkTopicName(name)
      return configEntries(call.state.topics.get({ name }).settings, wanted)
    case GROUP:
      refuseIf(name === '', 'INVALID_REQUEST', 'a group needs a name')
      return configEntries(call.state.configs.ofGroup(name), wanted)
    case BROKER:
      return brokerEntries(brokerIdOf(name, call), wanted, call)
    default:
      throw unservedResource()
  }
}

const isResourceType = (type: number): boolean => isOneOf(CONFIG_RESOURCE_TYPES, type)

export const describeConfigs = serves(DescribeConfigs, [0, 4], (request, call) => {
  const { resources, includeSynonyms, includeDocumentation } = request
  const isKnown = (type: number): boolean => isResourceType(type) && !(type === GROUP && call.state.isBeforeKafka4)
  for (const { resourceType } of resources) refuseIf(!isKnown(resourceType), 'INVALID_REQUEST')
  const unasked = {
    // Kafka 3 never sets this field of version 0.
    ...(call.state.isBeforeKafka4 && { isDefault: false }),
    ...(!includeSynonyms && { synonyms: [] }),
    ...(!includeDocumentation && { documentation: null }),
  }
  const results = resources.map(({ resourceType, resourceName, configurationKeys }) => ({
    resourceType,
    resourceName,
    ...call.budget.attempt(() => {
      const configs = describe(resourceType, resourceName, configurationKeys, call)
      return { ...EMPTY_MESSAGE, configs: configs.map((entry) => ({ ...entry, ...unasked })) }
    }),
  }))
  return { results }
})

export const listConfigResources = serves(ListConfigResources, [0, 1], ({ resourceTypes }, { state, version }) => {
  refuseIf(!resourceTypes.every(isResourceType), 'UNSUPPORTED_VERSION')
  // Version 0 lists only the resources of client metrics, and the mock has none.
  if (version === 0) return { configResources: [] }
  const isWanted = (type: number): boolean => resourceTypes.length === 0 || resourceTypes.includes(type)
  const list = (resourceType: number, names: Iterable<string>): object[] =>
    isWanted(resourceType) ? [...names].map((resourceName) => ({ resourceType, resourceName })) : []
  const brokerIds = state.nodes.live.map(({ nodeId }) => String(nodeId))
  const { configs, topics } = state
  return {
    configResources: [
      ...list(GROUP, configs.groupIds),
      ...list(BROKER, brokerIds),
      ...list(TOPIC, topics.byName.keys()),
    ],
  }
})
