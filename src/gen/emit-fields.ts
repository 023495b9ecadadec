import { block, literal, sourceFile, stringLiteral } from './code.js'
import type { Field, MessageSchema, VersionSet } from './model.js'
import { without } from './version-set.js'

function range(name: string, versions: VersionSet): string[] {
  return versions.length === 0 ? [] : [`${name}: [${versions[0]}, ${versions.at(-1)}]`]
}

/** A common struct may have versions that this parent lacks, so each range is cut again. */
function emitFields(fields: readonly Field[], parentVersions: VersionSet): string[] {
  return fields.flatMap((field) => {
    const outside = without(field.versions, parentVersions)
    const versions = without(field.versions, outside)
    if (versions.length === 0) return []
    const facts = [
      `name: '${field.name}'`,
      `type: '${field.type}'`,
      ...(field.array ? ['array: true'] : []),
      ...range('versions', versions),
      ...range('nullableVersions', without(field.nullable, outside)),
      ...(field.tagged.length > 0 ? [`tag: ${field.tag}`] : []),
      ...range('taggedVersions', without(field.tagged, outside)),
      ...(field.firstCompactVersion === undefined ? [] : [`firstCompactVersion: ${field.firstCompactVersion}`]),
      ...(field.default === undefined ? [] : [`default: ${literal(field.default)}`]),
      ...(field.ignorable ? ['ignorable: true'] : []),
      ...(field.entityType === undefined ? [] : [`entityType: ${stringLiteral(field.entityType)}`]),
    ].join(', ')
    if (field.struct === undefined) return [`{ ${facts} },`]
    const opening = `{ ${facts}, structName: '${field.struct.typeName}', fields: [`
    return block(opening, emitFields(field.struct.fields, versions), '] },')
  })
}

export function emitFieldsFile(messages: readonly MessageSchema[], runtime: string): string {
  const constants = messages.map(({ name, structs: [root] }) =>
    block(`export const ${name}Fields: readonly codec.FieldSchema[] = [`, emitFields(root.fields, root.versions), ']'),
  )
  return sourceFile([[`import type * as codec from '${runtime}'`], ...constants])
}

export function emitFieldsIndex(modules: ReadonlyMap<string, readonly MessageSchema[]>, runtime: string): string {
  const imports = [...modules].map(
    ([module, messages]) =>
      `import { ${messages.map(({ name }) => `${name}Fields`).join(', ')} } from './${module}.js'`,
  )
  const entries = [...modules.values()].flat().map(({ name }) => `${name}: ${name}Fields,`)
  return sourceFile([
    [`import type * as codec from '${runtime}'`, ...imports],
    block('const byMessage: Readonly<Record<string, readonly codec.FieldSchema[]>> = {', entries),
    [
      '/** The fields of a message such as `Fetch.request`, as data. Undefined for a message from other schemas. */',
      ...block('export function fieldsOf(message: { name: string }): readonly codec.FieldSchema[] | undefined {', [
        'return Object.hasOwn(byMessage, message.name) ? byMessage[message.name] : undefined',
      ]),
    ],
  ])
}
