import { checkBoolean, checkInt32, checkKeys } from '../codec/values.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { AlterConfigs } from '../schemas/codecs/AlterConfigs.js'
import { DescribeConfigs } from '../schemas/codecs/DescribeConfigs.js'
import { validationOf, type ValidateOptions } from './admin-options.js'
import { configList, distinct, mapEntries, named, required, wireNumber, type Configs, type Word } from './arguments.js'
import { choose, type VersionChoice } from './version-choice.js'

export const CONFIG_RESOURCE_TYPES = { topic: 2, broker: 4, broker_logger: 8, client_metrics: 16, group: 32 } as const

export type ConfigResourceType = Word<typeof CONFIG_RESOURCE_TYPES>

export interface ConfigResource {
  type: ConfigResourceType
  /** For a broker its id, or `''` for the defaults of all brokers. */
  name: string | number
}

export interface ConfigsToDescribe extends ConfigResource {
  /** All keys, when left out or empty. */
  keys?: readonly string[]
}

export interface ConfigsToSet extends ConfigResource {
  configs: Configs
}

export interface DescribeConfigsOptions {
  /** Also list where else each value is set. Dropped at v0. */
  includeSynonyms?: boolean
  /** Dropped below v3. */
  includeDocumentation?: boolean
}

interface WireResource {
  resourceType: number
  resourceName: string
}

function resourceOf({ type, name }: ConfigResource): WireResource {
  const resourceType = wireNumber('type', CONFIG_RESOURCE_TYPES, type)
  const isBroker = resourceType === CONFIG_RESOURCE_TYPES.broker || resourceType === CONFIG_RESOURCE_TYPES.broker_logger
  const resourceName = isBroker && typeof name === 'number' ? String(checkInt32('name', name)) : required('name', name)
  return { resourceType, resourceName: resourceName as string }
}

function distinctResources<Resource extends WireResource>(resources: Resource[]): Resource[] {
  return distinct(
    'resources',
    resources,
    ({ resourceType, resourceName }) => `${named(resourceName)} of type ${resourceType}`,
  )
}

/** Goes to any broker. For the configs or loggers of one broker, it goes to that broker. */
export function describeConfigs(
  versions: VersionChoice,
  resources: readonly ConfigsToDescribe[],
  options: DescribeConfigsOptions = {},
): KafkaRequest<typeof DescribeConfigs> {
  checkKeys('options', options, ['includeSynonyms', 'includeDocumentation'])
  const { includeSynonyms = false, includeDocumentation = false } = options
  const version = choose(DescribeConfigs, versions).pick()
  return make(DescribeConfigs, version, {
    resources: mapEntries('resources', resources, ['type', 'name', 'keys'], (resource) => ({
      ...resourceOf(resource),
      configurationKeys: resource.keys ?? null,
    })),
    includeSynonyms: checkBoolean('includeSynonyms', includeSynonyms) && version >= 1,
    includeDocumentation: checkBoolean('includeDocumentation', includeDocumentation) && version >= 3,
  })
}

/**
 * Replaces resources' configs: every key that is not listed goes back to its default. Goes to any broker. For the
 * configs of one broker, it goes to that broker.
 */
export function alterConfigs(
  versions: VersionChoice,
  resources: readonly ConfigsToSet[],
  options: ValidateOptions = {},
): KafkaRequest<typeof AlterConfigs> {
  const altered = mapEntries('resources', resources, ['type', 'name', 'configs'], (resource) => ({
    ...resourceOf(resource),
    configs: configList(resource.configs),
  }))
  return make(AlterConfigs, choose(AlterConfigs, versions).pick(), {
    resources: distinctResources(altered),
    validateOnly: validationOf(options),
  })
}
