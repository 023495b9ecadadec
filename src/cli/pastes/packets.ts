// The TCP payloads of pasted packets, as `tcpdump -X` and `tshark -x` print them with their headers.

import { orDecodeError } from '../../capture/recognize.js'
import { endpointsOf, segmentOfAnyLink, type Segment } from '../../capture/segments.js'
import { DecodeError } from '../../codec/errors.js'
import { apiOfRequest, decodeRequest } from '../../frame/decode-request.js'
import { framesIn } from './reading.js'

/** What one side sent, and what the other answered if the paste has both. */
export interface Stream {
  bytes: Uint8Array
  answers?: Uint8Array
}

const MAX_TRIAL_BYTES = 1 << 16

/** In order and without repeats, up to the first gap. */
function assemble(segments: Segment[]): { bytes: Uint8Array; missing: number } {
  const placed = segments
    .map((segment) => ({ ...segment, at: (segment.sequence - segments[0].sequence) | 0 }))
    .sort((a, b) => a.at - b.at)
  const parts: Uint8Array[] = []
  let [seenEnd, sentEnd] = [placed[0].at, placed[0].at]
  for (const { at, bytes, start, end, length } of placed) {
    sentEnd = Math.max(sentEnd, at + length)
    if (at > seenEnd) continue
    parts.push(bytes.subarray(start + seenEnd - at, end))
    seenEnd = Math.max(seenEnd, at + end - start)
  }
  return { bytes: Buffer.concat(parts), missing: sentEnd - seenEnd }
}

/** A response's correlation id often passes for the key and version of Produce, so a header says less than a body. */
function likenessToRequest(bytes: Uint8Array): number {
  const [[, frame] = [0, bytes]] = framesIn(bytes)
  const asked = orDecodeError(() => apiOfRequest(frame))
  if (asked instanceof DecodeError) return 0
  if (frame.length <= MAX_TRIAL_BYTES && !(orDecodeError(() => decodeRequest(frame)) instanceof DecodeError)) return 3
  return asked.api.name === 'Produce' ? 1 : 2
}

/** Undefined unless every piece is a TCP packet. */
export function streamsOfPackets(pieces: Uint8Array[]): { streams: Stream[]; cut?: string } | undefined {
  const connections = new Map<string, Map<string, Segment[]>>()
  for (const piece of pieces) {
    const segment = segmentOfAnyLink(piece)
    if (segment === undefined) return undefined
    if (segment.length === 0) continue
    const [from, to] = endpointsOf(segment)
    const key = [from, to].sort().join()
    const sides = connections.get(key) ?? new Map<string, Segment[]>()
    connections.set(key, sides)
    if (!sides.get(from)?.push(segment)) sides.set(from, [segment])
  }
  let missing = 0
  const streams = [...connections.values()].map((sides): Stream => {
    const assembled = [...sides.values()].map(assemble)
    for (const side of assembled) missing += side.missing
    const [bytes, answers] = assembled
      .map((side) => side.bytes)
      .sort((a, b) => likenessToRequest(b) - likenessToRequest(a))
    return { bytes, answers }
  })
  return { streams, cut: missing > 0 ? `a packet is short or missing, and ${missing} bytes go unread` : undefined }
}
