// The bytes of a pass. Small fields go to the scratch buffer, and payloads are only noted. So the exact size is known
// before the result is allocated, with no second walk over the message and no allocation for a field.

import { allocate, allocateAlone } from '#platform'
import { concat, putInt32 } from './bytes.js'
import { EncodeError } from './errors.js'
import { SCRATCH, SCRATCH_VIEW, pass } from './pass.js'
import type { UnknownTag } from './tags.js'
import { putUnsignedVarint } from './varint.js'

/** From this size on, a payload is kept by reference, and is copied once at the end or not at all. */
const LARGE_PAYLOAD_BYTES = 1024
const MAX_SIZE = 0x7fffffff

let lastFields = SCRATCH

export function checkSize(size: number): number {
  if (size <= MAX_SIZE) return size
  throw new EncodeError('LIMIT_EXCEEDED', `${size} bytes are more than the protocol's sizes can count`)
}

function held(): NonNullable<typeof pass.held> {
  return (pass.held ??= { spilled: [], spilledBytes: 0, payloads: [] })
}

export function makeRoom(): void {
  if (pass.at > pass.limit) spill()
}

function spill(): void {
  held().spilled.push(SCRATCH.slice(pass.start, pass.at))
  held().spilledBytes += pass.at - pass.start
  pass.at = pass.start
}

export function writeVarint(unsigned: number): void {
  if (unsigned < 0x80) SCRATCH[pass.at++] = unsigned
  else pass.at = putUnsignedVarint(SCRATCH, pass.at, unsigned)
}

/** Of bytes or of an array. */
export function writeLength(length: number, compact: boolean): void {
  if (compact === true) writeVarint(length + 1)
  else SCRATCH_VIEW.setInt32((pass.at += 4) - 4, length)
}

export function writePayload(bytes: Uint8Array): void {
  const { length } = bytes
  if (length >= LARGE_PAYLOAD_BYTES) held().payloads.push({ at: held().spilledBytes + pass.at - pass.start, bytes })
  else if (length > 0) SCRATCH.set(bytes, (pass.at += length) - length)
  makeRoom()
}

/** The section that ends each struct of a flexible version. */
export function writeTags(tags: readonly UnknownTag[] | undefined): void {
  if (tags === undefined) SCRATCH[pass.at++] = 0
  else writeSomeTags(tags)
}

function writeSomeTags(tags: readonly UnknownTag[]): void {
  pass.tags = undefined
  writeVarint(tags.length)
  for (const { tag, data } of tags.toSorted((a, b) => a.tag - b.tag)) {
    writeVarint(tag)
    writeVarint(checkSize(data.length))
    writePayload(data)
  }
}

/** They last only until the scratch buffer is next used. */
function writtenFields(): Uint8Array {
  const { start, at, held } = pass
  // Making the view costs more than a short copy, and a program's requests often have one size.
  if (start === 0 && lastFields.length !== at) lastFields = SCRATCH.subarray(0, at)
  const fields = start === 0 ? lastFields : SCRATCH.subarray(start, at)
  return held !== undefined && held.spilledBytes > 0 ? concat([...held.spilled, fields]) : fields
}

/** Puts a frame's size into the first four bytes of its fields. */
function sizeOf(fields: Uint8Array, isFrame: boolean): number {
  let size = fields.length
  if (pass.held !== undefined) for (const { bytes } of pass.held.payloads) size += bytes.length
  if (isFrame) putInt32(fields, 0, checkSize(size - 4))
  return size
}

function allocateResult(length: number): Uint8Array<ArrayBuffer> {
  return pass.isSecret === true ? allocateAlone(length) : allocate(length)
}

export function writtenBytes(isFrame: boolean): Uint8Array<ArrayBuffer> {
  const fields = writtenFields()
  const result = allocateResult(checkSize(sizeOf(fields, isFrame)))
  if (pass.held === undefined) result.set(fields)
  else interleave(fields, result)
  return result
}

function interleave(fields: Uint8Array, result: Uint8Array): void {
  let [from, to] = [0, 0]
  for (const { at, bytes } of held().payloads) {
    // The fields between two payloads are mostly too few to be worth a view.
    if (at - from < 100) while (from < at) result[to++] = fields[from++]
    else result.set(fields.subarray(from, at), to)
    to += at - from
    result.set(bytes, to)
    to += bytes.length
    from = at
  }
  result.set(fields.subarray(from), to)
}

export function writtenChunks(isFrame: boolean): Uint8Array[] {
  const written = writtenFields()
  const fields = allocateResult(written.length)
  fields.set(written)
  sizeOf(fields, isFrame)
  const chunks: Uint8Array[] = []
  let start = 0
  for (const { at, bytes } of pass.held?.payloads ?? []) {
    if (at > start) chunks.push(fields.subarray(start, at))
    chunks.push(bytes)
    start = at
  }
  if (fields.length > start) chunks.push(fields.subarray(start))
  return chunks
}
