import { concat, isBytes } from '../codec/bytes.js'
import { COMPRESSION_NAMES, type CompressionName } from '../codec/compression/codec.js'
import { nearest, printable, show } from '../codec/describe.js'
import { EncodeError, atPath, invalidValue } from '../codec/errors.js'
import * as layout from '../codec/records/layout.js'
import { checkBytes, checkKeys, checkObject } from '../codec/values.js'
import { FrameFields, lastFieldOf, outerPath, type Edit, type Field, type TamperOptions } from './frame-fields.js'
import { wireBytes } from './wire.js'

/** A value is written in its field's own type. `{ raw }` takes the place of the whole span, with any length that is in it. */
export type TamperValue = number | bigint | boolean | string | Uint8Array | null | { raw: Uint8Array }

const ATTRIBUTE_BITS: Readonly<Record<string, number>> = {
  uncompressed: 0,
  create_time: 0,
  log_append_time: layout.LOG_APPEND_TIME,
  transactional: layout.TRANSACTIONAL,
  control: layout.CONTROL,
  hasDeleteHorizon: layout.DELETE_HORIZON,
}

/** The number for a batch's attributes as `explain` shows them, such as `gzip, create_time`. */
function attributeBits(words: string): number {
  return words.split(/, */).reduce((bits, word) => {
    const more = Object.hasOwn(ATTRIBUTE_BITS, word)
      ? ATTRIBUTE_BITS[word]
      : COMPRESSION_NAMES.indexOf(word as CompressionName)
    if (more >= 0) return bits | more
    throw invalidValue('', `${show(word)} is not a codec or one of ${Object.keys(ATTRIBUTE_BITS).join(', ')}`)
  }, 0)
}

function rawOf(value: unknown): Uint8Array | undefined {
  if (typeof value !== 'object' || value === null || isBytes(value) || !('raw' in value)) return undefined
  return checkBytes('raw', checkKeys('', value, ['raw']).raw)
}

function fieldBytes({ wire }: Field, value: unknown): Uint8Array {
  if (wire.role === 'compressed')
    throw invalidValue('', 'these records are compressed: give { raw }, or set a field of one of them')
  return wireBytes(wire, wire.role === 'attributes' && typeof value === 'string' ? attributeBits(value) : value)
}

/** For an array, a struct or records as a whole. `first` is the first of its fields. */
function wholeBytes(path: string, first: Field, value: unknown): Uint8Array {
  const { wire } = first
  const start = /^\.\((count|length|present)\)$/.exec(first.path.slice(path.length))?.[1]
  if (start !== undefined && value === null) return wireBytes(wire, null)
  if (start === 'length' && isBytes(value)) return concat([wireBytes(wire, value.length), value])
  const takes = `${start === 'length' ? 'bytes, ' : ''}${start ? 'null or ' : ''}{ raw }`
  throw invalidValue('', `as a whole it takes only ${takes}; or set one of its fields, such as ${first.path}`)
}

function sharedLength(a: string, b: string): number {
  let length = 0
  while (length < a.length && a[length] === b[length]) length++
  return length
}

function noSuchPath(path: string, fields: readonly Field[]): EncodeError {
  const paths = fields.map((field) => field.path)
  const meant =
    nearest(path, paths) ??
    paths.find((other) => other.endsWith(`.${path}`)) ??
    paths.reduce((best, other) => (sharedLength(other, path) > sharedLength(best, path) ? other : best))
  const fault = fields.find(({ error }) => error !== undefined && error.code !== 'BAD_CRC')?.error
  const unread = fault ? `. A part of the frame could not be read: ${fault.message}` : ''
  const place = { path: printable(path), cause: fault }
  return new EncodeError('UNKNOWN_FIELD', `the frame has no such path; the nearest is ${meant}${unread}`, place)
}

/** Finds the fields at a path, in a time that does not grow with the frame. */
class PathIndex {
  readonly #frame: FrameFields
  /** The field with each path, and else the first one inside it. */
  readonly #places = new Map<string, { fields: readonly Field[]; index: number }>()
  readonly #lists: (readonly Field[])[] = []

  constructor(frame: FrameFields) {
    this.#frame = frame
    this.#add(frame.fields)
  }

  editOf(path: string, value: unknown): Edit {
    if (!this.#places.has(path)) this.#inflateAround(path)
    const place = this.#places.get(path)
    if (place === undefined) throw noSuchPath(path, this.#lists.flat())
    const first = place.fields[place.index]
    const isField = first.path === path
    const bytes = atPath(
      path,
      () => rawOf(value) ?? (isField ? fieldBytes(first, value) : wholeBytes(path, first, value)),
    )
    const { end } = isField ? first : lastFieldOf(path, place.fields, place.index)
    return { path, parent: first.parent, start: first.start, end, bytes }
  }

  #add(fields: readonly Field[]): void {
    this.#lists.push(fields)
    for (const [index, { path }] of fields.entries()) {
      const place = { fields, index }
      this.#places.set(path, place)
      for (let outer = outerPath(path); outer !== '' && !this.#places.has(outer); outer = outerPath(outer))
        this.#places.set(outer, place)
    }
  }

  #inflateAround(path: string): void {
    for (let outer = outerPath(path); outer !== ''; outer = outerPath(outer)) {
      const place = this.#places.get(outer)
      const field = place?.fields[place.index]
      if (field?.wire.role === 'compressed' && field.content === undefined) return this.#add(this.#frame.inflate(field))
    }
  }
}

/**
 * A copy of a request, or of the response to `request`, with values set at the paths of `explain`. A value may be one
 * that Kafka forbids. Each length and CRC around it is mended, unless that is set too. Nothing else changes: a count
 * leaves its items, and a batch's codec leaves its records.
 *
 * Strings and bytes take either text or bytes. The records of a compressed batch have the paths that they would have
 * without compression, and are compressed again. If the frame lacks a path, the error names the nearest one.
 *
 * The path of a whole array, struct or records field takes `{ raw }`, and null if the wire has one. Records take bytes
 * too. Where `explain` repeats a path, as for `(tag size)`, the second is `(tag size)[1]`.
 */
export function tamper(
  frame: Uint8Array,
  changes: Readonly<Record<string, TamperValue>>,
  options: TamperOptions = {},
): Uint8Array<ArrayBuffer> {
  const fields = new FrameFields(frame, options)
  const index = new PathIndex(fields)
  return fields.edited(
    Object.entries(checkObject('changes', changes)).map(([path, value]) => index.editOf(path, value)),
  )
}
