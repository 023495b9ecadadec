import type { RawObject, RawSchema } from './model.js'
import { SchemaError } from './schema-error.js'

/**
 * Kafka renames APIs, structs and fields, and a name that this package has published must stay. Each entry leads from
 * Kafka's present name to the published one:
 *
 * - `'FooRequest': 'BarRequest'` for a message
 * - `'FooRequest.Topics.Name': 'Topic'` for a field
 * - `'FooRequest:FooTopic': 'BarTopic'` for a struct
 */
export type PublishedNames = Readonly<Record<string, string>>

export function keepPublishedNames(schemas: readonly RawSchema[], names: PublishedNames): RawSchema[] {
  const unused = new Set(Object.keys(names))
  const published = (key: string, name: string): string => {
    unused.delete(key)
    return Object.hasOwn(names, key) ? names[key] : name
  }

  const renamed = schemas.map(({ file, json }) => {
    const message = String(json.name)
    const structName = (name: string): string => published(`${message}:${name}`, name)
    const renameFields = (parent: RawObject, path: string): RawObject[] | undefined =>
      (parent.fields as RawObject[] | undefined)?.map((field) => {
        const key = `${path}.${String(field.name)}`
        const type = String(field.type).replace(/\w+/, structName)
        return { ...field, name: published(key, String(field.name)), type, fields: renameFields(field, key) }
      })
    const commonStructs = (json.commonStructs as RawObject[] | undefined)?.map((struct) => ({
      ...struct,
      name: structName(String(struct.name)),
      fields: renameFields(struct, `${message}.${String(struct.name)}`),
    }))
    const fields = renameFields(json, message)
    return { file, json: { ...json, name: published(message, message), fields, commonStructs } }
  })
  for (const key of unused) throw new SchemaError('the table of published names', key, 'no schema has this name')
  return renamed
}
