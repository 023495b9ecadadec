import { concat } from '../codec/bytes.js'
import { COMPRESSION_NAMES } from '../codec/compression/codec.js'
import { CODEC_MASK } from '../codec/records/layout.js'
import { apiLookupOf, apiOfRequest } from '../frame/decode-request.js'
import {
  FrameFields,
  lastFieldOf,
  outerPath,
  parentEnd,
  type Edit,
  type Field,
  type TamperOptions,
} from './frame-fields.js'
import { javaReads } from './java-reads.js'
import { TRAILING, unsignedVarintAt } from './spans.js'
import { INTEGER_RANGES, integerBytes, wireBytes, type IntegerType } from './wire.js'

/** A frame with one fault. */
export interface MalformedCase {
  /** Such as `topics[0].name: null`. No other case of the frame has it, and it shows no field's value. */
  name: string
  /** The field, as `tamper` takes it. Only for `size` does the frame's size differ from its bytes, so that a peer may wait for more. */
  path: string
  /** New ones may be added. */
  kind: 'cut' | 'length' | 'null' | 'varint' | 'utf8' | 'tag' | 'crc' | 'codec' | 'magic' | 'trailing'
  frame: Uint8Array<ArrayBuffer>
  /** Whether Kafka's Java library reads the header, the body and every record. A broker may still refuse what they say. */
  javaReads: boolean
}

interface Fault extends Pick<MalformedCase, 'kind'> {
  what: string
  edits: Edit[]
  /** The default is the field's. */
  path?: string
}

const MAX_INT32 = 0x7fffffff
/** No schema is likely to use it, or the one below it. */
const UNKNOWN_TAG = MAX_INT32
const VARINT_TYPES: readonly string[] = ['varint', 'varlong', 'unsignedVarint', 'compact']

function fault(kind: Fault['kind'], what: string, field: Field, bytes: Uint8Array, end = field.end): Fault {
  return { kind, what, edits: [{ path: field.path, parent: field.parent, start: field.start, end, bytes }] }
}

function bytesOf({ source, start, end }: Field): Uint8Array {
  return source.subarray(start, end)
}

/** The bytes of the field's number, or of the length at its start, and those after them. */
function numberAndRest(field: Field): [number: Uint8Array, rest: Uint8Array] {
  const [bytes, { prefix }] = [bytesOf(field), field.wire]
  let size = bytes.length
  if (prefix !== undefined) size = prefix === 'int16' ? 2 : prefix === 'int32' ? 4 : unsignedVarintAt(bytes, 0).end
  return [bytes.subarray(0, size), bytes.subarray(size)]
}

/** A cut drops the rest of what encloses the field: the frame, a tagged field, a records field, a batch or a record. */
function* cuts(field: Field): Generator<Fault> {
  const { source, start, end, wire, parent, content } = field
  // The size stays, since a peer only waits for the rest of it. Bare bytes are whole at any length.
  if (parent === undefined || (wire.type === 'bytes' && wire.prefix === undefined && wire.role === undefined)) return
  const cutAt = (what: string, at: number): Fault =>
    fault('cut', what, field, source.subarray(start, at), parentEnd(field))
  // Before a batch's first field, a cut leaves whole batches.
  if (wire.role !== 'baseOffset' && end > start) yield cutAt('cut before it', start)
  const [number, rest] = numberAndRest(field)
  if (number.length > 1 && rest.length > 0) yield cutAt('cut in its length', start + number.length - 1)
  if (end - start > 1) yield cutAt('cut in it', end - 1)
  if (wire.role === 'length' && content!.end > end) yield cutAt('cut in what it counts', content!.end - 1)
}

function* wrongLengths(field: Field): Generator<Fault> {
  const { type, prefix, role } = field.wire
  if (prefix === undefined && role !== 'length' && role !== 'count' && role !== 'tags') return
  const lengthType = prefix ?? (type as IntegerType)
  const [, rest] = numberAndRest(field)
  const length = field.value === null ? -1 : prefix === undefined ? (field.value as number) : rest.length
  const [min, max] = INTEGER_RANGES[lengthType]
  const wrong = {
    'one too high': length + 1,
    ...(length > 0 && { 'one too low': length - 1 }),
    ...(length > 1 && { zero: 0 }),
    // Java reads an unsigned varint into an int, so the highest is -2 as a length and -1 as a size.
    negative: min < -1 ? -2 : max,
    huge: Math.min(max, lengthType === 'compact' ? MAX_INT32 - 1 : MAX_INT32),
  }
  for (const [what, value] of Object.entries(wrong)) {
    if (value === length || value > max) continue
    const isOwn = prefix === undefined
    yield fault(
      'length',
      isOwn ? what : `its length is ${what}`,
      field,
      concat([integerBytes(lengthType, value), rest]),
    )
  }
}

function* illegalNulls(field: Field, fields: readonly Field[], index: number): Generator<Fault> {
  const { wire } = field
  if (!wire.forbidsNull) return
  // The count of an array, or the length of records, goes with all that follows it.
  const path = wire.prefix === undefined ? outerPath(field.path) : field.path
  const { end } = wire.prefix === undefined ? lastFieldOf(path, fields, index) : field
  yield { ...fault('null', 'null', field, wireBytes(wire, null), end), path }
}

