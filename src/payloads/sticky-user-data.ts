// The `userData` of a subscription under Java's two sticky assignors. Kafka has no JSON schema for either, and neither
// starts with its version.

import { readSettingsOf, type DecodeOptions } from '../codec/decode-options.js'
import type { Filler } from '../codec/filler.js'
import { defineCodec, stepsOf } from '../codec/message.js'
import { Reader } from '../codec/reader.js'
import type { UnknownTag } from '../codec/tags.js'
import { checkBytes } from '../codec/values.js'

export interface StickyUserData {
  previousAssignment: { topic: string; partitions: number[] }[]
  /** The generation in which the member got that assignment, or -1. Of two claims to a partition, the later wins. */
  generationId: number
}

export interface StickyUserDataInit {
  /** The `assignedPartitions` of the member's last assignment. */
  previousAssignment?: readonly { topic?: string; partitions?: readonly number[] }[]
  /** The default is -1. */
  generationId?: number
}

type Struct<Fields> = Fields & { unknownTags?: UnknownTag[] }
type AssignedTopic = StickyUserData['previousAssignment'][number]
type Generation = Pick<StickyUserData, 'generationId'>

const NO_GENERATION = -1
const GENERATION_BYTES = 4

function fillTopic(f: Filler, init: { topic?: string; partitions?: readonly number[] }): AssignedTopic {
  const value: Struct<AssignedTopic> = {
    topic: f.string('topic', init.topic),
    partitions: f.array('partitions', init.partitions, 'int32'),
  }
  return f.finish(init, value, 2, false)
}

const Sticky = /* @__PURE__ */ defineCodec<StickyUserData, StickyUserDataInit>({
  name: 'StickyUserData',
  minVersion: 1,
  maxVersion: 1,
  firstFlexibleVersion: Infinity,
  functions: () => ({
    fill(f, init) {
      const value: Struct<StickyUserData> = {
        previousAssignment: f.structs('previousAssignment', init.previousAssignment, fillTopic),
        generationId: f.int32('generationId', init.generationId, NO_GENERATION),
      }
      return f.finish(init, value, 2, false)
    },
    write(writer, at, { previousAssignment, generationId }) {
      at = writer.count(at, previousAssignment.length)
      for (const { topic, partitions } of previousAssignment)
        at = writer.int32Array(writer.string(at, topic), partitions)
      return writer.int32(at, generationId)
    },
    read: (reader) => ({
      previousAssignment: reader.array('previousAssignment', () => ({
        topic: reader.string('topic'),
        partitions: reader.int32Array('partitions'),
      })),
      // Before Kafka 2.3 the bytes ended here.
      generationId: reader.rest().length === 0 ? NO_GENERATION : reader.int32('generationId'),
    }),
  }),
})

const CooperativeSticky = /* @__PURE__ */ defineCodec<Generation, Partial<Generation>>({
  name: 'CooperativeStickyUserData',
  minVersion: 0,
  maxVersion: 0,
  firstFlexibleVersion: Infinity,
  functions: () => ({
    fill(f, init) {
      const value: Struct<Generation> = { generationId: f.int32('generationId', init.generationId, NO_GENERATION) }
      return f.finish(init, value, 1, false)
    },
    write: (writer, at, { generationId }) => writer.int32(at, generationId),
    read: (reader) => ({ generationId: reader.int32('generationId') }),
  }),
})

/** A subscription's `userData` for the assignor `sticky`. */
export function encodeStickyUserData(init: StickyUserDataInit): Uint8Array<ArrayBuffer> {
  return Sticky.encode(init, 1)
}

/** Null or no bytes, which a new member sends, are no partitions and the generation -1. */
export function decodeStickyUserData(bytes: Uint8Array | null, options: DecodeOptions | undefined): StickyUserData
/** With no options. As a signature of its own, this can be passed to `map`. */
export function decodeStickyUserData(bytes: Uint8Array | null): StickyUserData
export function decodeStickyUserData(bytes: Uint8Array | null, options?: DecodeOptions): StickyUserData {
  const settings = readSettingsOf(options)
  if (bytes === null || checkBytes('bytes', bytes).length === 0)
    return { previousAssignment: [], generationId: NO_GENERATION }
  return stepsOf(Sticky).read(new Reader(bytes, 0, settings), 1, true)
}

/** A subscription's `userData` for the assignor `cooperative-sticky`. The partitions go in its `ownedPartitions`. */
export function encodeCooperativeStickyUserData(init: { generationId?: number }): Uint8Array<ArrayBuffer> {
  return CooperativeSticky.encode(init, 0)
}

/** Also reads librdkafka's, which has the layout of `sticky`. Null or no bytes are the generation -1. */
export function decodeCooperativeStickyUserData(
  bytes: Uint8Array | null,
  options: DecodeOptions | undefined,
): { generationId: number }
/** With no options. As a signature of its own, this can be passed to `map`. */
export function decodeCooperativeStickyUserData(bytes: Uint8Array | null): { generationId: number }
export function decodeCooperativeStickyUserData(bytes: Uint8Array | null, options?: DecodeOptions): Generation {
  const size = bytes === null ? 0 : checkBytes('bytes', bytes).length
  if (size > 0 && size <= GENERATION_BYTES) return CooperativeSticky.decode(bytes!, 0, options)
  return { generationId: decodeStickyUserData(bytes, options).generationId }
}
