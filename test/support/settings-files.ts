// Each kind of settings file that users have, written for servers on loopback.

import { execFile, execFileSync } from 'node:child_process'
import { generateKeyPairSync } from 'node:crypto'
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { make, req } from 'kafka-wire'
import { scramSha512 } from 'kafka-wire/conn'
import { connect, listen } from 'kafka-wire/node'
import { CreateDelegationToken, DescribeCluster } from 'kafka-wire/schemas'
import { acceptOauthBearer, handle } from 'kafka-wire/server'
import { text } from './bytes.js'
import { temporaryFolder } from './command.js'
import { eventually } from './eventually.js'
import { plain } from './plain.js'
import { login, startTokenEndpoint, unsignedToken } from './secured.js'

const PROVIDER = 'org.apache.kafka.common.config.provider'
const CONNECTION_STRING = 'Endpoint=sb://127.0.0.1/;SharedAccessKeyName=reader;SharedAccessKey=hunter2+/='
const AWKWARD_PASSWORD = String.raw`hunter2\t"\u#$x\\ y` + '\\'
const AWS = { AWS_ACCESS_KEY_ID: 'AKIDEXAMPLE', AWS_SECRET_ACCESS_KEY: 'hunter2', AWS_REGION: 'eu-west-1' }

/** What a broker with the listeners SSL and SASL_SSL needs on top of `saslSettings`. */
export const BROKER_SETTINGS = {
  'delegation.token.secret.key': 'for tests',
  'listener.name.sasl_ssl.plain.sasl.jaas.config': login(
    'plain.PlainLoginModule',
    `user_alice="secret" user_KEY="hunter2+/" user_awkward=${JSON.stringify(AWKWARD_PASSWORD)} "user_$ConnectionString"="${CONNECTION_STRING}"`,
  ).replaceAll('\\', '\\\\'),
}

/** Gives `file`, which writes a file if it has content, and returns its path. */
export function fileMaker(t) {
  const folder = temporaryFolder(t)
  return (name, content) => {
    const path = join(folder, name)
    mkdirSync(dirname(path), { recursive: true })
    if (content !== undefined) writeFileSync(path, content)
    return path
  }
}

function writeStores(file, authorities, client) {
  const run = (line) => execFileSync(line.split(' ')[0], line.split(' ').slice(1), { cwd: file('.'), stdio: 'pipe' })
  const keytool = (flags) => run(`keytool -J-XX:TieredStopAtLevel=1 -noprompt ${flags}`)
  file('ca.pem', authorities.join(''))
  for (const [name, pem] of Object.entries({ 'user/user.crt': client.cert, 'user/user.key': client.key }))
    file(name, pem)
  authorities.forEach((pem, index) => {
    const path = `hashed/${index}.pem`
    file(path, pem)
    keytool(`-importcert -alias ${index} -file ${path} -storetype JKS -keystore trust.jks -storepass hunter2-trust`)
  })
  run('openssl rehash hashed')
  run('openssl pkcs12 -export -in user/user.crt -inkey user/user.key -name me -out user.p12 -passout pass:hunter2-p12')
  run('openssl ec -in user/user.key -aes256 -out encrypted.key -passout pass:hunter2\\key')
  const convert = (from, to) => keytool(`-importkeystore -srckeystore ${from} -destkeystore ${to}`)
  convert('trust.jks -srcstorepass hunter2-trust', 'ca.p12 -deststoretype PKCS12 -deststorepass hunter2-ca')
  convert(
    'user.p12 -srcstorepass hunter2-p12 -srcalias me',
    'user.jks -deststoretype JKS -deststorepass hunter2-store -destkeypass hunter2-key',
  )
}

