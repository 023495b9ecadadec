import { EncodeError } from '../../codec/errors.js'
import type { SaslMechanism, UserAndPassword } from '../../conn/sasl/mechanism.js'
import { plain } from '../../conn/sasl/plain.js'
import { scramSha256, scramSha512 } from '../../conn/sasl/scram.js'
import { ConfigError, missingSetting } from '../settings/errors.js'
import type { Settings } from '../settings/settings.js'
import { parseJaas, type JaasOptions } from './jaas.js'
import { withLibrdkafkaOptions } from './librdkafka.js'
import { mskIamOf, mskOauthBearerOf } from './msk-iam.js'
import { oauthBearerOf } from './oauth.js'

type MechanismOf = (settings: Settings, options: JaasOptions) => SaslMechanism

function credentialsOf(settings: Settings, options: JaasOptions): UserAndPassword {
  const [username, password] = [options.get('username'), options.get('password')]
  if (username && password) return { username, password }
  const name = settings.read('sasl.mechanism').toUpperCase()
  throw settings.invalid('sasl.jaas.config', `${name} needs the options username and password`)
}

function isDelegationToken(options: JaasOptions): boolean {
  return options.get('tokenauth')?.toLowerCase() === 'true'
}

const plainOf: MechanismOf = (settings, options) => {
  if (isDelegationToken(options))
    throw settings.invalid('sasl.jaas.config', 'delegation tokens need SCRAM-SHA-256 or SCRAM-SHA-512')
  return plain(credentialsOf(settings, options))
}

function scramOf(scram: typeof scramSha256): MechanismOf {
  return (settings, options) => scram({ ...credentialsOf(settings, options), tokenAuth: isDelegationToken(options) })
}

const MECHANISMS = new Map<string, MechanismOf>([
  ['PLAIN', plainOf],
  ['SCRAM-SHA-256', scramOf(scramSha256)],
  ['SCRAM-SHA-512', scramOf(scramSha512)],
  ['OAUTHBEARER', (settings, options) => mskOauthBearerOf(settings, options) ?? oauthBearerOf(settings, options)],
  ['AWS_MSK_IAM', mskIamOf],
])

function jaasOptionsOf(settings: Settings, mechanism: string): JaasOptions {
  const jaas = settings.read('sasl.jaas.config')
  if (settings.isLibrdkafka && mechanism !== 'AWS_MSK_IAM')
    return withLibrdkafkaOptions(settings, mechanism, jaas ? parseJaas(jaas) : new Map())
  if (jaas) return parseJaas(jaas)
  throw new ConfigError(`Missing configuration 'sasl.jaas.config', which ${mechanism} needs`, 'sasl.jaas.config')
}

export function saslOf(settings: Settings): SaslMechanism {
  if (!settings.has('sasl.mechanism'))
    throw missingSetting('sasl.mechanism', 'SASL needs one, such as PLAIN, since Kerberos is not supported')
  const name = settings.read('sasl.mechanism').toUpperCase()
  if (name === 'GSSAPI') throw settings.invalid('sasl.mechanism', 'Kerberos is not supported')
  const mechanismOf = MECHANISMS.get(name)
  if (mechanismOf === undefined)
    throw settings.invalid('sasl.mechanism', `it must be one of ${[...MECHANISMS.keys()].join(', ')}`)
  try {
    return mechanismOf(settings, jaasOptionsOf(settings, name))
  } catch (error) {
    throw error instanceof EncodeError ? settings.invalid('sasl.jaas.config', error.message) : error
  }
}
