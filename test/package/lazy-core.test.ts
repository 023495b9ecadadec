import { execFileSync } from 'node:child_process'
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
