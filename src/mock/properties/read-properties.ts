// The option `properties`: a file for each broker, as that broker's listeners and the options that all share.

import { printable } from '../../codec/describe.js'
import { invalidValue } from '../../codec/errors.js'
import { checkArray, checkKeys, checkObject } from '../../codec/values.js'
import { ConfigError } from '../../config/settings/errors.js'
import { KAFKA_3_BROKER_CHANGES } from '../configs/config-defs.js'
import { hasEffect } from '../configs/effective.js'
import { protocolOf, type MockNode } from '../listeners.js'
import { isBeforeKafka4, type MockClusterOptions } from '../options.js'
import type { MockAclOptions } from '../security/authorizer.js'
import { BrokerFile, isPath, type BrokerProperties, type IgnoredProperty } from './broker-file.js'
import { listenersOf } from './listener-keys.js'
import { isBrokerKey, unappliedKeysOf } from './unapplied-keys.js'

/** The second is ZooKeeper's, which decides alike. */
const AUTHORIZERS = [
  'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
  'kafka.security.authorizer.AclAuthorizer',
]

interface BrokerOfFile {
  node: MockNode
  configs: Record<string, string>
  acls: MockAclOptions | undefined
  maxFrameBytes: number | undefined
  ignored: IgnoredProperty[]
}

function nodeIdOf(file: BrokerFile): number | undefined {
  const keys = ['node.id', 'broker.id']
  const [nodeId, otherId = nodeId] = keys.map((key) => Number(file.get(key) ?? -1)).filter((id) => id >= 0)
  if (nodeId !== otherId) throw file.invalid('broker.id', 'it differs from node.id')
  return nodeId
}

function aclsOf(file: BrokerFile): MockAclOptions | undefined {
  const authorizer = file.get('authorizer.class.name')
  if (!authorizer) return undefined
  if (!AUTHORIZERS.includes(authorizer))
    throw file.invalid('authorizer.class.name', `the mock runs no Java class, and decides as ${AUTHORIZERS[0]} does`)
  const principals = (file.get('super.users') ?? '').split(';').map((principal) => principal.trim())
  if (principals.some((principal) => principal !== '' && !principal.includes(':')))
    throw file.invalid('super.users', 'each must be a principal such as User:admin, with semicolons between them')
  return {
    // Without a principal builder, every client's type is User.
    superUsers: principals.filter((principal) => principal.startsWith('User:')).sort(),
    allowEveryoneIfNoAclFound: file.get('allow.everyone.if.no.acl.found')?.toLowerCase() === 'true',
  }
}

function configsOf(file: BrokerFile, options: MockClusterOptions): Record<string, string> {
  const configs: Record<string, string> = {}
  for (const key of [...file.written.keys()].filter(hasEffect)) {
    const value = file.get(key)!
    if (isBeforeKafka4(options) && KAFKA_3_BROKER_CHANGES[key] === null)
      file.ignored.push({ key, reason: 'Kafka 3 has no such key' })
    else configs[key] = value
  }
  return configs
}

function brokerOf(file: BrokerFile, options: MockClusterOptions, defaultNodeId: number): BrokerOfFile {
  // A file of another kind would otherwise start a broker that is open to all.
  if (![...file.written.keys()].some(isBrokerKey))
    throw new ConfigError("it has none of a broker's keys, such as listeners")
  const roles = file.list('process.roles')
  if (roles.length > 0 && !roles.includes('broker')) throw file.invalid('process.roles', 'it must include broker')
  const listeners = listenersOf(file, options)
  const node = { nodeId: nodeIdOf(file) ?? defaultNodeId, rack: file.get('broker.rack') || null, listeners }
  const configs = configsOf(file, options)
  const maxBytes = file.get('socket.request.max.bytes')
  if (Number(maxBytes) < 1) throw file.invalid('socket.request.max.bytes', 'it must be at least 1')
  const acls = aclsOf(file)
  const names = listeners.map(({ name }) => name)
  const ignored = [...file.ignored, ...unappliedKeysOf(file, names)]
  return { node, configs, acls, maxFrameBytes: maxBytes === undefined ? undefined : Number(maxBytes), ignored }
}

/** What the brokers cannot differ in, since they share their state. */
function sharedBy({ node, configs, acls, maxFrameBytes }: BrokerOfFile): Record<string, unknown> {
  return {
    ...configs,
    'log.dir': undefined,
    'log.dirs': undefined,
    'socket.request.max.bytes': maxFrameBytes,
    'the authorizer or its settings': JSON.stringify(acls),
    'the names or the protocols of their listeners': node.listeners
      .map(({ name, security }) => `${name}:${protocolOf(security)}`)
      .sort()
      .join(),
  }
}

function checkAgreement(brokers: readonly BrokerOfFile[]): void {
  const [first, ...others] = brokers.map(sharedBy)
  for (const other of others) {
    const key = Object.keys({ ...first, ...other }).find((each) => first[each] !== other[each])
    if (key !== undefined) throw new ConfigError(`the brokers' files differ in ${key}, and the mock has one for all`)
  }
  if (new Set(brokers.map(({ node }) => node.nodeId)).size < brokers.length)
    throw new ConfigError("two of the brokers' files have the same node.id", 'node.id')
}

function refuseRivals(options: MockClusterOptions): void {
  const rival = (['tls', 'clientAuth', 'firstNodeId'] as const).find((name) => options[name] !== undefined)
  if (rival !== undefined) throw invalidValue(rival, 'cannot be given with properties, since the file sets it')
  if (options.port) throw invalidValue('port', 'with properties it can only be 0, which takes free ports')
  if (options.sasl !== undefined) checkKeys('sasl', options.sasl, ['users', 'tokens'])
}

/** The other options go on top of the files, but super users add up. */
function withFile(options: MockClusterOptions, { configs, acls, maxFrameBytes }: BrokerOfFile): MockClusterOptions {
  const givenAcls = checkObject('acls', options.acls ?? {})
  const superUsers = [...(acls?.superUsers ?? []), ...checkArray('acls.superUsers', givenAcls.superUsers ?? [])]
  return {
    ...options,
    configs: { ...configs, ...checkObject('configs', options.configs ?? {}) },
    acls: (acls ?? options.acls) && { ...acls, ...givenAcls, superUsers },
    maxFrameBytes: options.maxFrameBytes ?? maxFrameBytes,
  }
}

export function readProperties(
  properties: BrokerProperties | readonly BrokerProperties[],
  options: MockClusterOptions,
): { nodes: MockNode[]; options: MockClusterOptions; ignored: IgnoredProperty[] } {
  refuseRivals(options)
  const sources = [properties].flat() as BrokerProperties[]
  if (sources.length === 0) throw invalidValue('properties', 'is empty')
  const brokers = sources.map((source, index) => {
    try {
      return brokerOf(new BrokerFile(source), options, index + 1)
    } catch (error) {
      if (!(error instanceof ConfigError) || !isPath(source)) throw error
      throw new ConfigError(`${printable(String(source))}: ${error.message}`, error.key)
    }
  })
  checkAgreement(brokers)
  const nodes = brokers.map(({ node }) => node).sort((a, b) => a.nodeId - b.nodeId)
  if (options.sasl !== undefined && !nodes[0].listeners.some(({ security }) => security.sasl))
    throw invalidValue('sasl', 'no listener of properties has SASL, so no client would have to log in')
  const ignored = brokers.flatMap((broker) => broker.ignored)
  const distinct = new Map(ignored.map((each) => [`${each.key} ${each.reason}`, each]))
  return { nodes, options: withFile(options, brokers[0]), ignored: [...distinct.values()] }
}
