// Frames beside their values, for those who write a codec in another language.

import type { Api } from '../codec/api.js'
import { toBase64 } from '../codec/base64.js'
import { NO_BYTES, concat } from '../codec/bytes.js'
import type { FieldSchema } from '../codec/field-schema.js'
import { stepsOf } from '../codec/message.js'
import type { UnknownTag } from '../codec/tags.js'
import { encode, encodeResponse } from '../frame/encode.js'
import { refusesApiVersions, requestHeaderVersion, responseHeaderVersion } from '../frame/headers.js'
import { fieldsIn, has, knownFields, type Struct } from '../inspect/fields.js'
import { floatToJson } from '../inspect/json.js'
import { malformed } from '../inspect/malformed.js'
import { Random } from './random.js'
import { FIRST_UNKNOWN_TAG, sample, sampleScalar } from './sample.js'

export type Direction = 'request' | 'response'

export interface VectorOptions {
  seed: number
  /** How many bodies are random, besides those that are chosen. */
  randomCount: number
  withMalformed: boolean
}

/** What a body's fields hold. One that is `full` has every field set to another value than its default. */
type Style = 'defaults' | 'full' | 'lowest' | 'highest' | 'unknown tags'

/** The one field in which a body differs from a full one. */
interface Focus {
  path: string
  state: 'null' | 'empty' | 'default' | 'two-byte count'
}

const STYLES: readonly Style[] = ['defaults', 'full', 'lowest', 'highest', 'unknown tags']
/** A compact count is written plus one, so this is the first that takes two bytes. */
const LONG_COUNT = 127
/** This takes two bytes as a varint, and fills both of an int16. */
const LONG_LENGTH = 300

const LIMITS: Partial<Record<FieldSchema['type'], [lowest: unknown, highest: unknown]>> = {
  bool: [false, true],
  int8: [-0x80, 0x7f],
  int16: [-0x8000, 0x7fff],
  uint16: [0, 0xffff],
  int32: [-0x80000000, 0x7fffffff],
  uint32: [0, 0xffffffff],
  int64: [-(2n ** 63n), 2n ** 63n - 1n],
  float64: [-Infinity, Infinity],
  uuid: ['AAAAAAAAAAAAAAAAAAAAAA', '_____________________w'],
}

class BodyMaker {
  readonly #random: Random
  readonly #version: number
  readonly #style: Style
  readonly #focus: Focus | undefined

  constructor(random: Random, version: number, style: Style, focus?: Focus) {
    this.#random = random
    this.#version = version
    this.#style = style
    this.#focus = focus
  }

  struct(fields: readonly FieldSchema[], parent = '', style = this.#style): Struct {
    const entries = fieldsIn(fields, this.#version).map((field) => [field.name, this.#field(field, parent, style)])
    const struct = Object.fromEntries(entries) as Struct
    if (style === 'unknown tags') struct.unknownTags = this.unknownTags(parent === '' ? LONG_COUNT + 1 : 2)
    return struct
  }

  /** The second has a number and a size of two bytes. */
  unknownTags(count: number): UnknownTag[] {
    return this.#random.list(count, (index) => ({
      tag: FIRST_UNKNOWN_TAG * (index + 1),
      data: this.#random.bytes(index === 1 ? LONG_LENGTH : index % 3),
    }))
  }

  #field(field: FieldSchema, parent: string, style: Style): unknown {
    const path = parent + field.name
    const state = this.#focus?.path === path ? this.#focus.state : undefined
    const item = (itemStyle: Style): unknown =>
      field.fields ? this.struct(field.fields, prefixWithin(field, path), itemStyle) : this.#scalar(field, itemStyle)
    if (state === 'null') return null
    if (state === 'empty') return []
    // Items with few bytes keep the line short.
    if (state === 'two-byte count')
      return this.#random.list(LONG_COUNT, (index) => item(field.fields && index > 0 ? 'defaults' : style))
    // Records that cannot be null have no default.
    if (state === 'default' || style === 'defaults')
      return field.type === 'records' && !has(field.nullableVersions, this.#version) ? NO_BYTES : undefined
    if (!field.array) return item(style)
    return this.#random.list(style === 'full' && this.#focus === undefined ? 2 : 1, () => item(style))
  }

  #scalar(field: FieldSchema, style: Style): unknown {
    const [random, { type }] = [this.#random, field]
    const limit = style === 'lowest' ? 0 : style === 'highest' ? 1 : undefined
    if (limit !== undefined && type in LIMITS) return LIMITS[type]![limit]
    const length = limit === undefined ? 1 + random.below(8) : limit * LONG_LENGTH
    if (type === 'string') return random.text(length)
    if (type === 'bytes') return random.bytes(length)
    if (type === 'bool') return field.default !== true
    if (type === 'records') {
      let batches: Uint8Array = NO_BYTES
      while (batches.length < length) batches = concat([batches, sampleScalar(type, random) as Uint8Array])
      return batches
    }
    for (;;) {
      const value = sampleScalar(type, random)
      if (value !== field.default && value !== 0 && value !== 0n) return value
    }
  }
}

