// Every key that ConsumerConfig knows, with its type, default and check. `npm run gen:docs` lists them in docs/config.md.

import { parseServers } from '../../common/address.js'
import * as java from './constants.js'
import type { Check, Definition } from './definition.js'
import { parseOffsetReset } from './offset-reset.js'

export const JWT_BEARER_GRANT = 'urn:ietf:params:oauth:grant-type:jwt-bearer'
const ASSIGNORS = 'org.apache.kafka.clients.consumer'

const requires =
  (rule: string, holds: (text: string) => boolean): Check =>
  (value) =>
    holds(String(value)) ? undefined : rule

const listed = (words: string[]): string => words.map((word) => word || 'empty').join(', ')

const atLeast = (least: number): Check => requires(`it must be at least ${least}`, (text) => Number(text) >= least)

const between = (least: number, most: number): Check =>
  requires(`it must be from ${least} to ${most}`, (text) => Number(text) >= least && Number(text) <= most)

const oneOf = (...words: string[]): Check =>
  requires(`it must be one of ${listed(words)}`, (text) => words.includes(text))

const inAnyCase = (...words: string[]): Check =>
  requires(`it must be one of ${listed(words)}`, (text) =>
    words.some((word) => word.toLowerCase() === text.toLowerCase()),
  )

const notEmpty = requires('it must not be empty', (text) => text !== '')

const instanceId = requires('it must be 1 to 249 letters, digits, dots, dashes or underscores', (text) =>
  /^(?!\.\.?$)[\w.-]{1,249}$/.test(text),
)

const offsetReset = requires(
  'it must be earliest, latest, none, or by_duration: and an ISO 8601 duration in days to seconds that is not negative, such as PT6M',
  (text) => parseOffsetReset(text) !== undefined,
)

const storeType = inAnyCase('PEM', 'PKCS12', 'JKS', 'JCEKS')

const tokenUrl = requires(
  'it must be an https, http or file URL',
  (text) => /^(https?|file):/i.test(text) && URL.canParse(text),
)

const onlyForShareConsumers: Check = () => 'only a share consumer takes this setting'

const servers: Check = (value) => {
  try {
    parseServers('', value as string[])
    return undefined
  } catch {
    return 'it must list brokers as host:port or [IPv6]:port, with commas between'
  }
}