/** Kafka cannot check AWS's signatures. This stands in, and takes any login that is signed for the test's key. */
async function startIamServer(t, tls) {
  const isOurs = (credential) => /^AKIDEXAMPLE\/\d{8}\/eu-west-1\/kafka-cluster\/aws4_request$/.test(credential)
  const bytes = Buffer.from('{"version":"2020_10_22","request-id":"1"}')
  const server = await listen({
    tls,
    sasl: [
      {
        name: 'AWS_MSK_IAM',
        accept: (message) =>
          isOurs(JSON.parse(text(message))['x-amz-credential']) ? { principal: 'role', bytes } : undefined,
      },
      acceptOauthBearer(({ token }) => {
        const { searchParams } = new URL(text(Buffer.from(token, 'base64url')))
        return isOurs(searchParams.get('X-Amz-Credential')) ? 'role' : undefined
      }),
    ],
    handlers: [handle(DescribeCluster, [0, 1], () => ({ clusterId: 'iam', brokers: [{ host: '127.0.0.1' }] }))],
  })
  t.teardown(() => server.close())
  return `127.0.0.1:${server.port}`
}

/**
 * Makes the users, stores and further servers that the files need. The `authorities` vouch for the broker's listeners
 * and for `server`, and the listener SSL trusts `client`.
 */
export async function prepareSite(t, kafka, { authorities, client, server }) {
  const file = fileMaker(t)
  writeStores(file, authorities, client)
  const [ssl, sasl] = ['SSL', 'SASL_SSL'].map((name) => `127.0.0.1:${kafka.cluster.nodes[0].otherPorts[name]}`)
  const users = [
    ['panda', 'SCRAM-SHA-256', 'hunter2'],
    ['carol', 'SCRAM-SHA-512', 'hunter2'],
  ]
  for (const [user, mechanism, password] of users) {
    const upsertions = [{ user, ...(await req.scramCredential(mechanism, password)) }]
    await kafka.ok(req.alterUserScramCredentials(0, { upsertions }))
  }
  const logIn = (credentials) =>
    eventually(() => connect(sasl, { tls: { ca: authorities }, sasl: scramSha512(credentials) }))
  const carol = await logIn({ username: 'carol', password: 'hunter2' })
  const { tokenId, hmac } = await carol
    .request(make(CreateDelegationToken, 3, { maxLifetimeMs: -1 }))
    .finally(() => carol.close())
  const token = { username: tokenId, password: Buffer.from(hmac).toString('base64') }
  await (await logIn({ ...token, tokenAuth: true })).close()
  const endpoint = await startTokenEndpoint(t, { tls: server, issue: () => ({ access_token: unsignedToken('app') }) })
  const tokenUrl = endpoint.settings()['sasl.oauthbearer.token.endpoint.url']
  return { file, ssl, sasl, iam: await startIamServer(t, server), tokenUrl, token, client, ca: authorities.join('') }
}

