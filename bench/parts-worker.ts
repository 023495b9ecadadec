// Times two calls in turns, for the comparisons that need no process for each side.

import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import {
  decodeRequest,
  decodeResponse,
  encode,
  encodeChunks,
  encodeResponse,
  encodeResponseChunks,
  make,
} from 'kafka-wire'
import { crc32c } from 'kafka-wire/codec'
import { Fetch, Produce } from 'kafka-wire/schemas'
import { peerFile } from './contenders/contender.js'
import { figure, printHeading, printRow } from './table.js'
import { inTurns, median, medianRatio } from './timing.js'

async function compareCrcs(): Promise<void> {
  const native = peerFile('@node-rs/crc32') as { crc32c(bytes: Uint8Array): number }
  printHeading(['CRC-32C, GB/s', 'kafka-wire', '@node-rs/crc32', 'Times its speed'])
  for (const kibibytes of [1, 16, 128, 1024, 16384]) {
    const bytes = randomBytes(kibibytes << 10)
    assert.equal(crc32c(bytes), native.crc32c(bytes))
    const [ours, theirs] = await inTurns([() => crc32c(bytes), () => native.crc32c(bytes)])
    const speeds = [ours, theirs].map((samples) => bytes.length / median(samples) / 1000)
    printRow([`${kibibytes.toLocaleString('en')} KiB`, ...[...speeds, medianRatio(theirs, ours)].map(figure)])
  }
}

function forwardRequest(records: Uint8Array): { frame: Uint8Array; forward: () => Uint8Array[] } {
  const frame = encode(
    'bench',
    1,
    make(Produce, 9, { acks: -1, topicData: [{ name: 'orders', partitionData: [{ records }] }] }),
  )
  return { frame, forward: () => encodeChunks('bench', 1, decodeRequest(frame)) }
}

function forwardResponse(records: Uint8Array): ReturnType<typeof forwardRequest> {
  const request = { api: Fetch, version: 12, correlationId: 1 }
  const frame = encodeResponse(request, { responses: [{ topic: 'orders', partitions: [{ records }] }] })
  return { frame, forward: () => encodeResponseChunks(request, decodeResponse(request, frame).body) }
}

async function compareForwarding(): Promise<void> {
  printHeading(['Decode, and encode as chunks, µs', '1 KiB batch', '1 MiB batch', 'Times the time'])
  for (const [title, prepare] of Object.entries({
    'Produce request': forwardRequest,
    'Fetch response': forwardResponse,
  })) {
    const cases = [1 << 10, 1 << 20].map((size) => prepare(randomBytes(size)))
    for (const { frame, forward } of cases) assert.ok(Buffer.concat(forward()).equals(frame))
    const [small, large] = await inTurns(cases.map(({ forward }) => forward))
    printRow([title, ...[median(small), median(large), medianRatio(large, small)].map(figure)])
  }
}

await (process.argv[2] === 'crc' ? compareCrcs() : compareForwarding())
