// The generator fills and writes a message in line, or through calls. For any schema the two must agree.

import { mkdirSync, mkdtempSync, rmSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { inspect } from 'node:util'
import { make } from 'kafka-wire'
import t from 'tap'
import { syncGenerated } from '../../src/gen/files.js'
import { generate } from '../../src/gen/generate.js'
import { hex } from '../support/bytes.js'
import { Random } from '../support/random.js'
import { typeErrors } from '../support/typecheck.js'

const TYPES = ['bool', 'int8', 'uint16', 'int32', 'uint32', 'int64', 'float64', 'uuid', 'string', 'bytes', 'records']
const NAMES = ['Class', 'At', 'AtLength', 'AtCopy', 'View', 'Version', 'Unset', 'Length', 'F', 'WriteAll']
const ODD_VALUES = [null, -0, -1, 1.5, 7n, '', 'x', true, [], [null], {}, { typo: 1 }, new Uint8Array(0)]
const VALUES = {
  bool: true,
  uuid: 'AAAAAAAAAAAAAAAAAAAAAQ',
  string: 'é',
  bytes: Uint8Array.of(1),
  records: Uint8Array.of(2),
}

function fieldsOf(random, path, depth) {
  return NAMES.filter(() => random.below(3) === 0).map((name, tag) => {
    const isStruct = depth < 3 && random.below(3) === 0
    const item = isStruct ? `${path}${name}` : random.pick(TYPES)
    const isArray = item !== 'records' && random.below(4) === 0
    const canBeNull = isArray || isStruct || ['string', 'bytes', 'records'].includes(item)
    const isTagged = random.below(3) === 0
    return {
      name,
      type: isArray ? `[]${item}` : item,
      ...(isTagged
        ? { versions: '1+', taggedVersions: '1+', tag }
        : { versions: random.pick(['0+', '0+', '1+', '0-1']) }),
      ...(canBeNull && random.below(2) === 0 && { nullableVersions: isTagged ? '0+' : random.pick(['0+', '1+']) }),
      ignorable: random.below(2) === 0,
      ...(isStruct && { fields: fieldsOf(random, item, depth + 1) }),
    }
  })
}

function bodyOf(random, fields) {
  const valueOf = ({ type, fields: inner }) => {
    if (random.below(12) === 0) return random.pick(ODD_VALUES)
    if (type.startsWith('[]'))
      return random.list(random.below(3), () => valueOf({ type: type.slice(2), fields: inner }))
    return inner ? bodyOf(random, inner) : (VALUES[type] ?? random.below(2))
  }
  const given = fields.filter(() => random.below(3) > 0)
  return Object.fromEntries(given.map((field) => [field.name[0].toLowerCase() + field.name.slice(1), valueOf(field)]))
}

function outcomeOf(run) {
  try {
    return run()
  } catch (error) {
    return `${error.name}: ${error.message}`
  }
}

// Inside the package, so that the generated code finds `kafka-wire/runtime` by name.
mkdirSync('.cache', { recursive: true })
const out = resolve(mkdtempSync('.cache/in-line-'))
process.on('exit', () => rmSync(out, { recursive: true }))

const random = new Random(1)
const schemaOf = (apiKey, type, fields) => {
  const name = `M${apiKey}${type === 'request' ? 'Request' : 'Response'}`
  return { file: `${name}.json`, json: { name, apiKey, type, validVersions: '0-2', flexibleVersions: '1+', fields } }
}
const requests = Array.from({ length: 40 }, (_, apiKey) => schemaOf(apiKey, 'request', fieldsOf(random, 'S', 0)))
const schemas = requests.flatMap((request) => [request, schemaOf(request.json.apiKey, 'response', [])])
const [inLine, withCalls] = await Promise.all(
  [true, false].map((choice) => {
    const options = { runtime: 'kafka-wire/runtime', withAbout: false, writesInLine: () => choice }
    syncGenerated(join(out, String(choice)), generate(schemas, options), false)
    return import(pathToFileURL(join(out, String(choice), 'index.ts')).href)
  }),
)

for (const [result, resultOf] of Object.entries({
  bytes: (api, body, version) => hex(api.request.encode(body, version)),
  'decoded form': (api, body, version) => inspect(make(api, version, body).body, { depth: null }),
})) {
  t.test(`both give the same ${result}, or the same error`, async (t) => {
    const outcomes = requests.flatMap(({ json: { apiKey, fields } }) =>
      random.list(300, () => {
        const [body, version] = [bodyOf(random, fields), random.below(3)]
        return [inLine, withCalls].map((generated) => outcomeOf(() => resultOf(generated[`M${apiKey}`], body, version)))
      }),
    )
    t.strictSame(outcomes.filter(([one, other]) => one !== other || one.startsWith('TypeError')).slice(0, 5), [])
    const errorCount = outcomes.filter(([one]) => one.startsWith('EncodeError')).length
    t.ok(errorCount > 2000 && outcomes.length - errorCount > 2000, `${errorCount} of ${outcomes.length} are errors`)
  })
}

t.test('both pass a strict type check', async (t) => {
  const files = ['true', 'false'].map((folder) => join(out, folder, 'index.ts'))
  t.equal(typeErrors(files, ['--noUnusedLocals', '--noUnusedParameters', '--skipLibCheck']), '')
})
