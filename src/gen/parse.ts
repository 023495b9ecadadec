import { parse, type ParseError } from 'jsonc-parser'
import { describeParseError } from './json-fault.js'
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
  const text = decodeText(bytes)
  const errors: ParseError[] = []
  const json: unknown = parse(text, errors, { allowTrailingComma: true })
  if (errors.length > 0) throw new SchemaError(file, '', describeParseError(text, errors[0]))
  if (!isRawObject(json)) throw new SchemaError(file, '', 'a schema is one JSON object')
  return { file, json }
}
