// Sound frames of every API, version and record format, for the tests of `tamper` and `malformed`.

import assert from 'node:assert/strict'
import { encode, encodeBatch, encodeResponse, make } from 'kafka-wire'
import { explain, tamper } from 'kafka-wire/inspect'
import { Fetch, Produce, apis } from 'kafka-wire/schemas'
import { sample } from 'kafka-wire/testing'
import { versionsOf } from './bytes.js'
import { writable } from './records.js'

export const PAIRS = apis.flatMap((api) => versionsOf(api).map((version) => ({ api, version, correlationId: 7 })))

/** `options` are those of `tamper`, and `frameOf` encodes another body in the same way. */
export function soundFrame(pair, type, body) {
  const isResponse = type === 'response'
  const frameOf = (body) =>
    isResponse ? encodeResponse(pair, body) : encode('me', 7, make(pair.api, pair.version, body))
  const title = `${pair.api.name} v${pair.version} ${type}`
  return {
    ...pair,
    title,
    isResponse,
    body,
    frameOf,
    frame: frameOf(body),
    options: isResponse ? { request: pair } : {},
  }
}

export function* sampledFrames(seed, pairs = PAIRS) {
  for (const pair of pairs)
    for (const type of ['request', 'response']) yield soundFrame(pair, type, sample(pair.api[type], pair.version, seed))
}

export function recordsFor({ magic, compression }) {
  const records = ['one', null, 'three'].map((value, index) => ({
    key: index === 0 ? null : `key ${index}`,
    value,
    timestamp: magic === 0 ? -1 : 1000 + index,
    headers: magic === 2 && index > 0 ? [{ key: 'h', value: 'v' }] : [],
  }))
  return magic < 2 && compression === 'none' ? records.slice(0, 1) : records
}

export const batchIn = (format, records = recordsFor(format), options = {}) =>
  encodeBatch(records, { magic: format.magic, compression: writable(format.compression), ...options })

export const PRODUCED = 'topicData[0].partitionData[0].records'
export const produceOf = (records, version = 9) =>
  soundFrame({ api: Produce, version, correlationId: 7 }, 'request', {
    acks: 1,
    topicData: [{ name: 't', partitionData: [{ index: 0, records }] }],
  })

export const fetchedOf = (records) =>
  soundFrame({ api: Fetch, version: 11, correlationId: 7 }, 'response', {
    responses: [{ topic: 't', partitions: [{ partitionIndex: 0, records }] }],
  })

function otherValuesOf({ value, start, end }) {
  if (typeof value === 'boolean') return [!value]
  if (typeof value === 'number') return [value % 2 ? value - 1 : value + 1]
  if (typeof value === 'bigint') return [~value]
  if (typeof value !== 'string') return value === null ? ['text', Uint8Array.of(1)] : [new Uint8Array(200), null]
  const isUuid = end - start === 16 && value.length === 22
  return isUuid ? ['BAAAAAAAAAAAAAAAAAAAAA'] : ['', 'é'.repeat(100), null]
}

/** What the encoder writes for the body with that value. Undefined if it refuses it, or leaves out a tagged default. */
function encodedWith({ body, frameOf, options }, path, value) {
  const copy = structuredClone(body)
  const keys = path.split(/[.[\]]+/).filter(Boolean)
  keys.slice(0, -1).reduce((inner, key) => inner[key], copy)[keys.at(-1)] = value
  try {
    const frame = frameOf(copy)
    const spans = explain(frame, options.request, { apis: options.apis })
    return spans.some((span) => span.path.startsWith(path)) ? frame : undefined
  } catch (error) {
    if (error.name !== 'EncodeError') throw error
  }
}

/** Sets each span to its own value, and each field of the body to others. Gives how many others were compared. */
export function checkAgainstEncoder(sound) {
  const { title, frame, options } = sound
  const seen = new Map()
  let compared = 0
  for (const span of explain(frame, options.request, { secrets: true, apis: options.apis })) {
    const times = seen.get(span.path) ?? 0
    seen.set(span.path, times + 1)
    const path = times > 0 ? `${span.path}[${times}]` : span.path
    const check = (at, value, expected) =>
      assert.ok(Buffer.compare(tamper(frame, { [at]: value }, options), expected) === 0, `${title}, ${at}`)
    check(path, { raw: frame.subarray(span.start, span.end) }, frame)
    // The value of compressed records is their list.
    if (!Array.isArray(span.value)) check(path, span.value, frame)
    const [, whole] = /^(.*)\.\((?:count|present|length)\)$/.exec(path) ?? []
    if (/^(size$|header\.)|\(|records\[/.test(whole ?? path)) continue
    for (const value of whole ? [null] : otherValuesOf(span)) {
      const expected = encodedWith(sound, whole ?? path, value)
      if (expected === undefined) continue
      check(whole ?? path, value, expected)
      compared++
    }
  }
  return compared
}
