// Recognizes the dialect of librdkafka and kcat, and translates its values into Java's.

import type { ConfigValue, Definition } from './definition.js'
import { ALIASES, javaKeyOf, LIBRDKAFKA_KEYS } from './keys.js'

const OFFSET_RESETS = new Map([
  ...['earliest', 'smallest', 'beginning'].map((word) => [word, 'earliest'] as const),
  ...['latest', 'largest', 'end'].map((word) => [word, 'latest'] as const),
  ['error', 'none'],
])
/** Common keys of librdkafka's that only tune it. They have no effect here, but they tell the dialect. */
const TUNING_KEYS =
  /^((queued|queue\.buffering|api\.version|broker\.(address|version)|topic\.metadata|socket\.(keepalive|nagle|timeout)|offset\.store|fetch\.(error|queue)|log\.(connection|thread))\..+|enable\.partition\.eof|statistics\.interval\.ms|receive\.message\.max\.bytes|coordinator\.query\.interval\.ms|log_level)$/
const JAVA_ONLY =
  /^(sasl\.jaas\.config|config\.providers|ssl\.truststore\..*|ssl\.keystore\.(type|key|certificate\.chain))$/
/** No backslash belongs in these, so one that stands there is Java's: `\n`, or a line that goes on. */
const WITHOUT_BACKSLASHES = /\.pem$|^bootstrap\.servers$|^metadata\.broker\.list$/
const DEFAULT_PORT = 9092

export const isLibrdkafkaKey = (name: string): boolean =>
  ALIASES.has(name) || Object.hasOwn(LIBRDKAFKA_KEYS, name) || TUNING_KEYS.test(name)

/** Which keys of a file have kcat's backslashes: librdkafka's own, and in a file with none of Java's own, all. */
export function literalKeysAmong(names: string[]): Set<string> {
  const isKcatFile = names.some(isLibrdkafkaKey) && !names.some((name) => JAVA_ONLY.test(name))
  return new Set(names.filter((name) => (isKcatFile || isLibrdkafkaKey(name)) && !WITHOUT_BACKSLASHES.test(name)))
}

function withDefaultPorts(servers: string): string[] {
  const entries = servers.split(/[\s,]+/).filter((entry) => entry !== '')
  return entries.map((entry) => (/^(\w+:\/\/)?([\w.-]+|\[[^\]]+\])$/.test(entry) ? `${entry}:${DEFAULT_PORT}` : entry))
}

/** The words that only librdkafka has. They need no other sign of the dialect. */
export function translateSynonyms(key: string, given: unknown): unknown {
  if (typeof given !== 'string') return given
  const word = given.trim().toLowerCase()
  if (key === 'auto.offset.reset') return OFFSET_RESETS.get(word) ?? given
  if (key === 'isolation.level') return word
  return key === 'ssl.endpoint.identification.algorithm' && word === 'none' ? '' : given
}

/** What Java refuses, or reads otherwise. So this is only for settings that have a key of librdkafka's. */
export function translateValue(name: string, type: Definition['type'], given: unknown): unknown {
  if (typeof given !== 'string' && typeof given !== 'number') return given
  const text = String(given).trim()
  if (type === 'boolean' && /^[tf10]$/i.test(text)) return /[t1]/i.test(text)
  if (javaKeyOf(name) === 'bootstrap.servers' && typeof given === 'string') return withDefaultPorts(text)
  // "Leave it to the system", and "never".
  return text === '0' && /^socket\.\w+\.buffer\.bytes$|^connections\.max\.idle\.ms$/.test(name) ? -1 : given
}

/** An override replaces a setting under any of its names. A replaced name stays, unset, since it tells the dialect. */
export function withOverrides(
  properties: ReadonlyMap<string, ConfigValue>,
  overrides: Iterable<[string, ConfigValue]>,
): Map<string, ConfigValue> {
  const onTop = new Map(overrides)
  const replaced = new Set([...onTop.keys()].map(javaKeyOf))
  const kept = [...properties].map(([name, value]) => [name, replaced.has(javaKeyOf(name)) ? null : value] as const)
  return new Map([...kept, ...onTop])
}
