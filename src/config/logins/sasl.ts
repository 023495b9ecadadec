import { EncodeError } from '../../codec/errors.js'
import type { SaslMechanism, UserAndPassword } from '../../conn/sasl/mechanism.js'
import { plain } from '../../conn/sasl/plain.js'
import { scramSha256, scramSha512 } from '../../conn/sasl/scram.js'
import type { ConfigValues } from '../settings/config-values.js'
import { ConfigError } from '../settings/errors.js'
import { parseJaas, type JaasOptions } from './jaas.js'
import { mskIamOf, mskOauthBearerOf } from './msk-iam.js'
import { oauthBearerOf } from './oauth.js'

type MechanismOf = (settings: ConfigValues, options: JaasOptions) => SaslMechanism

function credentialsOf(settings: ConfigValues, options: JaasOptions): UserAndPassword {
  const [username, password] = [options.get('username'), options.get('password')]
  if (username && password) return { username, password }
  const name = settings.read('sasl.mechanism').toUpperCase()
  throw settings.refuse('sasl.jaas.config', `${name} needs the options username and password`)
}

function isDelegationToken(options: JaasOptions): boolean {
  return options.get('tokenauth')?.toLowerCase() === 'true'
}

const plainOf: MechanismOf = (settings, options) => {
  if (isDelegationToken(options))
    throw settings.refuse('sasl.jaas.config', 'delegation tokens need SCRAM-SHA-256 or SCRAM-SHA-512')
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

export function saslOf(settings: ConfigValues): SaslMechanism {
  const name = settings.read('sasl.mechanism').toUpperCase()
  const mechanismOf = MECHANISMS.get(name)
  if (mechanismOf === undefined)
    throw settings.refuse('sasl.mechanism', `it must be one of ${[...MECHANISMS.keys()].join(', ')}`)
  const jaas = settings.read('sasl.jaas.config')
  if (!jaas) throw new ConfigError(`Missing configuration 'sasl.jaas.config', which ${name} needs`, 'sasl.jaas.config')
  const { options } = parseJaas(jaas)
  try {
    return mechanismOf(settings, options)
  } catch (error) {
    throw error instanceof EncodeError ? settings.refuse('sasl.jaas.config', error.message) : error
  }
}
