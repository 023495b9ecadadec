import { parseJsonText } from './json-text.js'
import type { RawObject, RawSchema } from './model.js'
import { SchemaError } from './schema-error.js'

export function isRawObject(value: unknown): value is RawObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

function decodeText(bytes: Uint8Array): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder('utf-16le').decode(bytes)
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return new TextDecoder('utf-16be').decode(bytes)
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes)
  } catch {
    return new TextDecoder('windows-1252').decode(bytes)
  }
}

/** Reads JSON with comments, in the encodings that editors save. */
export function parseSchema(file: string, bytes: Uint8Array): RawSchema {
  const { value: json } = parseJsonText(decodeText(bytes), (message) => {
    throw new SchemaError(file, '', message)
  })
  if (!isRawObject(json)) throw new SchemaError(file, '', 'a schema is one JSON object')
  return { file, json }
}
