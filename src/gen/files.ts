import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join, sep } from 'node:path'
import { GENERATED_NOTICE } from './code.js'
import type { GeneratedFiles } from './generate.js'
import type { RawSchema } from './model.js'
import { parseSchema } from './parse.js'
import { SchemaError } from './schema-error.js'

export function readSchemaFolder(folder: string): RawSchema[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw new SchemaError(folder, '', 'no such folder')
  // A name that starts with a dot is an editor's or an archiver's, such as `._FooRequest.json`.
  const names = readdirSync(folder).filter((name) => /^[^.].*\.jsonc?$/i.test(name))
  if (names.length === 0) throw new SchemaError(folder, '', 'the folder has no .json files')
  return names.sort().map((name) => parseSchema(join(folder, name), readFileSync(join(folder, name))))
}

function existingFiles(folder: string, files: GeneratedFiles): Map<string, string> {
  const pathsIn = (inner: string): string[] =>
    existsSync(join(folder, inner)) ? readdirSync(join(folder, inner)).map((name) => join(inner, name)) : []
  const folders = new Set([...files.keys()].map(dirname))
  const paths = [...folders].flatMap(pathsIn).filter((path) => path.endsWith('.ts'))
  return new Map(paths.map((path) => [path.replaceAll(sep, '/'), readFileSync(join(folder, path), 'utf8')]))
}

/** The paths to write or remove. Only what an earlier run generated may be overwritten or removed. */
function changedPaths(folder: string, files: GeneratedFiles): string[] {
  const existing = existingFiles(folder, files)
  const changed = [...files.keys()].filter((path) => existing.get(path) !== files.get(path))
  const foreign = changed.find((path) => existing.get(path)?.startsWith(GENERATED_NOTICE) === false)
  if (foreign) throw new SchemaError(join(folder, foreign), '', 'this file was not generated, and would be overwritten')
  const stale = [...existing].filter(([path, text]) => !files.has(path) && text.startsWith(GENERATED_NOTICE))
  return [...changed, ...stale.map(([path]) => path)]
}

/** Writes, or with `onlyCheck` throws if writing would change a file. Gives a line that says what it did. */
export function syncGenerated(folder: string, files: GeneratedFiles, onlyCheck: boolean): string {
  const changed = changedPaths(folder, files)
  if (onlyCheck && changed.length > 0)
    throw new Error(`these files in ${folder} are out of date: ${changed.join(', ')}`)
  for (const path of changed) {
    const [target, text] = [join(folder, path), files.get(path)]
    mkdirSync(dirname(target), { recursive: true })
    if (text === undefined) rmSync(target)
    else writeFileSync(target, text)
  }
  return `${files.size} files in ${folder}, ${changed.length} changed`
}
