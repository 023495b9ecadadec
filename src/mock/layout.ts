// The brokers that a mock starts with, from its options or from the files that they name.

import { invalidValue } from '../codec/errors.js'
import { checkInteger, checkText } from '../codec/values.js'
import { checkListenHost, checkListenPort } from '../node/listeners.js'
import { nodeLike, protocolOf, type MockNode } from './listeners.js'
import type { MockClusterOptions } from './options.js'
import type { IgnoredProperty } from './properties/broker-file.js'
import { readProperties } from './properties/read-properties.js'
import { MockTls } from './security/tls.js'

export const MAX_BROKERS = 100

export class Layout {
  /** With what the files add to them. */
  readonly options: MockClusterOptions
  /** By node id. */
  readonly nodes: readonly MockNode[]
  readonly ignored: readonly IgnoredProperty[]
  readonly tls: MockTls
  readonly #model: MockNode

  constructor(given: MockClusterOptions) {
    const { firstNodeId = 1, properties, sasl } = given
    const [host, port] = [checkListenHost(given.host), checkListenPort('port', given.port)]
    const advertisedHost = checkText('advertisedHost', given.advertisedHost ?? host)
    checkInteger('firstNodeId', firstNodeId, 0, 2 ** 30, 'a node id')
    const files = properties === undefined ? undefined : readProperties(properties, given)
    this.options = files?.options ?? { ...given }
    this.ignored = files?.ignored ?? []
    this.tls = new MockTls(given, [advertisedHost, host])
    const security = { tls: this.tls.listener, sasl }
    const addresses = { address: { host, port }, advertised: { host: advertisedHost, port } }
    const listeners = [{ name: protocolOf(security), ...addresses, security }]
    const nodes: MockNode[] = files?.nodes ?? [{ nodeId: firstNodeId, rack: null, listeners }]
    this.#model = nodes[0]
    const { brokers = nodes.length } = given
    checkInteger('brokers', brokers, 1, MAX_BROKERS, `a count from 1 to ${MAX_BROKERS}`)
    if (brokers < nodes.length) throw invalidValue('brokers', `properties has files for ${nodes.length}`)
    while (nodes.length < brokers) nodes.push(this.newNode(nodes.at(-1)!.nodeId + 1))
    this.nodes = nodes
  }

  /** A broker like the first. Its port follows the option `port`, and without that its ports are free ones. */
  newNode(nodeId: number): MockNode {
    const { port = 0 } = this.options
    return nodeLike(this.#model, nodeId, port && port + nodeId - this.#model.nodeId)
  }
}
