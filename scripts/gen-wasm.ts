// Builds each .wat file of the source into a TypeScript module beside it. With --check it writes nothing, and fails if
// one is out of date.

import { existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import loadWabt from 'wabt'

const BYTES_PER_LINE = 24
const wabt = await loadWabt()

function moduleFor(source: string): string {
  const parsed = wabt.parseWat(source, readFileSync(source, 'utf8'), { simd: true })
  parsed.validate()
  const bytes = [...parsed.toBinary({}).buffer]
  const lines = Array.from({ length: Math.ceil(bytes.length / BYTES_PER_LINE) }, (_, line) => {
    return `  ${bytes.slice(line * BYTES_PER_LINE, (line + 1) * BYTES_PER_LINE).join(', ')},\n`
  })
  const name = `${basename(source, '.wat').replaceAll('-', '_').toUpperCase()}_WASM`
  const notice = `// Generated from ${basename(source)}. Do not edit.`
  return `${notice}\n\n// prettier-ignore\nexport const ${name}: readonly number[] = [\n${lines.join('')}]\n`
}

for (const path of readdirSync('src', { recursive: true, encoding: 'utf8' }).filter((path) => path.endsWith('.wat'))) {
  const source = join('src', path)
  const [target, text] = [source.replace(/\.wat$/, '-wasm.ts'), moduleFor(source)]
  if (!process.argv.includes('--check')) {
    writeFileSync(target, text)
  } else if (!existsSync(target) || readFileSync(target, 'utf8') !== text) {
    console.error(`${target} is out of date: run npm run gen:wasm`)
    process.exitCode = 1
  }
}
