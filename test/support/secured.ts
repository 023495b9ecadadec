import { execFileSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { createServer as createHttpsServer } from 'node:https'
import { join } from 'node:path'
import { temporaryFolder } from './command.js'
import { listen } from './servers.js'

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
export function makeCertificates(t, moreNames = []) {
  const folder = temporaryFolder(t)
  const [broker, client, stranger] = ['broker', 'client', 'stranger'].map((name) => {
    const [key, cert] = [join(folder, `${name}.key`), join(folder, `${name}.crt`)]
    const names = ['broker.invalid', ...moreNames].map((host) => `DNS:${host}`).join()
    const flags = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -addext subjectAltName=${names},IP:127.0.0.1`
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

/** A root, an intermediate that it signed, and a leaf for 127.0.0.1. `server` shows the leaf and the intermediate. */
export function makeChain(t) {
  const folder = temporaryFolder(t)
  function issue(name, issuer, ...extensions) {
    const flags = [
      'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2',
      `-subj /CN=${name} -keyout ${name}.key -out ${name}.crt`,
      ...(issuer ? [`-CA ${issuer}.crt -CAkey ${issuer}.key`] : []),
      ...extensions.map((extension) => `-addext ${extension}`),
    ]
    execFileSync('openssl', flags.join(' ').split(' '), { cwd: folder, stdio: 'pipe' })
    return readFileSync(join(folder, `${name}.crt`), 'utf8')
  }
  const root = issue('root')
  const intermediate = issue('intermediate', 'root')
  const leaf = issue('leaf', 'intermediate', 'basicConstraints=CA:FALSE', 'subjectAltName=IP:127.0.0.1')
  const sibling = issue('sibling', 'root')
  const server = { key: readFileSync(join(folder, 'leaf.key'), 'utf8'), cert: leaf + intermediate }
  const keystore = join(folder, 'server.pem')
  writeFileSync(keystore, server.key + server.cert)
  return { anchors: { root, intermediate, leaf }, sibling, server, keystore }
}

/**
 * An OAuth endpoint. Each request takes the next of `answers`, which is a status, a JSON body or a function of the
 * response. When there is none, it gets `issue(count)`, by default a token for an hour.
 */
export async function startTokenEndpoint(t, { tls, issue } = {}) {
  issue ??= (count) => ({ access_token: `token${count}`, expires_in: 3600 })
  const endpoint = { answers: [], count: 0 }
  function respond(request, response) {
    request.resume()
    endpoint.count++
    const answer = endpoint.answers.shift() ?? issue(endpoint.count)
    if (typeof answer === 'function') answer(response)
    else if (typeof answer === 'number') response.writeHead(answer).end('hunter2')
    else response.end(JSON.stringify(answer))
  }
  const { port } = await listen(t, tls ? createHttpsServer(tls, respond) : createServer(respond))
  endpoint.settings = (jaasOptions = '') => ({
    'sasl.mechanism': 'OAUTHBEARER',
    'sasl.jaas.config': `M required clientId="id" clientSecret="hunter2" ${jaasOptions};`,
    'sasl.oauthbearer.token.endpoint.url': `${tls ? 'https' : 'http'}://127.0.0.1:${port}/token`,
  })
  return endpoint
}
