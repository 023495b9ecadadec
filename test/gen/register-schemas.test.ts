import { spawnSync } from 'node:child_process'
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { decodeRequest, decodeResponse, encode, encodeResponse, make } from 'kafka-wire'
import { errorResponse, explain, fromJson, malformed, registerSchemas, toJson } from 'kafka-wire/inspect'
import * as kafka from 'kafka-wire/schemas'
import { sample } from 'kafka-wire/testing'
import t from 'tap'
import { versionsOf } from '../support/bytes.js'
import { refusesBytes, refusesValue } from '../support/errors.js'
import { runScript } from '../support/run-script.js'
import { checkAgainstEncoder, soundFrame } from '../support/sound-frames.js'
import { typeErrors } from '../support/typecheck.js'

// Inside the package, so that the generated code finds `kafka-wire/runtime` by name.
mkdirSync('.cache', { recursive: true })
const out = resolve(mkdtempSync('.cache/registered-'))
process.on('exit', () => rmSync(out, { recursive: true }))
const folder = join(out, 'schemas')
cpSync('test/gen/schemas', folder, { recursive: true })

const field = (name, type, more = {}) => ({ name, type, versions: '0+', ...more })
const errorCode = field('ErrorCode', 'int16')
function writeApi(name, apiKey, validVersions, request, response) {
  for (const [kind, fields] of Object.entries({ Request: request, Response: response })) {
    const schema = {
      apiKey,
      type: kind.toLowerCase(),
      name: name + kind,
      validVersions,
      flexibleVersions: '1+',
      fields,
    }
    writeFileSync(join(folder, `${schema.name}.json`), JSON.stringify(schema))
  }
}
const topic = field('Name', 'string', { entityType: 'topicName' })
writeApi(
  'Archive',
  1001,
  '0-1',
  [field('Topics', '[]ArchiveTopic', { fields: [topic] })],
  [
    field('Topics', '[]ArchiveResult', { fields: [topic, errorCode, field('Size', 'int64', { versions: '1+' })] }),
    field('Bucket', 'string', { nullableVersions: '1+', default: 'cold' }),
    field('Regions', '[]string', { nullableVersions: '1+' }),
    field('LateTag', 'bool', { versions: '1+', taggedVersions: '1+', tag: 100 }),
  ],
)
// With Kafka's names or keys: a copy, a new version, a new field at depth, and a new name.
writeApi('Heartbeat', 12, '0-9', [field('GroupId', 'string')], [errorCode])
writeApi(
  'DeleteGroups',
  42,
  '0',
  [field('GroupsNames', '[]string')],
  [field('Results', '[]GroupResult', { fields: [errorCode, field('Tenant', 'string')] })],
)
writeApi('LogIn', 36, '0', [field('AuthBytes', 'bytes')], [errorCode])

const { status, stderr } = spawnSync('npm', ['run', '--silent', 'gen', '--', folder, '--out', out], {
  encoding: 'utf8',
})
t.equal(status, 0, stderr)
const generated = await import(pathToFileURL(join(out, 'index.ts')).href)
const { Archive, DeleteGroups, Heartbeat, LogIn, Ping, apis, fieldsOf } = generated
const archive = make(Archive, 1, { topics: [{ name: 'orders' }] })

t.test('with nothing registered', async (t) => {
  const remedy = /ArchiveRe.*`registerSchemas` of 'kafka-wire\/inspect'/
  refusesValue(t, () => toJson(Archive.request, {}), 'message', remedy)
  refusesValue(t, () => sample(Archive.request, 0, 1), 'message', remedy)
  refusesValue(t, () => errorResponse(archive, 3), 'message', remedy)
  refusesValue(t, () => toJson(Heartbeat.request, {}), 'message', /registerSchemas/)
  refusesValue(t, () => toJson(DeleteGroups.response, {}), 'message', /registerSchemas/)
  t.strictSame(
    toJson(DeleteGroups.request, { groupsNames: ['g'] }),
    { groupsNames: ['g'] },
    "Kafka's table serves a copy",
  )
})

t.test('omitAbsentFields needs no tables', async (t) => {
  const body = { topics: [{ name: 'orders', size: 5n }], bucket: null, regions: null, lateTag: true }
  const answer = (version) => {
    const request = { api: Archive, version, correlationId: 1 }
    return decodeResponse(request, encodeResponse(request, body, { omitAbsentFields: true })).body
  }
  t.hasStrict(answer(0), { topics: [{ name: 'orders', size: 0n }], bucket: 'cold', regions: [], lateTag: false })
  t.hasStrict(answer(1), body)
})

