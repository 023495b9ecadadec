import { sourceFile } from './code.js'
import { emitApiFile, emitMessageFile, type EmitOptions } from './emit-codec.js'
import { emitFieldsFile, emitFieldsIndex } from './emit-fields.js'
import { emitApiTable } from './emit-tables.js'
import type { MessageSchema, RawSchema } from './model.js'
import { belongsToApi, pairApis } from './pair.js'
import { resolveSchema } from './resolve.js'
import { SchemaError } from './schema-error.js'

/** Paths below the output folder, and their text. */
export type GeneratedFiles = Map<string, string>

export interface GenerateOptions extends EmitOptions {
  /** Further modules in the output folder that its index exports. */
  alsoExport?: readonly string[]
}

/** Names that generated code needs for itself. */
const RESERVED_NAMES = 'AnyApi Array Extract Index Infinity Map Object Readonly Record Uint8Array'.split(' ')

function refuseClashes(modules: ReadonlyMap<string, readonly MessageSchema[]>): void {
  const owners = new Map(RESERVED_NAMES.map((name) => [name, 'the generated code itself']))
  for (const [module, messages] of modules) {
    for (const { file, structs, name: messageName } of messages) {
      const names = structs.flatMap(({ typeName }) => [typeName, `${typeName}Init`])
      if (module !== messageName && messageName === messages[0].name) names.push(module)
      for (const name of names) {
        if (owners.has(name)) throw new SchemaError(file, '', `the name ${name} is also used by ${owners.get(name)}`)
        owners.set(name, file)
      }
    }
  }
}

function groupByModule(
  messages: readonly MessageSchema[],
  apis: ReturnType<typeof pairApis>,
): Map<string, MessageSchema[]> {
  const groups: [string, MessageSchema[]][] = [
    ...apis.map((api): [string, MessageSchema[]] => [api.name, [api.request, api.response]]),
    ...messages.filter((message) => !belongsToApi(message)).map((m): [string, MessageSchema[]] => [m.name, [m]]),
  ]
  // Two names that differ only in case are one file on Windows and macOS.
  const owners = new Map<string, string>()
  for (const [module, [{ file }]] of groups) {
    const owner = owners.get(module.toLowerCase())
    if (owner !== undefined) throw new SchemaError(file, '', `the name ${module} is also used by ${owner}`)
    owners.set(module.toLowerCase(), file)
  }
  return new Map(groups)
}

/** Turns schemas into TypeScript: a codec file and a fields file for each API or other message, and their indexes. */
export function generate(schemas: readonly RawSchema[], options: GenerateOptions): GeneratedFiles {
  const messages = schemas.flatMap((schema) => resolveSchema(schema) ?? [])
  const apis = pairApis(messages)
  const modules = groupByModule(messages, apis)
  refuseClashes(modules)

  const files: GeneratedFiles = new Map()
  for (const [module, members] of modules) {
    const api = apis.find(({ name }) => name === module)
    files.set(`codecs/${module}.ts`, api ? emitApiFile(api, options) : emitMessageFile(members[0], options))
    files.set(`fields/${module}.ts`, emitFieldsFile(members, options.runtime))
  }
  files.set('fields/index.ts', emitFieldsIndex(modules, options.runtime))
  if (apis.length > 0) files.set('codecs/api-table.ts', emitApiTable(apis, options.runtime))

  const exported = [...files.keys()].filter((path) => path.startsWith('codecs/') || path === 'fields/index.ts')
  const exports = [...exported, ...(options.alsoExport ?? [])].map(
    (path) => `export * from './${path.slice(0, -3)}.js'`,
  )
  return files.set('index.ts', sourceFile([exports]))
}
