// Lists the keys in docs/config.md from their definitions. A key that has a row in the page keeps the note in that row, and
// the others are listed after the table.

import { readFileSync, writeFileSync } from 'node:fs'
import { format, resolveConfig } from 'prettier'
import type { Definition } from '../src/config/settings/definition.js'
import { ALIASES, JAVA_KEYS, LIBRDKAFKA_KEYS } from '../src/config/settings/keys.js'

const PAGE = 'docs/config.md'
const FIRST_HEADING = '### Connections\n'
/** A key goes under the last subject that takes it. */
const SUBJECTS = {
  Connections: /./,
  Reading: /fetch|offset|topics|^(isolation|check|max\.poll\.records|client\.rack)/,
  Groups: /^(group|partition|session|heartbeat|share)\.|commit|poll\.interval/,
  'TLS and SASL': /^(security|ssl|sasl)\./,
  OAuth: /^sasl\.(oauthbearer|login)\./,
}

const subjectOf = (key: string): string => Object.entries(SUBJECTS).findLast(([, keys]) => keys.test(key))![0]

function defaultOf({ default: fallback }: Definition): string {
  const values = [fallback ?? []].flat().filter((value) => value !== '')
  return values.map((value) => `\`${String(value).replace(/^org\..*\./, '')}\``).join(', ')
}

function sectionOf(page: string, keys: [string, Definition][]): string {
  const rows = ['| Key | Default | Note |', '|-|-|-|']
  const others: string[] = []
  for (const [key, definition] of keys) {
    const row = page.split('\n').find((line) => line.startsWith(`| \`${key}\` `))
    const fallback = defaultOf(definition)
    if (row !== undefined) rows.push(`| \`${key}\` | ${fallback} | ${row.split('|')[3].trim()} |`)
    else others.push(`\`${key}\`${fallback && ` (${fallback})`}`)
  }
  return `${rows.join('\n')}\n\nAlso supported:\n${others.join(',\n')}.`
}

export async function keysPage(page: string): Promise<string> {
  const [text, tables] = page.split(FIRST_HEADING)
  const sections = [
    ...Object.keys(SUBJECTS).flatMap((subject) => [
      `### ${subject}`,
      sectionOf(
        tables,
        Object.entries(JAVA_KEYS).filter(([key]) => subjectOf(key) === subject),
      ),
    ]),
    '### Keys of librdkafka',
    sectionOf(tables, Object.entries(LIBRDKAFKA_KEYS)),
    'These keys are aliases:',
    [...ALIASES].map(([name, key]) => `- \`${name}\` for \`${key}\``).join('\n'),
  ]
  return format(`${text}${sections.join('\n\n')}\n`, { ...(await resolveConfig(PAGE)), parser: 'markdown' })
}

if (process.argv.includes('--write')) writeFileSync(PAGE, await keysPage(readFileSync(PAGE, 'utf8')))
