import { CONFIG_OPERATIONS, CONFIG_RESOURCE_TYPES } from '../../facts/enums.js'
import { AlterConfigs } from '../../schemas/codecs/AlterConfigs.js'
import { IncrementalAlterConfigs } from '../../schemas/codecs/IncrementalAlterConfigs.js'
import { repeatedIn } from '../collections.js'
import { Tally } from '../groups/tally.js'
import { serves, type MockCall } from '../handler.js'
import { checkTopicName } from '../logs/topic-names.js'
import { attempt, refuseIf } from '../refusal.js'
import type { ConfigValues } from './broker-config.js'
import { keyOf, type ConfigDef } from './config-key.js'
import { brokerIdOf, unservedResource } from './configs.js'

const { set: SET, delete: DELETE, append: APPEND, subtract: SUBTRACT } = CONFIG_OPERATIONS

interface Change {
  name: string
  value: string | null
  configOperation?: number
}

interface Resource {
  resourceType: number
  resourceName: string
}

interface Alterable {
  /** Tells which settings are lists. */
  definitions: ConfigDef
  values: ConfigValues
  replace: (values: ConfigValues, validateOnly: boolean) => void
}

function alterableOf({ resourceType, resourceName: name }: Resource, call: MockCall): Alterable {
  const { configs, topics, isBeforeKafka4 } = call.state
  if (resourceType === CONFIG_RESOURCE_TYPES.broker) {
    const nodeId = brokerIdOf(name, call)
    return {
      definitions: configs.broker.definitions,
      values: configs.dynamicOf(nodeId),
      replace: (values, validateOnly) => configs.replaceDynamic(nodeId, values, validateOnly),
    }
  }
  const isTopic = resourceType === CONFIG_RESOURCE_TYPES.topic
  if (!isTopic && (resourceType !== CONFIG_RESOURCE_TYPES.group || isBeforeKafka4)) throw unservedResource()
  // Wrong values are reported before a missing topic is.
  const settings = isTopic ? (topics.find({ name })?.settings ?? configs.forNewTopic()) : configs.ofGroup(name)
  return {
    // Kafka's controller knows no types of a group's settings, so it appends to none.
    definitions: isTopic ? settings.kind.definitions : {},
    values: settings.given,
    replace(values, validateOnly) {
      refuseIf(name === '', 'INVALID_REQUEST', `a ${settings.kind.name} needs a name`)
      if (isTopic) checkTopicName(name)
      settings.replace(values, validateOnly)
      if (isTopic) topics.get({ name })
    },
  }
}

/** Empty items at the end are dropped, unless there is no comma. */
function splitAsJava(list: string): string[] {
  const items = list.split(',')
  return list === '' ? items : items.slice(0, items.findLastIndex(Boolean) + 1)
}

function appended(old: readonly string[], given: readonly string[]): string[] {
  const had = new Set(old)
  return [...old, ...new Set(given.filter((item) => !had.has(item)))]
}

/** An item that is there twice goes only if it is given twice. */
function subtracted(old: readonly string[], given: readonly string[]): string[] {
  const due = new Tally().add(given)
  return old.filter((item) => {
    if (!due.has(item)) return true
    due.add([item], -1)
    return false
  })
}

function changedValues(had: ConfigValues, changes: readonly Change[], definitions: ConfigDef): ConfigValues {
  const values = new Map(had)
  for (const { name, value, configOperation = SET } of changes) {
    if (configOperation === DELETE) values.delete(name)
    else if (configOperation === SET) values.set(name, value!)
    else {
      refuseIf(configOperation !== APPEND && configOperation !== SUBTRACT, 'INVALID_REQUEST', 'an unknown operation')
      const key = keyOf(definitions, name)
      refuseIf(key?.type !== 'list', 'INVALID_CONFIG', `${name} is not a list`)
      // Kafka does not trim items here, so ' a' and 'a' are two.
      const old = (values.get(name) ?? key!.default ?? '').split(',').filter(Boolean)
      values.set(name, (configOperation === APPEND ? appended : subtracted)(old, splitAsJava(value!)).join())
    }
  }
  return values
}

type Alteration = Resource & { configs: Change[] }

/** Tells what is wrong with the form of one of `all`, which Kafka looks at before anything else. */
export function flawFinder(all: readonly Alteration[]): (alteration: Alteration) => string | undefined {
  const idOf = ({ resourceType, resourceName }: Resource): string => `${resourceType} ${resourceName}`
  const repeated = repeatedIn(all.map(idOf))
  return (alteration) => {
    const { configs } = alteration
    if (repeated.has(idOf(alteration))) return 'the resource comes twice'
    if (repeatedIn(configs.map(({ name }) => name)).size > 0) return 'a name comes twice'
    const unset = configs.find(({ value, configOperation }) => value === null && configOperation !== DELETE)
    return unset && `${unset.name} cannot be null`
  }
}

/** An unknown operation for a topic or a group makes Kafka's controller fail all that it was sent. */
export function failsInController(all: readonly Alteration[]): boolean {
  const flawOf = flawFinder(all)
  const { topic, group } = CONFIG_RESOURCE_TYPES
  const isUnknown = ({ configOperation = SET }: Change): boolean => configOperation < SET || configOperation > SUBTRACT
  return all.some(
    (each) =>
      (each.resourceType === topic || each.resourceType === group) && each.configs.some(isUnknown) && !flawOf(each),
  )
}

function alter(
  { resources, validateOnly }: { resources: readonly Alteration[]; validateOnly: boolean },
  call: MockCall,
  keepsOthers: boolean,
): { responses: Resource[] } {
  const [flawOf, fails] = [flawFinder(resources), failsInController(resources)]
  const responses = resources.map((resource) => ({
    resourceType: resource.resourceType,
    resourceName: resource.resourceName,
    ...attempt(() => {
      const flaw = flawOf(resource)
      refuseIf(flaw, 'INVALID_REQUEST', flaw)
      const { definitions, values, replace } = alterableOf(resource, call)
      if (!fails || resource.resourceType === CONFIG_RESOURCE_TYPES.broker)
        replace(changedValues(keepsOthers ? values : new Map(), resource.configs, definitions), validateOnly || fails)
      refuseIf(fails, 'UNKNOWN_SERVER_ERROR', 'the request has an unknown operation')
    }),
  }))
  return { responses }
}

export const alterConfigs = serves(AlterConfigs, [0, 2], (body, call) => alter(body, call, false))

export const incrementalAlterConfigs = serves(IncrementalAlterConfigs, [0, 1], (body, call) => alter(body, call, true))