export const JAVA_KEYS = {
  'bootstrap.servers': { type: 'list', check: servers },
  'client.dns.lookup': {
    type: 'string',
    default: 'use_all_dns_ips',
    check: oneOf('use_all_dns_ips', 'resolve_canonical_bootstrap_servers_only'),
  },
  'bootstrap.resolve.timeout.ms': {
    type: 'long',
    default: java.DEFAULT_BOOTSTRAP_RESOLVE_TIMEOUT_MS,
    check: atLeast(0),
  },
  'client.id': { type: 'string', default: '' },
  'client.rack': { type: 'string', default: java.DEFAULT_CLIENT_RACK },
  'group.id': { type: 'string', check: notEmpty },
  'group.instance.id': { type: 'string', check: instanceId },
  'group.protocol': { type: 'string', default: java.DEFAULT_GROUP_PROTOCOL, check: inAnyCase('classic', 'consumer') },
  'group.remote.assignor': { type: 'string', default: java.DEFAULT_GROUP_REMOTE_ASSIGNOR },
  'partition.assignment.strategy': {
    type: 'list',
    default: [`${ASSIGNORS}.RangeAssignor`, `${ASSIGNORS}.CooperativeStickyAssignor`],
  },
  'session.timeout.ms': { type: 'int', default: 45_000, check: atLeast(0) },
  'heartbeat.interval.ms': { type: 'int', default: 3000, check: atLeast(0) },
  'max.poll.interval.ms': { type: 'int', default: 300_000, check: atLeast(1) },
  'enable.auto.commit': { type: 'boolean', default: true },
  'auto.commit.interval.ms': { type: 'int', default: 5000, check: atLeast(0) },
  'auto.offset.reset': { type: 'string', default: 'latest', check: offsetReset },
  'fetch.min.bytes': { type: 'int', default: java.DEFAULT_FETCH_MIN_BYTES, check: atLeast(0) },
  'fetch.max.bytes': { type: 'int', default: java.DEFAULT_FETCH_MAX_BYTES, check: atLeast(0) },
  'fetch.max.wait.ms': { type: 'int', default: java.DEFAULT_FETCH_MAX_WAIT_MS, check: atLeast(0) },
  'max.partition.fetch.bytes': { type: 'int', default: java.DEFAULT_MAX_PARTITION_FETCH_BYTES, check: atLeast(0) },
  'max.poll.records': { type: 'int', default: java.DEFAULT_MAX_POLL_RECORDS, check: atLeast(1) },
  'isolation.level': {
    type: 'string',
    default: java.DEFAULT_ISOLATION_LEVEL,
    check: oneOf('read_committed', 'read_uncommitted'),
  },
  'check.crcs': { type: 'boolean', default: true },
  'exclude.internal.topics': { type: 'boolean', default: java.DEFAULT_EXCLUDE_INTERNAL_TOPICS },
  'allow.auto.create.topics': { type: 'boolean', default: java.DEFAULT_ALLOW_AUTO_CREATE_TOPICS },
  'metadata.max.age.ms': { type: 'long', default: 300_000, check: atLeast(0) },
  'request.timeout.ms': { type: 'int', default: 30_000, check: atLeast(0) },
  'default.api.timeout.ms': { type: 'int', default: 60_000, check: atLeast(0) },
  'connections.max.idle.ms': { type: 'long', default: 540_000 },
  'socket.connection.setup.timeout.ms': {
    type: 'long',
    default: java.DEFAULT_SOCKET_CONNECTION_SETUP_TIMEOUT_MS,
    check: atLeast(0),
  },
  'socket.connection.setup.timeout.max.ms': {
    type: 'long',
    default: java.DEFAULT_SOCKET_CONNECTION_SETUP_TIMEOUT_MAX_MS,
    check: atLeast(0),
  },
  'reconnect.backoff.ms': { type: 'long', default: 50, check: atLeast(0) },
  'reconnect.backoff.max.ms': { type: 'long', default: 1000, check: atLeast(0) },
  'retry.backoff.ms': { type: 'long', default: java.DEFAULT_RETRY_BACKOFF_MS, check: atLeast(0) },
  'retry.backoff.max.ms': { type: 'long', default: java.DEFAULT_RETRY_BACKOFF_MAX_MS, check: atLeast(0) },
  'send.buffer.bytes': { type: 'int', default: 131_072, check: atLeast(-1) },
  'receive.buffer.bytes': { type: 'int', default: 65_536, check: atLeast(-1) },
  'metrics.sample.window.ms': { type: 'long', default: 30_000, check: atLeast(0) },
  'metrics.num.samples': { type: 'int', default: 2, check: atLeast(1) },
  'metrics.recording.level': { type: 'string', default: 'INFO', check: oneOf('INFO', 'DEBUG', 'TRACE') },
  'share.acknowledgement.mode': { type: 'string', default: 'implicit', check: onlyForShareConsumers },
  'share.acquire.mode': { type: 'string', default: java.DEFAULT_SHARE_ACQUIRE_MODE, check: onlyForShareConsumers },
  'security.protocol': {
    type: 'string',
    default: java.DEFAULT_SECURITY_PROTOCOL,
    check: inAnyCase('PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL'),
  },
  'sasl.mechanism': { type: 'string', default: java.DEFAULT_SASL_MECHANISM },
  'sasl.jaas.config': { type: 'password' },
  'sasl.login.callback.handler.class': { type: 'string' },
  'sasl.client.callback.handler.class': { type: 'string' },
  'sasl.oauthbearer.jwt.retriever.class': {
    type: 'string',
    default: 'org.apache.kafka.common.security.oauthbearer.DefaultJwtRetriever',
  },
  'sasl.oauthbearer.token.endpoint.url': { type: 'string', check: tokenUrl },
  'sasl.oauthbearer.client.credentials.client.id': { type: 'string' },
  'sasl.oauthbearer.client.credentials.client.secret': { type: 'password' },
  'sasl.oauthbearer.scope': { type: 'string' },
  'sasl.oauthbearer.header.urlencode': { type: 'boolean', default: false },
  'sasl.oauthbearer.assertion.file': { type: 'string' },
  'sasl.oauthbearer.assertion.private.key.file': { type: 'string' },
  'sasl.oauthbearer.assertion.private.key.passphrase': { type: 'password' },
  'sasl.oauthbearer.assertion.algorithm': { type: 'string', default: 'RS256', check: inAnyCase('ES256', 'RS256') },
  'sasl.oauthbearer.assertion.claim.iss': { type: 'string' },
  'sasl.oauthbearer.assertion.claim.sub': { type: 'string' },
  'sasl.oauthbearer.assertion.claim.aud': { type: 'string' },
  'sasl.oauthbearer.assertion.claim.exp.seconds': { type: 'int', default: 300, check: between(0, 86_400) },
  'sasl.oauthbearer.assertion.claim.nbf.seconds': { type: 'int', default: 60, check: between(0, 3600) },
  'sasl.oauthbearer.assertion.claim.jti.include': { type: 'boolean', default: false },
  'sasl.oauthbearer.assertion.template.file': { type: 'string' },
  'sasl.login.connect.timeout.ms': { type: 'int' },
  'sasl.login.read.timeout.ms': { type: 'int' },
  'sasl.login.retry.backoff.ms': { type: 'long', default: 100 },
  'sasl.login.retry.backoff.max.ms': { type: 'long', default: 10_000 },
  'sasl.login.refresh.window.factor': { type: 'double', default: 0.8, check: between(0.5, 1) },
  'sasl.login.refresh.window.jitter': { type: 'double', default: 0.05, check: between(0, 0.25) },
  'sasl.login.refresh.min.period.seconds': { type: 'short', default: 60, check: between(0, 900) },
  'sasl.login.refresh.buffer.seconds': { type: 'short', default: 300, check: between(0, 3600) },
  'ssl.truststore.location': { type: 'string' },
  'ssl.truststore.certificates': { type: 'password' },
  'ssl.truststore.type': { type: 'string', default: java.DEFAULT_SSL_TRUSTSTORE_TYPE, check: storeType },
  'ssl.keystore.location': { type: 'string' },
  'ssl.keystore.key': { type: 'password' },
  'ssl.keystore.certificate.chain': { type: 'password' },
  'ssl.keystore.type': { type: 'string', default: java.DEFAULT_SSL_KEYSTORE_TYPE, check: storeType },
  'ssl.keystore.password': { type: 'password' },
  'ssl.key.password': { type: 'password' },
  'ssl.endpoint.identification.algorithm': {
    type: 'string',
    default: java.DEFAULT_SSL_ENDPOINT_IDENTIFICATION_ALGORITHM,
    check: inAnyCase('https', ''),
  },
  'ssl.enabled.protocols': { type: 'list', default: ['TLSv1.2', 'TLSv1.3'] },
  'ssl.protocol': { type: 'string', default: java.DEFAULT_SSL_PROTOCOL },
  'ssl.truststore.password': { type: 'password' },
  'ssl.cipher.suites': { type: 'list', default: '' },
} satisfies Record<string, Definition>

