// Our zstd reader beside the reference tool. Two frames in a row always go to our own code, whatever the runtime has.

import { execFileSync, spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import t from 'tap'
import { zstdCodec } from '../../../src/codec/compression/zstd.js'
import { fromHex, joined, range } from '../../support/bytes.js'
import { Random } from '../../support/random.js'
import { needsProgram } from '../../support/real.js'

const EMPTY_FRAME = fromHex('28b52ffd 20 00 010000')
const needsZstd = needsProgram('zstd', '--version')
const zstd = (flags, input) => execFileSync('zstd', flags.split(' '), { input, maxBuffer: 1 << 26 })
const ours = (frame) => Buffer.from(zstdCodec.decompress(joined(frame, EMPTY_FRAME), 1 << 26, 2))

t.test('it reads what the tool writes, at each level and of each kind of data', needsZstd, async (t) => {
  const random = new Random(1)
  const inputs = {
    tiny: random.prose(40),
    prose: random.prose(400_000),
    source: readFileSync('package-lock.json'),
    noise: random.bytes(140_000),
    zeros: new Uint8Array(300_000),
    skewed: Uint8Array.from(range(1, 200_000), () => Math.min(random.below(12), random.below(12))),
    wide: Uint8Array.from(range(1, 100_000), () => Math.min(random.below(256), random.below(256), random.below(256))),
    runs: joined(...random.list(3000, () => new Uint8Array(1 + random.below(300)).fill(random.below(4)))),
    pattern: joined(...random.list(50_000, () => Uint8Array.of(7, 7, 7, random.below(256)))),
    far: ((piece) => joined(piece, new Uint8Array(34 << 20), piece))(random.bytes(5000)),
  }
  for (const [name, input] of Object.entries(inputs)) {
    const levels =
      name === 'far'
        ? ['-1 --long=26']
        : ['--fast=5', '-1', '-3 --no-check', '-6', '-12', '-19', '-3 --target-compressed-block-size=300']
    t.strictSame(
      levels.filter((flags) => !ours(zstd(flags, input)).equals(input)),
      [],
      name,
    )
  }
})

t.test('a damaged frame is refused, or read as the tool reads it', needsZstd, async (t) => {
  const random = new Random(2)
  const frames = [random.prose(3000), readFileSync('package.json')].map((input) => zstd('-9 --no-check', input))
  let accepted = 0
  for (const _ of range(1, 1500)) {
    const frame = Buffer.from(random.pick(frames))
    frame[6 + random.below(frame.length - 6)] ^= 1 << random.below(8)
    let content
    try {
      content = ours(frame)
    } catch (error) {
      if (error.name === 'DecodeError') continue
      throw error
    }
    if (++accepted % 4 === 0 && !spawnSync('zstd', ['-d'], { input: frame }).stdout.equals(content))
      t.fail(frame.toString('hex'))
  }
  t.ok(accepted > 100 && accepted < 1400, `${accepted} of 1500 were still valid`)
})
