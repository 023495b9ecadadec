import { execFileSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { temporaryFolder } from './command.js'

export const login = (module, more = '') => `org.apache.kafka.common.security.${module} required ${more};`

/** Turns on the four mechanisms for a listener. PLAIN knows alice, and OAUTHBEARER takes unsigned tokens. */
export function saslSettings(listener) {
  const prefix = `listener.name.${listener.toLowerCase()}`
  return {
    'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER',
    [`${prefix}.plain.sasl.jaas.config`]: login('plain.PlainLoginModule', 'user_alice="secret"'),
    [`${prefix}.scram-sha-256.sasl.jaas.config`]: login('scram.ScramLoginModule'),
    [`${prefix}.scram-sha-512.sasl.jaas.config`]: login('scram.ScramLoginModule'),
    [`${prefix}.oauthbearer.sasl.jaas.config`]: login(
      'oauthbearer.OAuthBearerLoginModule',
      'unsecuredLoginStringClaim_sub="broker"',
    ),
  }
}

export function unsignedToken(sub, lifetimeSeconds = 3600) {
  const part = (json) => Buffer.from(JSON.stringify(json)).toString('base64url')
  const now = Math.floor(Date.now() / 1000)
  return `${part({ alg: 'none' })}.${part({ sub, iat: now - 7200, exp: now + lifetimeSeconds })}.`
}

/** Self-signed certificates for a broker called `broker.invalid`, a client that it trusts, and one that it does not. */
export function makeCertificates(t) {
  const folder = temporaryFolder(t)
  const [broker, client, stranger] = ['broker', 'client', 'stranger'].map((name) => {
    const [key, cert] = [join(folder, `${name}.key`), join(folder, `${name}.crt`)]
    const flags =
      'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -addext subjectAltName=DNS:broker.invalid,IP:127.0.0.1'
    execFileSync('openssl', [...flags.split(' '), '-subj', `/CN=${name}`, '-keyout', key, '-out', cert], {
      stdio: 'pipe',
    })
    return { key: readFileSync(key, 'utf8'), cert: readFileSync(cert, 'utf8') }
  })
  writeFileSync(join(folder, 'broker.pem'), broker.key + broker.cert)
  const settings = {
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.location': join(folder, 'broker.pem'),
    'ssl.truststore.type': 'PEM',
    'ssl.truststore.location': join(folder, 'client.crt'),
  }
  return { ca: broker.cert, broker, client, stranger, settings }
}
