import { Command } from 'commander'
import type { Api } from '../../codec/api.js'
import type { FieldSchema, VersionRange } from '../../codec/field-schema.js'
import { ZERO_UUID } from '../../codec/uuid.js'
import { enumOf, type FieldEnum } from '../../facts/enum-fields.js'
import { isErrorCode } from '../../facts/places.js'
import { MAX_WORDS_LISTED, toWords } from '../../inspect/field-words.js'
import { fieldsIn, has, knownFields, type Struct } from '../../inspect/fields.js'
import { apis } from '../../schemas/codecs/api-table.js'
import { checkVersion, findApi, jsonFlag, versionFlag, type OutputFlags } from '../arguments.js'
import { inWords } from '../body-json.js'
import { fillDefaults } from '../builder-defaults.js'
import { jsonText } from '../json-writer.js'
import { color, print, printJson, printTable } from '../output.js'

const ZEROS: Partial<Record<FieldSchema['type'], string | boolean>> = {
  bool: false,
  int64: '0',
  uuid: ZERO_UUID,
  string: '',
  bytes: '',
  records: '',
}

const rangeText = ([min, max]: VersionRange): string => (min === max ? `${min}` : `${min}-${max}`)
const defaultOf = (field: FieldSchema): Parameters<typeof jsonText>[0] =>
  field.default === undefined ? (ZEROS[field.type] ?? 0) : field.default

const shownOf = (fields: readonly FieldSchema[], version: number | undefined): readonly FieldSchema[] =>
  version === undefined ? fields : fieldsIn(fields, version)

/** By the names of the fields at any depth. Error codes and API keys are too many to list. */
function enumsIn(messageName: string, fields: readonly FieldSchema[], version?: number): [string, FieldEnum][] {
  return shownOf(fields, version).flatMap(({ name, fields: inner }): [string, FieldEnum][] => {
    if (inner) return enumsIn(messageName, inner, version)
    const fieldEnum = enumOf(messageName, name)
    return fieldEnum && Object.keys(fieldEnum.table).length <= MAX_WORDS_LISTED ? [[name, fieldEnum]] : []
  })
}

function printWords(enums: [string, FieldEnum][]): void {
  for (const [name, table] of new Map(enums.map(([, { name, table }]) => [name, table]))) {
    const words = Object.entries(table).map(([word, number]) => `${word} (${number})`)
    print(`\n${color.bold(name)}: ${words.join(', ')}`)
  }
}

function defaultWordOf(messageName: string, field: FieldSchema): string {
  const word = !field.array && !isErrorCode(field.name) && toWords(messageName, field.name, Number(defaultOf(field)))
  return typeof word === 'string' ? ` (${word})` : ''
}

function rowsOf(
  messageName: string,
  fields: readonly FieldSchema[],
  version: number | undefined,
  depth = 0,
): string[][] {
  return shownOf(fields, version).flatMap((field) => {
    const { name, type, array, versions, nullableVersions, tag } = field
    const fieldEnum = enumOf(messageName, name)
    const notes = [
      fieldEnum && (fieldEnum.isBitField ? `bits of ${fieldEnum.name}` : fieldEnum.name),
      nullableVersions && `null in ${rangeText(nullableVersions)}`,
      tag !== undefined && `tag ${tag}`,
    ].filter(Boolean)
    const fallback = field.default === undefined && (array || type === 'struct') ? '' : jsonText(defaultOf(field))
    const row = [
      '  '.repeat(depth) + color.cyan(name),
      type + (array ? '[]' : ''),
      rangeText(versions),
      fallback + defaultWordOf(messageName, field),
      notes.join(', '),
    ]
    return [row, ...rowsOf(messageName, field.fields ?? [], version, depth + 1)]
  })
}

/** The body, with one item in each array of structs so that their fields show. */
function skeletonOf(fields: readonly FieldSchema[], version: number): Struct {
  const structs = fieldsIn(fields, version).filter((field) => field.fields && field.tag === undefined)
  return Object.fromEntries(
    structs.map(({ name, array, fields: inner }) => {
      const item = skeletonOf(inner!, version)
      return [name, array ? [item] : item]
    }),
  )
}

/** Gives each field that `given` lacks its schema's default. */
function starterOf(fields: readonly FieldSchema[], version: number, given: Struct): object {
  const valueOf = (field: FieldSchema): unknown => {
    const value = given[field.name]
    if (field.fields !== undefined) {
      const item = starterOf(field.fields, version, [value].flat()[0] as Struct)
      return field.array ? [item] : item
    }
    if (value !== undefined) return value
    if (field.default === null && !has(field.nullableVersions, version)) return field.array ? [] : ZEROS[field.type]
    return field.array && field.default === undefined ? [] : defaultOf(field)
  }
  return Object.fromEntries(
    fieldsIn(fields, version)
      .filter(({ tag }) => tag === undefined)
      .map((field) => [field.name, valueOf(field)]),
  )
}

function describeApi(api: Api, { apiVersion, json }: OutputFlags & { apiVersion?: number }): void {
  const { name, key, minVersion, maxVersion } = api
  const version = checkVersion(api, apiVersion ?? api.maxStableVersion)
  const [request, response] = [knownFields(api.request), knownFields(api.response)]
  // The body is there to be sent, and the schemas' defaults would create topics and produce with acks 0.
  const skeleton = skeletonOf(request, version)
  fillDefaults(api, version, skeleton)
  const body = starterOf(request, version, skeleton)
  if (json) {
    const enums = {
      request: Object.fromEntries(enumsIn(api.request.name, request)),
      response: Object.fromEntries(enumsIn(api.response.name, response)),
    }
    return printJson({ name, key, minVersion, maxVersion, request, response, enums, version, body }, true)
  }
  print(`${color.bold(name)}: key ${key}, versions ${rangeText([minVersion, maxVersion])}`)
  for (const [title, message] of Object.entries({ Request: api.request, Response: api.response })) {
    print('')
    printTable([title, 'Type', 'Versions', 'Default', 'Notes'], rowsOf(message.name, knownFields(message), apiVersion))
  }
  printWords([api.request, api.response].flatMap((message) => enumsIn(message.name, knownFields(message), apiVersion)))
  print(`\nA body to start from, for v${version}:`)
  printJson(inWords(api.request.name, body), false)
}

export const describe = new Command('describe')
  .argument('[api]', 'a name in any case, or a key; with none, the APIs are listed')
  .addOption(versionFlag("only this version's fields"))
  .addOption(jsonFlag())
  .addHelpText('after', '\nExample:\n  kafka-wire describe list_offsets --api-version 7')
  .action((name: string | undefined, flags: OutputFlags & { apiVersion?: number }) => {
    if (name !== undefined) return describeApi(findApi(name), flags)
    if (flags.json)
      return printJson(
        apis.map(({ key, name, minVersion, maxVersion }) => ({ key, name, minVersion, maxVersion })),
        true,
      )
    return printTable(
      ['Key', 'API', 'Versions'],
      apis.map((api) => [String(api.key), api.name, rangeText([api.minVersion, api.maxVersion])]),
    )
  })
