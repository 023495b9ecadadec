// What becomes of each key of a broker's file that the mock does not apply: it is listed, or the file is refused.

import { nearest } from '../../codec/describe.js'
import { listOf } from '../../config/settings/definition.js'
import { ConfigError } from '../../config/settings/errors.js'
import { HIDDEN, printableName } from '../../config/settings/key-names.js'
import { BROKER_CONFIG_DEF } from '../configs/config-defs.js'
import { definitionOf, type BrokerFile, type IgnoredProperty } from './broker-file.js'
import { prefixOf } from './listener-security.js'

type IsStricter = (value: string, kafkaDefault: string) => boolean

const isChanged: IsStricter = (value, kafkaDefault) => value !== '' && value !== kafkaDefault
const isLower: IsStricter = (value, kafkaDefault) => !(Number(value) >= Number(kafkaDefault))

/** With these a broker refuses what the mock would take. Each has what the mock lacks, and the values that matter. */
const STRICTER: readonly [keys: RegExp, lack: string, isStricter: IsStricter][] = [
  [/^(alter\.config|create\.topic)\.policy\.class\.name$/, 'runs no Java class', isChanged],
  [/^(client\.quota\.callback|principal\.builder|ssl\.engine\.factory)\.class$/, 'runs no Java class', isChanged],
  [/^sasl\.(server\.callback\.handler|oauthbearer\.jwt\.validator)\.class$/, 'runs no Java class', isChanged],
  [/^(security\.providers|ssl\.provider|ssl\.trustmanager\.algorithm)$/, "has only Node's TLS", isChanged],
  [/^sasl\.oauthbearer\.(jwks\.endpoint\.url|expected\.(audience|issuer))$/, 'verifies no signed token', isChanged],
  [/^max\.connection(s|s\.per\.ip|\.creation\.rate)$/, 'does not limit connections', isLower],
  [/^max\.connections\.per\.ip\.overrides$/, 'does not limit connections', isChanged],
  [/^sasl\.server\.max\.receive\.size$/, 'takes logins of up to 512 KiB', isLower],
  [/^cordoned\.log\.dirs$/, 'puts partitions on every broker', isChanged],
  [
    /^group\.coordinator\.rebalance\.protocols$/,
    'serves the consumer protocol',
    (value) => !listOf(value)!.includes('consumer'),
  ],
  // Kafka 3.9 has these, and Kafka 4 does not.
  [/^group\.share\.enable$/, 'serves share groups', (value) => value.toLowerCase() !== 'true'],
  [/^group\.share\.max\.groups$/, 'does not limit share groups', () => true],
  [
    /^log\.message\.timestamp\.difference\.max\.ms$/,
    'has only log.message.timestamp.before.max.ms and after.max.ms',
    isLower,
  ],
  [/^log\.message\.format\.version$/, 'stores every batch with magic 2', (value) => /^0\.(8|9|10)\b/.test(value)],
  [
    /^inter\.broker\.protocol\.version$/,
    'takes its APIs from the option versions',
    (value) => /^([01]\.|2\.0)/.test(value),
  ],
]

/** A key that starts with one of these words, and that neither the mock nor `STRICTER` takes, refuses no client. */
const HARMLESS: Readonly<Record<string, string>> = {
  'the mock has no controllers, and its brokers need no network between them': `
    add.partitions.to.txn.retry alter.config.policy.kraft broker.heartbeat broker.id.generation broker.session
    control.plane controlled.shutdown controller.performance controller.quorum controller.socket early.start.listeners
    eligible.leader.replicas initial.broker.registration inter.broker.listener.name internal.metadata metadata.log
    metadata.max num.replica password.encoder replica.fetch replica.high.watermark replica.lag replica.socket
    replication.quota request.timeout.ms reserved.broker.max.id sasl.mechanism.controller sasl.mechanism.inter
    security.inter.broker server.max.startup socket.connection.setup zookeeper`,
  'the mock logs in nowhere itself': `
    sasl.client sasl.login sasl.oauthbearer.assertion sasl.oauthbearer.client sasl.oauthbearer.jwt.retriever
    sasl.oauthbearer.token ssl.endpoint.identification ssl.protocol`,
  'the mock has no disk': `
    alter.log.dirs compression.gzip compression.lz4 compression.zstd log.cleaner.dedupe log.cleaner.io
    log.cleaner.min.cleanable log.cleaner.threads log.dir.failure log.flush log.index log.initial log.preallocate
    log.roll.jitter log.segment.delete offsets.load offsets.topic.compression share.coordinator.cold
    share.coordinator.load share.coordinator.snapshot share.coordinator.state.topic.compression
    share.coordinator.state.topic.prune transaction.state.log.load`,
  'it tunes threads, buffers or delays that the mock does not have': `
    background.threads connection.failed.authentication delete.records.purgatory fetch.purgatory
    group.consumer.assignor.offload group.consumer.regex group.coordinator.append group.coordinator.background
    group.coordinator.cached group.coordinator.new group.coordinator.threads group.share.assignor.offload
    group.share.initialize max.incremental num.io num.network num.recovery offsets.commit producer.purgatory
    queued.max share.coordinator.append share.coordinator.cached share.coordinator.threads share.coordinator.write
    share.fetch.purgatory socket.listen socket.receive socket.send ssl.keymanager ssl.secure.random transaction.abort
    transaction.remove unclean.leader.election.interval`,
  'the mock has no such feature': `
    auto.include.jmx auto.leader.rebalance delegation.token errors.deadletterqueue follower.fetch group.share.assignors
    group.share.dlq group.share.persister group.streams kafka.metrics leader.imbalance log.local.retention
    log.message.downconversion log.remote metric.reporters metrics remote replica.selector sasl.kerberos
    sasl.oauthbearer.allow sasl.oauthbearer.clock sasl.oauthbearer.jwks sasl.oauthbearer.scope sasl.oauthbearer.sub
    ssl.allow telemetry transaction.partition.verification transaction.two.phase unstable`,
  'no listener reads it': `
    connections.max.reauth.ms sasl.enabled.mechanisms sasl.jaas.config ssl.cipher.suites ssl.client.auth
    ssl.enabled.protocols ssl.key.password ssl.keystore ssl.principal.mapping.rules ssl.truststore`,
  'no value that the mock reads refers to it': 'config.providers',
  'authorizer.class.name is not set': 'allow.everyone.if.no.acl.found super.users',
}