/** The keys of librdkafka for which Java has no exact equivalent. */
export const LIBRDKAFKA_KEYS = {
  'enable.auto.offset.store': { type: 'boolean', default: true },
  'auto.commit.enable': { type: 'boolean', default: true },
  'sasl.username': { type: 'password' },
  'sasl.password': { type: 'password' },
  'sasl.oauthbearer.method': { type: 'string', check: inAnyCase('default', 'oidc') },
  'sasl.oauthbearer.grant.type': { type: 'string', check: inAnyCase('client_credentials', JWT_BEARER_GRANT) },
  'sasl.oauthbearer.extensions': { type: 'password' },
  'enable.sasl.oauthbearer.unsecure.jwt': { type: 'boolean' },
  'sasl.oauthbearer.config': { type: 'password' },
  'https.ca.location': { type: 'string' },
  'https.ca.pem': { type: 'password' },
  'ssl.ca.location': { type: 'string' },
  'ssl.ca.pem': { type: 'password' },
  'ssl.certificate.location': { type: 'string' },
  'ssl.certificate.pem': { type: 'password' },
  'ssl.key.location': { type: 'string' },
  'ssl.key.pem': { type: 'password' },
  'ssl.crl.location': { type: 'string' },
  'ssl.curves.list': { type: 'string' },
  'ssl.sigalgs.list': { type: 'string' },
  'enable.ssl.certificate.verification': { type: 'boolean', default: true },
} satisfies Record<string, Definition>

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

export const DEFINITIONS = { ...JAVA_KEYS, ...LIBRDKAFKA_KEYS }

export type Key = keyof typeof DEFINITIONS

export const isKey = (name: string): name is Key => Object.hasOwn(DEFINITIONS, name)

export const javaKeyOf = (name: string): string => ALIASES.get(name) ?? name
