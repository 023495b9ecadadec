import t from 'tap'
import { hex, joined } from '../support/bytes.js'
import { Random } from '../support/random.js'
import { TARGETS, tryInput } from './targets.js'

const EDGES = [
  [0],
  [1],
  [0x7f],
  [0x80],
  [0xff],
  [0xff, 0xff],
  [0x7f, 0xff, 0xff, 0xff],
  [0x80, 0, 0, 0],
  [0xff, 0xff, 0xff, 0xff, 0x0f],
]
const RUNS = 2500

function mutated(random, bytes, other) {
  const at = random.below(bytes.length + 1)
  const splice = (removed, added) => joined(bytes.subarray(0, at), Uint8Array.from(added), bytes.subarray(at + removed))
  const from = random.below(other.length)
  return random.pick([
    () => splice(1, [bytes[at] ^ (1 << random.below(8))]),
    () => splice(1, [bytes[at] + random.pick([-1, 1])]),
    () => ((edge) => splice(edge.length, edge))(random.pick(EDGES)),
    () => splice(1 + random.below(8), []),
    () => splice(random.below(2), other.subarray(from, from + 1 + random.below(20))),
    () => bytes.subarray(0, at),
  ])()
}

for (const [name, target] of Object.entries(TARGETS)) {
  t.test(`${name}: any input gives a value or our own error`, async (t) => {
    const [random, seeds] = [new Random(9), await target.seeds()]
    const outcomes = new Set()
    for (let run = 0; run < RUNS; run++) {
      let input = random.pick(seeds)
      for (let changes = 1 + random.below(3); changes > 0; changes--) input = mutated(random, input, random.pick(seeds))
      outcomes.add(
        await tryInput(target, input).catch((cause) =>
          Promise.reject(new Error(`${cause.message}, for ${hex(input)}`, { cause })),
        ),
      )
    }
    t.ok(outcomes.has(name === 'segments'))
  })
}