/** Kafka's tables lack these, since the authorizer reads them. */
const AUTHORIZER_KEYS = ['super.users', 'allow.everyone.if.no.acl.found']

export const isBrokerKey = (name: string): boolean =>
  definitionOf(name) !== undefined || AUTHORIZER_KEYS.includes(name) || name.startsWith('config.providers.')

function unknown(key: string, prefix: string, value: string): IgnoredProperty {
  // That is how a container's environment spells a key.
  const dotted = key
    .slice(prefix.length)
    .replace(/^KAFKA_(CFG_)?/, '')
    .replace(/[_-]/g, '.')
  const meant = nearest(dotted, [...Object.keys(BROKER_CONFIG_DEF), ...AUTHORIZER_KEYS])
  if (meant !== undefined) return { key, reason: `Kafka has no such key; did you mean ${prefix}${meant}?` }
  // A password that has slipped onto a line of its own reads as a key.
  const mayBeSecret = value === '' || !key.includes('.')
  return { key: mayBeSecret ? HIDDEN : printableName(key), reason: 'Kafka has no such key' }
}

/** `name` is the key without the prefix of a listener or a mechanism. */
function reasonFor(file: BrokerFile, key: string, name: string): string | undefined {
  const [, lack, isStricter] = STRICTER.find(([keys]) => keys.test(name)) ?? []
  if (isStricter?.(file.get(key)!, definitionOf(name)?.default ?? ''))
    throw new ConfigError(`${key} is refused: the mock ${lack}, so it would be less strict than this broker`, key)
  if (isStricter) return 'with this value the broker is no stricter than the mock'
  // A reference may be to something that only the real broker has.
  if (!file.written.get(key)!.includes('${')) file.get(key)
  const isUnder = (start: string): boolean => `${name}.`.startsWith(`${start}.`)
  return Object.keys(HARMLESS).find((reason) => HARMLESS[reason].trim().split(/\s+/).some(isUnder))
}

/** Call it once all that applies has been read. It throws for a key without which the mock would be less strict. */
export function unappliedKeysOf(file: BrokerFile, listenerNames: readonly string[]): IgnoredProperty[] {
  // The longest comes first, since a name may have dots.
  const prefixes = listenerNames.map(prefixOf).sort((a, b) => b.length - a.length)
  return file.unused.map((key) => {
    const served = prefixes.find((prefix) => key.startsWith(prefix))
    const ofListener = served ?? /^listener\.name\.[^.]+\./.exec(key)?.[0] ?? ''
    const rest = key.slice(ofListener.length)
    const name = isBrokerKey(rest) ? rest : rest.replace(/^[\w-]+\.(?=sasl\.|connections\.)/, '')
    if (!isBrokerKey(name)) return unknown(key, key.slice(0, key.length - name.length), file.written.get(key)!)
    if (ofListener !== '' && served === undefined)
      return { key: printableName(key), reason: 'clients have no listener of that name, in lower case' }
    const reason = reasonFor(file, key, name) ?? (name === key ? undefined : 'no listener reads it')
    // A key of a later Kafka is refused until it has a rule here.
    if (reason === undefined) throw new ConfigError(`${key} is refused: the mock has no rule for it`, key)
    return { key: printableName(key), reason }
  })
}
