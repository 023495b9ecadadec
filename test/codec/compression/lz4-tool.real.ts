import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { decodeBatches, encodeBatch } from 'kafka-wire'
import t from 'tap'
import { joined } from '../../support/bytes.js'
import { temporaryFolder } from '../../support/command.js'
import { refusesBytes } from '../../support/errors.js'
import { Random } from '../../support/random.js'
import { needsProgram } from '../../support/real.js'
import { batchAround } from '../../support/records.js'

// Kafka's own clients write only one kind of LZ4 frame, so the reference tool makes the others.
t.test('the lz4 tool', needsProgram('lz4', '--version'), async (t) => {
  const random = new Random(1)
  const value = joined(random.prose(4_300_000), random.bytes(200_000), new Uint8Array(70_001))
  const plain = encodeBatch([{ value, timestamp: 0 }]).subarray(61)
  const folder = temporaryFolder(t)
  writeFileSync(join(folder, 'plain'), plain)
  const lz4 = (args, input) => execFileSync('lz4', ['-cq', ...args], { input, cwd: folder, maxBuffer: 1 << 26 })
  const valueIn = (frame) => Buffer.from(decodeBatches(batchAround(frame, 'lz4')).batches[0].records[0].value)

  for (const sizeId of [4, 5, 6, 7]) {
    for (const flags of [['--no-frame-crc'], ['--content-size', '-BX'], ['-9']]) {
      const frame = lz4([`-B${sizeId}`, ...flags, 'plain'])
      t.ok(frame[5] >> 4 === sizeId && valueIn(frame).equals(value), `block size ${sizeId}, ${flags.join(' ')}`)
    }
  }
  for (const [fromEnd, pattern] of [
    [1, /content checksum/],
    [9, /block checksum/],
  ]) {
    const frame = lz4(['-BX', 'plain'])
    frame[frame.length - fromEnd] ^= 1
    refusesBytes(t, () => valueIn(frame), 'batches[0].records', pattern)
  }
  const ours = encodeBatch([{ value, timestamp: 0 }], { compression: 'lz4' }).subarray(61)
  t.ok(lz4(['-d'], ours).equals(plain), 'it reads ours')
})
