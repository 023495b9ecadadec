// Recognizes the dialect of librdkafka and kcat, and translates its values into Java's.

import type { ConfigValue, Definition } from './definition.js'
import { ALIASES, javaKeyOf, LIBRDKAFKA_KEYS } from './keys.js'

const OFFSET_RESETS = new Map([
  ...['earliest', 'smallest', 'beginning'].map((word) => [word, 'earliest'] as const),
  ...['latest', 'largest', 'end'].map((word) => [word, 'latest'] as const),
  ['error', 'none'],
])
/** Common keys of librdkafka's that only tune it. They have no effect here, but they identify the dialect. */
const TUNING_KEYS =
  /^((queued|queue\.buffering|api\.version|broker\.(address|version)|topic\.metadata|socket\.(keepalive|nagle|timeout)|offset\.store|fetch\.(error|queue)|log\.(connection|thread))\..+|enable\.partition\.eof|statistics\.interval\.ms|receive\.message\.max\.bytes|coordinator\.query\.interval\.ms|log_level)$/
const JAVA_ONLY =
  /^(sasl\.jaas\.config|config\.providers|ssl\.truststore\..*|ssl\.keystore\.(type|key|certificate\.chain))$/
/** These values never contain a backslash, so one is always Java's escape: `\n`, or a line continuation. */
const WITHOUT_BACKSLASHES = /\.pem$|^bootstrap\.servers$|^metadata\.broker\.list$/
const DEFAULT_PORT = 9092

export const isLibrdkafkaKey = (name: string): boolean =>
  ALIASES.has(name) || Object.hasOwn(LIBRDKAFKA_KEYS, name) || TUNING_KEYS.test(name)

/** The keys whose backslashes are literal, as in kcat: librdkafka's keys, or all keys if no key is only Java's. */
export function literalKeysAmong(names: string[]): Set<string> {
  const isKcatFile = names.some(isLibrdkafkaKey) && !names.some((name) => JAVA_ONLY.test(name))
  return new Set(names.filter((name) => (isKcatFile || isLibrdkafkaKey(name)) && !WITHOUT_BACKSLASHES.test(name)))
}

function withDefaultPorts(servers: string): string[] {
  const entries = servers.split(/[\s,]+/).filter((entry) => entry !== '')
  return entries.map((entry) => (/^(\w+:\/\/)?([\w.-]+|\[[^\]]+\])$/.test(entry) ? `${entry}:${DEFAULT_PORT}` : entry))
}

/** Translates words such as `smallest`. Java has none of them, so this is safe in any file. */
export function translateSynonyms(key: string, given: unknown): unknown {
  if (typeof given !== 'string') return given
  const word = given.trim().toLowerCase()
  if (key === 'auto.offset.reset') return OFFSET_RESETS.get(word) ?? given
  if (key === 'isolation.level') return word
  return key === 'ssl.endpoint.identification.algorithm' && word === 'none' ? '' : given
}

/** Translates values that Java refuses or reads differently, so this is only for librdkafka's dialect. */
export function translateValue(name: string, type: Definition['type'], given: unknown): unknown {
  if (typeof given !== 'string' && typeof given !== 'number') return given
  const text = String(given).trim()
  if (type === 'boolean' && /^[tf10]$/i.test(text)) return /[t1]/i.test(text)
  if (javaKeyOf(name) === 'bootstrap.servers' && typeof given === 'string') return withDefaultPorts(text)
  // "Leave it to the system", and "never".
  return text === '0' && /^socket\.\w+\.buffer\.bytes$|^connections\.max\.idle\.ms$/.test(name) ? -1 : given
}

/** An override replaces a setting under any of its names. The old name stays with no value, to identify the dialect. */
export function withOverrides(
  properties: ReadonlyMap<string, ConfigValue>,
  overrides: Iterable<[string, ConfigValue]>,
): Map<string, ConfigValue> {
  const onTop = new Map(overrides)
  const replaced = new Set([...onTop.keys()].map(javaKeyOf))
  const kept = [...properties].map(([name, value]) => [name, replaced.has(javaKeyOf(name)) ? null : value] as const)
  return new Map([...kept, ...onTop])
}
