import { printable } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import { checkBoolean, checkInt32, checkKeys, checkObject, checkText } from '../codec/values.js'
import { CONFIG_OPERATIONS, CONFIG_RESOURCE_TYPES } from '../facts/enums.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { AlterConfigs } from '../schemas/codecs/AlterConfigs.js'
import { DescribeConfigs } from '../schemas/codecs/DescribeConfigs.js'
import { IncrementalAlterConfigs } from '../schemas/codecs/IncrementalAlterConfigs.js'
import { ListConfigResources } from '../schemas/codecs/ListConfigResources.js'
import { validationOf, type ValidateOptions } from './admin-options.js'
import {
  configList,
  distinct,
  mapEntries,
  named,
  required,
  someOrAll,
  wireNumber,
  type Configs,
  type Word,
} from './arguments.js'
import { choose, type VersionChoice } from './version-choice.js'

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
  /** `'defaults'` resets every key. An empty object throws, since a failed `rsp.configs` gives no keys too. */
  configs: Configs | 'defaults'
}

/**
 * A string sets the key, `{ delete: true }` puts it back to its default, and the other two change a comma-separated list.
 * Null deletes too, but throws for a broker, whose passwords are null in `rsp.configs`.
 */
export type ConfigChange = string | null | { delete: true } | { append: string } | { subtract: string }

export interface ConfigsToChange extends ConfigResource {
  configs: Readonly<Record<string, ConfigChange>>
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

function replacementOf(configs: ConfigsToSet['configs']): { name: string; value: string }[] {
  if (configs === 'defaults') return []
  const list = configList(configs)
  if (list.length > 0) return list
  throw invalidValue('configs', "with no keys, every config would be reset; pass 'defaults' if that is meant")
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
    configs: replacementOf(resource.configs),
  }))
  return make(AlterConfigs, choose(AlterConfigs, versions).pick(), {
    resources: distinctResources(altered),
    validateOnly: validationOf(options),
  })
}

function operationOf(
  resourceType: number,
  name: string,
  change: ConfigChange,
): { name: string; configOperation: number; value: string | null } {
  const path = `configs.${printable(name)}`
  if (typeof change !== 'object')
    return { name, configOperation: CONFIG_OPERATIONS.set, value: checkText(path, change) }
  if (change === null && resourceType === CONFIG_RESOURCE_TYPES.broker)
    throw invalidValue(path, 'a broker gives null for a value that it hides; pass { delete: true } to delete the key')
  const [[operation, value] = [], ...more] = Object.entries(change ?? { delete: true })
  if (operation === 'delete' && value === true && more.length === 0)
    return { name, configOperation: CONFIG_OPERATIONS.delete, value: null }
  if ((operation !== 'append' && operation !== 'subtract') || more.length > 0) {
    throw invalidValue(path, 'a change is a string, { delete: true }, { append } or { subtract }')
  }
  return { name, configOperation: CONFIG_OPERATIONS[operation], value: checkText(`${path}.${operation}`, value) }
}

/** Changes the keys that it lists, and leaves the rest. Goes to any broker. For the configs or loggers of one broker, it goes to that broker. */
export function incrementalAlterConfigs(
  versions: VersionChoice,
  resources: readonly ConfigsToChange[],
  options: ValidateOptions = {},
): KafkaRequest<typeof IncrementalAlterConfigs> {
  const changed = mapEntries('resources', resources, ['type', 'name', 'configs'], (resource) => {
    const { resourceType, resourceName } = resourceOf(resource)
    const changes = Object.entries(checkObject('configs', resource.configs))
    return { resourceType, resourceName, configs: changes.map((change) => operationOf(resourceType, ...change)) }
  })
  return make(IncrementalAlterConfigs, choose(IncrementalAlterConfigs, versions).pick(), {
    resources: distinctResources(changed),
    validateOnly: validationOf(options),
  })
}

/** Lists the resources that have configs. Goes to any broker. At v0 it lists only `['client_metrics']`. */
export function listConfigResources(
  versions: VersionChoice,
  types: readonly ConfigResourceType[] | 'all',
): KafkaRequest<typeof ListConfigResources> {
  const resourceTypes = someOrAll('types', types, (type) => wireNumber('', CONFIG_RESOURCE_TYPES, type))
  const wantsOthers = types === 'all' || resourceTypes.some((type) => type !== CONFIG_RESOURCE_TYPES.client_metrics)
  const version = choose(ListConfigResources, versions)
    .from(1, 'types', wantsOthers, 'a type other than client_metrics')
    .pick()
  return make(ListConfigResources, version, version === 0 ? {} : { resourceTypes })
}
