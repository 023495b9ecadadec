// @ts-check
import { readFileSync, statSync } from 'node:fs'
import { dirname, relative, resolve, sep } from 'node:path'
import { fileURLToPath } from 'node:url'
import ts from 'typescript'

const SOURCE = fileURLToPath(new URL('../src', import.meta.url))

/** A folder of `src` imports only from those before it. */
const LAYERS =
  'codec schemas facts frame payloads req rsp index inspect rewrite common capture conn cluster server node proxy config log client target mock probe replay testing gen cli'.split(
    ' ',
  )

/**
 * The folders of `config`, and which of the others each may import. The files beside them join them all.
 * @type {Record<string, string[] | undefined>}
 */
const CONFIG_FOLDERS = { settings: [], stores: [], tls: ['settings', 'stores'], logins: ['settings', 'tls'] }

/**
 * @param {string} file
 * @param {string} target
 */
function configObjection(file, target) {
  const [from, to] = [file, target].map((path) => relative(SOURCE, path).split(sep)[1])
  if (from === to || from.endsWith('.ts') || CONFIG_FOLDERS[from]?.includes(to)) return undefined
  return `config/${from} may not import from config/${to}`
}

/** @param {string} path */
function layerOf(path) {
  return relative(SOURCE, path)
    .split(sep)[0]
    .replace(/\.[jt]s$/, '')
}

/**
 * @param {string} file
 * @param {string} imported
 * @returns {string | undefined}
 */
function objection(file, imported) {
  if (/^kafka-wire(\/|$)/.test(imported)) return 'the source imports its own modules by path'
  if (imported === 'zstd-codec' && !file.endsWith('zstd-loader.ts')) return 'zstd-codec breaks browser bundles'
  if (!imported.startsWith('.')) return undefined
  const [from, to] = [layerOf(file), layerOf(resolve(dirname(file), imported))]
  if (!LAYERS.includes(from) || !LAYERS.includes(to)) return `${LAYERS.includes(from) ? to : from} is not a layer`
  if (from === 'config' && to === 'config') return configObjection(file, resolve(dirname(file), imported))
  if (from === 'gen' && to !== 'gen' && to !== 'codec') return 'the generator imports nothing that needs its output'
  return LAYERS.indexOf(to) > LAYERS.indexOf(from) ? `${from} may not import from ${to}` : undefined
}

/**
 * @param {string} file
 * @param {string} imported
 */
function sourceOf(file, imported) {
  return resolve(dirname(file), imported).replace(/\.(c?)js$/, '.$1ts')
}

/** @type {Map<string, { mtimeMs: number, imports: string[] }>} */
const scanned = new Map()

/**
 * The files that `file` imports by path, for types too. An editor keeps this module loaded, so a changed file is read again.
 * @param {string} file
 */
function importsOf(file) {
  const stats = statSync(file, { throwIfNoEntry: false })
  if (!stats?.isFile()) return []
  const known = scanned.get(file)
  if (known?.mtimeMs === stats.mtimeMs) return known.imports
  const imports = ts
    .preProcessFile(readFileSync(file, 'utf8'))
    .importedFiles.filter(({ fileName }) => fileName.startsWith('.'))
    .map(({ fileName }) => sourceOf(file, fileName))
  scanned.set(file, { mtimeMs: stats.mtimeMs, imports })
  return imports
}

/**
 * A chain of imports from `from` to `to`, if there is one.
 * @param {string} from
 * @param {string} to
 * @param {Set<string>} visited
 * @returns {string[] | undefined}
 */
function importChain(from, to, visited = new Set()) {
  if (from === to) return [to]
  // Imports between layers go one way, so a cycle stays within one layer.
  if (visited.has(from) || layerOf(from) !== layerOf(to)) return undefined
  visited.add(from)
  for (const next of importsOf(from)) {
    const rest = importChain(next, to, visited)
    if (rest !== undefined) return [from, ...rest]
  }
  return undefined
}

/**
 * @param {string} file
 * @param {string} imported
 */
function cycleObjection(file, imported) {
  const chain = imported.startsWith('.') ? importChain(sourceOf(file, imported), file) : undefined
  return chain && `import cycle: ${[file, ...chain].map((path) => relative(SOURCE, path)).join(' -> ')}`
}

/** @type {import('eslint').Rule.RuleModule} */
export const layerRule = {
  meta: { type: 'problem', schema: [] },
  create: (context) => ({
    /** @param {import('eslint').Rule.Node & { source: { value: unknown } }} node */
    'ImportDeclaration, ImportExpression, TSImportType, ExportAllDeclaration, ExportNamedDeclaration[source]'(node) {
      const imported = String(node.source.value)
      const message = objection(context.filename, imported) ?? cycleObjection(context.filename, imported)
      if (message !== undefined) context.report({ node, message })
    },
  }),
}
