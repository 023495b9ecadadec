import type { TlsOptions } from 'node:tls'
import type { ChannelSettings } from '../../server/channel-options.js'
import type { ListenerSecurity } from '../listeners.js'
import type { ClusterConfigs } from '../configs/cluster-configs.js'
import type { Nodes } from '../nodes.js'
import type { CheckCap } from '../refusal.js'
import { Authorizer, type MockAclOptions } from './authorizer.js'
import { Quotas } from './quotas.js'
import { saslSettingsOf, type MockSaslOptions } from './sasl.js'
import { ScramUsers } from './scram-users.js'

export interface MockSecurityOptions {
  /**
   * With it, every client must authenticate. SCRAM users that are created through the API can log in too. Like Kafka 4,
   * SCRAM refuses librdkafka before 2.6.1, unless `versions` names a release before 4.0.
   */
  sasl?: MockSaslOptions
  /**
   * With `true` the mock creates its own CA, which is `mock.ca`, and a certificate for localhost, 127.0.0.1, ::1 and the
   * advertised host. You can also give Node's options for a TLS server, such as `key` and `cert`.
   */
  tls?: boolean | TlsOptions
  /** Whether clients show a certificate from `issueCertificate`. It needs `tls: true`. The default is `'none'`. */
  clientAuth?: 'none' | 'requested' | 'required'
  /** With it, ACLs are enforced. Without it, the ACL APIs answer `SECURITY_DISABLED`. */
  acls?: MockAclOptions
}

export const SECURITY_OPTIONS = ['sasl', 'tls', 'clientAuth', 'acls'] as const

interface Surroundings {
  configs: ClusterConfigs
  nodes: Nodes
  checkCap: CheckCap
  isBeforeKafka4: boolean
}

/** Who may connect, what they may do, and how fast. */
export class Security {
  readonly scramUsers: ScramUsers
  readonly authorizer: Authorizer
  readonly quotas: Quotas
  readonly #sasl = new Map<ListenerSecurity, Partial<ChannelSettings>>()

  constructor({ configs, nodes, checkCap, isBeforeKafka4 }: Surroundings, { acls }: MockSecurityOptions) {
    this.scramUsers = new ScramUsers(checkCap)
    for (const security of new Set(nodes.all.flatMap(({ listeners }) => listeners.map((each) => each.security)))) {
      const { sasl, plainUsers } = security
      if (sasl !== undefined)
        this.#sasl.set(security, saslSettingsOf(sasl, this.scramUsers, isBeforeKafka4, plainUsers))
    }
    this.authorizer = new Authorizer(acls, checkCap)
    this.quotas = new Quotas(configs.broker, checkCap)
  }

  /** For each new connection. */
  saslOf(listener: ListenerSecurity): Partial<ChannelSettings> | undefined {
    return this.#sasl.get(listener)
  }
}
