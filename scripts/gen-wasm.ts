// Builds crc32c.wat into a TypeScript module. With --check it writes nothing, and fails if that is out of date.

import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import loadWabt from 'wabt'

const SOURCE = 'src/codec/checksums/crc32c.wat'
const TARGET = 'src/codec/checksums/crc32c-wasm.ts'
const BYTES_PER_LINE = 24

const parsed = (await loadWabt()).parseWat(SOURCE, readFileSync(SOURCE, 'utf8'), { simd: true })
parsed.validate()
const bytes = [...parsed.toBinary({}).buffer]
const lines = Array.from({ length: Math.ceil(bytes.length / BYTES_PER_LINE) }, (_, line) => {
  return `  ${bytes.slice(line * BYTES_PER_LINE, (line + 1) * BYTES_PER_LINE).join(', ')},\n`
})
const text = `// Generated from crc32c.wat. Do not edit.\n\n// prettier-ignore\nexport const CRC32C_WASM: readonly number[] = [\n${lines.join('')}]\n`

if (!process.argv.includes('--check')) {
  writeFileSync(TARGET, text)
} else if (!existsSync(TARGET) || readFileSync(TARGET, 'utf8') !== text) {
  console.error(`${TARGET} is out of date: run npm run gen:wasm`)
  process.exitCode = 1
}
