// A frame as the spans of `explain`, each with what encloses it, and the same frame with some bytes replaced.

import { crc32 } from '#zlib'
import type { Api } from '../codec/api.js'
import { MAX_RESPONSE_ELEMENTS } from '../codec/budget.js'
import { NO_BYTES, concat, int32At } from '../codec/bytes.js'
import { crc32c } from '../codec/checksums/crc32c.js'
import { readSettingsOf, type DecodeOptions } from '../codec/decode-options.js'
import { invalidValue } from '../codec/errors.js'
import { BatchWalker } from '../codec/records/batch-walker.js'
import { DecodeSettings } from '../codec/records/decode-options.js'
import { checkBytes, checkKeys } from '../codec/values.js'
import { explainInflated } from './explain-batches.js'
import { checkAsked, trace } from './explain.js'
import { recompressorOf } from './recompress.js'
import { Spans, type OnSpan, type Span } from './spans.js'
import { integerBytes, wireBytes, type Wire } from './wire.js'

/** `maxElements` and `lenient` say how the given frame is read, as in `explain`. */
export interface TamperOptions extends Pick<DecodeOptions, 'maxElements' | 'lenient'> {
  /** Give it if the frame is a response: the request that the frame answers. */
  request?: { api: Api; version: number }
  /** Your own APIs, as in `decodeRequest`. */
  apis?: readonly Api[]
}

export interface Field extends Span {
  wire: Wire
  /** What `start` and `end` count in: the frame, or what a batch inflates to. */
  source: Uint8Array
  /** The innermost length, CRC or compressed records that must change with this field. */
  parent: Field | undefined
  /** The bytes that this field encloses, if it is such a parent. */
  content?: { source: Uint8Array; start: number; end: number }
}

/** Replaces bytes of what `parent` encloses, or of the frame. The field with this `path` is not mended. */
export interface Edit extends Pick<Field, 'path' | 'parent' | 'start' | 'end'> {
  bytes: Uint8Array
}

/** Without its last name or index. */
export function outerPath(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf('.'), path.lastIndexOf('[')))
}

function isInside(path: string, outer: string): boolean {
  return path.startsWith(outer) && (path[outer.length] === '.' || path[outer.length] === '[')
}

/** The last of the fields from `index` on that make up the array, struct or records at `path`. */
export function lastFieldOf(path: string, fields: readonly Field[], index: number): Field {
  while (index + 1 < fields.length && isInside(fields[index + 1].path, path)) index++
  return fields[index]
}

/** Where the bytes that enclose a field end. */
export function parentEnd({ parent, source }: Field): number {
  return parent?.content!.end ?? source.length
}

function contentEndOf(field: Field): number | undefined {
  const { wire, parent, end, value } = field
  // A frame is given whole, whatever its size says.
  if (wire.role === 'crc' || (wire.role === 'length' && parent === undefined)) return parentEnd(field)
  return wire.role === 'length' ? (wire.valueEnd ?? Math.min(end + (value as number), parentEnd(field))) : undefined
}

/** Collects the spans that `read` gives, which cover `source`. */
function fieldsOf(source: Uint8Array, root: Field | undefined, read: (onSpan: OnSpan) => void): Field[] {
  const fields: Field[] = []
  const timesSeen = new Map<string, number>()
  read(({ path, start, end, value, error }, wire) => {
    // Each tagged field of a struct has a `(tag)` and a `(tag size)`.
    const times = timesSeen.get(path) ?? 0
    timesSeen.set(path, times + 1)
    fields.push({
      path: times === 0 ? path : `${path}[${times}]`,
      start,
      end,
      value,
      error,
      wire,
      source,
      parent: root,
    })
  })
  let parent = root
  for (const field of fields) {
    // Bytes that could not be read may start inside a parent and reach past it.
    for (; parent !== root && field.end > parent!.content!.end; parent = parent!.parent)
      parent!.content!.end = Math.min(parent!.content!.end, field.start)
    field.parent = parent
    const end = contentEndOf(field)
    if (end === undefined) continue
    field.content = { source, start: field.end, end }
    parent = field
  }
  return fields
}

export class FrameFields {
  readonly frame: Uint8Array
  readonly fields: readonly Field[]
  readonly #decodeOptions: DecodeOptions

