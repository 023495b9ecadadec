import type { ChannelSettings } from '../../server/channel-options.js'
import type { ClusterConfigs } from '../configs/cluster-configs.js'
import { Authorizer } from './authorizer.js'
import type { MockSecurityOptions } from './options.js'
import { Quotas } from './quotas.js'
import { saslSettingsOf } from './sasl.js'
import { ScramUsers } from './scram-users.js'

/** Who may connect, what they may do, and how fast. */
export class Security {
  /** For each new connection. */
  readonly channel: Partial<ChannelSettings>
  /** Kafka's name for the listener's kind, such as `SASL_SSL`. */
  readonly protocol: string
  readonly scramUsers = new ScramUsers()
  readonly authorizer: Authorizer
  readonly quotas: Quotas

  constructor({ configs }: { configs: ClusterConfigs }, options: MockSecurityOptions) {
    const { sasl, tls, acls } = options
    this.channel = sasl === undefined ? {} : saslSettingsOf(sasl, this.scramUsers)
    this.protocol = `${sasl ? 'SASL_' : ''}${tls ? 'SSL' : 'PLAINTEXT'}`
    this.authorizer = new Authorizer(acls)
    this.quotas = new Quotas(configs.broker)
  }
}
