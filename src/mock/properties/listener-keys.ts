// The listeners that a broker's file gives to clients, and where the mock opens them.

import { hostname } from 'node:os'
import { MAX_PORT } from '../../codec/protocol.js'
import type { Address } from '../../common/address.js'
import { MAX_DELAY_MS } from '../../common/timers.js'
import { SECURITY_PROTOCOLS } from '../../facts/enums.js'
import { checkListenHost, isLoopback } from '../../node/listeners.js'
import type { Listener } from '../listeners.js'
import type { MockClusterOptions } from '../options.js'
import type { BrokerFile } from './broker-file.js'
import { securityOf } from './listener-security.js'

const PROTOCOLS = Object.keys(SECURITY_PROTOCOLS)
const PROTOCOL_MAP = 'listener.security.protocol.map'

const isEveryInterface = (host: string): boolean => /^(0\.0\.0\.0|[0:]*)$/.test(host)

/** By name, which Kafka puts in upper case. */
function addressesIn(file: BrokerFile, key: string): Map<string, Address> {
  const addresses = new Map<string, Address>()
  for (const item of file.list(key)) {
    const [, name, bracketed, host, port] = /^([\w.-]+):\/\/(?:\[([\w:.%-]+)\]|([\w:.%-]*)):(\d+)$/.exec(item) ?? []
    if (name === undefined || Number(port) > MAX_PORT)
      throw file.invalid(key, 'each must be NAME://HOST:PORT, with commas between them')
    if (addresses.has(name.toUpperCase())) throw file.invalid(key, `${name} comes twice`)
    addresses.set(name.toUpperCase(), { host: bracketed ?? host, port: Number(port) })
  }
  return addresses
}

function protocolsIn(file: BrokerFile): Map<string, string> {
  return new Map(
    file.list(PROTOCOL_MAP).map((item) => {
      const [, name, protocol] = /^([^:]+?)\s*:\s*(\w+)$/.exec(item.toUpperCase()) ?? []
      if (PROTOCOLS.includes(protocol)) return [name, protocol]
      throw file.invalid(PROTOCOL_MAP, `each must be NAME:PROTOCOL, with one of ${PROTOCOLS.join(', ')}`)
    }),
  )
}

/** A file never opens the mock to the network. Only the option `host` does, and no wider than the file. */
function listenHostOf(written: string, allowed: string): string {
  // Java takes this name for IPv4's address, where Node may take IPv6's.
  if (written.toLowerCase() === 'localhost') return '127.0.0.1'
  return isLoopback(written) || (isEveryInterface(allowed) && !isEveryInterface(written)) ? written : allowed
}

function addressesOf(
  written: Address,
  advertised: Address | undefined,
  options: MockClusterOptions,
): Pick<Listener, 'address' | 'advertised'> {
  const host = listenHostOf(written.host, checkListenHost(options.host))
  const isOnFreePort = options.port === 0
  const told = advertised ?? written
  // Any other host in the file stands for the real broker's address, where the mock is not.
  const isKept = isLoopback(told.host) || (advertised !== undefined && !isOnFreePort && !isEveryInterface(told.host))
  return {
    address: { host, port: isOnFreePort ? 0 : written.port },
    advertised: {
      host: options.advertisedHost ?? (isKept ? told.host : isEveryInterface(host) ? hostname() : host),
      port: isOnFreePort ? 0 : told.port,
    },
  }
}

export function listenersOf(file: BrokerFile, options: MockClusterOptions): Listener[] {
  const [written, advertised] = ['listeners', 'advertised.listeners'].map((key) => addressesIn(file, key))
  const protocols = protocolsIn(file)
  const ofControllers = file.list('controller.listener.names').map((name) => name.toUpperCase())
  const idleMs = Number(file.get('connections.max.idle.ms') ?? -1)
  const ignore = (key: string, reason: string): void => void file.ignored.push({ key, reason })
  const stray = [...advertised.keys()].find((name) => !written.has(name) && !ofControllers.includes(name))
  if (stray !== undefined) throw file.invalid('advertised.listeners', `${stray} is not among the listeners`)
  const listeners: Listener[] = []
  for (const [name, address] of written) {
    if (ofControllers.includes(name)) continue
    if (advertised.size > 0 && !advertised.has(name)) {
      ignore('listeners', `${name} is not opened, since it is not advertised and so no client can use it`)
      continue
    }
    const protocol = protocols.get(name)
    if (protocol === undefined) throw file.invalid(PROTOCOL_MAP, `it needs a protocol for the listener ${name}`)
    const addresses = addressesOf(address, advertised.get(name), options)
    if (options.host === undefined && !isLoopback(address.host))
      ignore('listeners', 'the mock listens on 127.0.0.1 only, unless it is given another host')
    const security = securityOf(file, name, protocol, options.sasl)
    const idleTimeoutMs = idleMs < 0 ? undefined : Math.min(Math.max(idleMs, 1), MAX_DELAY_MS)
    listeners.push({ name, ...addresses, security, idleTimeoutMs })
  }
  if (listeners.length === 0) throw file.invalid('listeners', 'it has no advertised listener for clients')
  return listeners
}
