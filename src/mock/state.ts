import { checkBoolean, checkLimit, checkObject } from '../codec/values.js'
import type { Broker } from '../rsp/common.js'
import { MockClock } from './clock.js'
import { ClusterConfigs } from './configs/cluster-configs.js'
import { GroupRegistry } from './groups/group-registry.js'
import { Topics } from './logs/topics.js'
import { Nodes } from './nodes.js'
import { orInvalid } from './refusal.js'
import { Security } from './security/security.js'
import type { MockSecurityOptions } from './security/options.js'
import { ShareSessions } from './share/share-sessions.js'
import { TransactionRegistry } from './transactions/transaction-registry.js'

export interface StateOptions extends MockSecurityOptions {
  clock?: 'real' | 'manual'
  fetchSessions?: boolean
  configs?: Readonly<Record<string, string | number | boolean>>
  maxLogBytes?: number
}

/** The cluster's state, which all the mock's brokers share. A reset makes a new one. */
export class MockState {
  readonly clusterId = 'kafka-wire-mock-clustQ'
  readonly clock: MockClock
  readonly nodes: Nodes
  readonly configs: ClusterConfigs
  readonly security: Security
  readonly topics: Topics
  readonly groups: GroupRegistry
  readonly shareSessions: ShareSessions = new ShareSessions(this)
  readonly transactions = new TransactionRegistry()
  /** It counts on through a reset, or a producer from before would share its id with a new one. */
  readonly newProducerId: () => bigint

  constructor(brokers: readonly Broker[], options: StateOptions, newProducerId: () => bigint) {
    const { configs = {}, maxLogBytes = 256 << 20, fetchSessions = false } = options
    const entries = Object.entries(checkObject('configs', configs)).map(
      ([name, value]) => [name, String(value)] as const,
    )
    this.newProducerId = newProducerId
    this.clock = new MockClock(options.clock === 'manual')
    this.nodes = new Nodes(brokers)
    this.configs = orInvalid('configs', () => new ClusterConfigs(entries))
    this.security = new Security(this, options)
    this.topics = new Topics(this, {
      maxLogBytes: checkLimit('maxLogBytes', maxLogBytes),
      fetchSessions: checkBoolean('fetchSessions', fetchSessions),
    })
    this.groups = new GroupRegistry(this)
  }

  /** Runs a change of the brokers or the coordinators, and moves what must follow. */
  changeNodes(change: () => void): void {
    this.groups.followCoordinators(change)
    this.topics.followNodes()
  }

  /** Stops every timer, and ends every request that waits. */
  dispose(): void {
    this.groups.dispose()
    this.topics.dispose()
    this.clock.dispose()
  }
}