const prefixWithin = ({ array }: FieldSchema, path: string): string => (array ? `${path}[0].` : `${path}.`)

function* focusesIn(
  fields: readonly FieldSchema[],
  version: number,
  isFlexible: boolean,
  parent = '',
): Generator<Focus> {
  for (const field of fieldsIn(fields, version)) {
    const path = parent + field.name
    if (has(field.nullableVersions, version)) yield { path, state: 'null' }
    if (has(field.taggedVersions, version)) yield { path, state: 'default' }
    if (field.array) yield { path, state: 'empty' }
    if (field.array && isFlexible) yield { path, state: 'two-byte count' }
    if (field.fields) yield* focusesIn(field.fields, version, isFlexible, prefixWithin(field, path))
  }
}

/** Each field keeps to one JSON type, and no number has more than 32 bits, so that any parser reads it exactly. */
function jsonOf(fields: readonly FieldSchema[], version: number, struct: Struct): Struct {
  const json: Struct = {}
  for (const { name, type, array, fields: inner } of fieldsIn(fields, version)) {
    const item = (value: unknown): unknown => {
      if (inner) return jsonOf(inner, version, value as Struct)
      if (type === 'bytes' || type === 'records') return toBase64(value as Uint8Array)
      if (type === 'float64') return String(floatToJson(value as number))
      return type === 'int64' ? String(value) : value
    }
    const value = struct[name]
    json[name] = value === null ? null : array ? (value as unknown[]).map(item) : item(value)
  }
  return { ...json, ...tagsJsonOf(struct.unknownTags as UnknownTag[] | undefined) }
}

function tagsJsonOf(tags: readonly UnknownTag[] = []): Struct {
  return tags.length === 0 ? {} : { unknownTags: tags.map(({ tag, data }) => ({ tag, data: toBase64(data) })) }
}

/** The lines for one message at one version, as values for `JSON.stringify`. They depend on no other message's. */
export function* vectorsOf(api: Api, version: number, direction: Direction, options: VectorOptions): Generator<Struct> {
  const [message, isRequest] = [api[direction], direction === 'request']
  const fields = knownFields(message)
  const isFlexible = version >= message.firstFlexibleVersion
  const headerVersion = (isRequest ? requestHeaderVersion : responseHeaderVersion)(api, version)
  const random = new Random(((options.seed * 1024 + api.key) * 256 + version) * 2 + Number(isRequest))
  const lineOf = (name: string, valid: boolean): Struct => ({
    name: `${api.name} v${version} ${direction}: ${name}`,
    api: api.name,
    apiKey: api.key,
    version,
    direction,
    headerVersion,
    valid,
  })

  function vectorOf(name: string, init: Struct, tags?: UnknownTag[]): { line: Struct; frame: Uint8Array } {
    // That error would turn the response into one of v0.
    if (refusesApiVersions(api, init.errorCode)) init.errorCode = 1
    const body = stepsOf(message).fill(init as never, version) as never
    const correlationId = Number(random.signed(32))
    const clientId = name === 'defaults' ? null : random.text(name === 'highest' ? LONG_LENGTH : random.below(8))
    const headerTags = headerVersion === (isRequest ? 2 : 1) ? tags : undefined
    const frame = isRequest
      ? encode(clientId, correlationId, { api, version, body, headerTags })
      : encodeResponse({ api, version, correlationId }, body, { headerTags })
    const header = {
      ...(isRequest && { requestApiKey: api.key, requestApiVersion: version }),
      correlationId,
      ...(isRequest && headerVersion > 0 && { clientId }),
      ...tagsJsonOf(headerTags),
    }
    const bodyOffset = frame.length - message.encode(body, version).length
    const values = { bodyOffset, header, body: jsonOf(fields, version, body) }
    return { line: { ...lineOf(name, true), frame: toBase64(frame), ...values }, frame }
  }

  for (const style of STYLES) {
    if (style === 'unknown tags' && !isFlexible) continue
    const maker = new BodyMaker(random, version, style)
    yield vectorOf(style, maker.struct(fields), style === 'unknown tags' ? maker.unknownTags(2) : undefined).line
  }
  const focused = (focus: Focus): Struct => new BodyMaker(random, version, 'full', focus).struct(fields)
  for (const focus of focusesIn(fields, version, isFlexible))
    yield vectorOf(`${focus.path} ${focus.state}`, focused(focus)).line
  // With no field in focus, this is a full body that has one item in each array. It is drawn here so that the count of
  // random bodies does not change it.
  const { frame: whole } = vectorOf('full', focused({ path: '', state: 'default' }))
  for (let index = 1; index <= options.randomCount; index++)
    yield vectorOf(`random ${index}`, sample(message, version, random.below(2 ** 32)) as Struct).line
  if (!options.withMalformed) return
  for (const { name, kind, frame, javaReads } of malformed(whole, isRequest ? {} : { request: { api, version } }))
    yield { ...lineOf(`malformed, ${name}`, false), frame: toBase64(frame), kind, javaReads }
}
