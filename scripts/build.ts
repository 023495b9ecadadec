// Writes the JavaScript of `dist`: ES modules, and in `dist/cjs` the same as CommonJS, for Jest, which cannot `require` them.

import { chmodSync, readFileSync, rmSync } from 'node:fs'
import { build, type BuildOptions, type OutputOptions } from 'rolldown'
import { buildTimeline } from './build-timeline.js'
import { constantBindings } from './constant-bindings.js'
import { lazyCore } from './lazy-core.js'

type Target = string | { [condition: string]: Target }

const manifest = JSON.parse(readFileSync('package.json', 'utf8')) as Record<'exports' | 'imports' | 'bin', Target>
const pathsOf = (target: Target): string[] =>
  typeof target === 'string' ? [target] : Object.values(target).flatMap(pathsOf)
const paths = [manifest.exports, manifest.imports, manifest.bin]
  .flatMap(pathsOf)
  .filter((path) => !path.includes('/chunks/'))

/** The source of each path that matches, by the name that the pattern captures. */
function inputs(pattern: RegExp, sourceExtension: 'ts' | 'cts'): Record<string, string> {
  const names = paths.flatMap((path) => pattern.exec(path)?.[1] ?? [])
  return Object.fromEntries(names.map((name) => [name, `src/${name}.${sourceExtension}`]))
}

/**
 * Node takes about a millisecond for each file, so what the root needs is joined into one. A module that imports a
 * package stays out, or a bundler could not drop that package.
 */
function isCore(path: string): boolean {
  const name = /\/src\/(.*)\.ts$/.exec(path.replaceAll('\\', '/'))?.[1] ?? ''
  const standsApart = /^codec\/(platform\/|base64$|long$|index$|runtime$|compression\/zstd-loader$)/.test(name)
  // `rsp.groups` decodes members' bytes.
  if (/^(payloads\/(consumer-protocol|prefixed)$|schemas\/payloads\/codecs\/ConsumerProtocol)/.test(name)) return true
  return (
    !standsApart &&
    /^(codec\/|schemas\/(codecs\/|errors$|releases$)|facts\/(enums|places|retries|words)$|frame\/|req\/|rsp\/)/.test(
      name,
    )
  )
}

const common: BuildOptions = {
  external: (id) => !id.startsWith('.') && !id.startsWith('src/') && !/^(\/|\w:)/.test(id),
  // It would put `-1n` back in the place of `MINUS_ONE`.
  optimization: { inlineConst: false },
  platform: 'neutral',
  tsconfig: 'tsconfig.build.json',
  treeshake: { moduleSideEffects: false },
}

const withSharedChunks: OutputOptions = {
  minifyInternalExports: false,
  // The doc comments are in the declarations.
  comments: { jsdoc: false },
  codeSplitting: { includeDependenciesRecursively: false, groups: [{ name: 'core', test: isCore }] },
}

rmSync('dist', { recursive: true, force: true })
await build({
  ...common,
  input: inputs(/^\.\/dist\/(.+)\.js$/, 'ts'),
  preserveEntrySignatures: 'allow-extension',
  output: {
    ...withSharedChunks,
    dir: 'dist',
    format: 'esm',
    chunkFileNames: 'chunks/[name].js',
    plugins: [constantBindings('core'), lazyCore()],
  },
})
await build({
  ...common,
  input: inputs(/^\.\/dist\/cjs\/(.+)\.cjs$/, 'ts'),
  preserveEntrySignatures: 'allow-extension',
  output: {
    ...withSharedChunks,
    dir: 'dist/cjs',
    format: 'cjs',
    entryFileNames: '[name].cjs',
    chunkFileNames: 'chunks/[name].cjs',
    strict: true,
    // Jest refuses `import()`.
    dynamicImportInCjs: false,
  },
})
// These load packages at their first use, for both kinds of module.
await build({
  ...common,
  input: inputs(/^\.\/dist\/(?!cjs\/)(.+)\.cjs$/, 'cts'),
  output: { dir: 'dist', format: 'cjs', entryFileNames: '[name].cjs', chunkFileNames: 'chunks/[name].cjs' },
})
await buildTimeline()
for (const command of pathsOf(manifest.bin)) chmodSync(command, 0o755)
