// A conversation as a function of what a capture holds. An input is a byte of options, and then steps: each a byte for
// its side and kind, a two-byte length, and that many bytes.

import assert from 'node:assert/strict'
import { CaptureSummarizer, Conversation } from '../../src/capture/index.js'
import { encode, encodeResponse, make, req } from '../../src/index.js'
import { apis } from '../../src/schemas/codecs/api-table.js'
import { sample } from '../../src/testing/sample.js'

// A mutation seldom keeps a size right, so a FRAME gets its size put in front. A CUT is one whose last half is missing.
const [FRAME, BYTES, CUT, GAP, UNKNOWN_GAP, END] = [0, 1, 2, 3, 4, 5]
const KINDS = 6
const [MID_STREAM, LOW_LIMITS] = [1, 2]
const LIMITS = { maxBufferedBytes: 512, maxWaitingRequests: 2 }

const step = (side, kind, bytes = Buffer.of()) =>
  Buffer.concat([Buffer.of(kind * 2 + side, bytes.length >> 8, bytes.length), bytes])
const inputOf = (options, ...steps) => Buffer.concat([Buffer.of(options), ...steps.flat()])

function exchange(request, correlationId, kind = FRAME) {
  const body = { ...sample(request.api.response, request.version, 3), ...(request.api.key === 18 && { errorCode: 0 }) }
  const frames = [encode('c', correlationId, request), encodeResponse({ ...request, correlationId }, body)]
  return frames.map((frame, side) => step(side, kind, frame.subarray(kind === BYTES ? 0 : 4)))
}

function seeds() {
  const greeting = exchange(req.apiVersions(3), 0)
  const tokens = [step(0, FRAME, Buffer.from('\0alice\0secret')), step(1, FRAME)]
  return [
    inputOf(0, exchange(req.saslHandshake(0, 'PLAIN'), 1), tokens, greeting, step(0, END), step(1, END)),
    ...apis.map((api) => {
      const [oldest, newest] = [api.minVersion, api.maxVersion].map((version) =>
        make(api, version, sample(api.request, version, 3)),
      )
      const loss = [0, 1].map((side) => step(side, api.key % 3 === 0 ? UNKNOWN_GAP : GAP, Buffer.of(9)))
      return inputOf(
        api.key % 4,
        greeting,
        exchange(newest, 1, CUT),
        loss,
        exchange(oldest, 2, BYTES),
        exchange(newest, 3),
      )
    }),
  ]
}

function framed(bytes) {
  return Buffer.concat([Buffer.of(0, 0, bytes.length >> 8, bytes.length), bytes])
}

function run(input) {
  const limits = input[0] & LOW_LIMITS ? LIMITS : {}
  const conversation = new Conversation({ midStream: (input[0] & MID_STREAM) !== 0, ...limits })
  const [events, isOpen] = [[], [true, true]]
  let given = 0
  function push(side, bytes) {
    given += isOpen[side] ? bytes.length : 0
    events.push(...conversation.push(side, bytes, given))
  }
  for (let at = 1; at + 3 <= input.length;) {
    const [side, kind, length] = [input[at] & 1, (input[at] >> 1) % KINDS, (input[at + 1] << 8) | input[at + 2]]
    const bytes = input.subarray(at + 3, (at += 3 + length))
    const missing = kind === CUT ? bytes.length >> 1 : kind === GAP ? (bytes[0] ?? 0) : 0
    if (kind === BYTES) push(side, bytes)
    if (kind === FRAME || kind === CUT) push(side, framed(bytes).subarray(0, 4 + bytes.length - missing))
    events.push(...conversation.gap(side, kind === UNKNOWN_GAP ? undefined : missing, given))
    if (kind === END) events.push(...conversation.end(side))
    isOpen[side] &&= kind !== END
  }
  events.push(...conversation.end())
  assert.equal(conversation.bufferedBytes, 0, 'bytes are held after the end')
  assert.ok(conversation.protocol === 'kafka' || (conversation.protocol && events.length === 0))

  const [summary, connection] = [new CaptureSummarizer(conversation), { client: 'host:1', clientSoftware: null }]
  for (const event of events) {
    summary.add({ ...event, connection })
    given -= event.type === 'skipped' ? event.bytes : 0
    if (event.type !== 'exchange') continue
    const { request, response, correlationId, noResponse } = event
    assert.equal(response === undefined, noResponse !== undefined)
    assert.equal(Buffer.from(request.frame).readInt32BE(8), correlationId)
    if (response) assert.equal(Buffer.from(response.frame).readInt32BE(4), correlationId)
    for (const { frame, size, decoded, error } of response ? [request, response] : [request]) {
      assert.equal(decoded === undefined, error !== undefined)
      assert.ok(decoded ? frame.length === size : frame.length <= size)
      given -= frame.length
    }
  }
  assert.ok(given >= 0, 'bytes were used twice')
  assert.equal(summary.summary().requests, events.filter(({ type }) => type === 'exchange').length)
}

/** No bytes make it throw, so any error is a fault. */
export const conversationTarget = { seeds, run, takesAnything: true, isOurs: () => false }
