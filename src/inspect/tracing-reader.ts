import { int32At } from '../codec/bytes.js'
import type { ReadSettings } from '../codec/decode-options.js'
import type { DeviationCode } from '../codec/deviations.js'
import { joinPath } from '../codec/errors.js'
import { Reader, type ReadItem, type ReadTag } from '../codec/reader.js'
import type { UnknownTag } from '../codec/tags.js'
import type { BatchExplainer } from './explain-batches.js'
import { TRAILING, unsignedVarintAt, type Spans } from './spans.js'
import { BARE_BYTES, type IntegerType, type Wire } from './wire.js'

const SCALARS = [
  'bool',
  'int8',
  'int16',
  'uint16',
  'int32',
  'uint32',
  'int64',
  'float64',
  'uuid',
  'string',
  'bytes',
] as const
const NULL_TESTS = ['takeNullString', 'takeNullLength', 'takeNullStruct', 'takeNullTaggedStruct'] as const

type Traced = (typeof SCALARS | typeof NULL_TESTS)[number]

/**
 * Traces what the generated decoders read, so that an explanation cannot differ from a decoding. It keeps no item of an
 * array, so the decoded value is of no use.
 */
export class TracingReader extends Reader {
  path = ''
  readonly #frame: Uint8Array
  readonly #spans: Spans
  readonly #batches: BatchExplainer
  #isFlexible = false
  /** The reader's methods call one another, and only the outermost call is a field. */
  #isInField = false
  /** Where the last test for null was made. Only a nullable field has one. */
  #nullableAt = -1

  constructor(frame: Uint8Array, settings: ReadSettings, spans: Spans, batches: BatchExplainer) {
    super(frame, 0, settings)
    this.#batches = batches
    this.#frame = frame
    this.#spans = spans
    for (const method of SCALARS) this.#trace(method, (name, value, wire) => this.#add(name, value, wire))
    for (const method of NULL_TESTS) {
      this.#trace(method, (name, isNull, wire) => {
        if (this.offset === spans.end) this.#nullableAt = spans.end
        else this.#add(isNull ? name : joinPath(name, '(present)'), isNull ? null : true, wire)
      })
    }
  }

  /** The size at the start of a frame. */
  size(): void {
    this.#add(
      'size',
      this.#untraced(() => this.int32('size')),
      { type: 'int32', role: 'length' },
    )
  }

  override enter(version: number, flexible: boolean): void {
    super.enter(version, flexible)
    this.#isFlexible = flexible
  }

  override records(name: string): Uint8Array {
    const bytes = this.#untraced(() => super.records(name))
    const path = joinPath(this.path, name)
    this.#spans.add(joinPath(path, '(length)'), this.offset - bytes.length, bytes.length, this.#lengthWire('length'))
    // A piece of a snapshot starts and ends anywhere.
    if (name !== 'unalignedRecords') this.#batches.explain(path, bytes)
    else if (bytes.length > 0) this.#add(name, bytes, BARE_BYTES)
    return bytes
  }

  override struct<Value>(name: string, read: ReadItem<Value>): Value {
    return this.#below(name, () => super.struct(name, read))
  }

  override array<Item>(name: string, read: ReadItem<Item>, itemHeap?: number): Item[] {
    let index = 0
    // Until the first item, the reader is in the count.
    this.#isInField = true
    super.array(
      name,
      (reader, version) => {
        if (index === 0) this.#addCount(name)
        this.#below(`${name}[${index++}]`, () => read(reader, version))
      },
      itemHeap,
    )
    if (index === 0) this.#addCount(name)
    return []
  }

  override int32Array(name: string): number[] {
    const count = this.#untraced(() => this.count(name, 4))
    this.#addCount(name)
    for (let index = 0; index < count; index++) this.int32(`${name}[${index}]`)
    return []
  }

  override tags<Value extends { unknownTags?: UnknownTag[] }>(value: Value, readTag?: ReadTag<Value>): void {
    const start = this.offset
    const addCount = (): unknown =>
      this.#spans.end === start && this.#addVarint('(tags)', { type: 'unsignedVarint', role: 'tags' })
    super.tags(value, (reader, struct, tag, version) => {
      addCount()
      this.#addVarint('(tag)', { type: 'unsignedVarint' })
      const sizeWire: Wire = { type: 'unsignedVarint', role: 'length' }
      const size = this.#addVarint('(tag size)', sizeWire)
      if (!readTag?.(reader, struct, tag, version) && size > 0)
        this.#add(`(tag ${tag})`, this.slice(`(tag ${tag})`, size), BARE_BYTES)
      sizeWire.valueEnd = this.offset
      // As if it were known, so that the reader does not keep it.
      return true
    })
    addCount()
  }

  override skipRest(): void {
    const rest = this.rest()
    super.skipRest()
    if (rest.length > 0) this.#add(TRAILING, rest, BARE_BYTES)
  }

  override report(code: DeviationCode, name: string, offset: number): void {
    super.report(code, name, offset)
    // The reader looks back only at the last one.
    this.deviations = this.deviations!.slice(-1)
  }

  #trace(method: Traced, note: (name: string, value: unknown, wire: Wire) => void): void {
    const read = (Reader.prototype[method] as (name: string, compact?: boolean) => never).bind(this)
    this[method] = (name: string, compact?: boolean) => {
      if (this.#isInField) return read(name, compact)
      const value = this.#untraced(() => read(name, compact))
      note(name, value, this.#wireOf(method, compact))
      return value
    }
  }

  #wireOf(method: Traced, compact = this.#isFlexible): Wire {
    const prefixed = (type: 'string' | 'bytes', fixed: IntegerType): Wire => ({
      type,
      prefix: compact ? 'compact' : fixed,
      forbidsNull: method === type && this.#nullableAt !== this.#spans.end,
    })
    if (method === 'string' || method === 'takeNullString') return prefixed('string', 'int16')
    if (method === 'bytes' || method === 'takeNullLength') return prefixed('bytes', 'int32')
    if (method === 'takeNullStruct') return { type: 'int8', role: 'presence' }
    return method === 'takeNullTaggedStruct' ? { type: 'unsignedVarint', role: 'presence' } : { type: method }
  }

  #lengthWire(role: 'length' | 'count'): Wire {
    return { type: this.#isFlexible ? 'compact' : 'int32', role, forbidsNull: this.#nullableAt !== this.#spans.end }
  }

  #untraced<Value>(read: () => Value): Value {
    this.#isInField = true
    const value = read()
    this.#isInField = false
    return value
  }

  #below<Value>(name: string, read: () => Value): Value {
    const outer = this.path
    this.path = this.#pathOf(name)
    const value = read()
    this.path = outer
    return value
  }

  /** `join` makes one flat string, which takes less memory than the tree of parts that `+` makes. */
  #pathOf(name: string): string {
    return this.path === '' || name === '' ? this.path + name : [this.path, name].join('.')
  }

  #add(name: string, value: unknown, wire: Wire): void {
    this.#spans.add(this.#pathOf(name), this.offset, value, wire)
  }

  #addVarint(name: string, wire: Wire): number {
    const { value, end } = unsignedVarintAt(this.#frame, this.#spans.end)
    this.#spans.add(this.#pathOf(name), end, wire.type === 'compact' ? value - 1 : value, wire)
    return value
  }

  #addCount(name: string): void {
    this.#isInField = false
    const [path, at, wire] = [joinPath(name, '(count)'), this.#spans.end, this.#lengthWire('count')]
    if (this.#isFlexible) this.#addVarint(path, wire)
    else this.#spans.add(joinPath(this.path, path), at + 4, int32At(this.#frame, at), wire)
  }
}