/** Each kind as `{ text, env, judge }`. The judge is the other program that must connect with the same file. */
export function settingsFiles({ file, ssl, sasl, iam, tokenUrl, token, client, ca }) {
  const kind = (judge, lines, env) => ({ judge, text: `${lines.flat().join('\n')}\n`, env })
  const overSasl = (mechanism, at = sasl) => [
    `bootstrap.servers=${at}`,
    'security.protocol=SASL_SSL',
    `sasl.mechanism=${mechanism}`,
  ]
  const overSsl = [`bootstrap.servers=${ssl}`, 'security.protocol=SSL']
  const jaas = (module, ...options) => `sasl.jaas.config=${login(module, options.join(' \\\n    '))}`
  const scram = (user, password = 'hunter2', ...more) =>
    jaas('scram.ScramLoginModule', `username="${user}"`, `password="${password}"`, ...more)
  const oauth = (...options) => jaas('oauthbearer.OAuthBearerLoginModule', ...options)
  const kafkaHandler =
    'sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler'
  const strimziHandler =
    'sasl.login.callback.handler.class=io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler'
  const awsHandler = 'callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler'
  const endpointUrl = `sasl.oauthbearer.token.endpoint.url=${tokenUrl}`
  const caFile = `ssl.ca.location=${file('ca.pem')}`
  const jksTrust = `ssl.truststore.location=${file('trust.jks')}`
  const p12Trust = (prefix = '', quote = '') =>
    [`location=${quote}${file('ca.p12')}`, `password=${quote}hunter2-ca`, `type=${quote}PKCS12`].map(
      (line) => `${prefix}ssl.truststore.${line}${quote}`,
    )
  const pemFiles = [`ssl.certificate.location=${file('user/user.crt')}`, `ssl.key.location=${file('user/user.key')}`]
  const p12Keys = [`ssl.keystore.location=${file('user.p12')}`, 'ssl.keystore.password=hunter2-p12']
  // Java finds only the last certificate of a line.
  const continued = (pem) => pem.trim().replaceAll('\n', ' \\\n  ').replaceAll('-----BEGIN', '\\n$&')
  const escaped = (pem) => pem.replaceAll('\n', '\\n')
  const signingKey = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({
    type: 'pkcs8',
    format: 'pem',
  })

  return {
    'Confluent Cloud, Java': kind('java', [
      '# Cluster',
      overSasl('PLAIN'),
      jaas('plain.PlainLoginModule', "username='KEY' password='hunter2+/'"),
      ['client.dns.lookup=use_all_dns_ips', 'session.timeout.ms=45000', 'acks=all', '', '# Registry'],
      'schema.registry.url=https://127.0.0.1:1',
      ['basic.auth.credentials.source=USER_INFO', 'basic.auth.user.info=KEY:hunter2'],
    ]),
    'Confluent Cloud, librdkafka': kind('kcat', [
      [`bootstrap.servers=${sasl}`, 'security.protocol=SASL_SSL', 'sasl.mechanisms=PLAIN'],
      ['sasl.username=KEY', 'sasl.password=hunter2+/', '', 'session.timeout.ms=45000', 'client.id=ccloud-nodejs'],
    ]),
    'Confluent Cloud, OAuth': kind(undefined, [
      [...overSasl('OAUTHBEARER'), endpointUrl, kafkaHandler],
      oauth(
        "clientId='app' clientSecret='hunter2'",
        "extension_logicalCluster='lkc-1' extension_identityPoolId='pool-1'",
      ),
    ]),
    'Confluent Cloud, OIDC in librdkafka': kind(undefined, [
      [...overSasl('OAUTHBEARER'), 'sasl.oauthbearer.method=OIDC', endpointUrl, caFile],
      ['sasl.oauthbearer.client.id=app', 'sasl.oauthbearer.client.secret=hunter2', 'sasl.oauthbearer.scope=kafka'],
      ['sasl.oauthbearer.extensions=logicalCluster=lkc-1,identityPoolId=pool-1', `https.ca.location=${file('ca.pem')}`],
    ]),
    'Amazon MSK, SCRAM and a JKS truststore with no password': kind('java', [
      overSasl('SCRAM-SHA-512'),
      scram('carol'),
      jksTrust,
    ]),
    'Amazon MSK, a JKS keystore with a key password': kind('java', [
      [...overSsl, jksTrust, `ssl.keystore.location=${file('user.jks')}`],
      ['ssl.keystore.password=hunter2-store', 'ssl.key.password=hunter2-key'],
    ]),
    'Amazon MSK, IAM': kind(
      undefined,
      [
        overSasl('AWS_MSK_IAM', iam),
        'sasl.jaas.config = software.amazon.msk.auth.iam.IAMLoginModule required;',
        'sasl.client.callback.handler.class = software.amazon.msk.auth.iam.IAMClientCallbackHandler',
      ],
      AWS,
    ),
    'Amazon MSK, IAM over OAUTHBEARER': kind(
      undefined,
      [overSasl('OAUTHBEARER', iam), oauth(), `sasl.login.${awsHandler}`, `sasl.client.${awsHandler}`],
      AWS,
    ),
    'Azure Event Hubs, Java': kind('java', [
      overSasl('PLAIN'),
      jaas('plain.PlainLoginModule', `username="$ConnectionString" password="${CONNECTION_STRING}"`),
      ['request.timeout.ms=60000', 'metadata.max.age.ms=180000', 'connections.max.idle.ms=180000'],
    ]),
    'Azure Event Hubs, kcat': kind('kcat', [
      [`metadata.broker.list=${sasl}`, 'security.protocol=SASL_SSL', 'sasl.mechanisms=PLAIN'],
      ['sasl.username=$ConnectionString', `sasl.password=${CONNECTION_STRING}`, 'socket.keepalive.enable=true'],
    ]),
    'Aiven, a PKCS12 keystore and a JKS truststore': kind('java', [
      [...overSsl, 'ssl.protocol=TLS', 'ssl.keystore.type=PKCS12', ...p12Keys, 'ssl.key.password=hunter2-p12'],
      [jksTrust, 'ssl.truststore.password=hunter2-trust', 'ssl.truststore.type=JKS'],
    ]),
    'Aiven, kcat': kind('kcat', [`bootstrap.servers=${ssl}`, 'security.protocol=ssl', pemFiles, caFile]),
    'Redpanda, Java': kind('java', [overSasl('SCRAM-SHA-256'), scram('panda')]),
    // Kafka 4 refuses the SCRAM of older librdkafka, whatever the password.
    'Redpanda, kcat': kind(undefined, [overSasl('SCRAM-SHA-256'), 'sasl.username=panda', 'sasl.password=hunter2']),
    'Strimzi, PKCS12 stores': kind('java', [overSsl, p12Trust(), p12Keys]),
    'Strimzi, SCRAM': kind('java', [overSasl('SCRAM-SHA-512'), scram('carol'), p12Trust()]),
    'Strimzi, PEM from the environment and a directory': kind(
      'java',
      [
        [...overSsl, 'config.providers=env,dir', `config.providers.env.class=${PROVIDER}.EnvVarConfigProvider`],
        `config.providers.dir.class=${PROVIDER}.DirectoryConfigProvider`,
        ['ssl.truststore.type=PEM', 'ssl.truststore.certificates=${env:CLUSTER_CA}', 'ssl.keystore.type=PEM'],
        `ssl.keystore.certificate.chain=\${dir:${file('user')}:user.crt}`,
        `ssl.keystore.key=\${dir:${file('user')}:user.key}`,
      ],
      { CLUSTER_CA: ca },
    ),
    'Strimzi, OAuth with a secret': kind(undefined, [
      [...overSasl('OAUTHBEARER'), strimziHandler, ...p12Trust()],
      oauth(
        `oauth.token.endpoint.uri="${tokenUrl}" oauth.client.id="app" oauth.client.secret="hunter2"`,
        ...p12Trust('oauth.', '"'),
      ),
    ]),
    'Strimzi, a token file': kind(undefined, [
      [...overSasl('OAUTHBEARER'), strimziHandler, ...p12Trust()],
      oauth(`oauth.access.token.location="${file('token', `${unsignedToken('pod')}\n`)}"`),
    ]),
    'OAuth with a token file': kind(undefined, [
      [...overSasl('OAUTHBEARER'), kafkaHandler, oauth()],
      `sasl.oauthbearer.token.endpoint.url=file://${file('token')}`,
    ]),
    'OAuth with a client assertion': kind(undefined, [
      [...overSasl('OAUTHBEARER'), kafkaHandler, oauth(), endpointUrl],
      `sasl.oauthbearer.assertion.private.key.file=${file('signing.key', signingKey)}`,
      ['algorithm=ES256', 'claim.iss=app', 'claim.sub=app', 'claim.aud=idp'].map(
        (line) => `sasl.oauthbearer.assertion.${line}`,
      ),
    ]),
    'a delegation token': kind('java', [
      overSasl('SCRAM-SHA-512'),
      scram(token.username, token.password, 'tokenauth="true"'),
      jksTrust,
    ]),
    'a password from another file': kind('java', [
      [
        ...overSasl('SCRAM-SHA-512'),
        'config.providers=file',
        `config.providers.file.class=${PROVIDER}.FileConfigProvider`,
      ],
      [scram('carol', `\${file:${file('secrets.properties', 'password=hunter2\n')}:password}`), jksTrust],
    ]),
    'inline PEM in Java': kind('java', [
      [...overSsl, 'ssl.truststore.type=PEM', `ssl.truststore.certificates=${continued(ca)}`, 'ssl.keystore.type=PEM'],
      [`ssl.keystore.certificate.chain=${continued(client.cert)}`, `ssl.keystore.key=${continued(client.key)}`],
    ]),
    'inline PEM in librdkafka': kind(undefined, [
      [...overSsl, `ssl.ca.pem=${escaped(ca)}`],
      [`ssl.certificate.pem=${escaped(client.cert)}`, `ssl.key.pem=${escaped(client.key)}`],
    ]),
    'kcat, an encrypted key and a directory of authorities': kind('kcat', [
      [...overSsl, `ssl.ca.location=${file('hashed')}`, pemFiles[0], `ssl.key.location=${file('encrypted.key')}`],
      ['ssl.key.password=hunter2\\key', 'ssl.endpoint.identification.algorithm=none'],
    ]),
    'kcat, backslashes in a password': kind('kcat', [
      [`bootstrap.servers=${sasl}`, 'security.protocol=sasl_ssl', 'sasl.username=awkward'],
      [`sasl.password=${AWKWARD_PASSWORD}`, 'sasl.mechanism=PLAIN', caFile],
    ]),
    'kcat, a PKCS12 keystore': kind('kcat', [overSsl, caFile, p12Keys]),
    'kcat, an unsigned token': kind('kcat', [
      [...overSasl('OAUTHBEARER'), caFile, 'enable.sasl.oauthbearer.unsecure.jwt=true'],
      'sasl.oauthbearer.config=principal=dev scope=a,b lifeSeconds=600 extension_trace=1',
    ]),
    'both dialects in one file': kind('java', [
      overSsl,
      `metadata.broker.list=${ssl}`,
      jksTrust,
      caFile,
      p12Keys,
      pemFiles,
    ]),
  }
}

