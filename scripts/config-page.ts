// Fills the table of keys in docs/config.md from their definitions.

import { readFileSync, writeFileSync } from 'node:fs'
import { format, resolveConfig } from 'prettier'
import type { Definition } from '../src/config/definition.js'
import { KEYS } from '../src/config/keys.js'

const PAGE = 'docs/config.md'
const HEADING = '## Keys\n'

function rowOf([key, { type, default: fallback, effect }]: [string, Definition]): string {
  const shown = [fallback ?? []]
    .flat()
    .map((value) => (value === '' ? 'empty' : `\`${String(value).replace(/^org\..*\./, '')}\``))
  return `| \`${key}\` | ${type} | ${shown.join(', ') || 'none'} | ${effect} |`
}

export async function keysPage(page: string): Promise<string> {
  const table = ['| Key | Type | Default | Effect |', '|-|-|-|-|', ...Object.entries(KEYS).map(rowOf)].join('\n')
  return format(`${page.split(HEADING)[0]}${HEADING}\n${table}\n`, {
    ...(await resolveConfig(PAGE)),
    parser: 'markdown',
  })
}

if (process.argv.includes('--write')) writeFileSync(PAGE, await keysPage(readFileSync(PAGE, 'utf8')))
