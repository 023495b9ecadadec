// A broker's listeners: where each listens, what clients are told to dial, and what it asks of them.

import type { TlsOptions } from 'node:tls'
import type { Address } from '../common/address.js'
import type { Broker } from '../rsp/common.js'
import type { MockSaslOptions } from './security/sasl.js'

export interface ListenerSecurity {
  tls?: TlsOptions
  sasl?: MockSaslOptions
  /** The passwords for PLAIN. With them, the users of `sasl` are for SCRAM only. */
  plainUsers?: ReadonlyMap<string, string>
  /** The principal for a certificate's subject, or undefined to refuse the client. The default is the subject. */
  principalOf?: (subject: string) => string | undefined
}

/** A port of 0 in either address becomes the real one when the listener first opens. */
export interface Listener {
  name: string
  address: Address
  advertised: Address
  security: ListenerSecurity
  idleTimeoutMs?: number
}

/** All brokers have listeners of the same names. */
export interface MockNode {
  nodeId: number
  rack: string | null
  listeners: readonly Listener[]
}

export interface MockListener {
  nodeId: number
  /** Such as `'INTERNAL'`. */
  name: string
  protocol: 'PLAINTEXT' | 'SSL' | 'SASL_PLAINTEXT' | 'SASL_SSL'
  /** The `host:port` on which it listens. */
  address: string
  /** The `host:port` that clients are told to dial. */
  advertised: string
}

export function protocolOf({ sasl, tls }: ListenerSecurity): MockListener['protocol'] {
  return `${sasl ? 'SASL_' : ''}${tls ? 'SSL' : 'PLAINTEXT'}`
}

/** A broker as the clients of one listener know it. */
export function advertisedOn(listenerName: string, { nodeId, rack, listeners }: MockNode): Broker {
  const { advertised } = listeners.find(({ name }) => name === listenerName)!
  return { nodeId, ...advertised, ...(rack !== null && { rack }) }
}

/** Another broker with the same hosts and security. `port` is 0 for free ones. */
export function nodeLike(model: MockNode, nodeId: number, port: number): MockNode {
  const listeners = model.listeners.map((listener) => ({
    ...listener,
    address: { ...listener.address, port },
    advertised: { ...listener.advertised, port },
  }))
  return { ...model, nodeId, listeners }
}