/** Gives the exit status and the output. The clouds' authorities are public, and the variables make ours like them. */
export function runWith(site, { env }, ...command) {
  const trust = { NODE_EXTRA_CA_CERTS: site.file('ca.pem'), SSL_CERT_FILE: site.file('ca.pem') }
  return promisify(execFile)(...plain(...command), { env: { PATH: process.env.PATH, ...trust, ...env } }).then(
    (output) => ({ status: 0, ...output }),
    ({ code, stdout, stderr }) => ({ status: code, stdout, stderr }),
  )
}

/** Each kind of file must connect, with no warning, through the `kafka-wire` command at this path. */
export async function testSettingsFiles(t, command, site) {
  for (const [name, kind] of Object.entries(settingsFiles(site))) {
    const path = site.file('client.properties', kind.text)
    // Only a file with no truststore may lean on the public authorities.
    const isPrivate = /^ssl\.(truststore|ca)\./m.test(kind.text)
    const env = { ...kind.env, ...(isPrivate && { NODE_EXTRA_CA_CERTS: undefined }) }
    // The stand-in for MSK has no Metadata.
    const flags = ['--command-config', path, ...(name.includes('IAM') ? ['--direct'] : [])]
    const outcome = await runWith(site, { env }, command, 'send', 'describe_cluster', ...flags)
    t.match(outcome, { status: 0, stdout: '"host": "127.0.0.1"', stderr: /^$/ }, name)
  }
}
