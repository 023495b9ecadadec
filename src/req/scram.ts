import { utf8Bytes } from '../codec/utf8.js'
import { checkBytes, checkInteger, checkKeys, checkText } from '../codec/values.js'
import { SCRAM_MECHANISMS } from '../facts/enums.js'
import type { WordOrNumber } from '../facts/words.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { AlterUserScramCredentials } from '../schemas/codecs/AlterUserScramCredentials.js'
import { DescribeUserScramCredentials } from '../schemas/codecs/DescribeUserScramCredentials.js'
import { mapEntries, required, someOrAll, wireNumber, wireNumberOrNewer, type Word } from './arguments.js'
import { refuseFailedResult } from './results.js'
import { choose, type VersionChoice } from './version-choice.js'

export const LEAST_ITERATIONS = 4096
export const MOST_ITERATIONS = 16384
export const SALT_BYTES = 32

export type ScramMechanism = Word<typeof SCRAM_MECHANISMS>

/** As secret as the password. */
export interface ScramCredential {
  mechanism: ScramMechanism
  iterations: number
  salt: Uint8Array
  saltedPassword: Uint8Array
}

/** An entry of `rsp.scramCredentials` is one. */
export interface ScramDeletion {
  user: string
  mechanism: WordOrNumber<typeof SCRAM_MECHANISMS>
  /** Ignored. */
  iterations?: number
  /** An entry with an error throws. */
  error?: Error | null
}

export interface ScramChanges {
  upsertions?: readonly ({ user: string } & ScramCredential)[]
  deletions?: readonly ScramDeletion[]
}

/** Salts a password for `alterUserScramCredentials`, with the runtime's WebCrypto. By default the salt is random, and the iterations are 4096. */
export async function scramCredential(
  mechanism: ScramMechanism,
  password: string,
  options: { iterations?: number; salt?: Uint8Array } = {},
): Promise<ScramCredential> {
  const bits = wireNumber('mechanism', SCRAM_MECHANISMS, mechanism) === SCRAM_MECHANISMS['SCRAM-SHA-256'] ? 256 : 512
  checkKeys('options', options, ['iterations', 'salt'])
  const { iterations = LEAST_ITERATIONS, salt = crypto.getRandomValues(new Uint8Array(SALT_BYTES)) } = options
  checkInteger(
    'iterations',
    iterations,
    LEAST_ITERATIONS,
    MOST_ITERATIONS,
    `from ${LEAST_ITERATIONS} to ${MOST_ITERATIONS}`,
  )
  const saltedPassword = await saltPassword(bits, checkText('password', password), checkBytes('salt', salt), iterations)
  return { mechanism, iterations, salt, saltedPassword }
}

export async function saltPassword(
  bits: number,
  password: string,
  salt: Uint8Array,
  iterations: number,
): Promise<Uint8Array> {
  // Kafka does not normalize the password, so neither may we.
  const key = await crypto.subtle.importKey('raw', utf8Bytes(password), 'PBKDF2', false, ['deriveBits'])
  return new Uint8Array(
    await crypto.subtle.deriveBits({ name: 'PBKDF2', hash: `SHA-${bits}`, salt, iterations }, key, bits),
  )
}

/** Lists users' mechanisms and iterations. Goes to any broker. */
export function describeUserScramCredentials(
  versions: VersionChoice,
  users: readonly string[] | 'all',
): KafkaRequest<typeof DescribeUserScramCredentials> {
  const listed = someOrAll('users', users, (user) => ({ name: checkText('', user) }))
  const version = choose(DescribeUserScramCredentials, versions).pick()
  return make(DescribeUserScramCredentials, version, { users: users === 'all' ? null : listed })
}

/** Sets or deletes credentials. Goes to any broker, which answers `DUPLICATE_RESOURCE` for a user who comes twice, even with two mechanisms. */
export function alterUserScramCredentials(
  versions: VersionChoice,
  changes: ScramChanges,
): KafkaRequest<typeof AlterUserScramCredentials> {
  const { upsertions = [], deletions = [] } = checkKeys('changes', changes, ['upsertions', 'deletions'])
  return make(AlterUserScramCredentials, choose(AlterUserScramCredentials, versions).pick(), {
    deletions: mapEntries('deletions', deletions, ['user', 'mechanism', 'iterations', 'error'], (entry) => {
      refuseFailedResult('mechanism', entry)
      return {
        name: required('user', entry.user),
        mechanism: wireNumberOrNewer('mechanism', SCRAM_MECHANISMS, entry.mechanism),
      }
    }),
    upsertions: mapEntries(
      'upsertions',
      upsertions,
      ['user', 'mechanism', 'iterations', 'salt', 'saltedPassword'],
      (entry) => ({
        name: required('user', entry.user),
        mechanism: wireNumber('mechanism', SCRAM_MECHANISMS, entry.mechanism),
        iterations: required('iterations', entry.iterations),
        salt: required('salt', entry.salt),
        saltedPassword: required('saltedPassword', entry.saltedPassword),
      }),
    ),
  })
}
