import { encodeBatch, encodeControlBatch } from 'kafka-wire'
import t from 'tap'
import { itemsOf } from '../../src/cli/segment.js'
import { joined, range } from '../support/bytes.js'
import { command, jsonLines } from '../support/command.js'
import { Random } from '../support/random.js'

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
      '  2  1970-01-01T00:00:00.000Z  abort marker',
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
      ...itemsOf((bytes, at) =>
        ((piece) => (bytes.set(piece, at), (rest = rest.subarray(piece.length)), piece.length))(
          rest.subarray(0, 1 + random.below(500)),
        ),
      ),
    ]
    const found = items.map(({ batch, size }) => `${batch?.baseOffset} ${size}`).join()
    if (found !== batches.map(({ length }, offset) => `${offset === hit ? undefined : offset} ${length}`).join())
      return t.fail(found)
  }
  t.pass()
})
