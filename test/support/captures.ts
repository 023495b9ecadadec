// Captures that a test makes up, and what the reader finds in them.

import { encode, encodeResponse } from '../../src/index.js'
import { TcpFlow } from '../../scripts/capture/packets.js'
import { CaptureReader } from '../../src/capture/reader.js'
import { metadata } from '../../src/req/metadata.js'

export const START = Date.UTC(2026, 0, 15, 9, 30)

export const V4 = [10, 0, 0, 1]
export const V6 = [0x20, 0x01, 0x0d, 0xb8, ...Array(11).fill(0), 1]

export const flowOf = (port = 50_000, options = {}, address = V4) =>
  new TcpFlow({ address: [...address.slice(0, -1), 7], port }, { address, port: 4321 }, options)

export const exchangeOn = (flow, time, correlationId, request, response, clientId = 'test') => [
  ...flow.send('client', time, encode(clientId, correlationId, request)),
  ...(response ? flow.send('server', time + 2, encodeResponse({ ...request, correlationId }, response)) : []),
]

/** A Metadata exchange about the topic `t<correlationId>`. */
export function lookUp(flow, correlationId, time = START + correlationId * 10) {
  const name = `t${correlationId}`
  return exchangeOn(flow, time, correlationId, metadata(8, [name]), { topics: [{ name }] })
}

export const session = (flow, ids = [1, 2, 3], start = START) => [
  ...flow.open(start),
  ...ids.flatMap((id, index) => lookUp(flow, id, start + 10 + index * 10)),
  ...flow.close(start + 10 + ids.length * 10),
]

/** What `session` must give. */
export const SESSION = ['#1 t1 t1', '#2 t2 t2', '#3 t3 t3']

export function lineOf(event) {
  if (event.type === 'skipped') return `skipped ${event.from} ${event.reason}`
  if (event.type !== 'exchange') return event.type
  const topicOf = (part) => part.decoded?.body.topics?.[0]?.name ?? 'cut'
  return `#${event.correlationId} ${topicOf(event.request)} ${event.noResponse ?? topicOf(event.response)}`
}

/** The reader behind `readCapture`, with limits of the test's own, and each event passed to `take` at once. */
export function eagerReader(take, limits) {
  const reader = new CaptureReader(undefined, limits)
  const eager =
    (name) =>
    (...args) => {
      reader[name](...args)
      while (reader.hasEvent()) take(reader.events.shift(), reader.topicNames)
    }
  return {
    push: eager('push'),
    idle: eager('idle'),
    end: eager('end'),
    stats: reader.stats,
  }
}

export function startReader(limits) {
  const [lines, events] = [[], []]
  const reader = eagerReader((event) => {
    const { client, server } = event.connection
    lines.push(lineOf(event))
    events.push({ client, server, time: event.request?.time, latencyMs: event.latencyMs, doubts: event.doubts })
  }, limits)
  return { reader, lines, events, counts: reader.stats }
}

export function read(bytes, { chunkBytes = bytes.length, limits } = {}) {
  const started = startReader(limits)
  for (let at = 0; at < bytes.length; at += chunkBytes) started.reader.push(bytes.subarray(at, at + chunkBytes))
  started.reader.end()
  return started
}

/** Numbers of the given widths in bytes, and bytes as they are. */
export function packer(isBigEndian) {
  const number = (width, value) => {
    const bytes = Buffer.from(
      BigInt.asUintN(width * 8, BigInt(value))
        .toString(16)
        .padStart(width * 2, '0'),
      'hex',
    )
    return isBigEndian ? bytes : bytes.reverse()
  }
  const pack = (...parts) => Buffer.concat(parts.map((part) => (Array.isArray(part) ? number(...part) : part)))
  const padded = (bytes) => Buffer.concat([bytes, Buffer.alloc(-bytes.length & 3)])
  const block = (type, ...parts) => {
    const body = padded(pack(...parts))
    return pack([4, type], [4, body.length + 12], body, [4, body.length + 12])
  }
  const stamp = (ticks) => [
    [4, ticks >> 32n],
    [4, ticks],
  ]
  return {
    pack,
    block,
    option: (code, value) => padded(pack([2, code], [2, value.length], value)),
    section: () => block(0x0a0d0d0a, [4, 0x1a2b3c4d], [2, 1], [2, 0], [8, -1]),
    interface: (linkType, ...options) => block(1, [2, linkType], [2, 0], [4, 0], ...options),
    packet: (index, ticks, bytes) => block(6, [4, index], ...stamp(ticks), [4, bytes.length], [4, bytes.length], bytes),
    obsoletePacket: (ticks, bytes) =>
      block(2, [2, 0], [2, 5], ...stamp(ticks), [4, bytes.length], [4, bytes.length], bytes),
  }
}