t.test('decodeRequest and explain take apis', async (t) => {
  const frame = encode('me', 1, archive)
  t.strictSame(decodeRequest(frame, { apis }), { ...archive, correlationId: 1, clientId: 'me' })
  t.equal(explain(frame, undefined, { apis }).find(({ path }) => path === 'topics[0].name').value, 'orders')
  refusesBytes(t, () => decodeRequest(frame), 'apiKey')
  t.equal(explain(frame).at(-1).error.code, 'UNKNOWN_API')

  const heartbeat = encode('me', 1, make(Heartbeat, 9, { groupId: 'g' }))
  t.equal(decodeRequest(heartbeat, { apis }).api, Heartbeat, "in the place of Kafka's")
  t.equal(decodeRequest(encode('me', 1, make(kafka.Metadata, 1, {})), { apis }).api, kafka.Metadata)
  const logIn = encode('me', 1, make(LogIn, 0, { authBytes: Uint8Array.of(1) }))
  t.hasStrict(explain(logIn, undefined, { apis }).at(-1), { path: 'authBytes', value: '[hidden]' })

  for (const read of [(apis) => decodeRequest(frame, { apis }), (apis) => explain(frame, undefined, { apis })]) {
    refusesValue(t, () => read(Archive), 'apis')
    refusesValue(t, () => read([Archive, Archive.request]), 'apis[1]', /not an API/)
    refusesValue(t, () => read([LogIn, kafka.SaslAuthenticate]), 'apis[1]', /LogIn has the key 36/)
  }
})

t.test('tamper and malformed take apis', async (t) => {
  const pair = { api: Archive, version: 1, correlationId: 1 }
  const body = { topics: [{ name: 'orders', size: 5n }], bucket: null, regions: ['eu'], lateTag: true }
  const ping = (extra) => ({ mask: 1, note: null, late: false, moved: 2, extra, box: { raw: Uint8Array.of(1) } })
  const frames = [
    soundFrame(pair, 'response', body),
    ...[{ size: 1 }, null].map((extra) => soundFrame({ api: Ping, version: 3 }, 'request', ping(extra))),
  ]
  for (const sound of frames) {
    const options = { ...sound.options, apis }
    t.ok(checkAgainstEncoder({ ...sound, options }) > 3)
    t.ok([...malformed(sound.frame, options)].some(({ name, javaReads }) => name === '(tag): repeated' && javaReads))
  }
  refusesBytes(t, () => malformed(frames[1].frame), 'apiKey')
})

t.test('a bad registration registers nothing', async (t) => {
  refusesValue(t, () => registerSchemas(undefined), 'generated.fieldsOf')
  refusesValue(t, () => registerSchemas({ Archive }), 'generated.fieldsOf')
  refusesValue(t, () => registerSchemas({ fieldsOf }), 'generated', /no API/)
  refusesValue(t, () => registerSchemas({ Archive, Fetch: kafka.Fetch, fieldsOf }), 'generated.Fetch', /FetchRequest/)
  refusesValue(t, () => toJson(Archive.request, {}), 'message')
})

t.test('once registered', async (t) => {
  registerSchemas({ Ping, fieldsOf })
  t.strictSame(toJson(Ping.request, { version: 1n }), { version: '1' })
  registerSchemas(generated)
  for (const api of apis)
    for (const message of [api.request, api.response])
      for (const version of versionsOf(api)) {
        const body = sample(message, version, version + 1)
        const json = JSON.stringify(toJson(message, body, { secrets: true }))
        t.strictSame(message.decode(message.encode(fromJson(message, JSON.parse(json)), version), version), body)
      }
  t.strictSame(errorResponse(archive, 3), { topics: [{ name: 'orders', errorCode: 3 }] })
  t.strictSame(toJson(DeleteGroups.response, { results: [{ tenant: 'a' }] }), { results: [{ tenant: 'a' }] })
  refusesValue(t, () => toJson(kafka.DeleteGroups.response, { results: [{ tenant: 'a' }] }), 'results[0].tenant')
})

t.test("a sample's unknown tag is none of the schema's", async (t) => {
  const tags = Array.from({ length: 10_000 }, (_, seed) => sample(Archive.response, 1, seed).unknownTags?.[0].tag)
  t.equal(Math.min(...tags.filter(Boolean)), 101)
})

t.test("the manual's example runs, and the types narrow", async (t) => {
  const [, code] = /^```js\n(.*?)^```/ms.exec(readFileSync('docs/generator.md', 'utf8'))
  const file = join(out, 'example.ts')
  writeFileSync(
    file,
    `${code}
    registerSchemas({ Ping: generated.Ping, fieldsOf: generated.fieldsOf })
    const request = decodeRequest(frame, { apis: [generated.Ping, generated.Heartbeat], lenient: false })
    if (request.apiName === 'Ping') request.body.mask satisfies number
    if (request.apiName === 'Heartbeat') request.api satisfies typeof generated.Heartbeat
    if (request.apiName === 'Fetch') request.body.maxWaitMs satisfies number`,
  )
  t.strictSame(await runScript(file), { status: 0, stdout: `${/\/\/ => (.*)/.exec(code)[1]}\n`, stderr: '' })
  t.equal(typeErrors([file], ['--skipLibCheck']), '')
})
