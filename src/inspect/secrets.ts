import type { Struct } from './fields.js'

export const HIDDEN = '[hidden]'

/** An envelope holds a whole request or response, which may be any of the others. */
const SECRET_FIELDS = ['authBytes', 'hmac', 'salt', 'saltedPassword', 'requestData', 'responseData']
/** A request does not say which settings are sensitive, so their names must. */
const SECRET_SETTING = /password|secret|jaas|credential|(^|[._])(key|token|certificates?|certificate.chain)$/i

export function isSecret(name: string, struct: Struct, isUnderSensitive = false): boolean {
  if (name !== 'value') return SECRET_FIELDS.includes(name)
  return isUnderSensitive || struct.isSensitive === true || SECRET_SETTING.test(String(struct.name ?? struct.key))
}

/** Whether bytes of this API that cannot be read might be a secret. */
export function mayHoldSecrets(apiName: string): boolean {
  return /^Sasl|Token$|Scram|Configs$|^Envelope$|^CreateTopics$/.test(apiName)
}
