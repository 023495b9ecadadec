import { Random as Seeded } from '../../src/testing/random.js'

export class Random extends Seeded {
  uint32() {
    return this.below(2 ** 32)
  }

  /** Bytes that compress somewhat, as real payloads do. */
  prose(length) {
    const words = this.list(40, () => this.bytes(1 + this.below(30)))
    const bytes = new Uint8Array(length + 30)
    for (let at = 0; at < length;) {
      const word = this.pick(words)
      bytes.set(word, at)
      at += word.length
    }
    return bytes.slice(0, length)
  }
}
