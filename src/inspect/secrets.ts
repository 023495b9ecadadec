import { isBytes } from '../codec/bytes.js'
import { lenientUtf8At } from '../codec/utf8.js'
import { MAX_STRING_BYTES } from '../codec/values.js'
import { CONFIG_RESOURCE_TYPES } from '../facts/enums.js'
import type { Struct } from './fields.js'
import { unsignedVarintAt } from './spans.js'

export const HIDDEN = '[hidden]'

/**
 * An envelope holds a whole request or response, which may be any of the others. Unaligned records are a piece of a
 * snapshot of the metadata log, which may start in the middle of a secret.
 */
const SECRET_FIELDS = ['authBytes', 'hmac', 'salt', 'saltedPassword', 'requestData', 'responseData', 'unalignedRecords']
/** A request does not say which settings are sensitive, so their names must. */
const SECRET_SETTING =
  /password|passwd|passphrase|secret|jaas|credential|(^|[._-])(key|apikey|token|pem|certificates?|certificate.chain|user.info)$/i

export function isSecret(name: string, struct: Struct, isUnderSensitive = false): boolean {
  if (name === 'records') return isBytes(struct.records) && holdsMetadataSecret(struct.records)
  if (name !== 'value') return SECRET_FIELDS.includes(name)
  return isUnderSensitive || struct.isSensitive === true || SECRET_SETTING.test(String(struct.name ?? struct.key))
}

// A record of `__cluster_metadata` starts with a frame version, its type and the type's version, each in one byte.
const FRAME_VERSION = 1
const FIELDS_AT = 3
const HIGHEST_LIKELY_VERSION = 15
const CONFIG_RECORD = 4
/** The types of Kafka 4.4 that have no secret in any field. */
const PUBLIC_RECORDS = [0, 1, 2, 3, 5, 7, 8, 9, 12, 14, 15, 17, 18, 19, 20, 21, 22, 23, 24, 25, 27, 28, 29]

/** A compact string with no control characters. Each record starts with such a character, so no search reads a byte many times. */
function textAt(bytes: Uint8Array, at: number): { text: string; end: number } | undefined {
  const { value, end: start } = unsignedVarintAt(bytes, at)
  const end = start + value - 1
  if (end < start || end - start > MAX_STRING_BYTES) return undefined
  for (let index = start; index < end; index++) if (!(bytes[index] >= 0x20)) return undefined
  return { text: lenientUtf8At(bytes, start, end), end }
}

/** Undefined if the fields are not those of a ConfigRecord. */
function isSecretConfigAt(bytes: Uint8Array, at: number): boolean | undefined {
  const resource = bytes[at] <= 0x20 ? textAt(bytes, at + 1) : undefined
  const name = resource && textAt(bytes, resource.end)?.text
  if (name === undefined || !/^[!-~]{3,}$/.test(name)) return undefined
  // A plug-in's settings may have any name, so a broker takes all that it does not know for sensitive.
  return bytes[at] === CONFIG_RESOURCE_TYPES.broker || SECRET_SETTING.test(name)
}

function isScramCredentialAt(bytes: Uint8Array, at: number): boolean {
  const user = textAt(bytes, at)
  const keyBytes = user && [undefined, 32, 64][bytes[user.end]]
  if (user === undefined || keyBytes === undefined) return false
  const salt = unsignedVarintAt(bytes, user.end + 1)
  return salt.value > 0 && bytes[salt.end + salt.value - 1] === keyBytes + 1
}

/** By their types: configs, delegation tokens, SCRAM credentials, and tokens that are removed. */
const SECRET_RECORDS: Partial<Record<number, (bytes: Uint8Array, at: number) => boolean | undefined>> = {
  [CONFIG_RECORD]: isSecretConfigAt,
  10: (bytes, at) => /^\w{3,}:./.test(textAt(bytes, at)?.text ?? ''),
  11: isScramCredentialAt,
  26: (bytes, at) => /^[\w-]{22}$/.test(textAt(bytes, at)?.text ?? ''),
}

/**
 * Whether a secret record of `__cluster_metadata` starts anywhere in the bytes. It goes by the first fields alone, so it
 * also finds a record that is cut off, is in a damaged batch, or has a newer version.
 */
export function holdsMetadataSecret(bytes: Uint8Array): boolean {
  for (let at = -1; (at = bytes.indexOf(FRAME_VERSION, at + 1)) >= 0;)
    if (bytes[at + 2] <= HIGHEST_LIKELY_VERSION && SECRET_RECORDS[bytes[at + 1]]?.(bytes, at + FIELDS_AT)) return true
  return false
}

/** For a value that is known to be from `__cluster_metadata`, where all that is not recognised counts as a secret. */
export function isPublicMetadataRecord(value: Uint8Array): boolean {
  if (value[0] !== FRAME_VERSION) return false
  return value[1] === CONFIG_RECORD ? isSecretConfigAt(value, FIELDS_AT) === false : PUBLIC_RECORDS.includes(value[1])
}
