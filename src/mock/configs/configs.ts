// Describing and listing settings.

import { CONFIG_SOURCES } from '../../codec/protocol.js'
import { CONFIG_RESOURCE_TYPES } from '../../req/configs.js'
import { DescribeConfigs } from '../../schemas/codecs/DescribeConfigs.js'
import { ListConfigResources } from '../../schemas/codecs/ListConfigResources.js'
import { serves, type MockCall } from '../handler.js'
import { checkTopicName } from '../logs/topics.js'
import { Refusal, refuseIf } from '../refusal.js'
import { BrokerConfig, type Synonym } from './broker-config.js'
import { BROKER_CONFIG_DEF } from './config-defs.js'
import { CONFIG_TYPES, keyOf, type ConfigDef, type ConfigKey } from './config-key.js'
import type { ResourceConfig } from './resource-config.js'

const { topic: TOPIC, broker: BROKER, group: GROUP, client_metrics: CLIENT_METRICS } = CONFIG_RESOURCE_TYPES
const RESOURCE_TYPES: readonly number[] = Object.values(CONFIG_RESOURCE_TYPES)

interface ConfigEntry {
  name: string
  value: string | null
  readOnly: boolean
  isDefault: boolean
  configSource: number
  isSensitive: boolean
  synonyms: Synonym[]
  configType: number
  documentation: string | null
}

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
    configType: key === undefined ? 0 : CONFIG_TYPES[key.type],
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
  const { configs, nodes, security } = call.state
  const { cluster, static: given } = configs.broker.layers
  const { host, port } = nodes.all.find((each) => each.nodeId === call.nodeId)!
  const listener = `${security.protocol}://${host.includes(':') ? `[${host}]` : host}:${port}`
  const own = {
    'node.id': `${nodeId}`,
    'broker.id': `${nodeId}`,
    listeners: listener,
    'advertised.listeners': listener,
  }
  const layers = { broker: configs.dynamicOf(nodeId), cluster, static: new Map([...given, ...Object.entries(own)]) }
  const config = new BrokerConfig(layers)
  const names =
    nodeId === undefined
      ? shownNames({}, cluster.keys(), wanted)
      : shownNames(BROKER_CONFIG_DEF, [...layers.broker.keys(), ...cluster.keys(), ...given.keys()], wanted)
  return names.map((name) => {
    const [key, synonyms] = [keyOf(BROKER_CONFIG_DEF, name), config.synonymsOf(name)]
    const entry =
      nodeId === undefined
        ? entryOf(
            name,
            key,
            cluster.get(name)!,
            synonyms.filter(({ source }) => source === CONFIG_SOURCES.cluster),
          )
        : entryOf(name, key, key && !key.isInternal ? config.find(name) : synonyms[0].value, synonyms)
    return { ...entry, readOnly: key?.updateMode === undefined }
  })
}

export function unservedResource(): Refusal {
  return new Refusal('INVALID_REQUEST', 'the mock has settings for topics, brokers and groups only')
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

export const describeConfigs = serves(
  DescribeConfigs,
  [0, 4],
  ({ resources, includeSynonyms, includeDocumentation }, call) => {
    refuseIf(
      resources.some(({ resourceType }) => !RESOURCE_TYPES.includes(resourceType)),
      'INVALID_REQUEST',
    )
    return {
      results: resources.map(({ resourceType, resourceName, configurationKeys }) => ({
        resourceType,
        resourceName,
        ...call.budget.attempt(() => {
          const configs = describe(resourceType, resourceName, configurationKeys, call)
          const unasked = {
            ...(!includeSynonyms && { synonyms: [] }),
            ...(!includeDocumentation && { documentation: null }),
          }
          return { configs: configs.map((entry) => ({ ...entry, ...unasked })) }
        }),
      })),
    }
  },
)

export const listConfigResources = serves(ListConfigResources, [0, 1], ({ resourceTypes }, { state, version }) => {
  refuseIf(
    resourceTypes.some((type) => !RESOURCE_TYPES.includes(type)),
    'UNSUPPORTED_VERSION',
  )
  const wanted = version === 0 ? [CLIENT_METRICS] : resourceTypes.length > 0 ? resourceTypes : RESOURCE_TYPES
  const list = (resourceType: number, names: readonly string[]): object[] =>
    wanted.includes(resourceType) ? names.map((resourceName) => ({ resourceType, resourceName })) : []
  return {
    configResources: [
      ...list(GROUP, state.configs.groupIds),
      ...list(
        BROKER,
        state.nodes.live.map(({ nodeId }) => String(nodeId)),
      ),
      ...list(TOPIC, [...state.topics.byName.keys()]),
    ],
  }
})
