// The same damaged blocks go to the WebAssembly decoders here, and to the JavaScript ones in a second process.

import { execFileSync } from 'node:child_process'
import { decodeBatches, encodeBatch } from 'kafka-wire'
import t from 'tap'
import { joined } from '../../support/bytes.js'
import { Random } from '../../support/random.js'
import { mended } from '../../support/records.js'

function outcomeOf(decode, bytes) {
  try {
    return Buffer.from(decode(bytes).batches[0].records[0].value).toString('base64')
  } catch (error) {
    return `${error.name}: ${error.message}`
  }
}

const IN_JAVASCRIPT = `
  import { readFileSync } from 'node:fs'
  import { decodeBatches } from 'kafka-wire'
  const batches = JSON.parse(readFileSync(0, 'utf8')).map((text) => Buffer.from(text, 'base64'))
  console.log(JSON.stringify(batches.map((bytes) => (${outcomeOf})(decodeBatches, bytes))))`

t.test('both decoders of a codec give the same bytes or the same error', async (t) => {
  const random = new Random(1)
  const batches = ['snappy', 'lz4'].flatMap((compression) =>
    random.list(1500, () => {
      const repeats = new Uint8Array(random.below(400)).map((_, index) => index % 5)
      const value = joined(
        random.bytes(70 + random.below(300)),
        repeats,
        random.prose(300),
        new Uint8Array(random.below(300)),
      )
      const batch = encodeBatch([{ value, timestamp: 0 }], { compression })
      for (let hits = random.below(3); hits > 0; hits--)
        batch[75 + random.below(batch.length - 75)] = random.pick([0, 3, 0xf0, 0xfc, 0xff, random.below(256)])
      return mended(batch)
    }),
  )
  const input = JSON.stringify(batches.map((bytes) => Buffer.from(bytes).toString('base64')))
  const args = ['--import', './test/support/forbid-wasm.js', '--input-type=module', '-e', IN_JAVASCRIPT]
  const theirs = JSON.parse(execFileSync(process.execPath, args, { input, env: {}, maxBuffer: 1 << 26 }))
  const ours = batches.map((bytes) => outcomeOf(decodeBatches, bytes))
  t.equal(
    ours.findIndex((outcome, index) => outcome !== theirs[index]),
    -1,
  )
  const errors = ours.filter((outcome) => outcome.includes(':'))
  t.ok(
    errors.length > 100 && errors.length < 2000 && errors.every((error) => error.startsWith('DecodeError')),
    `${errors.length} errors`,
  )
})
