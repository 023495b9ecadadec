import { nearest, show } from '../codec/describe.js'
import type { RawObject } from './model.js'
import { isRawObject } from './parse.js'
import { SchemaError } from './schema-error.js'
import { parseRange, type Range } from './version-set.js'

/** Names go into code as they are, so they can be nothing but identifiers. */
const IDENTIFIER = /^[A-Za-z][A-Za-z\d_]*$/

/** Reads the properties of one object in a schema. Its errors name the file and the field. */
export class Properties {
  readonly file: string
  readonly path: string
  private readonly json: RawObject

  constructor(file: string, path: string, json: RawObject, known: readonly string[]) {
    this.file = file
    this.path = path
    this.json = json
    for (const key of Object.keys(json)) {
      if (known.includes(key)) continue
      const meant = nearest(key, known)
      this.fail(`unknown property ${show(key)}${meant ? `; did you mean ${meant}?` : ''}`)
    }
  }

  fail(reason: string): never {
    throw new SchemaError(this.file, this.path, reason)
  }

  /** A bare null counts as left out. */
  get(key: string): unknown {
    return this.json[key] ?? undefined
  }

  has(key: string): boolean {
    return this.get(key) !== undefined
  }

  text(key: string): string {
    const value = this.required(key)
    return typeof value === 'string' ? value : this.fail(`${key} is ${show(value)}, and must be a string`)
  }

  optionalText(key: string): string | undefined {
    return this.has(key) ? this.text(key) : undefined
  }

  identifier(key: string): string {
    const name = this.text(key)
    return IDENTIFIER.test(name) ? name : this.fail(`${key} ${show(name)} must be a letter, then letters, digits or _`)
  }

  flag(key: string): boolean {
    const value = this.get(key) ?? false
    if (value === true || value === 'true') return true
    return value === false || value === 'false'
      ? false
      : this.fail(`${key} is ${show(value)}, and must be true or false`)
  }

  wholeNumber(key: string, max: number): number {
    const value = this.required(key)
    const number = typeof value === 'string' && /^\d+$/.test(value.trim()) ? Number(value) : value
    if (typeof number === 'number' && Number.isInteger(number) && number >= 0 && number <= max) return number
    return this.fail(`${key} is ${show(value)}, and must be a whole number from 0 to ${max}`)
  }

  range(key: string, fallback?: string): Range {
    const value = this.get(key) ?? fallback ?? this.required(key)
    return parseRange(value) ?? this.fail(`${key} is ${show(value)}, and must be N, N-M, N+ or none`)
  }

  /** The first version of a range that has no end, or `Infinity` for none. */
  openRangeStart(key: string): number {
    const { min, max } = this.range(key)
    return max === Infinity || max < min ? min : this.fail(`${key} must be N+ or none`)
  }

  children(key: string, known: readonly string[]): Properties[] {
    const list = this.get(key) ?? []
    if (!Array.isArray(list)) this.fail(`${key} must be a list`)
    return list.map((child: unknown, index) => {
      if (!isRawObject(child)) this.fail(`${key}[${index}] must be an object`)
      const name = typeof child.name === 'string' && child.name !== '' ? child.name : `${key}[${index}]`
      return new Properties(this.file, this.path === '' ? name : `${this.path}.${name}`, child, known)
    })
  }

  private required(key: string): unknown {
    return this.get(key) ?? this.fail(`${key} is missing`)
  }
}
