import { spawnSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { errorResponse, registerSchemas } from 'kafka-wire/inspect'
import { mapAddresses, mapRequestNames, mapResponseNames, mergeResponses, splitRequest } from 'kafka-wire/rewrite'
import t from 'tap'
import { refusesValue } from '../support/errors.js'
import { frozen, frozenRequest } from './samples.js'

// Inside the package, so that the generated code finds `kafka-wire/runtime` by name.
mkdirSync('.cache', { recursive: true })
const out = resolve(mkdtempSync('.cache/rewritten-'))
process.on('exit', () => rmSync(out, { recursive: true }))
const folder = join(out, 'schemas')
mkdirSync(folder)

const field = (name, type, more) => ({ name, type, versions: '0+', ...more })
const owner = field('Owner', 'string', { entityType: 'groupId' })
const log = field('Log', 'string', { entityType: 'topicName' })
const errorMessage = field('ErrorMessage', 'string', { nullableVersions: '0+' })
const node = [field('Id', 'int32', { entityType: 'brokerId' }), field('Host', 'string'), field('Port', 'int32')]
const messages = {
  Request: [owner, field('Bucket', 'string'), field('Logs', '[]Asked', { fields: [log] })],
  Response: [
    owner,
    field('Logs', '[]Answered', { fields: [log, field('ErrorCode', 'int16'), errorMessage] }),
    field('Keeper', 'Keeper', { fields: node }),
  ],
}
for (const [kind, fields] of Object.entries(messages)) {
  const [type, name] = [kind.toLowerCase(), `Archive${kind}`]
  const schema = { apiKey: 1001, type, name, validVersions: '0', flexibleVersions: '0+', fields }
  writeFileSync(join(folder, `${name}.json`), JSON.stringify(schema))
}
const gen = spawnSync('npm', ['run', '--silent', 'gen', '--', folder, '--out', out], { encoding: 'utf8' })
t.equal(gen.status, 0, gen.stderr)
const generated = await import(pathToFileURL(join(out, 'index.ts')).href)

t.test("a user's schema is rewritten by its entity types, once it is registered", async (t) => {
  const request = frozenRequest(generated.Archive, 0, { owner: 'g', bucket: 'b', logs: [{ log: 'x' }, { log: 'y' }] })
  const add = (name) => `a.${name}`
  const strip = (name) => (name.startsWith('a.') ? name.slice(2) : undefined)
  const [up, down] = [add, strip].map((mapper) => ({ topic: mapper, group: mapper }))
  refusesValue(t, () => mapRequestNames(request, up), 'message', /registerSchemas/)
  registerSchemas(generated)

  t.strictSame(mapRequestNames(request, up).body, { owner: 'a.g', bucket: 'b', logs: [{ log: 'a.x' }, { log: 'a.y' }] })
  const body = frozen({ owner: 'a.g', logs: [{ log: 'b.x' }, { log: 'a.y', errorMessage: 'a.y is full' }] })
  t.strictSame(mapResponseNames(request, body, down), { owner: 'g', logs: [{ log: 'y', errorMessage: null }] })
  refusesValue(t, () => mapResponseNames(request, { owner: 'b.g' }, down), 'owner', /no entry to drop/)

  const kept = frozen({ keeper: { id: 3, host: 'inside', port: 1 } })
  t.strictSame(
    mapAddresses(request, kept, ({ nodeId }) => ({ host: 'outside', port: nodeId })),
    { keeper: { id: 3, host: 'outside', port: 3 } },
  )

  const parts = [...splitRequest(request, ({ topic }) => topic).values()]
  const merged = mergeResponses(
    request,
    parts.map((part, index) => errorResponse(part, index + 1)),
  )
  t.strictSame(
    merged.logs.map(({ log, errorCode }) => `${log} ${errorCode}`),
    ['x 1', 'y 2'],
  )
})
