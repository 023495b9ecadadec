// A decoded body as the commands print it. Lists are converted as they are printed, so no second copy takes up the heap.

import type { Api } from '../codec/api.js'
import { isBytes } from '../codec/bytes.js'
import { joinPath } from '../codec/errors.js'
import type { FieldSchema } from '../codec/field-schema.js'
import { isErrorCode } from '../facts/places.js'
import { refusesApiVersions } from '../frame/headers.js'
import { toWords } from '../inspect/field-words.js'
import { has, knownFields, type Struct } from '../inspect/fields.js'
import { floatToJson } from '../inspect/json.js'
import { HIDDEN, isSecret } from '../inspect/secrets.js'
import { errorName } from '../schemas/errors.js'
import { mapLazily } from './json-writer.js'

/** An API at one version. */
export interface Asked {
  api: Api
  version: number
}

export interface BodyJsonOptions {
  secrets?: boolean
  /** For people. Words take the place of numbers, but an `errorCode` stays, and has an `errorName` after it unless it is 0. */
  words?: boolean
}

const isError = (key: string, value: unknown): boolean => value !== 0 && isErrorCode(key)

/** For `writeJson`, which then writes what `toJson` gives, without the fields that the version lacks. */
export function bodyJson(
  { api, version: asked }: Asked,
  kind: 'request' | 'response',
  body: object,
  { secrets, words }: BodyJsonOptions,
): Struct {
  const version = refusesApiVersions(api, (body as { errorCode?: number }).errorCode) ? 0 : asked
  const structJson = (fields: readonly FieldSchema[], struct: Struct, isUnderSensitive: boolean): Struct => {
    const json: Struct = {}
    for (const { name, type, array, fields: inner, versions } of fields) {
      const value = struct[name]
      if (value === undefined || !has(versions, version)) continue
      const itemJson = (item: unknown): Struct => structJson(inner!, item as Struct, struct.isSensitive === true)
      if (value === null) json[name] = null
      else if (inner) json[name] = array ? mapLazily(value as unknown[], itemJson) : itemJson(value)
      else if (!secrets && isSecret(name, struct, isUnderSensitive)) json[name] = HIDDEN
      else if (words && type !== 'float64' && !isErrorCode(name)) json[name] = toWords(api[kind].name, name, value)
      else json[name] = type === 'float64' && !array ? floatToJson(value as number) : value
      if (words && isError(name, value)) json[name.replace(/Code$/, 'Name')] = errorName(value as number) ?? null
    }
    json.unknownTags = struct.unknownTags
    return json
  }
  return structJson(knownFields(api[kind]), body as Struct, false)
}

/** For `writeJson`: any message's body, with words in the place of the numbers that have one. */
export function inWords(messageName: string, value: unknown, fieldName = ''): unknown {
  if (typeof value !== 'object' || value === null || isBytes(value)) return toWords(messageName, fieldName, value)
  if (Array.isArray(value)) return mapLazily(value, (item) => inWords(messageName, item, fieldName))
  return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, inWords(messageName, inner, name)]))
}

export function* errorsIn(
  body: unknown,
  parent = '',
): Generator<{ path: string; errorCode: number; errorName: string | null }> {
  if (typeof body !== 'object' || body === null || isBytes(body)) return
  if (Array.isArray(body)) {
    for (let index = 0; index < body.length && typeof body[index] === 'object'; index++)
      yield* errorsIn(body[index], `${parent}[${index}]`)
    return
  }
  for (const [key, value] of Object.entries(body) as [string, unknown][]) {
    if (isError(key, value))
      yield { path: joinPath(parent, key), errorCode: value as number, errorName: errorName(value as number) ?? null }
    else if (typeof value === 'object') yield* errorsIn(value, joinPath(parent, key))
  }
}
