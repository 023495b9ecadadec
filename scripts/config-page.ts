// Fills the tables of keys in docs/config.md from their definitions. Only the column "Effect" is written in the page.

import { readFileSync, writeFileSync } from 'node:fs'
import { format, resolveConfig } from 'prettier'
import type { Definition } from '../src/config/settings/definition.js'
import { ALIASES, JAVA_KEYS, LIBRDKAFKA_KEYS } from '../src/config/settings/keys.js'

const PAGE = 'docs/config.md'
const HEADING = '## Keys\n'
/** A key goes under the last subject that takes it. */
const SUBJECTS = {
  Connections: /./,
  Reading: /fetch|offset|topics|^(isolation|check|max\.poll\.records|client\.rack)/,
  Groups: /^(group|partition|session|heartbeat|share)\.|commit|poll\.interval/,
  'TLS and SASL': /^(security|ssl|sasl)\./,
  OAuth: /^sasl\.(oauthbearer|login)\./,
}

const subjectOf = (key: string): string => Object.entries(SUBJECTS).findLast(([, keys]) => keys.test(key))![0]

function rowOf(page: string, [key, { type, default: fallback }]: [string, Definition]): string {
  const row = page.split('\n').find((line) => line.startsWith(`| \`${key}\` `))
  const effect = row?.split('|').at(4)?.trim()
  if (!effect) throw new Error(`${PAGE} needs a row that gives the effect of ${key}`)
  const shown = [fallback ?? []]
    .flat()
    .map((value) => (value === '' ? 'empty' : `\`${String(value).replace(/^org\..*\./, '')}\``))
  return `| \`${key}\` | ${type} | ${shown.join(', ') || 'none'} | ${effect} |`
}

function tableOf(page: string, keys: [string, Definition][]): string {
  return ['| Key | Type | Default | Effect |', '|-|-|-|-|', ...keys.map((key) => rowOf(page, key))].join('\n')
}

export async function keysPage(page: string): Promise<string> {
  const [text, tables] = page.split(HEADING)
  const aliases = [...ALIASES].map(([name, key]) => `| \`${name}\` | \`${key}\` |`)
  const sections = [
    ...Object.keys(SUBJECTS).flatMap((subject) => [
      `### ${subject}`,
      tableOf(
        tables,
        Object.entries(JAVA_KEYS).filter(([key]) => subjectOf(key) === subject),
      ),
    ]),
    '### Keys of librdkafka',
    tableOf(tables, Object.entries(LIBRDKAFKA_KEYS)),
    ['| Key | Is another name for |', '|-|-|', ...aliases].join('\n'),
  ]
  return format(`${text}${HEADING}\n${sections.join('\n\n')}\n`, {
    ...(await resolveConfig(PAGE)),
    parser: 'markdown',
  })
}

if (process.argv.includes('--write')) writeFileSync(PAGE, await keysPage(readFileSync(PAGE, 'utf8')))
