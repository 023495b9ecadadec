import { readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { ESLint } from 'eslint'
import t from 'tap'

const eslint = new ESLint()
const complaints = async (filePath, code) =>
  (await eslint.lintText(code, { filePath }))[0].messages.map(({ message }) => message).join()

t.test('the lint rules hold the layers', async (t) => {
  t.equal(await complaints('src/req/a.ts', "export * from '../frame/index.js'"), '')
  t.match(await complaints('src/frame/a.ts', "export * from '../req/index.js'"), 'frame may not import from req')
  t.match(
    await complaints('src/codec/records/a.ts', "void import('../../index.js')"),
    'codec may not import from index',
  )
  t.match(await complaints('src/gen/a.ts', "import '../schemas/index.js'"), 'the generator')
  t.match(await complaints('src/req/a.ts', "import 'zstd-codec'"), 'browser bundles')
  t.match(await complaints('src/req/a.ts', "import 'node:zlib'"), 'restricted')
  t.match(await complaints('src/req/a.ts', 'Buffer.alloc(1)'), 'Buffer')
})

t.test('the lint rules hold settings, logins and key stores apart', async (t) => {
  const importing = (from, to) => complaints(`src/config/${from}/a.ts`, `import '../${to}.js'`)
  t.equal(await importing('logins', 'settings/errors'), '')
  t.equal(await importing('tls', 'stores/index'), '')
  t.equal(await importing('settings', 'logins/jaas'), 'config/settings may not import from config/logins')
  t.equal(await importing('stores', 'settings/errors'), 'config/stores may not import from config/settings')
  t.equal(await importing('logins', 'stores/index'), 'config/logins may not import from config/stores')
  t.equal(await importing('tls', 'index'), 'config/tls may not import from config/index.js')
})

t.test('the lint rules forbid import cycles', async (t) => {
  const file = 'src/frame/request.ts'
  for (const code of [
    "import './versions.js'",
    "export * from './versions.js'",
    "void import('./versions.js')",
    "import type { Versions } from './versions.js'\nexport type V = Versions",
    "export type V = import('./versions.js').Versions",
  ])
    t.equal(
      await complaints(file, code),
      'import cycle: frame/request.ts -> frame/versions.ts -> frame/request.ts',
      code,
    )
  t.match(
    await complaints(file, "import './index.js'"),
    /index\.ts -> .+ -> frame\/request\.ts$/,
    'through other files',
  )
  t.match(
    await complaints('src/mock/state.ts', "import './handler.js'"),
    'import cycle',
    'where the way back imports only a type',
  )
  t.equal(await complaints(file, "import './headers.js'"), '')
  t.equal(await complaints(file, "import './missing.js'"), '', 'a missing file is left to the compiler')
})

t.test("the command's libraries are loaded by the command alone", async (t) => {
  const { exports, bin } = JSON.parse(readFileSync('package.json', 'utf8'))
  const librariesOf = (entries) => {
    const files = new Set(entries)
    const names = new Set()
    for (const file of files)
      for (const [, name] of readFileSync(file, 'utf8').matchAll(/(?:from |import |import\()"([^"]+)"/g))
        if (name.startsWith('.')) files.add(join(dirname(file), name))
        else names.add(name)
    return ['commander', 'picocolors', 'cli-table3', 'jsonc-parser'].filter((name) => names.has(name))
  }
  t.strictSame(librariesOf(Object.values(exports).flatMap((target) => target.default ?? [])), [])
  t.equal(librariesOf(Object.values(bin)).length, 4)
})
