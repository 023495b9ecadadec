import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { encodeBatch, encodeControlBatch } from 'kafka-wire'
import t from 'tap'
import { CRC32C, RangeCrc } from '../../src/log/range-crc.js'
import { SegmentReader } from '../../src/log/segment.js'
import { crc32c } from '../../src/codec/checksums/crc32c.js'
import { setCrc } from '../../src/codec/records/batch-crc.js'
import { joined, range, viewOf } from '../support/bytes.js'
import { command, jsonLines, startCommand, temporaryFolder } from '../support/command.js'
import { Random } from '../support/random.js'
import { METADATA, SECRET, concat, int32, produceOf, shows, times } from './inputs.js'

const batchAt = (baseOffset, options) =>
  encodeBatch([{ key: 'k', value: `é${baseOffset}\x1b`, timestamp: 1000 }], { baseOffset, ...options })

t.test('records as text, or else hex', async (t) => {
  const binary = encodeBatch([{ value: Uint8Array.of(0xff, 0), headers: { h: 'v' }, timestamp: 0 }], {
    baseOffset: 1,
    compression: 'lz4',
  })
  const segment = joined(
    batchAt(0, { magic: 1 }),
    binary,
    encodeControlBatch('abort', { producerId: 4, producerEpoch: 0, baseOffset: 2, timestamp: 0 }),
    new Uint8Array(500),
  )
  const { status, stdout, stderr } = await command(['dump', '-'], segment)
  t.match({ status, stderr }, { status: 0, stderr: /last 500 bytes are zeros/ })
  t.strictSame(
    stdout.split('\n').filter((line) => line.startsWith(' ')),
    [
      '  0  1970-01-01T00:00:01.000Z  "k" = "é0\\u001b"',
      '  1  1970-01-01T00:00:00.000Z  null = 0xff00  {"h": "v"}',
      '  2  1970-01-01T00:00:00.000Z  abort marker  EndTxnMarker {"coordinatorEpoch":0}',
    ],
  )
  t.match(jsonLines(await command(['dump', '-', '--json'], segment)), [
    { magic: 1 },
    { compression: 'lz4', records: [{ value: { base64: '/wA=' } }] },
    { records: [{ marker: 'abort' }] },
  ])
})

t.test('a corrupt batch is reported, and it goes on', async (t) => {
  const { length } = batchAt(0)
  const segment = joined(batchAt(0), batchAt(1).fill(7, -3), batchAt(2), batchAt(3).subarray(0, 30))
  t.match(await command(['dump', '-'], segment), {
    status: 1,
    stdout: /^batch 0-0.*\n.*\nbatch 2-2.*\n.*\n$/,
    stderr: new RegExp(
      `at byte ${length}, the batch is corrupt: crc.*; ${length} bytes are skipped\n.*at byte ${length * 3}, the batch is cut off`,
    ),
  })
})

t.test('damage anywhere costs only the batch that it is in', async (t) => {
  const random = new Random(3)
  for (const _ of range(1, 300)) {
    const batches = range(0, 5).map((offset) =>
      encodeBatch([{ value: random.bytes(random.pick([5, 5, 5, 900])) }], { baseOffset: offset }),
    )
    const hit = random.below(6)
    // The offset and the leader epoch are under no checksum.
    batches[hit][random.pick([...range(8, 11), ...range(16, 70)])] ^= 1 + random.below(255)
    let rest = joined(...batches)
    const items = [
      ...new SegmentReader((bytes, at) =>
        ((piece) => (bytes.set(piece, at), (rest = rest.subarray(piece.length)), piece.length))(
          rest.subarray(0, 1 + random.below(500)),
        ),
      ).items(),
    ]
    const found = items.map(({ batch, size }) => `${batch?.baseOffset} ${size}`).join()
    if (found !== batches.map(({ length }, offset) => `${offset === hit ? undefined : offset} ${length}`).join())
      return t.fail(found)
  }
  t.pass()
})

t.test('the CRC of a range is that of its bytes', async (t) => {
  const random = new Random(5)
  const [bytes, crc] = [random.bytes(200_000), new RangeCrc(CRC32C, 3000)]
  const wrong = []
  for (let at = 0; at < bytes.length; at += random.below(random.pick([3, 40, 40, 40, 4000]))) {
    const part = bytes.subarray(at, at + random.pick([random.below(100), random.below(3000), 3000]))
    if (crc.of(part, at) !== crc32c(part)) wrong.push(at)
  }
  t.strictSame(wrong, [])
})

