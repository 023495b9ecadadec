// Mutations of short seeds never reach a stack's depth or show a quadratic scan. One of those would end this by its timeout.

import t from 'tap'
import { TARGETS, tryInput } from './targets.js'

const SIZE = 300_000
const PIECES = [
  ' ',
  '\\',
  '\\\n',
  '0',
  '0 ',
  'a.',
  ':',
  '/',
  '/*',
  '"',
  "'",
  '[',
  '[}',
  '{]',
  '{"a":',
  '-----BEGIN A-----',
  'a=1\n',
  '*\n',
  '1D',
]
const nested = (depth) => `${'{"name":"A","type":"A","versions":"0+","fields":['.repeat(depth)}${']}'.repeat(depth)}`
const STARTS = {
  properties: [
    '',
    ...[
      'bootstrap.servers=',
      'bootstrap.servers=a:1\nauto.offset.reset=by_duration:P',
      'bootstrap.servers=a:1\nsecurity.protocol=SSL\nssl.truststore.certificates=',
    ],
  ],
  jaas: ['', 'a required b='],
  hex: ['', '00000000  00', '00000000: 00'],
  schemas: ['', '{"type":"data","name":"A","validVersions":"'],
}

for (const [name, starts] of Object.entries(STARTS)) {
  t.test(`${name}: long runs of one piece`, { timeout: 60_000 }, async (t) => {
    const texts = starts.flatMap((start) => PIECES.map((piece) => `${start}${piece.repeat(SIZE / piece.length)}!"}`))
    const outcomes = await Promise.all(texts.map((text) => tryInput(TARGETS[name], Buffer.from(text))))
    t.ok(outcomes.includes(false))
  })
}

t.test('deep and repeating structure', async (t) => {
  const distinct = (depth) => nested(depth).replace(/"type":"A"/g, (_, at) => `"type":"S${at}"`)
  for (const depth of [1500, 20_000]) {
    const schema = `{"type":"data","name":"M","validVersions":"0","flexibleVersions":"none","fields":[${distinct(depth)}]}`
    t.equal(await tryInput(TARGETS.schemas, Buffer.from(schema)), false, `${depth} structs deep`)
  }
  for (const [count, uses] of [
    [5000, ['A']],
    [40, ['A', 'B']],
  ]) {
    const fieldsAt = (index) =>
      uses.map((name) => ({ name, type: index < count ? `S${index}` : 'int8', versions: '0+' }))
    const commonStructs = Array.from({ length: count }, (_, index) => ({
      name: `S${index}`,
      versions: '0+',
      fields: fieldsAt(index + 1),
    }))
    const schema = {
      type: 'data',
      name: 'M',
      validVersions: '0',
      flexibleVersions: 'none',
      fields: fieldsAt(0),
      commonStructs,
    }
    t.throws(() => TARGETS.schemas.run(Buffer.from(JSON.stringify(schema))), /more than (50 deep|100000 fields)/)
  }
  const squeezed = [0, 1, 2, 3, 4, 5]
    .map((index) => `${(index * 0x7000000).toString(16).padStart(8, '0')}: 0000\n*`)
    .join('\n')
  t.equal(await tryInput(TARGETS.hex, Buffer.from(squeezed)), false, 'a dump whose stars stand for half a gigabyte')
})
