import { fileText } from '../codec/file-text.js'
import { parseJsonText } from './json-text.js'
import type { RawObject, RawSchema } from './model.js'
import { SchemaError } from './schema-error.js'

export function isRawObject(value: unknown): value is RawObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** Reads JSON with comments, in UTF-8 or marked UTF-16. */
export function parseSchema(file: string, bytes: Uint8Array): RawSchema {
  const text = fileText(bytes, (problem) => new SchemaError(file, '', `it ${problem}`))
  const { value: json } = parseJsonText(text, (message) => {
    throw new SchemaError(file, '', message)
  })
  if (!isRawObject(json)) throw new SchemaError(file, '', 'a schema is one JSON object')
  return { file, json }
}
