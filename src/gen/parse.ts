import { parse, printParseErrorCode, type ParseError } from 'jsonc-parser'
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
  if (errors.length > 0) {
    const lines = text.slice(0, errors[0].offset).split(/\r\n?|\n/)
    const problem = printParseErrorCode(errors[0].error).replace(/(?<=.)[A-Z]/g, ' $&')
    const place = `line ${lines.length}, column ${lines.at(-1)!.length + 1}`
    throw new SchemaError(file, '', `bad JSON at ${place}: ${problem.toLowerCase()}`)
  }
  if (!isRawObject(json)) throw new SchemaError(file, '', 'a schema is one JSON object')
  return { file, json }
}
