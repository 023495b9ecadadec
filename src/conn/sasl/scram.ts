// The client's side of SCRAM.

import { fromBase64, toBase64 } from '../../codec/base64.js'
import { quote } from '../../codec/describe.js'
import { lenientUtf8At, utf8Bytes } from '../../codec/utf8.js'
import { checkBoolean, checkKeys } from '../../codec/values.js'
import { hmac, randomNonce, scramKeysOf, xor, type ScramBits } from '../../common/scram.js'
import { LEAST_ITERATIONS, saltPassword } from '../../req/scram.js'
import { authenticationFailed, checkUserAndPassword, provider } from './mechanism.js'
import type { Provided, SaslMechanism, SaslStep, UserAndPassword } from './mechanism.js'

export interface ScramCredentials extends UserAndPassword {
  /** For a delegation token: `username` is then its id, and `password` its HMAC in base64. */
  tokenAuth?: boolean
}

/** Far above Kafka's own limit. Salting cannot be stopped, so a peer must not be able to make it last for hours. */
const MOST_ITERATIONS = 1_000_000
/** No channel binding, and no other identity. */
const HEADER = 'n,,'

const textOf = (bytes: Uint8Array): string => lenientUtf8At(bytes, 0, bytes.length)

function parseChallenge(challenge: string, ownNonce: string): { nonce: string; salt: Uint8Array; iterations: number } {
  const [, nonce, saltText = '', count] = /^r=([!-+\--~]+),s=([^,]{1,4096}),i=(\d+)(?:,|$)/.exec(challenge) ?? []
  const salt = fromBase64(saltText)
  if (nonce === undefined || salt === undefined) throw authenticationFailed("the broker's SCRAM challenge is malformed")
  if (!nonce.startsWith(ownNonce)) throw authenticationFailed("the broker's SCRAM nonce does not start with ours")
  const iterations = Number(count)
  if (iterations < LEAST_ITERATIONS || iterations > MOST_ITERATIONS) {
    throw authenticationFailed(
      `the broker asks for ${iterations} SCRAM iterations, and ${LEAST_ITERATIONS} to ${MOST_ITERATIONS} are allowed`,
    )
  }
  return { nonce, salt, iterations }
}

function checkVerdict(verdict: string, signature: string): undefined {
  if (verdict.startsWith('e='))
    throw authenticationFailed(`the broker refused the SCRAM credentials: ${quote(verdict.slice(2))}`)
  if (verdict.split(',')[0] === `v=${signature}`) return undefined
  throw authenticationFailed(
    "the broker's SCRAM signature is wrong: it does not know this password, and may be an impostor",
  )
}

async function prove(
  bits: ScramBits,
  password: string,
  ownNonce: string,
  greeting: string,
  challenge: string,
): Promise<SaslStep> {
  const { nonce, salt, iterations } = parseChallenge(challenge, ownNonce)
  const salted = await saltPassword(bits, password, salt, iterations)
  const answer = `c=${btoa(HEADER)},r=${nonce}`
  const transcript = [greeting, challenge, answer].join()
  const { clientKey, storedKey, serverKey } = await scramKeysOf(bits, salted)
  const proof = xor(clientKey, await hmac(bits, storedKey, transcript))
  const serverSignature = toBase64(await hmac(bits, serverKey, transcript))
  return {
    bytes: utf8Bytes(`${answer},p=${toBase64(proof)}`),
    next: (reply) => checkVerdict(textOf(reply), serverSignature),
  }
}

function checkCredentials(credentials: ScramCredentials): ScramCredentials {
  const {
    username,
    password,
    tokenAuth = false,
  } = checkKeys('credentials', credentials, ['username', 'password', 'tokenAuth'])
  return { ...checkUserAndPassword({ username, password }), tokenAuth: checkBoolean('tokenAuth', tokenAuth) }
}

function scram(bits: ScramBits, credentials: Provided<ScramCredentials>): SaslMechanism {
  const provide = provider(credentials, checkCredentials)
  return {
    name: `SCRAM-SHA-${bits}`,
    async start() {
      const { username, password, tokenAuth } = await provide()
      const nonce = randomNonce()
      const extension = tokenAuth ? ',tokenauth=true' : ''
      const greeting = `n=${username.replaceAll('=', '=3D').replaceAll(',', '=2C')},r=${nonce}${extension}`
      return {
        bytes: utf8Bytes(HEADER + greeting),
        next: (reply) => prove(bits, password, nonce, greeting, textOf(reply)),
      }
    },
  }
}

/** SCRAM-SHA-256. It needs only WebCrypto, and accepts 4,096 to 1,000,000 iterations from the broker. */
export function scramSha256(credentials: Provided<ScramCredentials>): SaslMechanism {
  return scram(256, credentials)
}

/** SCRAM-SHA-512. It needs only WebCrypto, and accepts 4,096 to 1,000,000 iterations from the broker. */
export function scramSha512(credentials: Provided<ScramCredentials>): SaslMechanism {
  return scram(512, credentials)
}
