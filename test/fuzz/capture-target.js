import assert from 'node:assert/strict'
import { TCP_FLAGS, pcapOf } from '../../scripts/capture/packets.js'
import { TcpConnection } from '../../src/capture/tcp-connection.js'
import { contentsOf } from '../../src/cli/exchange-contents.js'
import { eventJson, eventText, exchangeJson, exchangeText } from '../../src/cli/exchange-output.js'
import { KafkaWireError, encodeBatch, req } from '../../src/index.js'
import { readLog } from '../../src/log/index.js'
import { FORMS, onLink } from '../support/capture-forms.js'
import { START, V4, V6, eagerReader, exchangeOn, flowOf, session } from '../support/captures.js'

/** Small enough for a short input to reach. */
const LIMITS = { maxConnections: 3, maxHeldBytes: 1000, maxFrameBytes: 300 }

/** As tshark exports them, with the protocol's name, two addresses and two ports. */
const exportOf = onLink(252, ({ from, to, payload }) => {
  const ports = [from, to].map(
    ({ port }, index) => `00${(25 + index).toString(16)}0004${port.toString(16).padStart(8, '0')}`,
  )
  const tags = `000c00086b61666b61000000001400047f000001001500047f000001${ports.join('')}00000000`
  return Buffer.concat([Buffer.from(tags, 'hex'), payload])
})

function show(event, topicNames) {
  const ends = event.connection
  if (event.type !== 'exchange') return [eventText(event), eventJson(event)]
  const contents = contentsOf(event, topicNames)
  const batches = [...contents.request.records, ...contents.response.records].flatMap(({ bytes }) => [
    ...readLog(bytes, { onFinding() {} }),
  ])
  return [exchangeText(event, ends, contents), exchangeJson(event, ends, contents), batches]
}

/** Containers, link layers, IP and TCP, and the lines that are made of what they hold. */
export const captureTarget = {
  seeds() {
    const flow = flowOf(50_000, { maxPayload: 50 })
    const produce = req.produce(9, 'a', 0, encodeBatch([{ value: 'v', timestamp: START }]))
    const produced = [...flow.open(START), ...exchangeOn(flow, START, 1, produce, { responses: [{ name: 'a' }] })]
    const forms = Object.values(FORMS).flatMap((form) =>
      [V4, V6].map((address) => form(session(flowOf(50_000, {}, address), [1]))),
    )
    const relayed = flowOf()
    const header = [...relayed.open(START), ...relayed.send('client', START, Buffer.from('PROXY UNKNOWN\r\n'))]
    const proxied = pcapOf([...header, ...exchangeOn(relayed, START, 1, produce)])
    return [...forms, pcapOf(produced), pcapOf(produced, 90), proxied, exportOf(produced.slice(3))]
  },
  run(bytes) {
    const reader = eagerReader((event, topicNames) => {
      const [line] = show(event, topicNames)
      // Colours are the only control characters.
      assert.doesNotMatch(line.replace(/\p{Cc}\[\d+m/gu, ''), /\p{Cc}/u)
    }, LIMITS)
    try {
      reader.push(bytes.subarray(0, bytes.length >> 1))
      reader.push(bytes.subarray(bytes.length >> 1))
    } finally {
      reader.end()
    }
  },
  isOurs: (error) => error instanceof KafkaWireError && error.name === 'KafkaWireError',
}

/**
 * Each five bytes are a segment: its side and flags, sequence number, acknowledgement, length and captured length.
 * A byte's value is its place in the stream, so one that is delivered twice or out of place shows.
 */
export const tcpTarget = {
  takesAnything: true,
  seeds: () => [
    Uint8Array.of(
      2,
      0,
      0,
      0,
      0,
      146,
      0,
      1,
      0,
      0,
      16,
      11,
      1,
      10,
      10,
      144,
      1,
      21,
      9,
      4,
      16,
      1,
      1,
      12,
      12,
      17,
      21,
      10,
      0,
      0,
    ),
    Uint8Array.of(16, 5, 0, 9, 9, 144, 7, 30, 9, 9, 16, 30, 16, 9, 9, 52, 39, 16, 0, 0, 16, 14, 7, 16, 16),
  ],
  run(bytes) {
    const base = 0x7fffff80
    const next = [undefined, undefined]
    let ends = 0
    const connection = new TcpConnection({
      data(side, data) {
        assert.equal(ends, 0)
        for (const byte of data) {
          assert.equal(byte, (next[side] ?? byte) & 255)
          next[side] = byte + 1
        }
      },
      gap(side, length) {
        assert.ok(length > 0 || (length === undefined && next[side] === undefined))
        if (next[side] !== undefined) next[side] += length
      },
      absent() {},
      end: () => ends++,
    })
    for (let at = 0, time = 0; at + 5 <= bytes.length; at += 5) {
      const [kind, sequence, acknowledged, length, captured] = bytes.subarray(at, at + 5)
      const first = sequence + (kind & TCP_FLAGS.syn ? 1 : 0)
      const segment = {
        time: (time += kind & 32 ? 20_000 : 1),
        flags: kind & 31,
        sequence: (base + sequence) | 0,
        acknowledged: (base + acknowledged) | 0,
        bytes: Uint8Array.from({ length }, (_, index) => first + index),
        start: 0,
        end: Math.min(captured, length),
        length,
      }
      if (connection.owns(kind >> 7, segment)) connection.add(kind >> 7, segment, time)
      connection.expire(time)
    }
    connection.close()
    assert.deepEqual([ends, connection.heldBytes], [1, 0])
  },
}