t.test('it resynchronises in linear time', async (t) => {
  const claim = int32(8e6)
  const padding = new Uint8Array(8e6).fill(0xee)
  const legacy = (magic) => `0000000000000000 ${claim} 12345678 0${magic} 00`
  const current = concat('0000000000000000', claim, '00000000 02 12345678', new Uint8Array(40))
  const counters = new Uint8Array(900_000)
  for (let at = 0; at < counters.length; at += 4) viewOf(counters).setInt32(at, (at * 7919) % 70_000)
  const torn = concat(...range(0, 9).map((baseOffset) => encodeBatch([{ value: counters }], { baseOffset })))
  const [last, lastLegacy] = [batchAt(7), batchAt(7, { magic: 1 })]
  // In quadratic time, each would take a checksum of hundreds of gigabytes.
  const cases = {
    'a torn write': [torn.fill(0, 0, 4096), 9],
    'headers of magic 0': [concat(times(200_000, legacy(0)), padding, lastLegacy), 1],
    'headers of magic 1': [concat(times(200_000, legacy(1)), padding, lastLegacy), 1],
    'headers of magic 2': [concat(times(200_000, current), padding, last), 1],
    'a header after each good batch': [concat(times(30_000, concat(last, current)), padding, padding, last), 30_001],
  }
  for (const [name, [segment, batches]] of Object.entries(cases)) {
    const { child, ended } = startCommand(['dump', '-'], segment)
    const deadline = setTimeout(() => child.kill(), 20_000)
    const { status, stdout } = await ended.finally(() => clearTimeout(deadline))
    t.strictSame([status, stdout.match(/^batch/gm)?.length], [1, batches], name)
  }
})

t.test('a bad batch whose checksum holds is skipped whole, with any batch that is its value', async (t) => {
  const outer = encodeBatch([{ value: batchAt(5) }])
  viewOf(outer).setInt32(57, 2)
  setCrc(outer, 0, outer.length)
  t.match(jsonLines(await command(['dump', '-', '--json'], joined(outer, batchAt(1)))), [
    { size: outer.length, error: /corrupt/ },
    { baseOffset: '1' },
  ])
})

const batchOf = (...values) => encodeBatch(values.map((value) => ({ value })))

t.test('secrets of the metadata log are known by their content', async (t) => {
  const { unknownType: _, ...known } = METADATA
  const segment = batchOf(...Object.values(known))
  for (const flags of [[], ['--json'], ['--topic', 'orders']])
    t.notOk(shows((await command(['dump', '-', ...flags], segment)).stdout))
  const values = async (...flags) =>
    jsonLines(await command(['dump', '-', '--json', ...flags], segment))[0].records.map(({ value }) => value)
  const all = Object.values(known).map((value) => ({ base64: Buffer.from(value).toString('base64') }))
  t.strictSame(await values(), [...Array(6).fill('[hidden]'), ...all.slice(6)])
  t.strictSame(await values('--secrets'), all)

  const frame = produceOf(segment)
  for (const flags of [[], ['--explain'], ['--explain', '--json']]) {
    t.notOk(shows((await command(['decode', ...flags], frame)).stdout), 'and in a frame')
    t.ok(shows((await command(['decode', '--secrets', ...flags], frame)).stdout))
  }
})

t.test('in the metadata log, what is not recognised is hidden', async (t) => {
  const segment = batchOf(METADATA.unknownType, SECRET, METADATA.topic)
  const snapshotHeader = encodeBatch([{ key: concat('0000 0003'), value: concat('0000 0000000000000000 00') }])
  viewOf(snapshotHeader).setInt16(21, 0x20)
  setCrc(snapshotHeader, 0, snapshotHeader.length)
  const folder = temporaryFolder(t)
  const saved = (name) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), segment)
    return join(folder, name)
  }
  const ways = [
    [[saved('__cluster_metadata-0/0.log')]],
    [[saved('0-1.checkpoint')]],
    [['-', '--topic', '__cluster_metadata'], segment],
    [['-'], joined(snapshotHeader, segment)],
  ]
  for (const [args, input] of ways) {
    const { stdout } = await command(['dump', ...args], input)
    t.match(stdout, /null = \[hidden\]\n.*null = \[hidden\]\n.*TopicRecord \{"name":"orders".*\n$/)
  }
})

t.test("an ordinary topic's values stay visible", async (t) => {
  const random = new Random(9)
  const lookalikes = range(1, 5000).map(() =>
    concat(Uint8Array.of(1, random.pick([4, 10, 11, 26]), 0), random.bytes(random.below(60))),
  )
  const { stdout } = await command(['dump', '-'], batchOf(`password=${SECRET}`, random.bytes(4e6), ...lookalikes))
  t.strictSame([stdout.match(/\[hidden\]/g), shows(stdout)], [null, true])
})
