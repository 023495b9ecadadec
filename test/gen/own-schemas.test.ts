import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { decodeResponse, encode, encodeResponse, make } from 'kafka-wire'
import t from 'tap'
import { framed, fromHex, hex } from '../support/bytes.js'
import { refusesValue } from '../support/errors.js'
import { typeErrors } from '../support/typecheck.js'

// Inside the package, so that the generated code finds `kafka-wire/runtime` by name.
mkdirSync('.cache', { recursive: true })
const out = resolve(mkdtempSync('.cache/generated-'))
process.on('exit', () => rmSync(out, { recursive: true }))

const gen = (...args) => spawnSync('npm', ['run', '--silent', 'gen', '--', ...args], { encoding: 'utf8' })
const source = () => readFileSync(join(out, 'codecs/Ping.ts'), 'utf8')

gen('test/gen/schemas', '--out', out, '--about')
const { Ping, apiByKey, fieldsOf } = await import(pathToFileURL(join(out, 'index.ts')).href)

t.test('the code passes a strict type check', async (t) => {
  t.equal(typeErrors([join(out, 'index.ts')], ['--noUnusedLocals', '--noUnusedParameters', '--skipLibCheck']), '')
})

t.test('defaults, in every spelling', async (t) => {
  t.strictSame(make(Ping, 0, {}).body, {
    mask: 0xffffffff,
    class: "it's \\ `${text}`\n\u2028",
    version: -5n,
    ratio: 0.5,
    note: '',
    late: true,
    moved: 0,
    extra: { size: 0 },
    box: { raw: new Uint8Array(0) },
  })
  t.strictSame([apiByKey(1000), Ping.maxStableVersion], [Ping, 2])
  t.strictSame(fieldsOf(Ping.request).find(({ name }) => name === 'late').versions, [2, 3])
})

t.test('the bytes of each version', async (t) => {
  const box = { raw: fromHex('aa') }
  const cases = [
    [0, { moved: 1 }, 'ffffffff 0000 0000 01'],
    [1, { extra: null }, 'ffffffff 01 fffffffffffffffb 01 00 01 010100'],
    [1, { extra: { size: 2 } }, 'ffffffff 01 fffffffffffffffb 01 00 01 0103010200'],
    [2, { note: null, late: false, box }, 'ffffffff 01 fffffffffffffffb 3fe0000000000000 00 00 00000001aa00 01 030100'],
    [3, { moved: 1, box }, 'ffffffff 01 01 0102aa00 01 000101'],
    [3, { box: null }, 'ffffffff 01 01 ff 00'],
  ]
  for (const [version, fields, bytes] of cases) {
    const { body } = make(Ping, version, { class: '', ...fields })
    t.equal(hex(Ping.request.encode(body, version)), hex(fromHex(bytes)))
    t.strictSame(Ping.request.decode(fromHex(bytes), version), body)
  }
  refusesValue(t, () => make(Ping, 2, { box: null }), 'box', /null only in v3/)
  refusesValue(t, () => make(Ping, 3, { ratio: 1 }), 'ratio', /v2/)
  refusesValue(t, () => make(Ping, 3, { mask: -1 }), 'mask', /uint32/)
})

t.test("the package's frames carry it", async (t) => {
  const request = make(Ping, 0, { class: '' })
  t.equal(hex(encode(null, 1, request)), hex(framed('03e8 0000 00000001 ffff ffffffff 0000 0000 00')))
  const frame = encodeResponse({ ...request, correlationId: 1 }, { items: [{}] })
  t.strictSame(decodeResponse(request, frame).body, { items: [{ ids: [] }], nothing: {} })
})

t.test('the command', async (t) => {
  t.match(source(), 'Ends no comment')
  t.equal(gen('test/gen/schemas', '--out', out, '--check').status, 1)
  t.match(source(), 'Ends no comment', '--check writes nothing')

  const [stale, own] = [join(out, 'codecs/Old.ts'), join(out, 'codecs/mine.ts')]
  writeFileSync(stale, source())
  writeFileSync(own, '')
  t.equal(gen('test/gen/schemas', '--out', out).status, 0)
  t.notMatch(source(), 'Ends no comment')
  t.strictSame([existsSync(stale), existsSync(own)], [false, true])

  writeFileSync(join(out, 'index.ts'), 'mine')
  t.match(gen('test/gen/schemas', '--out', out), { status: 1, stderr: /index.ts: this file was not generated/ })
  t.match(gen('nowhere', '--out', out), { status: 1, stderr: /nowhere: no such folder\n$/ })
  t.match(gen('test/gen/schemas'), { status: 2, stderr: /--out/ })
})
