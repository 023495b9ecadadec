import { once } from 'node:events'
import { connect as connectSocket } from 'node:net'
import { connect as connectTls } from 'node:tls'
import { plain } from 'kafka-wire/conn'
import t from 'tap'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { utf8 } from '../support/bytes.js'
import { eventually } from '../support/eventually.js'
import { askAndEnd, leftAfterClose, principalOf, slowEcho, startServer, whoAmI } from '../support/listening.js'
import { attribute, certificateFor } from '../support/odd-certificates.js'
import { needsAll, needsKafka, needsProgram, startOracle } from '../support/real.js'
import { makeCertificates } from '../support/secured.js'
import { PASSWORD, anyUser } from '../support/server-machine.js'
import { rejection } from '../support/servers.js'

const needsOpenssl = needsProgram('openssl', 'version')

t.test('listen with TLS', needsOpenssl, async (t) => {
  const { ca, broker, client, stranger } = makeCertificates(t)
  const start = (t, tls, more) => startServer(t, { handlers: [whoAmI], tls: { ...broker, ...tls }, ...more })
  const verifying = { ca: client.cert, requestCert: true }
  const seenAs = async (server, tls, more) => principalOf(await server.connect({ tls: { ca, ...tls }, ...more }))

  await t.test('only a verified certificate gives a principal', async (t) => {
    t.equal(await seenAs(await start(t), client), 'nobody', 'none is asked for')
    const optional = await start(t, { ...verifying, rejectUnauthorized: false })
    for (const maxVersion of ['TLSv1.2', 'TLSv1.3'])
      for (const [identity, principal] of [
        [client, 'CN=client'],
        [stranger, 'nobody'],
        [{}, 'nobody'],
      ]) {
        t.equal(await seenAs(optional, { ...identity, maxVersion }), principal)
        const first = connectTls({ ...optional.address, ca, ...identity, maxVersion })
        const [session] = await once(first.resume(), 'session')
        first.destroy()
        const resumed = connectTls({ ...optional.address, ca, session, maxVersion })
        await once(resumed, 'secureConnect')
        t.strictSame(
          [resumed.isSessionReused(), await askAndEnd(resumed, [''])],
          [true, [principal]],
          'also when resumed',
        )
      }
  })

  await t.test('a certificate may be required', async (t) => {
    const server = await start(t, verifying)
    await t.rejects(seenAs(server, stranger), { code: 'CONNECTION_CLOSED' })
    await t.rejects(seenAs(server, {}), { code: 'TLS_FAILED', message: /wants a client certificate/ })
    t.equal(await seenAs(server, client), 'CN=client')
    t.match(server.errors[0].error, { code: 'TLS_FAILED', message: /SELF_SIGNED/ })
    t.match(server.errors.at(-1), { error: { code: 'TLS_FAILED', message: /certificate/ }, remoteAddress: '127.0.0.1' })
  })

  await t.test("SASL's principal comes before the certificate's, and is still required", async (t) => {
    const server = await start(t, verifying, { sasl: [anyUser] })
    t.equal(await seenAs(server, client, { sasl: plain({ username: 'alice', password: PASSWORD }) }), 'alice')
    t.equal((await rejection(seenAs(server, client))).code, 'CONNECTION_CLOSED')
  })

  await t.test('half-close', async (t) => {
    const server = await start(t, {}, { handlers: [slowEcho] })
    for (const maxVersion of ['TLSv1.2', 'TLSv1.3'])
      t.strictSame(await askAndEnd(connectTls({ ...server.address, ca, maxVersion }), ['a', 'b', 'c']), ['a', 'b', 'c'])
    t.strictSame(server.errors, [])
  })

  await t.test('a client that never finishes the handshake gives up its place', async (t) => {
    const server = await start(t, {}, { maxConnections: 1, authenticationTimeoutMs: 1000 })
    const failures = () => server.errors.filter(({ error }) => error.code === 'TLS_FAILED')
    const isFree = () =>
      eventually(() => askAndEnd(connectTls({ ...server.address, ca }), ['']).then(([name]) => name.length))
    await connectSocket(server.address).end().toArray()
    await isFree()
    t.strictSame(failures(), [], 'a health check is no error')
    await eventually(async () => {
      await connectSocket(server.address).toArray()
      return failures()[0].error
    })
    await isFree()
    t.match(failures(), [{ error: { message: /timeout/ } }])
  })

  await t.test('a client without TLS is reported', async (t) => {
    const server = await start(t)
    await t.rejects(server.connect(), { name: 'ConnectionError', code: 'CONNECTION_CLOSED' })
    t.match(await eventually(() => server.errors[0].error), { code: 'TLS_FAILED' })
  })

  t.strictSame(leftAfterClose(JSON.stringify(broker)), { status: 0, output: '' }, 'close leaves no timer or socket')
})

