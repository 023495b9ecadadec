// Writes the JavaScript of `dist`.

import { chmodSync, readFileSync, rmSync } from 'node:fs'
import { build, type BuildOptions } from 'rolldown'

type Targets = Record<string, string | Record<string, string>>

const manifest = JSON.parse(readFileSync('package.json', 'utf8')) as Record<'exports' | 'imports' | 'bin', Targets>
const paths = [manifest.exports, manifest.imports, manifest.bin]
  .flatMap((targets) => Object.values(targets))
  .flatMap((target) => (typeof target === 'string' ? [target] : Object.values(target)))

function inputs(extension: 'js' | 'cjs'): Record<string, string> {
  const names = paths.flatMap((path) => new RegExp(`^\\./dist/(.+)\\.${extension}$`).exec(path)?.[1] ?? [])
  return Object.fromEntries(names.map((name) => [name, `src/${name}.${extension.replace('j', 't')}`]))
}

/**
 * Node takes about a millisecond for each file, so what the root needs is joined into one. A module that imports a
 * package stays out, or a bundler could not drop that package.
 */
function isCore(path: string): boolean {
  const name = /\/src\/(.*)\.ts$/.exec(path.replaceAll('\\', '/'))?.[1] ?? ''
  const standsApart = /^codec\/(platform\/|base64$|long$|index$|compression\/zstd-loader$)/.test(name)
  return !standsApart && /^(codec\/|schemas\/(codecs\/|errors$|releases$)|frame\/|req\/|rsp\/)/.test(name)
}

const common: BuildOptions = {
  external: (id) => !id.startsWith('.') && !id.startsWith('src/') && !/^(\/|\w:)/.test(id),
  platform: 'neutral',
  tsconfig: 'tsconfig.build.json',
  treeshake: { moduleSideEffects: false },
}

rmSync('dist', { recursive: true, force: true })
await build({
  ...common,
  input: inputs('js'),
  preserveEntrySignatures: 'allow-extension',
  output: {
    dir: 'dist',
    format: 'esm',
    chunkFileNames: 'chunks/[name].js',
    minifyInternalExports: false,
    // The doc comments are in the declarations.
    comments: { jsdoc: false },
    codeSplitting: { includeDependenciesRecursively: false, groups: [{ name: 'core', test: isCore }] },
  },
})
await build({ ...common, input: inputs('cjs'), output: { dir: 'dist', format: 'cjs', entryFileNames: '[name].cjs' } })
for (const command of Object.values(manifest.bin)) chmodSync(command as string, 0o755)
