// Key stores that Java, keytool and openssl write, against what Java reads from them.

import { createHmac, createPrivateKey, pbkdf2Sync, X509Certificate } from 'node:crypto'
import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import { connect, createServer } from 'node:tls'
import { inspect, isDeepStrictEqual } from 'node:util'
import { ConsumerConfig } from 'kafka-wire/config'
import forge from 'node-forge'
import t from 'tap'
import { readKeyStore, readTrustStore, StoreError } from '../../src/config/stores/index.js'
import { mutated } from '../support/mutate.js'
import { Random } from '../support/random.js'
import { needsAll, needsProgram } from '../support/real.js'
import { KEY_KINDS, keyEntry, properties, secretEntry, StoreWorkshop, trustedEntry } from '../support/stores.js'

const [PASSWORD, KEY_PASSWORD, WRONG, NOT_ASCII] = ['store-hunter2', 'key-hunter2', 'wrong-hunter2', 'pässwörd-密码-🔑']
const JAVA_8 = properties({
  certProtectionAlgorithm: 'PBEWithSHA1AndRC2_40',
  keyProtectionAlgorithm: 'PBEWithSHA1AndDESede',
  macAlgorithm: 'HmacPBESHA1',
})
const NO_PASSWORD = properties({ certProtectionAlgorithm: 'NONE', macAlgorithm: 'NONE' })
const FORMATS = [['JKS'], ['JCEKS'], ['PKCS12'], ['PKCS12', JAVA_8]]
const CLIENT = '-inkey ec.key -in ec.chain'

const base64 = (pem) => new X509Certificate(pem).raw.toString('base64')
function keyStoreOf({ bytes, password }, keyPassword?) {
  const { key, cert } = readKeyStore(bytes, { store: password, key: keyPassword })
  return { key: key.export({ type: 'pkcs8', format: 'pem' }), cert }
}
const trustStoreOf = ({ bytes, password }) => readTrustStore(bytes, password)
const tlsOf = (settings) =>
  new ConsumerConfig({ 'bootstrap.servers': 'b:1', 'security.protocol': 'SSL', ...settings }).connectOptions().tls

function refuses(t, read, setting, message) {
  const error = t.throws(read, { name: 'StoreError', setting, message })
  t.notMatch(inspect(error), /hunter2/)
}

/** A PKCS12 file with a change to its ASN.1. */
function edited(bytes, edit) {
  const pfx = forge.asn1.fromDer(bytes.toString('latin1'))
  edit(pfx.value)
  return Buffer.from(forge.asn1.toDer(pfx).getBytes(), 'latin1')
}

const needs = needsAll(needsProgram('javac', '-version'), needsProgram('openssl', 'version'))

