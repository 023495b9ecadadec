// Every key that ConsumerConfig knows. The manual's table is made from these.

import {
  atLeast,
  between,
  inAnyCase,
  instanceId,
  notEmpty,
  offsetReset,
  oneOf,
  onlyForShareConsumers,
  servers,
  storeType,
  tokenUrl,
} from './checks.js'
import * as named from './constants.js'
import type { Definition } from './definition.js'

const ASSIGNORS = 'org.apache.kafka.clients.consumer'

export const KEYS = {
  [named.BOOTSTRAP_SERVERS_CONFIG]: {
    type: 'list',
    check: servers,
    effect: 'Required. `host:port` or `[v6]:port`, with commas between',
  },
  [named.CLIENT_DNS_LOOKUP_CONFIG]: {
    type: 'string',
    default: 'use_all_dns_ips',
    check: oneOf('use_all_dns_ips', 'resolve_canonical_bootstrap_servers_only'),
    effect: '`resolve_canonical_bootstrap_servers_only` looks up the canonical names of the seeds',
  },
  [named.BOOTSTRAP_RESOLVE_TIMEOUT_MS_CONFIG]: {
    type: 'long',
    default: named.DEFAULT_BOOTSTRAP_RESOLVE_TIMEOUT_MS,
    check: atLeast(0),
    effect: 'How long to retry if no seed resolves. At 0, `connect` fails at once',
  },
  [named.CLIENT_ID_CONFIG]: {
    type: 'string',
    default: '',
    effect: 'In each header. If empty, `consumer-<group>-<instance id or counter>`',
  },
  [named.CLIENT_RACK_CONFIG]: {
    type: 'string',
    default: named.DEFAULT_CLIENT_RACK,
    effect: 'Sent in Fetch. A subscription follows the replica that the leader then prefers',
  },
  [named.GROUP_ID_CONFIG]: {
    type: 'string',
    check: notEmpty,
    effect: 'Whose offsets a subscription with no offset reads and commits',
  },
  [named.GROUP_INSTANCE_ID_CONFIG]: {
    type: 'string',
    check: instanceId,
    effect: 'Makes a member static, in JoinGroup and ConsumerGroupHeartbeat',
  },
  [named.GROUP_PROTOCOL_CONFIG]: {
    type: 'string',
    default: named.DEFAULT_GROUP_PROTOCOL,
    check: inAnyCase('classic', 'consumer'),
    effect: 'Which of the two `group()` describes',
  },
  [named.GROUP_REMOTE_ASSIGNOR_CONFIG]: {
    type: 'string',
    default: named.DEFAULT_GROUP_REMOTE_ASSIGNOR,
    effect: 'The assignor in ConsumerGroupHeartbeat. Refused under `classic`',
  },
  [named.PARTITION_ASSIGNMENT_STRATEGY_CONFIG]: {
    type: 'list',
    default: [`${ASSIGNORS}.RangeAssignor`, `${ASSIGNORS}.CooperativeStickyAssignor`],
    effect: 'The protocols of JoinGroup. Refused under `consumer`',
  },
  [named.SESSION_TIMEOUT_MS_CONFIG]: {
    type: 'int',
    default: 45_000,
    check: atLeast(0),
    effect: 'In JoinGroup. Refused under `consumer`',
  },
  [named.HEARTBEAT_INTERVAL_MS_CONFIG]: {
    type: 'int',
    default: 3000,
    check: atLeast(0),
    effect: 'The pace for your own loop of heartbeats. Refused under `consumer`',
  },
  [named.MAX_POLL_INTERVAL_MS_CONFIG]: {
    type: 'int',
    default: 300_000,
    check: atLeast(1),
    effect: 'The rebalance timeout of both protocols',
  },
  [named.ENABLE_AUTO_COMMIT_CONFIG]: {
    type: 'boolean',
    default: true,
    effect: 'Whether a subscription with a group commits by itself',
  },
  [named.AUTO_COMMIT_INTERVAL_MS_CONFIG]: {
    type: 'int',
    default: 5000,
    check: atLeast(0),
    effect: 'The time between those commits',
  },
  [named.AUTO_OFFSET_RESET_CONFIG]: {
    type: 'string',
    default: 'latest',
    check: offsetReset,
    effect: 'Where to start: `earliest`, `latest`, `none` or such as `by_duration:PT6M`',
  },
  [named.FETCH_MIN_BYTES_CONFIG]: {
    type: 'int',
    default: named.DEFAULT_FETCH_MIN_BYTES,
    check: atLeast(0),
    effect: 'In Fetch',
  },
  [named.FETCH_MAX_BYTES_CONFIG]: {
    type: 'int',
    default: named.DEFAULT_FETCH_MAX_BYTES,
    check: atLeast(0),
    effect: 'In Fetch, for the whole response',
  },
  [named.FETCH_MAX_WAIT_MS_CONFIG]: {
    type: 'int',
    default: named.DEFAULT_FETCH_MAX_WAIT_MS,
    check: atLeast(0),
    effect: 'In Fetch',
  },
  [named.MAX_PARTITION_FETCH_BYTES_CONFIG]: {
    type: 'int',
    default: named.DEFAULT_MAX_PARTITION_FETCH_BYTES,
    check: atLeast(0),
    effect: 'In Fetch, for each partition',
  },
  [named.MAX_POLL_RECORDS_CONFIG]: {
    type: 'int',
    default: named.DEFAULT_MAX_POLL_RECORDS,
    check: atLeast(1),
    effect: 'The most that `subscribeBatches` gives at a time',
  },
  [named.ISOLATION_LEVEL_CONFIG]: {
    type: 'string',
    default: named.DEFAULT_ISOLATION_LEVEL,
    check: oneOf('read_committed', 'read_uncommitted'),
    effect: 'In Fetch and ListOffsets, and whether aborted records are hidden',
  },
  [named.CHECK_CRCS_CONFIG]: { type: 'boolean', default: true, effect: "Whether a batch's checksum is verified" },
  [named.EXCLUDE_INTERNAL_TOPICS_CONFIG]: {
    type: 'boolean',
    default: named.DEFAULT_EXCLUDE_INTERNAL_TOPICS,
    effect: "`leaders` leaves out Kafka's own topics",
  },
  [named.ALLOW_AUTO_CREATE_TOPICS_CONFIG]: {
    type: 'boolean',
    default: named.DEFAULT_ALLOW_AUTO_CREATE_TOPICS,
    effect: "A subscription's lookup may create its topic",
  },
  [named.METADATA_MAX_AGE_CONFIG]: {
    type: 'long',
    default: 300_000,
    check: atLeast(0),
    effect: 'How long a leader, or a preferred replica, is remembered',
  },
  [named.REQUEST_TIMEOUT_MS_CONFIG]: {
    type: 'int',
    default: 30_000,
    check: atLeast(0),
    effect: "For each response, on top of the request's own wait",
  },
  [named.DEFAULT_API_TIMEOUT_MS_CONFIG]: {
    type: 'int',
    default: 60_000,
    check: atLeast(0),
    effect: 'For each call, with its retries',
  },
  [named.CONNECTIONS_MAX_IDLE_MS_CONFIG]: {
    type: 'long',
    default: 540_000,
    effect: 'An unused connection is closed after this long, or never if it is negative',
  },
  [named.SOCKET_CONNECTION_SETUP_TIMEOUT_MS_CONFIG]: {
    type: 'long',
    default: named.DEFAULT_SOCKET_CONNECTION_SETUP_TIMEOUT_MS,
    check: atLeast(0),
    effect: 'For a dial. It doubles with each failure, with 20% of jitter',
  },
  [named.SOCKET_CONNECTION_SETUP_TIMEOUT_MAX_MS_CONFIG]: {
    type: 'long',
    default: named.DEFAULT_SOCKET_CONNECTION_SETUP_TIMEOUT_MAX_MS,
    check: atLeast(0),
    effect: 'Where that doubling stops',
  },
  [named.RECONNECT_BACKOFF_MS_CONFIG]: {
    type: 'long',
    default: 50,
    check: atLeast(0),
    effect: 'Before a broker that failed is dialed again. It doubles likewise',
  },
  [named.RECONNECT_BACKOFF_MAX_MS_CONFIG]: {
    type: 'long',
    default: 1000,
    check: atLeast(0),
    effect: 'Where that doubling stops',
  },
  [named.RETRY_BACKOFF_MS_CONFIG]: {
    type: 'long',
    default: named.DEFAULT_RETRY_BACKOFF_MS,
    check: atLeast(0),
    effect: 'Before a request is tried again. It doubles likewise',
  },
  [named.RETRY_BACKOFF_MAX_MS_CONFIG]: {
    type: 'long',
    default: named.DEFAULT_RETRY_BACKOFF_MAX_MS,
    check: atLeast(0),
    effect: 'Where that doubling stops, except in a subscription',
  },
  [named.SEND_BUFFER_CONFIG]: {
    type: 'int',
    default: 131_072,
    check: atLeast(-1),
    effect: "Handed to your own dialer. Node's sockets have no setter",
  },
  [named.RECEIVE_BUFFER_CONFIG]: {
    type: 'int',
    default: 65_536,
    check: atLeast(-1),
    effect: 'Handed to your own dialer',
  },
  [named.METRICS_SAMPLE_WINDOW_MS_CONFIG]: {
    type: 'long',
    default: 30_000,
    check: atLeast(0),
    effect: 'Between `stats` events',
  },
  [named.METRICS_NUM_SAMPLES_CONFIG]: {
    type: 'int',
    default: 2,
    check: atLeast(1),
    effect: 'How many of those windows a rate covers',
  },
  [named.METRICS_RECORDING_LEVEL_CONFIG]: {
    type: 'string',
    default: 'INFO',
    check: oneOf('INFO', 'DEBUG', 'TRACE'),
    effect: "Above `INFO`, the stats also have each broker's rates",
  },
  [named.SHARE_ACKNOWLEDGEMENT_MODE_CONFIG]: {
    type: 'string',
    default: 'implicit',
    check: onlyForShareConsumers,
    effect: 'Refused when set',
  },
  [named.SHARE_ACQUIRE_MODE_CONFIG]: {
    type: 'string',
    default: named.DEFAULT_SHARE_ACQUIRE_MODE,
    check: onlyForShareConsumers,
    effect: 'Refused when set',
  },
  [named.SECURITY_PROTOCOL_CONFIG]: {
    type: 'string',
    default: named.DEFAULT_SECURITY_PROTOCOL,
    check: inAnyCase('PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL'),
    effect: 'Turns on TLS, SASL or both',
  },
  [named.SASL_MECHANISM]: {
    type: 'string',
    default: named.DEFAULT_SASL_MECHANISM,
    effect: '`PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512`, `OAUTHBEARER` or `AWS_MSK_IAM`',
  },
  [named.SASL_JAAS_CONFIG]: { type: 'password', effect: "The mechanism's credentials" },
  'sasl.login.callback.handler.class': {
    type: 'string',
    effect: "Kafka's, Strimzi's and AWS's handlers are known",
  },
  'sasl.client.callback.handler.class': {
    type: 'string',
    effect: "AWS's handlers are known",
  },
  'sasl.oauthbearer.jwt.retriever.class': {
    type: 'string',
    default: 'org.apache.kafka.common.security.oauthbearer.DefaultJwtRetriever',
    effect: "Kafka's `JwtBearerJwtRetriever` chooses the jwt-bearer grant.",
  },
  [named.SASL_OAUTHBEARER_TOKEN_ENDPOINT_URL]: {
    type: 'string',
    check: tokenUrl,
    effect: 'An endpoint or a `file:`. With none, tokens are unsigned',
  },
  [named.SASL_OAUTHBEARER_CLIENT_CREDENTIALS_CLIENT_ID]: {
    type: 'string',
    effect: 'For that endpoint, in place of the JAAS option `clientId`',
  },
  [named.SASL_OAUTHBEARER_CLIENT_CREDENTIALS_CLIENT_SECRET]: {
    type: 'password',
    effect: 'In place of the JAAS option `clientSecret`',
  },
  [named.SASL_OAUTHBEARER_SCOPE]: { type: 'string', effect: 'In place of the JAAS option `scope`' },
  'sasl.oauthbearer.header.urlencode': {
    type: 'boolean',
    default: false,
    effect: 'Whether to URL-encode the client id, the secret and the scope',
  },
  'sasl.oauthbearer.assertion.file': {
    type: 'string',
    effect: 'A file with a signed JWT, sent in place of the secret',
  },
  'sasl.oauthbearer.assertion.private.key.file': { type: 'string', effect: 'A PEM key that signs each assertion' },
  'sasl.oauthbearer.assertion.private.key.passphrase': { type: 'password', effect: 'Opens that key' },
  'sasl.oauthbearer.assertion.algorithm': {
    type: 'string',
    default: 'RS256',
    check: inAnyCase('ES256', 'RS256'),
    effect: '`RS256` or `ES256`',
  },
  'sasl.oauthbearer.assertion.claim.iss': { type: 'string', effect: "The assertion's issuer" },
  'sasl.oauthbearer.assertion.claim.sub': { type: 'string', effect: 'Its subject' },
  'sasl.oauthbearer.assertion.claim.aud': { type: 'string', effect: 'Its audience' },
  'sasl.oauthbearer.assertion.claim.exp.seconds': {
    type: 'int',
    default: 300,
    check: between(0, 86_400),
    effect: 'How long it is valid',
  },
  'sasl.oauthbearer.assertion.claim.nbf.seconds': {
    type: 'int',
    default: 60,
    check: between(0, 3600),
    effect: 'How far in the past its validity starts',
  },
  'sasl.oauthbearer.assertion.claim.jti.include': {
    type: 'boolean',
    default: false,
    effect: 'Gives each assertion a random id',
  },
  'sasl.oauthbearer.assertion.template.file': {
    type: 'string',
    effect: 'A JSON file whose `header` and `payload` are added to it',
  },
  [named.SASL_LOGIN_CONNECT_TIMEOUT_MS]: {
    type: 'int',
    effect: 'For connecting to the endpoint. Unset is 10 s, and 0 is no limit',
  },
  [named.SASL_LOGIN_READ_TIMEOUT_MS]: { type: 'int', effect: "For the endpoint's whole answer, likewise" },
  [named.SASL_LOGIN_RETRY_BACKOFF_MS]: {
    type: 'long',
    default: 100,
    effect: 'Before the endpoint is asked again. It doubles with each failure',
  },
  [named.SASL_LOGIN_RETRY_BACKOFF_MAX_MS]: { type: 'long', default: 10_000, effect: 'How long those retries go on' },
  [named.SASL_LOGIN_REFRESH_WINDOW_FACTOR]: {
    type: 'double',
    default: 0.8,
    check: between(0.5, 1),
    effect: "The part of a token's lifetime after which it is refreshed",
  },
  [named.SASL_LOGIN_REFRESH_WINDOW_JITTER]: {
    type: 'double',
    default: 0.05,
    check: between(0, 0.25),
    effect: 'The most that is added to that part at random',
  },
  [named.SASL_LOGIN_REFRESH_MIN_PERIOD_SECONDS]: {
    type: 'short',
    default: 60,
    check: between(0, 900),
    effect: 'The least time before a refresh',
  },
  [named.SASL_LOGIN_REFRESH_BUFFER_SECONDS]: {
    type: 'short',
    default: 300,
    check: between(0, 3600),
    effect: 'The least time from a refresh to the expiry, if the lifetime allows',
  },
  [named.SSL_TRUSTSTORE_LOCATION_CONFIG]: {
    type: 'string',
    effect: "A PEM, JKS or PKCS12 file of the certificates to trust, in place of Node's",
  },
  [named.SSL_TRUSTSTORE_CERTIFICATES_CONFIG]: { type: 'password', effect: 'The same, inline' },
  [named.SSL_TRUSTSTORE_TYPE_CONFIG]: {
    type: 'string',
    default: named.DEFAULT_SSL_TRUSTSTORE_TYPE,
    check: storeType,
    effect: "Only checked: the file's content tells its format",
  },
  [named.SSL_KEYSTORE_LOCATION_CONFIG]: {
    type: 'string',
    effect: "A PEM, JKS or PKCS12 file with the client's key and certificate",
  },
  [named.SSL_KEYSTORE_KEY_CONFIG]: { type: 'password', effect: 'The key, as inline PEM' },
  [named.SSL_KEYSTORE_CERTIFICATE_CHAIN_CONFIG]: { type: 'password', effect: 'Its certificates, as inline PEM' },
  [named.SSL_KEYSTORE_TYPE_CONFIG]: {
    type: 'string',
    default: named.DEFAULT_SSL_KEYSTORE_TYPE,
    check: storeType,
    effect: "Only checked: the file's content tells its format",
  },
  [named.SSL_KEYSTORE_PASSWORD_CONFIG]: { type: 'password', effect: 'Opens a JKS or PKCS12 keystore' },
  [named.SSL_KEY_PASSWORD_CONFIG]: {
    type: 'password',
    effect: 'Opens an encrypted PEM key, or a key with its own password in a keystore',
  },
  [named.SSL_ENDPOINT_IDENTIFICATION_ALGORITHM_CONFIG]: {
    type: 'string',
    default: named.DEFAULT_SSL_ENDPOINT_IDENTIFICATION_ALGORITHM,
    check: inAnyCase('https', ''),
    effect: "Empty skips the check of the broker's name, and no other",
  },
  [named.SSL_ENABLED_PROTOCOLS_CONFIG]: {
    type: 'list',
    default: ['TLSv1.2', 'TLSv1.3'],
    effect: 'The oldest and the newest TLS to speak',
  },
  [named.SSL_PROTOCOL_CONFIG]: {
    type: 'string',
    default: named.DEFAULT_SSL_PROTOCOL,
    effect: '`TLSv1.2` rules out 1.3',
  },
} satisfies Record<string, Definition>

export type Key = keyof typeof KEYS

export function isKey(name: string): name is Key {
  return Object.hasOwn(KEYS, name)
}
