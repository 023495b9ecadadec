// Writes the JavaScript of `dist`. Node loads many small files far more slowly than a few large ones, so the modules
// are joined into one chunk for each set of entry points that shares them.

import { readFileSync, rmSync } from 'node:fs'
import { build } from 'rolldown'

type Targets = Record<string, string | Record<string, string>>

const manifest = JSON.parse(readFileSync('package.json', 'utf8')) as { exports: Targets; imports: Targets }

const outputs = [...Object.values(manifest.exports), ...Object.values(manifest.imports)]
  .flatMap((target) => (typeof target === 'string' ? [target] : Object.values(target)))
  .flatMap((path) => /^\.\/dist\/(.+)\.js$/.exec(path)?.[1] ?? [])

rmSync('dist', { recursive: true, force: true })
await build({
  input: Object.fromEntries(outputs.map((name) => [name, `src/${name}.ts`])),
  external: (id) => !id.startsWith('.') && !id.startsWith('src/') && !/^(\/|\w:)/.test(id),
  platform: 'neutral',
  tsconfig: 'tsconfig.build.json',
  treeshake: { moduleSideEffects: false },
  preserveEntrySignatures: 'strict',
  output: { dir: 'dist', format: 'esm', chunkFileNames: 'chunks/[name].js', minifyInternalExports: false },
})
