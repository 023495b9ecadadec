import { checkArray, checkKeys, checkObject, checkText, refuse } from '../../codec/values.js'
import { count } from '../../common/options.js'
import type { ChannelSettings } from '../../server/channel-options.js'
import type { SaslAcceptor } from '../../server/sasl/acceptor.js'
import { acceptOauthBearer } from '../../server/sasl/oauth-bearer.js'
import { acceptPlain } from '../../server/sasl/plain.js'
import { acceptScram } from '../../server/sasl/scram.js'
import { identityOfUnsigned, principalOfListed } from './bearer-tokens.js'
import type { ScramName, ScramUsers } from './scram-users.js'

export const MECHANISM_NAMES = ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512', 'OAUTHBEARER'] as const

type MechanismName = (typeof MECHANISM_NAMES)[number]

export interface MockSaslOptions {
  /** Passwords by user name, for PLAIN and SCRAM. */
  users?: Readonly<Record<string, string>>
  /**
   * All that OAUTHBEARER accepts. The principal is a JWT's `sub`, or else `bearer`. If this is left out and `mechanisms`
   * names OAUTHBEARER, it accepts any unsigned JWT that has not expired, as Kafka does.
   */
  tokens?: readonly string[]
  /** The default is all four. */
  mechanisms?: readonly MechanismName[]
  /** After this long a client must have authenticated again. The default is 0, for never. */
  sessionLifetimeMs?: number
}

const SCRAM_NAMES: readonly ScramName[] = ['SCRAM-SHA-256', 'SCRAM-SHA-512']

/** It also adds the option's users to `scramUsers`. */
export function saslSettingsOf(
  options: MockSaslOptions,
  scramUsers: ScramUsers,
  isBeforeKafka4: boolean,
  plainUsers?: ReadonlyMap<string, string>,
): Pick<ChannelSettings, 'sasl' | 'sessionLifetimeMs'> {
  checkKeys('sasl', options, ['users', 'tokens', 'mechanisms', 'sessionLifetimeMs'])
  const { users = {}, tokens = [], mechanisms, sessionLifetimeMs } = options
  const passwords = new Map(Object.entries(checkObject('sasl.users', users)))
  for (const password of passwords.values()) checkText('sasl.users', password)
  checkArray('sasl.tokens', tokens)
  // Anyone can make an unsigned token, so a mock that was given only passwords must not take one.
  const takesUnsigned = options.tokens === undefined && mechanisms !== undefined
  const all = [
    acceptPlain(({ username, password }) =>
      (plainUsers ?? passwords).get(username) === password ? username : undefined,
    ),
    ...SCRAM_NAMES.map((mechanism) =>
      acceptScram(mechanism, (username) => scramUsers.lookUp(username, mechanism), { strictNonce: !isBeforeKafka4 }),
    ),
    acceptOauthBearer(({ token }) => {
      if (takesUnsigned) return identityOfUnsigned(token)
      return tokens.includes(token) ? principalOfListed(token) : undefined
    }),
  ]
  const names = all.map(({ name }) => name)
  const acceptorOf = (wanted: string): SaslAcceptor =>
    all.find(({ name }) => name === wanted) ?? refuse('sasl.mechanisms', wanted, `one of ${names.join(', ')}`)
  const sasl = mechanisms === undefined ? all : checkArray('sasl.mechanisms', mechanisms).map(acceptorOf)
  for (const mechanism of SCRAM_NAMES.filter((name) => sasl.includes(acceptorOf(name))))
    for (const [name, password] of passwords) if (password !== '') scramUsers.setPassword(name, mechanism, password)
  return { sasl, sessionLifetimeMs: count('sasl.sessionLifetimeMs', sessionLifetimeMs, 0) || Infinity }
}
