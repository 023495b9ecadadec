// The server's side of SCRAM.

import { fromBase64, toBase64 } from '../../codec/base64.js'
import { concat } from '../../codec/bytes.js'
import { show } from '../../codec/describe.js'
import { invalidValue } from '../../codec/errors.js'
import { utf8Bytes } from '../../codec/utf8.js'
import { checkBoolean, checkBytes, checkInteger, checkKeys, checkObject } from '../../codec/values.js'
import { checkFunction } from '../../common/options.js'
import { digest, hmac, randomNonce, scramKeysOf, xor, type ScramBits } from '../../common/scram.js'
import { LEAST_ITERATIONS, SALT_BYTES, type ScramCredential } from '../../req/scram.js'
import { textOf, unescapeName, type SaslAcceptor, type SaslVerdict } from './acceptor.js'

/** What Kafka stores of a password. It is not enough to log in with. */
export interface StoredScramCredential {
  salt: Uint8Array
  iterations: number
  storedKey: Uint8Array
  serverKey: Uint8Array
}

type Credential = StoredScramCredential | Omit<ScramCredential, 'mechanism'>

export interface AcceptScramOptions {
  /**
   * The salts shown for unknown users come from this. By default it is random, so they change at a restart, which real
   * ones do not. Give servers that share their users one lasting secret.
   */
  saltSecret?: Uint8Array
  /**
   * Refuses a client that repeats its own nonce, as Kafka 4 does. The default is false, since librdkafka before 2.6.1
   * is such a client.
   */
  strictNonce?: boolean
}

const BITS = new Map<unknown, ScramBits>([
  ['SCRAM-SHA-256', 256],
  ['SCRAM-SHA-512', 512],
])

function bitsOf(mechanism: unknown): ScramBits {
  const bits = BITS.get(mechanism)
  if (bits === undefined)
    throw invalidValue('mechanism', `${show(mechanism)} is not one of ${[...BITS.keys()].join(', ')}`)
  return bits
}

/** Turns what `req.scramCredential` gives, or a client sends in AlterUserScramCredentials, into what is safe to store. */
export async function storedScramCredential(credential: ScramCredential): Promise<StoredScramCredential> {
  const { mechanism, salt, iterations, saltedPassword } = checkObject('credential', credential)
  const { storedKey, serverKey } = await scramKeysOf(bitsOf(mechanism), checkBytes('saltedPassword', saltedPassword))
  return { salt, iterations, storedKey, serverKey }
}

function checkCredential(bits: ScramBits, credential: Credential): Credential {
  if (typeof credential !== 'object' || 'password' in credential)
    throw invalidValue('lookUp()', 'give a stored credential and not a password; see storedScramCredential')
  if (checkBytes('lookUp().salt', credential.salt).length === 0) throw invalidValue('lookUp().salt', 'is empty')
  checkInteger(
    'lookUp().iterations',
    credential.iterations,
    LEAST_ITERATIONS,
    0x7fffffff,
    `${LEAST_ITERATIONS} or more`,
  )
  for (const name of 'saltedPassword' in credential ? ['saltedPassword'] : ['storedKey', 'serverKey']) {
    if (checkBytes(`lookUp().${name}`, Reflect.get(credential, name)).length !== bits / 8)
      throw invalidValue(`lookUp().${name}`, `does not have the ${bits / 8} bytes of SCRAM-SHA-${bits}`)
  }
  return credential
}

function isEqualInConstantTime(left: Uint8Array, right: Uint8Array): boolean {
  return left.reduce((difference, byte, index) => difference | (byte ^ right[index]), left.length ^ right.length) === 0
}

async function decoySalt(secret: Uint8Array, username: string, length: number): Promise<Uint8Array> {
  const blocks = Array.from({ length: Math.ceil(length / 64) }, (_, index) => hmac(512, secret, `${index},${username}`))
  return concat(await Promise.all(blocks)).subarray(0, length)
}

/**
 * `lookUp` gives a user's stored credential, or undefined. An unknown user gets a steady salt, with the length and the
 * iterations of the first credential that was found, and then fails as a wrong password does. Until one is found, they
 * are the defaults of `req.scramCredential`. So a user with other values can be told from an unknown one.
 */
export function acceptScram(
  mechanism: 'SCRAM-SHA-256' | 'SCRAM-SHA-512',
  lookUp: (username: string) => Credential | undefined | Promise<Credential | undefined>,
  options: AcceptScramOptions = {},
): SaslAcceptor {
  const bits = bitsOf(mechanism)
  checkFunction('lookUp', lookUp)
  let secret = checkKeys('options', options, ['saltSecret', 'strictNonce']).saltSecret
  const strictNonce = checkBoolean('strictNonce', options.strictNonce ?? false)
  if (secret !== undefined && checkBytes('saltSecret', secret).length < 16)
    throw invalidValue('saltSecret', 'needs 16 bytes or more')
  let usual: { saltBytes: number; iterations: number } | undefined

  /** It does the same work for every user, so that its time tells nothing. */
  async function credentialOf(username: string): Promise<StoredScramCredential> {
    const given = await lookUp(username)
    const found = given ? checkCredential(bits, given) : undefined
    usual ??= found && { saltBytes: found.salt.length, iterations: found.iterations }
    secret ??= crypto.getRandomValues(new Uint8Array(32))
    const salt = await decoySalt(secret, `${bits},${username}`, usual?.saltBytes ?? SALT_BYTES)
    const unguessable = crypto.getRandomValues(new Uint8Array(bits / 8))
    const keys = await scramKeysOf(bits, found && 'saltedPassword' in found ? found.saltedPassword : unguessable)
    const { storedKey, serverKey } = found && !('saltedPassword' in found) ? found : keys
    const iterations = found?.iterations ?? usual?.iterations ?? LEAST_ITERATIONS
    return { salt: found?.salt ?? salt, iterations, storedKey, serverKey }
  }

  return {
    name: mechanism,
    async accept(message) {
      const [, header, authorizationId, greeting, name, clientNonce] =
        /^([ny],(?:a=([^,]+))?,)(n=([^,]+),r=([!-+\--~]+)(?:,.*)?)$/s.exec(textOf(message)) ?? []
      if (header === undefined || (authorizationId ?? name) !== name || /=(?!2C|3D)/.test(name)) return undefined
      const principal = unescapeName(name)
      const { salt, iterations, storedKey, serverKey } = await credentialOf(principal)
      const nonce = clientNonce + randomNonce()
      const challenge = `r=${nonce},s=${toBase64(salt)},i=${iterations}`

      async function next(reply: Uint8Array): Promise<SaslVerdict> {
        const [, answer, binding, echoed, proofText = ''] =
          /^(c=([^,]*),r=([^,]*)(?:,[^,]*)*?),p=([^,]*)$/.exec(textOf(reply)) ?? []
        const proof = fromBase64(proofText)
        // librdkafka before 2.6.1 puts its own nonce before ours once more.
        const isOurNonce = echoed === nonce || (!strictNonce && echoed === clientNonce + nonce)
        if (!isOurNonce || binding !== toBase64(utf8Bytes(header)) || proof?.length !== bits / 8) return undefined
        const transcript = [greeting, challenge, answer].join()
        const clientKey = xor(proof, await hmac(bits, storedKey, transcript))
        if (!isEqualInConstantTime(await digest(bits, clientKey), storedKey)) return undefined
        return { principal, bytes: utf8Bytes(`v=${toBase64(await hmac(bits, serverKey, transcript))}`) }
      }
      return { bytes: utf8Bytes(challenge), next }
    },
  }
}
