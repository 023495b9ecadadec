import { printable } from '../codec/describe.js'

/** A schema that no code can be generated from. */
export class SchemaError extends Error {
  override name = 'SchemaError'

  /** `field` is a dotted path, or empty for the message as a whole. */
  constructor(file: string, field: string, reason: string) {
    super(printable([file, field, reason].filter(Boolean).join(': ')))
  }
}
