// The value of `sasl.jaas.config`: a login module, a flag, options, and a semicolon.

import { badSetting, type ConfigError } from '../settings/errors.js'

export type JaasOptions = ReadonlyMap<string, string>

interface Token {
  kind: 'text' | '=' | ';' | 'end'
  text: string
  at: number
}

const FLAGS = ['required', 'requisite', 'sufficient', 'optional']
const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' }
const WORD = /[\w$.\-\u00a0-\uffff]+/y

/** The error has a position and never the text, which holds a password. */
function jaasError(at: number, rule: string): ConfigError {
  return badSetting('sasl.jaas.config', undefined, `at character ${at + 1}, ${rule}`)
}

function unescape(text: string): string {
  return text.replace(/\\([0-3][0-7]{2}|[0-7]{1,2}|.)/gs, (_, escape: string) =>
    /^[0-7]/.test(escape) ? String.fromCharCode(parseInt(escape, 8)) : (ESCAPES[escape] ?? escape),
  )
}

function endOfQuoted(source: string, start: number): number {
  for (let at = start + 1; at < source.length && !'\r\n'.includes(source[at]); at += source[at] === '\\' ? 2 : 1) {
    if (source[at] === source[start]) return at
  }
  throw jaasError(start, 'a quote is not closed')
}

function endOfComment(source: string, start: number): number {
  const isBlock = source[start + 1] === '*'
  const end = source.indexOf(isBlock ? '*/' : '\n', start + 2)
  return end < 0 ? source.length : end + (isBlock ? 2 : 1)
}

function* tokensOf(source: string): Generator<Token, never> {
  for (let at = 0; at < source.length;) {
    const char = source[at]
    if (char <= ' ') at++
    else if (source.startsWith('//', at) || source.startsWith('/*', at)) at = endOfComment(source, at)
    else if (char === '=' || char === ';') yield { kind: char, text: char, at: at++ }
    else if (char === '"' || char === "'") {
      const end = endOfQuoted(source, at)
      yield { kind: 'text', text: unescape(source.slice(at + 1, end)), at }
      at = end + 1
    } else if ('\u201c\u201d\u2018\u2019'.includes(char)) {
      throw jaasError(at, 'a typographic quote stands where a straight one belongs')
    } else {
      WORD.lastIndex = at
      const [text] = WORD.exec(source) ?? []
      if (text === undefined) throw jaasError(at, 'such a character must be inside quotes')
      yield { kind: 'text', text, at }
      at += text.length
    }
  }
  for (;;) yield { kind: 'end', text: '', at: source.length }
}

function unexpected(source: string, { kind, at }: Token, rule: string): ConfigError {
  if (source.includes('\u00a0')) return jaasError(at, `${rule}; a no-break space in it does not count as a space`)
  const hint = kind === 'end' ? '; in a file, a line goes on only if \\ is its very last character' : ''
  return jaasError(at, rule + hint)
}

/** Gives the options. The login module's name does not matter, since `sasl.mechanism` chooses the login. */
export function parseJaas(source: string): JaasOptions {
  const tokens = tokensOf(source)
  const take = (kinds: Token['kind'][], rule: string): Token => {
    const token = tokens.next().value
    if (kinds.includes(token.kind)) return token
    throw unexpected(source, token, rule)
  }
  take(['text'], "a login module's name is expected")
  const flag = take(['text'], 'the word required is expected')
  if (!FLAGS.includes(flag.text.toLowerCase())) throw unexpected(source, flag, 'the word required is expected')
  const options = new Map<string, string>()
  for (let name; (name = take(['text', ';'], 'an option or the closing ; is expected')).kind !== ';';) {
    take(['='], '= is expected')
    options.set(name.text, take(['text'], "the option's value is expected").text)
  }
  take(['end'], 'nothing may follow the closing ;')
  return options
}

/** The options whose names start with `prefix`, without it. */
export function withPrefix(options: JaasOptions, prefix: string): [string, string][] {
  return [...options]
    .filter(([name]) => name.startsWith(prefix))
    .map(([name, value]) => [name.slice(prefix.length), value])
}
