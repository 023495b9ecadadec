import { execFileSync } from 'node:child_process'
import { cpSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'

const PROGRAM = `
  import { createRequire } from 'node:module'
  import { basename } from 'node:path'
  import { encode, req } from 'kafka-wire'
  const { cache } = createRequire(import.meta.url)
  const loaded = () => Object.keys(cache).filter((path) => path.includes('generated')).map((path) => basename(path))
  const atImport = loaded()
  const frame = Buffer.from(encode('c', 1, req.fetch(12, 'orders', 0, 42n))).toString('hex')
  console.log(JSON.stringify({ atImport, atUse: loaded(), frame }))`

const run = (...flags) =>
  JSON.parse(execFileSync(process.execPath, [...flags, '--input-type=module', '-e', PROGRAM], { encoding: 'utf8' }))

t.test("Node loads an API's functions at their first use, and a bundler's condition gives them all", async (t) => {
  const [lazy, whole] = [run(), run('--conditions=module')]
  t.strictSame([lazy.atImport, lazy.atUse], [['index.cjs'], ['index.cjs', 'Fetch.cjs']])
  t.strictSame(whole, { atImport: [], atUse: [], frame: lazy.frame })
})

const UPGRADED = `
  import { readdirSync, renameSync } from 'node:fs'
  import { encode, req } from 'kafka-wire'
  const [build] = readdirSync('dist/generated').filter((name) => /^[0-9a-f]{8}$/.test(name))
  const fetch = () => encode('c', 1, req.fetch(12, 'orders', 0, 42n)).length
  const before = fetch()
  renameSync('dist/generated/' + build, 'dist/generated/of-another-build')
  try {
    encode('c', 1, req.metadata(12, ['orders']))
  } catch ({ code, message }) {
    console.log(JSON.stringify({ code, message, stillFetches: fetch() === before }))
  }`

t.test("after an upgrade on disk, a running program loads none of the new build's functions", async (t) => {
  const cwd = t.testdir()
  for (const name of ['dist', 'package.json']) cpSync(name, join(cwd, name), { recursive: true })
  const output = execFileSync(process.execPath, ['--input-type=module', '-e', UPGRADED], { cwd, encoding: 'utf8' })
  t.strictSame(JSON.parse(output), {
    code: 'FILE_UNREADABLE',
    message: 'kafka-wire cannot load its code for Metadata. If the package was upgraded, restart the program',
    stillFetches: true,
  })
})
