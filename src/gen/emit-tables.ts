import { block, indent, sourceFile } from './code.js'
import type { ApiSchema, VersionSet } from './model.js'

export interface ErrorFacts {
  name: string
  code: number
  retriable: boolean
}

export function emitApiTable(apis: readonly ApiSchema[], runtime: string): string {
  const names = apis.map(({ name }) => name)
  const constants = names.map((name) => `${name},`)
  return sourceFile([
    [`import type * as codec from '${runtime}'`, ...names.map((name) => `import { ${name} } from './${name}.js'`)],
    ['export type AnyApi =', ...indent(names.map((name) => `| typeof ${name}`))],
    ['/** In the order of their keys. */', ...block('export const apis: readonly codec.Api[] = [', constants, ']')],
    ['let byKey: Map<number, codec.Api> | undefined'],
    block('export function apiByKey(key: number): codec.Api | undefined {', [
      'return (byKey ??= new Map(apis.map((api) => [api.key, api]))).get(key)',
    ]),
    [
      "export function apiByName<Name extends AnyApi['name']>(name: Name): Extract<AnyApi, { name: Name }>",
      'export function apiByName(name: string): codec.Api | undefined',
      ...block('export function apiByName(name: string): codec.Api | undefined {', [
        'return apis.find((api) => api.name === name)',
      ]),
    ],
  ])
}

export function emitErrorTable(errors: readonly ErrorFacts[]): string {
  const members = errors.map(({ name, code }) => `${name}: ${code},`)
  const retriable = errors.filter((error) => error.retriable).map(({ name }) => `'${name}',`)
  return sourceFile([
    ["/** Kafka's error codes by name. */", ...block('export const ErrorCode = {', members, '} as const')],
    ['export type ErrorName = keyof typeof ErrorCode'],
    block('const RETRIABLE: readonly ErrorName[] = [', retriable, ']'),
    ['let names: Map<number, ErrorName> | undefined'],
    [
      '/** Undefined for a code that is newer than this table. */',
      ...block('export function errorName(code: number): ErrorName | undefined {', [
        'names ??= new Map(Object.entries(ErrorCode).map(([name, code]) => [code, name as ErrorName]))',
        'return names.get(code)',
      ]),
    ],
    [
      "/** Whether Kafka's Java client would try again, perhaps after fresh metadata. */",
      ...block('export function isRetriable(code: number): boolean {', ['return RETRIABLE.includes(errorName(code)!)']),
    ],
  ])
}

/** For each release, the versions of each API key that its brokers speak. */
export function emitReleaseTable(releases: ReadonlyMap<string, ReadonlyMap<number, VersionSet>>): string {
  const entries = [...releases].flatMap(([release, apis]) => {
    const ranges = [...apis].sort(([a], [b]) => a - b).map(([key, all]) => `${key}: [${all[0]}, ${all.at(-1)}],`)
    const rows = Array.from({ length: Math.ceil(ranges.length / 8) }, (_, row) => ranges.slice(row * 8, row * 8 + 8))
    return block(
      `'${release}': {`,
      rows.map((row) => row.join(' ')),
      '},',
    )
  })
  const type = 'Readonly<Record<string, Readonly<Record<number, readonly [min: number, max: number]>>>>'
  return sourceFile([
    [
      '/** For each release, the stable versions of each API key that its brokers speak. */',
      ...block(`export const RELEASES: ${type} = {`, entries),
    ],
  ])
}

/** The kinds of record in each of Kafka's internal topics, by the number that starts their keys. */
export function emitRecordTables(tables: ReadonlyMap<string, ReadonlyMap<number, string>>): string {
  const types = [...tables.values()].flatMap((table) => [...table.values()])
  const imports = types
    .flatMap((type) => [`${type}Key`, `${type}Value`])
    .map((name) => `import { ${name} } from './codecs/${name}.js'`)
  const constants = [...tables].map(([name, table]) => {
    const rows = [...table].sort(([a], [b]) => a - b)
    const members = rows.map(([id, type]) => `${type}: { id: ${id}, key: ${type}Key, value: ${type}Value },`)
    return block(`export const ${name} = {`, members)
  })
  return sourceFile([imports, ...constants])
}

/** The kinds of record in the metadata log, by the number near the start of their values. They have no keys. */
export function emitMetadataTable(types: ReadonlyMap<number, string>): string {
  const imports = [...types.values()].map((type) => `import { ${type} } from './codecs/${type}.js'`)
  const members = [...types].sort(([a], [b]) => a - b).map(([id, type]) => `${type}: { id: ${id}, value: ${type} },`)
  return sourceFile([imports, block('export const CLUSTER_METADATA_RECORDS = {', members)])
}

/** For code that must know the APIs by name, and must not bring their codecs into a bundle. */
export function emitApiKeys(keys: ReadonlyMap<string, number>): string {
  const members = [...keys].sort(([, a], [, b]) => a - b).map(([name, key]) => `${name}: ${key},`)
  return sourceFile([
    block('export const API_KEYS = {', members, '} as const'),
    ['export type ApiName = keyof typeof API_KEYS'],
  ])
}
