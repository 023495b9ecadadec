import { utf8Bytes } from '../../codec/utf8.js'
import { checkUserAndPassword, provider, type Provided, type SaslMechanism, type UserAndPassword } from './mechanism.js'

/** PLAIN (RFC 4616). It sends the password as it is, so use it over TLS. */
export function plain(credentials: Provided<UserAndPassword>): SaslMechanism {
  const provide = provider(credentials, checkUserAndPassword)
  return {
    name: 'PLAIN',
    async start() {
      const { username, password } = await provide()
      return { bytes: utf8Bytes(`\0${username}\0${password}`) }
    },
  }
}