function* overlongVarints(field: Field): Generator<Fault> {
  const { type, prefix = type } = field.wire
  if (!VARINT_TYPES.includes(prefix)) return
  const [number, rest] = numberAndRest(field)
  const [most, spareBit] = type === 'varlong' ? [10, 0x02] : [5, 0x10]
  const padded = (size: number, lastBits: number): Uint8Array => {
    const bytes = Uint8Array.from({ length: size }, (_, at) => (number[at] ?? 0) | 0x80)
    bytes[size - 1] = (bytes[size - 1] & 0x7f) | lastBits
    return concat([bytes, rest])
  }
  if (number.length < most) yield fault('varint', `a varint padded to ${most} bytes`, field, padded(most, 0))
  yield fault('varint', 'a varint with a bit too many', field, padded(most, spareBit))
  yield fault('varint', `a varint of ${most + 1} bytes`, field, padded(most + 1, 0))
}

function* badText(field: Field): Generator<Fault> {
  if (field.wire.type !== 'string') return
  const [, text] = numberAndRest(field)
  yield fault('utf8', 'not UTF-8', field, wireBytes(field.wire, concat([text.subarray(0, -1), Uint8Array.of(0xff)])))
}

function* badTags(field: Field, fields: readonly Field[], index: number): Generator<Fault> {
  if (field.wire.role !== 'tags') return
  // Each tagged field is a `(tag)`, a `(tag size)` and what that encloses.
  const tags: { tag: Field; end: number }[] = []
  for (let at = index + 1; tags.length < (field.value as number);) {
    const [tag, { end }] = [fields[at], fields[at + 1].content!]
    tags.push({ tag, end })
    for (at += 2; at < fields.length && fields[at].start < end;) at++
  }
  const adding = (what: string, at: number, added: Uint8Array[]): Fault => {
    const count = integerBytes('unsignedVarint', tags.length + added.length)
    return fault('tag', what, field, concat([count, field.source.subarray(field.end, at), ...added]), at)
  }
  const unknown = (tag: number): Uint8Array => concat([integerBytes('unsignedVarint', tag), Uint8Array.of(1, 0)])
  const end = tags.at(-1)?.end ?? field.end
  yield adding('an unknown tag', end, [unknown(UNKNOWN_TAG)])
  yield adding('an unknown tag twice', end, [unknown(UNKNOWN_TAG), unknown(UNKNOWN_TAG)])
  yield adding('tags out of order', end, [unknown(UNKNOWN_TAG), unknown(UNKNOWN_TAG - 1)])
  for (const { tag, end } of tags)
    yield { ...adding('repeated', end, [field.source.subarray(tag.start, end)]), path: tag.path }
}

function isInflated({ parent }: Field): boolean {
  return parent !== undefined && (parent.wire.role === 'compressed' || isInflated(parent))
}

function* badBatches(field: Field): Generator<Fault> {
  const { wire } = field
  if (wire.role === 'crc') yield fault('crc', 'wrong', field, wireBytes(wire, ((field.value as number) ^ 1) >>> 0))
  // For a message inside a compressed one, the outer message's magic and codec count.
  if (isInflated(field)) return
  if (wire.role === 'magic') yield fault('magic', 'unknown', field, wireBytes(wire, 3))
  if (wire.role !== 'attributes') return
  const withCodec = (id: number): Uint8Array => {
    const bytes = concat([bytesOf(field)])
    return bytes.fill((bytes.at(-1)! & ~CODEC_MASK) | id, -1)
  }
  yield fault('codec', 'an unknown codec', field, withCodec(CODEC_MASK))
  const other = wire.batch!.header.compression === 'gzip' ? 'lz4' : 'gzip'
  yield fault('codec', 'the wrong codec', field, withCodec(COMPRESSION_NAMES.indexOf(other)))
}

function* spareBytes(field: Field, fields: readonly Field[], index: number): Generator<Fault> {
  const { wire, content, parent } = field
  if (wire.role !== 'length') return
  // A batch's CRC covers its end, and must be mended too.
  const crc = fields.slice(index + 1, index + 4).find((next) => next.wire.role === 'crc' && next.parent === field)
  const edit = { path: TRAILING, parent: crc ?? field, start: content!.end, end: content!.end, bytes: Uint8Array.of(0) }
  const place = parent === undefined ? { path: TRAILING, what: 'one byte' } : { what: 'a spare byte at the end' }
  yield { kind: 'trailing', edits: [edit], ...place }
}

const FAULTS = [cuts, wrongLengths, illegalNulls, overlongVarints, badText, badTags, badBatches, spareBytes]

/**
 * Frames that each differ from a sound request, or from the response to `request`, by one fault. They are made one at a
 * time, in the order of the fields. It throws a `DecodeError` if the given frame is not sound.
 */
export function malformed(frame: Uint8Array, options: TamperOptions = {}): Generator<MalformedCase, void> {
  const sound = new FrameFields(frame, options)
  const error = sound.fields.find((field) => field.error !== undefined)?.error
  if (error !== undefined) throw error
  const { request, apis } = options
  const asked = request ?? apiOfRequest(frame, apiLookupOf(apis))

  function* casesOf(fields: readonly Field[]): Generator<MalformedCase, void> {
    for (const [index, field] of fields.entries()) {
      for (const faultsOf of FAULTS) {
        for (const { kind, what, edits, path = field.path } of faultsOf(field, fields, index)) {
          const frame = sound.edited(edits)
          yield {
            name: `${path}: ${what}`,
            path,
            kind,
            frame,
            javaReads: javaReads(frame, asked, request !== undefined),
          }
        }
      }
      if (field.wire.role === 'compressed') yield* casesOf(sound.inflate(field))
    }
  }
  return casesOf(sound.fields)
}
