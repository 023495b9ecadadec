// The generated functions are over half of the core, and a program needs those of a few APIs. So Node gets a second
// core, which loads an API's functions at their first use. Bundlers keep the whole one, from which they drop what is unused.

import { createHash } from 'node:crypto'
import type { OutputChunk, Plugin } from 'rolldown'
import { parseSync } from 'rolldown/utils'

const CORE = 'chunks/core.js'
const HELPERS = 'chunks/rolldown-runtime.js'
const GENERATED = /^functionsOf(\w+?)(?:Request|Response)?$/

/** Gives the lazy core and the files that it loads, by their paths. `runtime` has the names that generated code calls. */
function split(core: string, runtime: string[]): Map<string, string> {
  const namesOfRuntime = `{ ${runtime.join(', ')} }`
  const functionsByApi = new Map<string, Map<string, string>>()
  const statements = parseSync(CORE, core).program.body.map((node) => {
    const text = core.slice(node.start, node.end)
    const [name, api] = (node.type === 'FunctionDeclaration' && GENERATED.exec(node.id?.name ?? '')) || []
    if (name === undefined) return text
    functionsByApi.set(api, (functionsByApi.get(api) ?? new Map<string, string>()).set(name, text))
    return `function ${name}() { return loadGenerated('${api}').${name}() }`
  })
  const files = new Map<string, string>()
  // After an upgrade on disk, a running program must not load new functions beside its old runtime.
  const build = createHash('sha256').update(core).digest('hex').slice(0, 8)
  for (const [api, functions] of functionsByApi) {
    const body = [...functions.values(), `return { ${[...functions.keys()].join(', ')} }`].join('\n')
    files.set(
      `generated/${build}/${api}.cjs`,
      `'use strict'\nmodule.exports = (runtime) => {\nconst ${namesOfRuntime} = runtime\n${body}\n}\n`,
    )
  }
  // Each path is written out, so that tools which collect a program's files find them.
  const loaders = [...functionsByApi.keys()].map((api) => `${api}: () => require('./${build}/${api}.cjs'),`)
  files.set('generated/index.cjs', ['module.exports = {', ...loaders, '}\n'].join('\n'))
  const loading = [
    "import generated from '../generated/index.cjs'",
    'const loadedApis = {}',
    `function loadGenerated(api) {
      try {
        return (loadedApis[api] ??= generated[api]()(${namesOfRuntime}))
      } catch (cause) {
        const reason = cause.code === 'MODULE_NOT_FOUND' ? 'If the package was upgraded, restart the program' : cause.message
        throw new KafkaWireError('FILE_UNREADABLE', \`kafka-wire cannot load its code for \${api}. \${reason}\`, { cause })
      }
    }`,
  ]
  return files.set('chunks/core-lazy.js', [...loading, ...statements, ''].join('\n'))
}

/** The other chunks then import `#core`, and the conditions in `package.json` choose between the two. */
export function lazyCore(): Plugin {
  return {
    name: 'lazy-core',
    generateBundle(_options, bundle) {
      const [core, helpers, runtime] = [CORE, HELPERS, 'codec/runtime.js'].map((name) => bundle[name] as OutputChunk)
      // Rolldown keeps its helpers in a file of their own, which would cost the import a millisecond.
      const code = core.code.replace(/^import .*rolldown-runtime.*/, () => helpers.code.replace(/^export .*/m, ''))
      for (const [fileName, source] of split(code, runtime.exports)) this.emitFile({ type: 'asset', fileName, source })
      for (const chunk of Object.values(bundle))
        if (chunk.type === 'chunk' && chunk.imports.includes(CORE))
          chunk.code = chunk.code.replace(/^((?:import|export) .*)"[./]+(?:chunks\/)?core\.js";$/gm, '$1"#core";')
    },
  }
}