  constructor(frame: Uint8Array, options: TamperOptions) {
    const known = ['request', 'apis', 'maxElements', 'lenient'] as const
    const { request, apis, maxElements, lenient } = checkKeys('options', options, known)
    checkAsked(request, apis)
    this.#decodeOptions = { maxElements, lenient }
    // Cases are made later, when the caller's memory may hold something else.
    this.frame = concat([checkBytes('frame', frame)])
    this.fields = fieldsOf(this.frame, undefined, (onSpan) =>
      trace(this.frame, request, { ...this.#decodeOptions, apis }, false, onSpan),
    )
  }

  /** The fields in a batch's compressed records. They are read only when they are wanted. */
  inflate(records: Field): Field[] {
    const maxSpans = readSettingsOf(this.#decodeOptions).maxElements ?? MAX_RESPONSE_ELEMENTS
    const { header, bytes } = records.wire.batch!
    const walker = new BatchWalker(bytes, new DecodeSettings({ ...this.#decodeOptions, checkCrc: false }))
    walker.nextBatch()
    // A batch with no records may have nothing to inflate.
    const source = records.start === records.end ? NO_BYTES : walker.parser.bytes
    records.content = { source, start: 0, end: source.length }
    return fieldsOf(source, records, (onSpan) =>
      explainInflated(new Spans(maxSpans, onSpan), outerPath(records.path), header, source),
    )
  }

  /** A new frame, in which each length and CRC around the edits is mended. */
  edited(edits: readonly Edit[]): Uint8Array<ArrayBuffer> {
    const setPaths = new Set(edits.map(({ path }) => path))
    const editsIn = new Map<Field | undefined, Edit[]>([[undefined, []]])
    const parents: Field[] = []
    const open = (parent: Field | undefined): Edit[] => {
      if (!editsIn.has(parent)) {
        open(parent!.parent)
        parents.push(parent!)
        editsIn.set(parent, [])
      }
      return editsIn.get(parent)!
    }
    for (const edit of edits) open(edit.parent).push(edit)
    // The innermost come first.
    for (const field of parents.reverse()) {
      const inner = editsIn.get(field)!
      const content = spliced(field.content!, inner)
      const siblings = editsIn.get(field.parent)!
      const place = { path: inner[0].path, parent: field.parent }
      if (field.wire.role === 'compressed')
        siblings.push({ ...place, start: field.start, end: field.end, bytes: compressedBytes(field, content) })
      else {
        siblings.push({ ...place, start: field.end, end: field.content!.end, bytes: content })
        if (!setPaths.has(field.path))
          siblings.push({ ...place, start: field.start, end: field.end, bytes: mendedBytes(field, content) })
      }
    }
    return spliced({ source: this.frame, start: 0, end: this.frame.length }, editsIn.get(undefined)!)
  }
}

function spliced({ source, start, end }: NonNullable<Field['content']>, edits: Edit[]): Uint8Array<ArrayBuffer> {
  const parts: Uint8Array[] = []
  let at = start
  for (const [index, edit] of edits.sort((a, b) => a.start - b.start || a.end - b.end).entries()) {
    if (edit.start < at) throw invalidValue(edit.path, `it overlaps ${edits[index - 1].path}, which is set too`)
    parts.push(source.subarray(at, edit.start), edit.bytes)
    at = edit.end
  }
  parts.push(source.subarray(at, end))
  return concat(parts)
}

function mendedBytes({ wire }: Field, content: Uint8Array): Uint8Array {
  if (wire.role === 'length') return wireBytes(wire, content.length)
  return wireBytes(wire, (wire.batch!.header.magic === 2 ? crc32c : crc32)(content))
}

function compressedBytes({ wire, source, start, end, content: before }: Field, content: Uint8Array): Uint8Array {
  // Another compressor wrote these bytes, and ours would write others.
  if (content.length === before!.end && content.every((byte, at) => byte === before!.source[at]))
    return source.subarray(start, end)
  const { header } = wire.batch!
  const compressed = recompressorOf(header.compression)!.compress(content, header.magic)
  if (header.magic === 2) return concat([compressed])
  // The span of an older message starts with its key, and the compressed bytes are its value.
  const key = source.subarray(start, start + 4 + Math.max(0, int32At(source, start)))
  return concat([key, integerBytes('int32', compressed.length), compressed])
}
