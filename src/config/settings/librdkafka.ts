// The dialect of librdkafka and kcat: its keys, and its spellings of values.

import { inAnyCase } from './checks.js'
import type { ConfigValue, Definition } from './definition.js'

export const JWT_BEARER_GRANT = 'urn:ietf:params:oauth:grant-type:jwt-bearer'

/** librdkafka's names for settings that Java has too. */
export const ALIASES: ReadonlyMap<string, string> = new Map([
  ['metadata.broker.list', 'bootstrap.servers'],
  ['topic.auto.offset.reset', 'auto.offset.reset'],
  ['topic.auto.commit.enable', 'auto.commit.enable'],
  ['topic.enable.auto.commit', 'auto.commit.enable'],
  ['fetch.wait.max.ms', 'fetch.max.wait.ms'],
  ['fetch.message.max.bytes', 'max.partition.fetch.bytes'],
  ['socket.send.buffer.bytes', 'send.buffer.bytes'],
  ['socket.receive.buffer.bytes', 'receive.buffer.bytes'],
  ['sasl.mechanisms', 'sasl.mechanism'],
  ['sasl.oauthbearer.client.id', 'sasl.oauthbearer.client.credentials.client.id'],
  ['sasl.oauthbearer.client.secret', 'sasl.oauthbearer.client.credentials.client.secret'],
  ['sasl.oauthbearer.assertion.jwt.template.file', 'sasl.oauthbearer.assertion.template.file'],
])

/** Those for which Java has no key of just the same meaning. */
export const LIBRDKAFKA_KEYS = {
  'enable.auto.offset.store': {
    type: 'boolean',
    default: true,
    effect: 'With `false`, only `commit()` commits',
  },
  'auto.commit.enable': { type: 'boolean', default: true, effect: 'The same' },
  'sasl.username': { type: 'password', effect: 'For PLAIN and SCRAM' },
  'sasl.password': { type: 'password', effect: 'For PLAIN and SCRAM' },
  'sasl.oauthbearer.method': {
    type: 'string',
    check: inAnyCase('default', 'oidc'),
    effect: '`oidc` gets tokens from `sasl.oauthbearer.token.endpoint.url`',
  },
  'sasl.oauthbearer.grant.type': {
    type: 'string',
    check: inAnyCase('client_credentials', JWT_BEARER_GRANT),
    effect: "`client_credentials`, or the jwt-bearer grant's URN",
  },
  'sasl.oauthbearer.extensions': { type: 'password', effect: 'SASL extensions, as `name=value` with commas between' },
  'enable.sasl.oauthbearer.unsecure.jwt': { type: 'boolean', effect: 'Makes unsigned tokens, for development' },
  'sasl.oauthbearer.config': { type: 'password', effect: 'Their claims, such as `principal=alice scope=a,b`' },
  'https.ca.location': { type: 'string', effect: 'The certificates to trust for the token endpoint' },
  'https.ca.pem': { type: 'password', effect: 'The same, inline' },
  'ssl.ca.location': {
    type: 'string',
    effect: "A file or a directory of the certificates to trust. `probe` means Node's",
  },
  'ssl.ca.pem': { type: 'password', effect: 'The same, inline' },
  'ssl.certificate.location': { type: 'string', effect: "A PEM file with the client's certificate and its chain" },
  'ssl.certificate.pem': { type: 'password', effect: 'The same, inline' },
  'ssl.key.location': { type: 'string', effect: "A PEM file with the client's key" },
  'ssl.key.pem': { type: 'password', effect: 'The same, inline' },
  'ssl.crl.location': { type: 'string', effect: 'A PEM file with a revocation list from each authority of the chain' },
  'ssl.curves.list': { type: 'string', effect: 'The only curves to offer, with colons between' },
  'ssl.sigalgs.list': { type: 'string', effect: 'The only signature algorithms to offer, likewise' },
  'enable.ssl.certificate.verification': {
    type: 'boolean',
    default: true,
    effect: '`false` accepts any certificate from a broker',
  },
} satisfies Record<string, Definition>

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

export const javaKeyOf = (name: string): string => ALIASES.get(name) ?? name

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
export function withJavaWords(key: string, given: unknown): unknown {
  if (typeof given !== 'string') return given
  const word = given.trim().toLowerCase()
  if (key === 'auto.offset.reset') return OFFSET_RESETS.get(word) ?? given
  if (key === 'isolation.level') return word
  return key === 'ssl.endpoint.identification.algorithm' && word === 'none' ? '' : given
}

/** What Java refuses, or reads otherwise. So this is only for settings that have a key of librdkafka's. */
export function withJavaForms(name: string, type: Definition['type'], given: unknown): unknown {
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
