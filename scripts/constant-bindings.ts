// V8 assumes that a module's function declarations, exports and bundled classes may change, so it loads and checks them at each use. A
// `const` that is not exported is a constant to it. That saves a tenth of the time of a small frame.

import type { Plugin } from 'rolldown'
import { parseSync } from 'rolldown/utils'

/** Each is called once, and they are so many that constants would slow the import. */
const GENERATED = /^functionsOf/

/** Rolldown's own names have a number after the `$`. */
const aliasOf = (name: string): string => `${name}$exported`

function withConstantBindings(code: string): string {
  const textOf = ({ start, end }: { start: number; end: number }): string => code.slice(start, end)
  // Declarations are hoisted, so their constants must come before any other statement.
  const [imports, functions, others]: string[][] = [[], [], []]
  for (const node of parseSync('chunk.js', code).program.body) {
    if (node.type === 'ImportDeclaration') imports.push(textOf(node))
    else if (node.type === 'FunctionDeclaration' && node.id && !GENERATED.test(node.id.name)) {
      // Arrow functions would take a quarter longer to import.
      const { name, start, end } = node.id
      functions.push(`const ${name} = ${code.slice(node.start, start)}${code.slice(end, node.end)};`)
    } else if (node.type === 'ExportNamedDeclaration' && !node.declaration && !node.source) {
      const names = node.specifiers.map(({ local, exported }) => [textOf(local), textOf(exported)])
      others.push(...new Set(names.map(([local]) => `const ${aliasOf(local)} = ${local};`)))
      others.push(`export { ${names.map(([local, exported]) => `${aliasOf(local)} as ${exported}`).join(', ')} };`)
    } else others.push(textOf(node).replace(/^var(?= \S+ = class\b)/, 'const'))
  }
  return [...imports, ...functions, ...others, ''].join('\n')
}

/** For a chunk of ES modules that exports no variable which changes, and is in no import cycle. */
export function constantBindings(chunkName: string): Plugin {
  return {
    name: 'constant-bindings',
    renderChunk: (code, { name }) => (name === chunkName ? withConstantBindings(code) : undefined),
  }
}
