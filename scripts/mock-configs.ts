// Derives the mock's tables of settings from Kafka's `ConfigDef`s. Their documentation is Apache's, and is left out.

import { GENERATED_NOTICE } from '../src/gen/code.js'
import type { GeneratedFiles } from '../src/gen/generate.js'
import { NEWEST, OLDER, type Release } from './kafka/jars.js'
import { Oracle } from './kafka/oracle.js'

interface JavaValidator {
  kind: string
  text: string
  min?: string
  max?: string
  validStrings?: string[]
  isEmptyAllowed?: boolean
}

interface JavaKey {
  type: string
  default: string | null
  isInternal: boolean
  validator: JavaValidator | null
  synonyms?: string[]
  updateMode?: string | null
  factor?: string | null
}

type Resource = 'topic' | 'group' | 'broker'

/** Validators that are only code, by how they describe themselves. `config-key.ts` has a rule of each name. */
const RULES: Record<string, string> = {
  '[1,...,9] or -1': 'gzipLevel',
  '[partitionId]:[brokerId],[partitionId]:[brokerId],...': 'replicas',
  '[latest, earliest, by_duration:PnDTnHnMn.nS]': 'offsetReset',
}

function limitsOf(resource: Resource, name: string, validator: JavaValidator | null): object {
  if (validator === null) return {}
  const { kind, text, min, max, validStrings, isEmptyAllowed } = validator
  const oneOf = validStrings?.length ? validStrings.toSorted() : undefined
  if (kind === 'Range') return { min: min && Number(min), max: max && Number(max) }
  if (kind === 'ValidString') return { oneOf }
  if (kind === 'CaseInsensitiveValidString') return { oneOf, ignoresCase: true }
  // Kafka 3 takes an empty list, and keeps an item that comes twice.
  if (kind === 'ValidList' && isEmptyAllowed === undefined) return { oneOf }
  if (kind === 'ValidList') return { oneOf, rule: isEmptyAllowed ? 'set' : 'nonEmptySet' }
  if (text in RULES) return { rule: RULES[text] }
  // The brokers' other validators are for settings that the mock only shows.
  if (resource === 'broker') return {}
  if (kind === 'MetadataVersionValidator') return { rule: 'release' }
  throw new Error(`the ${resource} setting ${name} has a validator with no rule: ${kind} ${text}`)
}

function lineOf(resource: Resource, name: string, key: JavaKey): string {
  const { synonyms = [], factor } = key
  const fields = Object.entries({
    type: key.type.toLowerCase(),
    default: key.default ?? undefined,
    ...limitsOf(resource, name, key.validator),
    synonyms: synonyms.length > (resource === 'broker' ? 1 : 0) ? synonyms : undefined,
    unitMs: factor && factor !== '1' ? Number(factor) : undefined,
    updateMode: key.updateMode ?? undefined,
    isInternal: key.isInternal || undefined,
  }).filter(([, value]) => value !== undefined)
  return `  "${name}": { ${fields.map(([field, value]) => `${field}: ${JSON.stringify(value)}`).join(', ')} },\n`
}

function definitionsOf(release: Release): Promise<Record<Resource, Record<string, JavaKey>>> {
  const oracle = new Oracle(release)
  return oracle.ask<Record<Resource, Record<string, JavaKey>>>('brokerSettingDefinitions').finally(() => oracle.stop())
}

export async function generateMockConfigs(): Promise<GeneratedFiles> {
  const [newest, older] = await Promise.all([definitionsOf(NEWEST), definitionsOf(OLDER)])
  const tables = (['topic', 'group', 'broker'] as const).map((resource) => {
    const lines = Object.entries(newest[resource]).map(([name, key]) => lineOf(resource, name, key))
    return `export const ${resource.toUpperCase()}_CONFIG_DEF: ConfigDef = {\n${lines.join('')}}\n`
  })
  const changes = (['topic', 'broker'] as const).map((resource) => {
    const lineIn = (keys: Record<string, JavaKey>, name: string): string =>
      name in keys ? lineOf(resource, name, keys[name]) : `  "${name}": null,\n`
    const lines = Object.keys({ ...newest[resource], ...older[resource] })
      .filter((name) => lineIn(older[resource], name) !== lineIn(newest[resource], name))
      .map((name) => lineIn(older[resource], name))
    return `export const KAFKA_3_${resource.toUpperCase()}_CHANGES: ConfigChanges = {\n${lines.join('')}}\n`
  })
  const about = `The settings of Apache Kafka ${NEWEST}, and where those of ${OLDER} differ.`
  const head = `${GENERATED_NOTICE}\n// ${about}\n\nimport type { ConfigChanges, ConfigDef } from "./config-key.js"\n`
  return new Map([['config-defs.ts', [head, ...tables, ...changes].join('\n').replaceAll('"', "'")]])
}