const [CN, C, O, OU, UID] = ['550403', '550406', '55040a', '55040b', '0992268993f22c640101']
const [NUMERIC, PRINTABLE, T61, IA5, UNIVERSAL, BMP] = [18, 19, 20, 22, 28, 30]
const common = (value, tag) => [attribute(CN, value, tag)]
const SUBJECTS = [
  [
    attribute(C, 'DE', PRINTABLE),
    attribute('550408', 's'),
    attribute('550407', 'l'),
    attribute(O, 'o'),
    attribute(OU, 'u'),
    ...common('c'),
  ],
  [attribute('0992268993f22c640119', 'org', IA5), attribute('550409', 'street'), attribute(UID, 'id')],
  // An email address, a serial number, a title, and numbers with large arcs.
  [attribute('2a864886f70d010901', 'a@b.c', IA5), attribute('550405', '12', PRINTABLE), attribute('55040c', 'Dr')],
  [attribute('883703', 'a'), attribute('6983f09da7ebcfdee0c7a1a7b2c0948cc8f9d776', 'b')],
  [[attribute(CN, 'a'), attribute(O, 'b'), attribute(UID, 'c')], attribute(OU, 'd')],
  [[attribute(UID, 'unsorted'), attribute(O, 'b'), attribute(CN, 'a')]],
  ...[
    'a,O=b+c',
    '"<a>;\\',
    '#a#',
    ' a ',
    '  a  b  ',
    '   ',
    '',
    '\ra\r',
    '\ta\n',
    'a\0b',
    'a\\ ',
    '$&',
    'é€😀',
    '\ufeffa',
    'x'.repeat(300),
  ].map((value) => common(value)),
  common('a*b', PRINTABLE),
  common('plain', T61),
  common([0, 0, 0, 0x61], UNIVERSAL),
  common('12', NUMERIC),
]

/** Java 25 gives these names. Java 17.0.15 reads each value as UTF-8, and so is no judge of them. */
const LEGACY_STRINGS = [
  [common([0, 0x61, 0x20, 0xac], BMP), 'CN=a€'],
  [common([0x4a, 0xf6, 0x80, 0x9f], T61), 'CN=Jö\x80\x9f'],
  [common(utf8('é'), T61), 'CN=Ã©'],
  [common([0x61, 0xe9], IA5), 'CN=aé'],
  [common([0x61, 0xe9], PRINTABLE), 'CN=aé'],
]

t.test("a principal is Java's name for the subject", needsAll(needsOpenssl, needsKafka), async (t) => {
  const [{ ca, broker }, oracle] = [makeCertificates(t), startOracle(t, NEWEST)]
  const javas = ({ cert }) => oracle.ask('certificateSubject', { bytes: utf8(cert) })
  async function ours(client) {
    const server = await startServer(t, { handlers: [whoAmI], tls: { ...broker, ca: client.cert, requestCert: true } })
    return principalOf(await server.connect({ tls: { ca, ...client } }))
  }
  for (const client of [
    ...SUBJECTS.map((names) => certificateFor(names)),
    certificateFor(common('v1'), { hasVersion: false }),
  ])
    t.equal(await ours(client), await javas(client))

  const readsByType = (await javas(certificateFor(LEGACY_STRINGS[0][0]))) === LEGACY_STRINGS[0][1]
  for (const [names, name] of LEGACY_STRINGS) {
    const client = certificateFor(names)
    t.equal(await ours(client), name)
    if (readsByType) t.equal(await javas(client), name, 'as this Java says')
  }
})
