// Refuses settings that would have no effect, where ignoring them could expose a connection or lose records.

import { printable } from '../../codec/describe.js'
import { badSetting, ConfigError, missingSetting } from './errors.js'
import { describeNames, intendedKeyOf } from './key-names.js'
import { javaKeyOf } from './keys.js'
import type { Settings } from './settings.js'

/** It also matches after a prefix, as in `consumer.ssl.…`, and in the name of an environment variable. */
const SECURITY_WORD = /(^|[^a-z])(ssl|tls|sasl|security|https|oauth)([._-]|$)/i
/** The same file often serves a schema registry's client. */
const OTHER_CLIENT = /schema\.registry\./
const SECURE_SCHEME = /(^|,)(ssl|sasl_ssl|sasl_plaintext):\/\//i

/** The keys that decide what is committed, read or created. */
const CONSUMER_KEYS = [
  'group.id',
  'enable.auto.commit',
  'enable.auto.offset.store',
  'auto.commit.enable',
  'auto.offset.reset',
  'isolation.level',
  'allow.auto.create.topics',
]

const NO_PLUGINS = { reason: 'no interceptor is loaded, so records would pass without it' }
const NO_TOPIC_CONFIG = { reason: 'its settings are not read, so give them beside the others' }

/** Other keys that decide what is committed or read, and that the client does not support. */
const UNSUPPORTED = new Map<string, { reason: string; harmless?: string }>([
  ['interceptor.classes', NO_PLUGINS],
  ['plugin.library.paths', NO_PLUGINS],
  ['topic.blacklist', { reason: 'the client hides no topics' }],
  ['offset.store.method', { reason: 'offsets are kept only on the broker', harmless: 'broker' }],
  ['group.protocol.type', { reason: "only a consumer's group is known", harmless: 'consumer' }],
  ['default.topic.config', NO_TOPIC_CONFIG],
  ['default_topic_conf', NO_TOPIC_CONFIG],
])

const isAboutSecurity = (name: string): boolean => SECURITY_WORD.test(name) && !OTHER_CLIENT.test(name)

function refuseMisspelt(settings: Settings, matters: (key: string) => boolean): void {
  for (const name of settings.notIgnored().keys()) {
    const meant = intendedKeyOf(name)
    if (meant !== undefined && matters(javaKeyOf(meant)))
      throw new ConfigError(`Unknown configuration '${printable(name)}': did you mean ${meant}?`, name)
  }
}

export function refuseMisspeltSecurity(settings: Settings): void {
  refuseMisspelt(settings, isAboutSecurity)
}

/** With no `security.protocol`, Java and librdkafka connect in plaintext, whatever else is set. */
export function refuseMissingProtocol(settings: Settings): void {
  if (settings.has('security.protocol')) return
  const given = [...settings.notIgnored()].filter(([name, value]) => value !== '' && isAboutSecurity(name))
  const signs = given.length > 0 ? describeNames(given.map(([name]) => name)) : undefined
  if (signs === undefined && !SECURE_SCHEME.test(String(settings.peek('bootstrap.servers')))) return
  throw missingSetting(
    'security.protocol',
    `the connection would be plaintext in spite of ${signs ?? "the scheme of a broker's address"}; set it to SSL, SASL_SSL, SASL_PLAINTEXT or PLAINTEXT`,
  )
}

export function refuseIgnoredByClient(settings: Settings): void {
  refuseMisspelt(settings, (key) => CONSUMER_KEYS.includes(key))
  for (const [name, value] of settings.notIgnored()) {
    const { reason, harmless = '' } = UNSUPPORTED.get(name) ?? UNSUPPORTED.get(name.replace(/^topic\./, '')) ?? {}
    const text = typeof value === 'string' || Array.isArray(value) ? String(value).trim().toLowerCase() : undefined
    if (reason !== undefined && text !== '' && text !== harmless)
      throw badSetting(name, undefined, `${reason}; remove it, or call ignore() for it`)
  }
}

/** Call it once the options of a connection have been read. */
export function unusedSecurityWarning(settings: Settings): string | undefined {
  const unused = [settings, settings.nested ?? []].flat().flatMap((values) => {
    const given = values.notIgnored()
    return values.unused().filter((name) => given.get(name) !== '' && isAboutSecurity(name))
  })
  const protocol = String(settings.peek('security.protocol')).toUpperCase()
  const lacking = ['SSL', 'SASL'].filter((layer) => !protocol.includes(layer))
  const isCause = lacking.some((layer) => unused.join().toUpperCase().includes(layer))
  const cause = isCause ? `. The connection does not use ${lacking.join(' or ')}, which security.protocol turns on` : ''
  return unused.length > 0 ? `These security settings have no effect: ${describeNames(unused)}${cause}` : undefined
}
