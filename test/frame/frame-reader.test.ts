import assert from 'node:assert/strict'
import { FrameReader } from 'kafka-wire'
import t from 'tap'
import { framed, fromHex, hex, joined, range, utf8, viewOf } from '../support/bytes.js'
import { refusesBytes, refusesValue, thrown } from '../support/errors.js'
import { Random } from '../support/random.js'

t.test('any split of the stream gives the same frames', async (t) => {
  for (const seed of range(0, 199)) {
    const random = new Random(seed)
    const frames = random.list(8, () => framed(hex(random.bytes(random.pick([0, 0, 1, 4, 30, 700])))))
    const stream = joined(...frames)
    const reader = new FrameReader()
    // A socket may read into the same buffer each time.
    const buffer = new Uint8Array(1000)
    const found = []
    for (let at = 0, length; at < stream.length; at += length) {
      length = Math.min(stream.length - at, random.below(random.pick([2, 6, 1000])))
      buffer.set(stream.subarray(at, at + length))
      found.push(...reader.push(buffer.subarray(0, length)).map(hex))
    }
    reader.end()
    assert.deepEqual(found, frames.map(hex), `seed ${seed}`)
  }
  const chunk = joined(framed('01'), framed('02'))
  t.equal(new FrameReader().push(chunk)[1].buffer, chunk.buffer, 'a frame inside one chunk is a view')
})

t.test('a 50 MiB frame in 16 KiB chunks is copied once', async (t) => {
  const frame = new Uint8Array(4 + (50 << 20)).fill(7)
  viewOf(frame).setInt32(0, 50 << 20)
  const { set } = Uint8Array.prototype
  let copied = 0
  Uint8Array.prototype.set = function (source, at) {
    copied += source.length
    set.call(this, source, at)
  }
  const reader = new FrameReader()
  const frames = []
  for (let at = 0; at < frame.length; at += 16384) frames.push(...reader.push(frame.subarray(at, at + 16384)))
  delete Uint8Array.prototype.set
  t.ok(frames.length === 1 && Buffer.from(frames[0].buffer, frames[0].byteOffset, frames[0].length).equals(frame))
  t.ok(copied >= frame.length && copied < frame.length * 1.1, `${copied / frame.length} times`)
})

t.test('a size alone takes little memory', async (t) => {
  const before = process.memoryUsage().arrayBuffers
  const reader = new FrameReader()
  reader.push(fromHex('06400000 00'))
  t.ok(process.memoryUsage().arrayBuffers - before < 1 << 20)
  refusesBytes(t, () => reader.end(), '', /5 bytes into a frame of 104857604/, { code: 'TRUNCATED' })
})

t.test('a bad size is refused at once, with its likely cause', async (t) => {
  const causes = [
    [fromHex('15030300'), /TLS/],
    [fromHex('16030100'), /TLS/],
    [utf8('HTTP'), /HTTP/],
    [utf8('GET '), /HTTP/],
    [utf8('SSH-'), /does not speak Kafka/],
    [fromHex('ffffffff'), /negative.*does not speak Kafka/],
    [fromHex('06400001'), /104857601.*maxFrameBytes/],
  ]
  for (const [size, pattern] of causes) {
    refusesBytes(t, () => new FrameReader().push(size), '', pattern, { offset: 0 })
    const reader = new FrameReader()
    reader.push(size.subarray(0, 3))
    refusesBytes(t, () => reader.push(size.subarray(3)), '', pattern)
  }
})

t.test('the error carries the good frames, and later calls throw again', async (t) => {
  const reader = new FrameReader({ maxFrameBytes: 2 })
  t.equal(reader.push(framed('01')).length, 1)
  const error = thrown(() => reader.push(joined(framed('0203'), framed('040506'))))
  t.strictSame([error.code, error.offset, error.frames.map(hex)], ['LIMIT_EXCEEDED', 11, ['000000020203']])
  t.strictSame(thrown(() => reader.push(framed('01'))).frames, [])
  t.equal(thrown(() => reader.end()).message, error.message)
})

t.test('wrong arguments', async (t) => {
  refusesValue(t, () => new FrameReader().push('text'), 'chunk')
  refusesValue(t, () => new FrameReader({ maxFrameBytes: NaN }), 'maxFrameBytes')
  refusesValue(t, () => new FrameReader({ maxFrameSize: 1 }), 'maxFrameSize')
})
