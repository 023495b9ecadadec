import t from 'tap'
import { hex } from '../support/bytes.js'
import { mutated } from '../support/mutate.js'
import { Random } from '../support/random.js'
import { TARGETS, tryInput } from './targets.js'

for (const [name, target] of Object.entries(TARGETS)) {
  t.test(`${name}: any input gives a value or our own error`, async (t) => {
    const warnings = t.capture(process, 'emitWarning')
    const [random, seeds] = [new Random(9), await target.seeds()]
    const isTaken = (input) =>
      tryInput(target, input).catch((cause) =>
        Promise.reject(new Error(`${cause.message}, for ${hex(input)}`, { cause })),
      )
    const refusedSeeds = []
    for (const seed of seeds) if (!(await isTaken(seed))) refusedSeeds.push(hex(seed))
    t.strictSame(refusedSeeds, [], `all ${seeds.length} valid inputs are taken`)

    // That one writes files.
    const runs = name === 'partitionFolders' ? 400 : 2500
    let taken = 0
    for (let run = 0; run < runs; run++) {
      let input = random.pick(seeds)
      for (let changes = 1 + random.below(3); changes > 0; changes--) input = mutated(random, input, random.pick(seeds))
      if (await isTaken(input)) taken++
    }
    t.ok(taken > 0 && (taken < runs || target.takesAnything), `${taken} changed ones are taken`)
    const codes = new Set(warnings.args().map(([, options]) => options?.code))
    t.strictSame([...codes], name === 'properties' ? ['KAFKA_WIRE_CONFIG'] : [], 'only unused settings give warnings')
  })
}