await t.test('key stores', needs, async (t) => {
  const shop = new StoreWorkshop(t)
  const pem = (name) => shop.read(name).toString()

  async function trustsAsJava(t, store, count?) {
    const ours = trustStoreOf(store).map(base64)
    t.strictSame(ours.sort(), (await shop.askJava('trusted', store.type, store.file, store.password)).sort())
    if (count) t.equal(ours.length, count)
    return ours
  }

  async function identifiesAsJava(t, store, keyPassword?) {
    const { key, cert } = keyStoreOf(store, keyPassword)
    const { type, file, password } = store
    const javas = await shop.askJava('identities', type, file, password, keyPassword ?? password)
    const java = javas.find((entry) =>
      createPrivateKey({ key: Buffer.from(entry.key, 'base64'), format: 'der', type: 'pkcs8' }).equals(
        createPrivateKey(key),
      ),
    )
    t.strictSame(cert.split(/(?=-----BEGIN)/).map(base64), java.chain)
    return { key, cert }
  }

  const server = createServer({
    key: pem('server.key'),
    cert: pem('server.crt'),
    ca: pem('root.crt'),
    requestCert: true,
  })
  server.on('secureConnection', (socket) => socket.end(socket.getPeerCertificate().subject.CN))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => void server.close())
  const nameSeenByServer = (options) => text(connect({ host: '127.0.0.1', port: server.address().port, ...options }))

  for (const [type, settings = []] of FORMATS) {
    const make = (password, ...entries) => shop.byJava(type, password, settings, ...entries)

    await t.test(`${type}${settings === JAVA_8 ? ' of Java 8' : ''}`, async (t) => {
      const entries = [trustedEntry('root'), trustedEntry('root', 'again'), trustedEntry('other', 'ünï 密 🔑')]
      const trust = await make(PASSWORD, ...entries)
      await trustsAsJava(t, trust, 2)
      refuses(t, () => readTrustStore(trust.bytes, WRONG), 'password', /password is wrong/)
      refuses(t, () => readTrustStore(trust.bytes, ''), 'password', /password is wrong/)
      refuses(t, () => keyStoreOf(trust), 'location', /no private key/)
      // Java opens such a PKCS12 store as an empty one, and then trusts no broker.
      if (type === 'PKCS12') refuses(t, () => readTrustStore(trust.bytes, undefined), 'password', /is needed/)
      else await trustsAsJava(t, { ...trust, password: undefined }, 2)

      // A JCEKS key is slow to open, by design.
      for (const kind of type === 'JCEKS' ? ['rsa'] : Object.keys(KEY_KINDS)) {
        const identity = await identifiesAsJava(
          t,
          await make(PASSWORD, trustedEntry('other'), keyEntry(kind, PASSWORD)),
        )
        t.equal(await nameSeenByServer({ ...identity, ca: trustStoreOf(trust) }), kind, 'the handshake completes')
      }

      const two = await make(
        PASSWORD,
        keyEntry('ec', KEY_PASSWORD),
        keyEntry('rsa', KEY_PASSWORD),
        trustedEntry('other'),
      )
      await trustsAsJava(t, two, 3)
      refuses(t, () => keyStoreOf(two, KEY_PASSWORD), 'location', /2 private keys.*keytool -importkeystore -srcalias/)

      const one = await make(PASSWORD, keyEntry('ec', KEY_PASSWORD))
      await identifiesAsJava(t, one, KEY_PASSWORD)
      refuses(t, () => keyStoreOf({ ...one, password: WRONG }, KEY_PASSWORD), 'password', /password is wrong/)
      refuses(t, () => keyStoreOf(one, WRONG), 'keyPassword', /password is wrong/)
      refuses(t, () => keyStoreOf(one), 'keyPassword', /is needed/)
      refuses(t, () => keyStoreOf({ ...one, password: undefined }), 'password', /is needed/)

      const empty = await make(PASSWORD)
      refuses(t, () => trustStoreOf(empty), 'location', /no certificate/)
      await trustsAsJava(t, await make('', trustedEntry('root')), 1)
    })
  }

  await t.test('the server refuses a client with no key', async (t) => {
    t.equal(await nameSeenByServer({ ca: pem('root.crt') }).catch(() => ''), '')
  })

  await t.test('every format gives the same plain options, which do not print the key', async (t) => {
    const stores = [shop.byOpenssl(PASSWORD, CLIENT)]
    for (const type of ['JKS', 'PKCS12']) stores.push(await shop.byJava(type, PASSWORD, keyEntry('ec', PASSWORD)))
    const forms = [
      { 'ssl.key.pem': pem('ec.key'), 'ssl.certificate.pem': pem('ec.chain') },
      ...stores.map(({ file }) => ({ 'ssl.keystore.location': shop.path(file), 'ssl.keystore.password': PASSWORD })),
    ]
    for (const form of forms) {
      const tls = tlsOf({ ...form, 'ssl.ca.pem': pem('root.crt') })
      const { key, ...rest } = tls
      t.strictSame(rest, {
        ca: [pem('root.crt')],
        cert: pem('ec.chain'),
        allowPartialTrustChain: true,
        rejectUnauthorized: true,
        minVersion: 'TLSv1.2',
        maxVersion: 'TLSv1.3',
      })
      t.equal(key[0].pem, pem('ec.key'))
      t.equal(await nameSeenByServer(tls), 'ec')
      const printed = [JSON.stringify(tls), inspect(tls, { depth: null, showHidden: true, customInspect: false })]
      t.notMatch(printed.join(), /PRIVATE|hunter2/)
      await t.rejects(nameSeenByServer(tlsOf({ ...form, 'ssl.ca.pem': pem('other.crt') })), { code: /CERT|SIGNATURE/ })
    }
  })

  await t.test('keytool', async (t) => {
    const options = `-noprompt -storepass ${PASSWORD} -keystore`
    // Strimzi's ca.p12 has this form.
    shop.run(`keytool -importcert -alias ca.crt -file root.crt -storetype PKCS12 ${options} ca.p12`)
    await trustsAsJava(t, shop.stored('ca.p12', PASSWORD), 1)
    const generate = `keytool -genkeypair -dname CN=self -keyalg EC -keypass ${KEY_PASSWORD}`
    shop.run(`${generate} -storetype JKS ${options} self.jks`)
    await identifiesAsJava(t, shop.stored('self.jks', PASSWORD), KEY_PASSWORD)
    shop.run(`${generate} -storetype PKCS12 ${options} self.p12`)
    const store = shop.stored('self.p12', PASSWORD)
    t.strictSame(keyStoreOf(store, KEY_PASSWORD), await identifiesAsJava(t, store), 'keytool did not apply -keypass')
  })

  await t.test("the JDK's cacerts", async (t) => {
    const cacerts = shop.stored(`${await shop.askJava('home')}/lib/security/cacerts`, undefined)
    t.ok((await trustsAsJava(t, cacerts)).length > 20)
    await trustsAsJava(t, { ...cacerts, password: 'changeit' })
    const entries = trustStoreOf(cacerts).map((certificate, index) => {
      shop.write(`public-${index}.crt`, certificate)
      return trustedEntry(`public-${index}`)
    })
    await trustsAsJava(t, await shop.byJava('PKCS12', PASSWORD, JAVA_8, ...entries), entries.length)
  })

  await t.test('PKCS12 with no password', async (t) => {
    const store = await shop.byJava(
      'PKCS12',
      undefined,
      NO_PASSWORD,
      trustedEntry('root'),
      keyEntry('ec', KEY_PASSWORD),
    )
    await trustsAsJava(t, store, 2)
    await trustsAsJava(t, { ...store, password: PASSWORD }, 2)
    await identifiesAsJava(t, store, KEY_PASSWORD)
  })

  await t.test('passwords that are not ASCII', async (t) => {
    await identifiesAsJava(t, await shop.byJava('JKS', NOT_ASCII, keyEntry('ec', `${NOT_ASCII}!`)), `${NOT_ASCII}!`)
    // Java 17 takes none for PKCS12.
    for (const options of ['', '-legacy'])
      t.equal(keyStoreOf(shop.byOpenssl(NOT_ASCII, `${CLIENT} ${options}`)).key, pem('ec.key'))
  })

  await t.test('secret keys', async (t) => {
    await identifiesAsJava(t, await shop.byJava('PKCS12', PASSWORD, secretEntry, keyEntry('ec', PASSWORD)))
    const jceks = await shop.byJava('JCEKS', PASSWORD, secretEntry, trustedEntry('root'))
    refuses(t, () => trustStoreOf(jceks), 'location', /secret key.*keytool -importkeystore/)
  })

  await t.test('openssl', async (t) => {
    shop.write('shuffled.crt', ['other', 'root', 'middle'].map((name) => pem(`${name}.crt`)).join(''))
    for (const kind of Object.keys(KEY_KINDS))
      for (const options of ['', '-legacy -name client']) {
        const store = shop.byOpenssl(PASSWORD, `-inkey ${kind}.key -in ${kind}.crt -certfile shuffled.crt ${options}`)
        t.equal(await nameSeenByServer({ ...(await identifiesAsJava(t, store)), ca: pem('root.crt') }), kind)
        await trustsAsJava(t, store, 1)
      }
    await identifiesAsJava(
      t,
      shop.byOpenssl(PASSWORD, `${CLIENT} -legacy -certpbe PBE-SHA1-3DES -keypbe PBE-SHA1-RC2-40`),
    )

    const unmarked = shop.byOpenssl(PASSWORD, '-nokeys -in root.crt')
    t.strictSame(await shop.askJava('trusted', 'JKS', unmarked.file, PASSWORD), [])
    refuses(t, () => trustStoreOf(unmarked), 'location', /marked as trusted.*keytool -importcert/)
    refuses(t, () => keyStoreOf(shop.byOpenssl(PASSWORD, '-nocerts -inkey ec.key')), 'location', /no certificate for/)
  })

  await t.test('an algorithm that no tool chooses is named, and the way out works', async (t) => {
    const cases = {
      '-legacy -certpbe PBE-SHA1-RC4-128': 'RC4',
      '-legacy -certpbe PBE-SHA1-RC2-128': 'RC2',
      '-legacy -keypbe PBE-MD5-DES': 'PBE-MD5-DES',
      '-keypbe PBE-SHA1-2DES': 'two-key Triple DES',
      '-keypbe des-ede3-cbc': 'Triple DES under PBES2',
      '-keypbe aes-256-ofb': 'AES in another mode than CBC',
      '-keypbe aria-256-cbc': 'ARIA',
      '-certpbe camellia-256-cbc': 'Camellia',
      '-keypbe sm4-cbc': 'SM3 or SM4',
      '-macalg md5': 'MD5',
      '-macalg sha3-256': 'SHA-3 or a truncated SHA-512',
      '-macalg ripemd160': 'the algorithm with OID 1.3.36.3.2.1',
    }
    for (const [options, name] of Object.entries(cases)) {
      const store = shop.byOpenssl(PASSWORD, `${CLIENT} ${options}`)
      refuses(t, () => keyStoreOf(store), 'location', RegExp(`protected with ${name}, .*openssl pkcs12 -legacy`))
      shop.run(
        `openssl pkcs12 -legacy -in ${store.file} -out out.pem -passin pass:${PASSWORD} -passout pass:${PASSWORD}`,
      )
      const settings = { 'ssl.keystore.location': shop.path('out.pem'), 'ssl.key.password': PASSWORD }
      t.equal(tlsOf(settings).cert, pem('ec.chain'))
    }
  })

  await t.test("openssl's other sizes and switches", async (t) => {
    const ciphers = ['aes-128-cbc', 'aes-192-cbc', 'PBE-SHA1-3DES', 'NONE']
    const digests = 'sha1 sha224 sha384 sha512'
    const cases = [
      ...ciphers.map((cipher) => [PASSWORD, `-keypbe ${cipher} -certpbe ${cipher}`]),
      ...digests.split(' ').map((digest) => [PASSWORD, `-macalg ${digest}`]),
      [PASSWORD, '-noiter -nomaciter'],
      [PASSWORD, '-name client -CSP provider -LMK -keyex'],
      ...['', undefined].flatMap((password) =>
        ['', '-legacy -descert', '-nomac'].map((options) => [password, options]),
      ),
    ]
    for (const [password, options] of cases) {
      const store = shop.byOpenssl(password, `${CLIENT} ${options}`)
      t.strictSame(keyStoreOf(store), { key: pem('ec.key'), cert: pem('ec.chain') }, options)
    }
  })

  await t.test('BER with content in pieces, and a line break after the end', async (t) => {
    const store = shop.byOpenssl(PASSWORD, CLIENT)
    const bytes = edited(store.bytes, ([, authenticatedSafe]) => {
      const [content] = authenticatedSafe.value[1].value
      const pieces = content.value.match(/.{1,100}/gs).map((value) => ({ ...content, value }))
      Object.assign(content, { constructed: true, composed: true, value: pieces })
    })
    const indefinite = Buffer.concat([Buffer.of(0x30, 0x80), bytes.subarray(4), Buffer.from('\0\0\r\n')])
    shop.write('ber.p12', indefinite)
    await identifiesAsJava(t, shop.stored('ber.p12', PASSWORD, 'PKCS12'))
  })

  await t.test('a PBMAC1 checksum, which OpenSSL writes from 3.4', async (t) => {
    const { Class, Type, create, oidToDer } = forge.asn1
    const value = (type, content) => create(Class.UNIVERSAL, type, Array.isArray(content), content)
    const sequence = (...items) => value(Type.SEQUENCE, items)
    const algorithm = (id, ...parameters) => sequence(value(Type.OID, oidToDer(id).getBytes()), ...parameters)
    const hmac = algorithm('1.2.840.113549.2.9')
    const withKeyOf = (length) =>
      edited(shop.byOpenssl(PASSWORD, CLIENT).bytes, ([, authenticatedSafe, macData]) => {
        const key = pbkdf2Sync(PASSWORD, 'salt', 9, length, 'sha256')
        const mac = createHmac('sha256', key).update(authenticatedSafe.value[1].value[0].value, 'latin1')
        const numbers = [9, length].map((number) => value(Type.INTEGER, String.fromCharCode(number)))
        const kdf = algorithm('1.2.840.113549.1.5.12', sequence(value(Type.OCTETSTRING, 'salt'), ...numbers, hmac))
        const pbmac1 = algorithm('1.2.840.113549.1.5.14', sequence(kdf, hmac))
        macData.value[0] = sequence(pbmac1, value(Type.OCTETSTRING, mac.digest('binary')))
      })
    t.equal(keyStoreOf({ bytes: withKeyOf(32), password: PASSWORD }).key, pem('ec.key'))
    refuses(t, () => keyStoreOf({ bytes: withKeyOf(1), password: PASSWORD }), 'location', /damaged/)
  })

  await t.test('limits', async (t) => {
    const { bytes } = shop.byOpenssl(PASSWORD, `${CLIENT} -iter 70000 -nomac -certpbe aes-128-cbc`)
    const count = Buffer.from('0203011170', 'hex')
    const [ofCertificates, ofKey] = [bytes.indexOf(count), bytes.lastIndexOf(count)]
    t.ok(ofCertificates < ofKey)
    const costly = [ofCertificates, ofKey].map((at) => Buffer.from(bytes).fill(0x7f, at + 2, at + 3))
    const costlyMac = edited(shop.byOpenssl(PASSWORD, CLIENT).bytes, ([, , mac]) => {
      mac.value[2].value = '\x7f'.repeat(200)
    })
    const manySections = edited(bytes, ([, authenticatedSafe]) => {
      const [content] = authenticatedSafe.value[1].value
      const repeat = (sections) => sections.push(...Array(100).fill(sections[0]))
      content.value = edited(Buffer.from(content.value, 'latin1'), repeat).toString('latin1')
    })
    for (const bytes of [...costly, costlyMac, manySections])
      refuses(t, () => keyStoreOf({ bytes, password: PASSWORD }), 'location', /more than 5000000 iterations/)
    refuses(t, () => readTrustStore(Buffer.alloc(10 * 2 ** 20 + 1), PASSWORD), 'location', /larger than 10 MiB/)

    shop.write('padded.p12', Buffer.concat([shop.byOpenssl(PASSWORD, CLIENT).bytes, Buffer.alloc(10 * 2 ** 20)]))
    const settings = { 'ssl.keystore.location': shop.path('padded.p12'), 'ssl.keystore.password': PASSWORD }
    t.throws(() => tlsOf(settings), { message: /larger than 10 MiB/ }, 'also of a file that Node could open')
  })

  await t.test('files that are no store', async (t) => {
    refuses(t, () => readTrustStore(Buffer.alloc(0), PASSWORD), 'location', /empty/)
    const { bytes } = shop.byOpenssl(PASSWORD, CLIENT)
    for (const other of [new X509Certificate(pem('root.crt')).raw, shop.read('ec.der'), bytes.toString('base64')])
      refuses(t, () => readTrustStore(Buffer.from(other), PASSWORD), 'location', /not PEM, JKS, JCEKS or PKCS12/)
  })

  await t.test('cut and damaged files', async (t) => {
    const random = new Random(17)
    const entries = [trustedEntry('other'), keyEntry('ec', PASSWORD)]
    const quick = properties({ certPbeIterationCount: 2, keyPbeIterationCount: 2, macIterationCount: 2 })
    const checked = [
      await shop.byJava('JKS', PASSWORD, ...entries),
      await shop.byJava('PKCS12', PASSWORD, quick, ...entries),
      await shop.byJava('PKCS12', PASSWORD, quick, JAVA_8, ...entries),
    ]
    // With no checksum in the way, the damage reaches every parser.
    const unchecked = [
      { ...checked[0], password: undefined },
      await shop.byJava('PKCS12', undefined, quick, NO_PASSWORD, ...entries),
      shop.byOpenssl(PASSWORD, `${CLIENT} -legacy -iter 2 -nomac -certpbe PBE-SHA1-RC2-40`),
    ]
    const outcome = (read, store) => {
      try {
        return read(store, PASSWORD)
      } catch (error) {
        if (error instanceof StoreError && !error.message.includes('hunter2')) return error
        throw error
      }
    }
    for (const store of [...checked, ...unchecked])
      for (const read of [trustStoreOf, keyStoreOf]) {
        const cuts = random.list(20, () => store.bytes.subarray(0, random.below(store.bytes.length)))
        t.strictSame(new Set(cuts.map((bytes) => outcome(read, { ...store, bytes }).setting)), new Set(['location']))
        const changed = random.list(Number(process.env.ROUNDS ?? 1) * 100, () =>
          mutated(random, store.bytes, store.bytes),
        )
        const taken = changed
          .map((bytes) => outcome(read, { ...store, bytes: Buffer.from(bytes) }))
          .filter((result) => !(result instanceof StoreError))
        t.ok(taken.length < changed.length)
        const whole = read(store, PASSWORD)
        if (checked.includes(store)) t.ok(taken.every((result) => isDeepStrictEqual(result, whole)))
      }
  })
})
