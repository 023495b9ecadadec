import { checkBoolean, checkLimit } from '../codec/values.js'
import { MockClock } from './clock.js'
import { BoundedMap } from './collections.js'
import { ClusterConfigs } from './configs/cluster-configs.js'
import { GroupRegistry } from './groups/group-registry.js'
import type { MockNode } from './listeners.js'
import { applyCleanupPolicies } from './logs/retention.js'
import { Topics } from './logs/topics.js'
import { Nodes } from './nodes.js'
import { configEntriesIn, isBeforeKafka4, type MockClusterOptions } from './options.js'
import { capsReportingTo, orInvalid, type CheckCap } from './refusal.js'
import { Security } from './security/security.js'
import { ShareSessions } from './share/share-sessions.js'
import type { OffsetWriter, Transaction } from './transactions/transaction.js'

/** The cluster's state, which all the mock's brokers share. A reset makes a new one. */
export class MockState {
  readonly clusterId = 'kafka-wire-mock-clustQ'
  /** Whether the option `versions` names a release before 4.0. */
  readonly isBeforeKafka4: boolean
  readonly checkCap: CheckCap
  readonly clock: MockClock
  readonly nodes: Nodes
  readonly configs: ClusterConfigs
  readonly security: Security
  readonly topics: Topics
  readonly groups: GroupRegistry
  /** The levels that UpdateFeatures has set, and how often it has. Any other feature is at its highest level. */
  readonly features = { levels: new Map<string, number>(), epoch: 1n }
  readonly shareSessions: ShareSessions = new ShareSessions(this)
  readonly transactions = new Map<string, Transaction>()
  readonly offsetWriters = new BoundedMap<string, OffsetWriter>()
  /** It counts on through a reset, or a producer from before would share its id with a new one. */
  readonly newProducerId: () => bigint

  constructor(
    brokers: readonly MockNode[],
    options: MockClusterOptions,
    newProducerId: () => bigint,
    report: (error: Error) => void,
  ) {
    const { configs, maxLogBytes = 256 << 20, fetchSessions = true } = options
    const entries = configEntriesIn('configs', configs)
    this.newProducerId = newProducerId
    this.isBeforeKafka4 = isBeforeKafka4(options)
    this.checkCap = capsReportingTo(report)
    this.clock = new MockClock(options.clock === 'manual')
    this.nodes = new Nodes(brokers)
    this.configs = orInvalid('configs', () => new ClusterConfigs(entries, this))
    this.security = new Security(this, options)
    this.topics = new Topics(this, {
      maxLogBytes: checkLimit('maxLogBytes', maxLogBytes),
      fetchSessions: checkBoolean('fetchSessions', fetchSessions),
      cleanLogs: () => applyCleanupPolicies(this),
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
