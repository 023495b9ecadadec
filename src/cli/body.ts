// A request's body from the user's JSON, and the versions that can carry it.

import type { Api } from '../codec/api.js'
import { joinPath } from '../codec/errors.js'
import type { FieldSchema } from '../codec/field-schema.js'
import { ZERO_UUID } from '../codec/uuid.js'
import { has, knownFields, type Struct } from '../inspect/fields.js'
import { fromJson } from '../inspect/json.js'
import { readJson } from './input.js'
import { note } from './output.js'
import { encodeTypedRecords } from './typed-records.js'

/** `version` says in which format a list of records is encoded. */
export async function readBody(api: Api, argument: string | undefined, version: number): Promise<never> {
  const json = await readJson(argument)
  if (api.name === 'Produce') encodeTypedRecords(json, version)
  return fromJson(api.request, json) as never
}

function isDefault(field: FieldSchema, value: unknown): boolean {
  if (value === undefined || value === field.default) return true
  if (field.fields !== undefined && !field.array && value !== null)
    return field.fields.every((inner) => isDefault(inner, (value as Struct)[inner.name]))
  return (
    field.default === undefined &&
    value !== null &&
    (!value || value === ZERO_UUID || (value as unknown[]).length === 0)
  )
}

function lackingIn(fields: readonly FieldSchema[], struct: Struct, version: number, path: string): string[] {
  return fields.flatMap((field) => {
    const [value, own] = [struct[field.name], joinPath(path, field.name)]
    if (!has(field.versions, version)) return isDefault(field, value) ? [] : [own]
    if (value === null) return has(field.nullableVersions, version) ? [] : [own]
    return field.fields && value
      ? [value].flat().flatMap((item) => lackingIn(field.fields!, item as Struct, version, own))
      : []
  })
}

/** The fields that were given and that the version lacks. */
export function lacking(api: Api, body: object, version: number): string[] {
  return [...new Set(lackingIn(knownFields(api.request), body as Struct, version, ''))]
}

/** Encoding silently drops an ignorable field, and someone who typed it should know. */
export function warnOfDropped(api: Api, body: object, version: number): void {
  const dropped = lacking(api, body, version)
  if (dropped.length > 0) note(`warning: ${api.name} v${version} does not send ${dropped.join(', ')}`)
}

/** The values under a path such as `topics.partitions`, through every list on the way, and without nulls. */
export function valuesAt(struct: object, path: string): unknown[] {
  return path
    .split('.')
    .reduce<unknown[]>((values, name) => values.flatMap((value) => (value as Struct)[name] ?? []), [struct])
}
