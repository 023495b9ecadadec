/** A small seeded generator, so that a failure comes back on every run. */
export class Random {
  constructor(seed) {
    this.state = Math.imul(seed + 1, 0x9e3779b1) | 1
  }

  uint32() {
    this.state ^= this.state << 13
    this.state ^= this.state >>> 17
    this.state ^= this.state << 5
    return Math.imul(this.state, 0x2545f491) >>> 0
  }

  below(limit) {
    return Math.floor((this.uint32() / 2 ** 32) * limit)
  }

  chance(share) {
    return this.uint32() / 2 ** 32 < share
  }

  pick(items) {
    return items[this.below(items.length)]
  }

  list(length, make) {
    return Array.from({ length }, (_, index) => make(index))
  }

  bytes(length) {
    return Uint8Array.from({ length }, () => this.below(256))
  }

  /** An integer of any magnitude, and often one at the edge of its range. */
  signed(bits) {
    const top = 2n ** BigInt(bits - 1)
    if (this.chance(0.2)) return this.pick([-top, top - 1n, -1n, 0n, 1n])
    return BigInt.asIntN(1 + this.below(bits), (BigInt(this.uint32()) << 32n) | BigInt(this.uint32()))
  }

  text(length = this.pick([0, 1, 5, 24, 25, 32, 33, 130])) {
    const alphabet = this.chance(0.5) ? [...'abcxyz019.-_'] : [...'a"\\\0\n\ufeffé漢😀']
    return this.list(length, () => this.pick(alphabet)).join('')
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
