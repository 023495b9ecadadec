import { execFileSync } from 'node:child_process'
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { plain } from './plain.js'

// What npm sets for the running script must not reach another npm.
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_(?!config_)|_?TAP)/.test(name)))

export const run = (cwd, ...command) =>
  execFileSync(...plain(...command), { cwd, env, encoding: 'utf8', stdio: 'pipe' })

/** Gives the tarball. It packs a copy without its `prepare`, which would build anew while other tests read `dist`. */
export function pack(folder) {
  const manifest = JSON.parse(readFileSync('package.json', 'utf8'))
  const copy = join(folder, 'to-pack')
  for (const path of [...manifest.files, 'README.md']) cpSync(path, join(copy, path), { recursive: true })
  writeFileSync(
    join(copy, 'package.json'),
    JSON.stringify({ ...manifest, scripts: { ...manifest.scripts, prepare: undefined } }),
  )
  return join(folder, run(copy, 'npm', 'pack', '--silent', '--pack-destination', folder).trim())
}

/** Gives a new project that has only this package. */
export function install(folder, name, source) {
  const app = join(folder, name)
  mkdirSync(app)
  writeFileSync(join(app, 'package.json'), '{"type": "module"}')
  run(app, 'npm', 'install', '--prefer-offline', '--no-audit', source)
  return app
}
