import { once } from 'node:events'
import { connect } from 'node:net'
import { ErrorCode, Versions, encode, req, rsp } from 'kafka-wire'
import { connectCluster } from 'kafka-wire/cluster'
import { plain, scramSha256 } from 'kafka-wire/conn'
import { connect as connectBroker } from 'kafka-wire/node'
import * as schemas from 'kafka-wire/schemas'
import { BareSocket } from '../../examples/bare-socket.js'
import { framed, hex, utf8 } from '../support/bytes.js'
import { becomes, eventually } from '../support/eventually.js'
import { onEachRelease } from '../support/live-kafka.js'
import { closing } from '../support/mock.js'
import { startOracle } from '../support/real.js'
import { login, saslSettings } from '../support/secured.js'

const HOUR_MS = 3_600_000n
const settings = { ...saslSettings('SASL_PLAINTEXT'), 'delegation.token.secret.key': 'for tests' }
const ALICE = utf8('\0alice\0secret')

onEachRelease(
  'handshakes and security',
  async (t, kafka) => {
    const { versions } = kafka
    const [{ host, otherPorts }] = kafka.cluster.nodes
    const saslAddress = { host, port: otherPorts.SASL_PLAINTEXT }

    async function handshaken(t) {
      const socket = await BareSocket.open(saslAddress)
      t.teardown(() => socket.close())
      await socket.send(req.saslHandshake(1, 'PLAIN'))
      return socket
    }

    await t.test('apiVersions', async (t) => {
      const { clusterId } = await kafka.ok(req.describeCluster(versions))
      for (const version of kafka.versionsOf(schemas.ApiVersions)) {
        const body = await kafka.ok(req.apiVersions(version, { clientSoftware: { name: 'a.b-c', version: '1' } }))
        t.equal(Versions.from(body).pick(schemas.Fetch), versions.pick(schemas.Fetch), `v${version}`)
        if (version < 5) continue
        const codes = [1, 2].map((nodeId) => kafka.errorCodes(req.apiVersions(version, { clusterId, nodeId })))
        t.strictSame(await Promise.all(codes), [[], [ErrorCode.REBOOTSTRAP_REQUIRED]])
      }
      if (versions.range(schemas.ApiVersions).max < 5) {
        t.equal(
          Versions.from(await kafka.ask(req.apiVersions(5))).pick(schemas.ApiVersions),
          4,
          'a refusal says what to ask with',
        )
      }
    })

    await t.test('saslHandshake and saslAuthenticate', async (t) => {
      t.strictSame(kafka.versionsOf(schemas.SaslHandshake), [0, 1])
      for (const version of kafka.versionsOf(schemas.SaslAuthenticate)) {
        const [good, bad] = [await handshaken(t), await handshaken(t)]
        t.equal((await good.send(req.saslAuthenticate(version, ALICE))).errorCode, 0, `v${version}`)
        t.equal((await good.send(req.metadata(versions, []))).brokers[0].port, saslAddress.port)
        t.equal(
          (await bad.send(req.saslAuthenticate(version, utf8('\0alice\0wrong')))).errorCode,
          ErrorCode.SASL_AUTHENTICATION_FAILED,
        )
      }

      const raw = connect(saslAddress)
      t.teardown(() => raw.destroy())
      raw.write(encode('c', 1, req.saslHandshake(0, 'PLAIN')))
      t.match(hex((await once(raw, 'data'))[0]), /^.{8}000000010000/)
      raw.write(framed(hex(ALICE)))
      t.equal(hex((await once(raw, 'data'))[0]), '00000000', 'after v0 the tokens go bare')
    })

    await t.test('delegation tokens', async (t) => {
      const sasl = plain({ username: 'alice', password: 'secret' })
      const alice = await closing(t, connectCluster({ bootstrapServers: `${host}:${saslAddress.port}`, sasl }))
      const ok = async (request) => rsp.check(request, (await alice.send(request)).body)
      const listed = async (owners, version = versions) =>
        (await ok(req.describeDelegationToken(version, owners))).tokens
      const idsOf = async (...args) => (await listed(...args)).map(({ tokenId }) => tokenId)
      async function logIn({ tokenId, hmac }) {
        const sasl = scramSha256({ username: tokenId, password: Buffer.from(hmac).toString('base64'), tokenAuth: true })
        await (await connectBroker(saslAddress, { sasl })).close()
      }
      const hoursLeft = ({ expiryTimestampMs }) =>
        Math.round((Number(expiryTimestampMs) - Date.now()) / Number(HOUR_MS))

      for (const version of kafka.versionsOf(schemas.CreateDelegationToken)) {
        const [renewAt, expireAt] = [schemas.RenewDelegationToken, schemas.ExpireDelegationToken].map((api) =>
          Math.min(version, versions.pick(api)),
        )
        const token = await ok(req.createDelegationToken(version, { renewers: ['User:bob'] }))
        t.strictSame(
          [token.principalName, token.maxTimestampMs - token.issueTimestampMs],
          ['alice', 7n * 24n * HOUR_MS],
          `v${version}`,
        )
        await eventually(() => logIn(token))
        t.hasStrict(await listed('all', version), [
          { tokenId: token.tokenId, renewers: [{ principalType: 'User', principalName: 'bob' }] },
        ])
        t.strictSame(
          [await idsOf(['User:alice'], version), await idsOf(['User:eve'], version), await idsOf([], version)],
          [[token.tokenId], [], []],
        )
        t.strictSame(await idsOf(['User:bob'], version), [token.tokenId], 'a renewer counts as an owner')

        t.equal(hoursLeft(await ok(req.renewDelegationToken(renewAt, token, { renewPeriodMs: 2n * HOUR_MS }))), 2)
        t.equal(hoursLeft(await ok(req.renewDelegationToken(renewAt, token))), 24, "the broker's period")
        t.equal(hoursLeft(await ok(req.expireDelegationToken(expireAt, token, { expiryTimePeriodMs: HOUR_MS }))), 1)
        const all = req.describeDelegationToken(version, 'all')
        await ok(req.expireDelegationToken(expireAt, rsp.delegationTokens(all, await ok(all))[0]))
        await becomes(t, () => listed('all'), [], 'it is gone')
        await t.rejects(logIn(token), { message: /SASL_AUTHENTICATION_FAILED/ })
      }
      const ofBob = await ok(req.createDelegationToken(3, { owner: 'User:bob', maxLifetimeMs: HOUR_MS }))
      t.strictSame([ofBob.principalName, ofBob.tokenRequesterPrincipalName, hoursLeft(ofBob)], ['bob', 'alice', 1])
    })

    await t.test('ACLs', async (t) => {
      const alice = await handshaken(t)
      await alice.send(req.saslAuthenticate(versions, ALICE))
      for (const version of kafka.versionsOf(schemas.CreateAcls)) {
        t.ok(
          [schemas.DescribeAcls, schemas.DeleteAcls].every(
            (api) => String(kafka.versionsOf(api)) === String(kafka.versionsOf(schemas.CreateAcls)),
          ),
        )
        const topic = await kafka.topic()
        const write = req.produce(versions, topic.name, 0, [{ value: 'v' }])
        const aliceGets = async () => rsp.produced(write, await alice.send(write))[0].error?.errorName
        const acl = {
          resourceType: 'topic',
          resourceName: topic.name,
          principal: 'User:alice',
          operation: 'write',
          permissionType: 'deny',
        }
        const others = [
          ...(version >= 1
            ? [
                {
                  resourceType: 'group',
                  resourceName: 'team-',
                  patternType: 'prefixed',
                  principal: 'User:bob',
                  operation: 'read',
                },
              ]
            : []),
          ...(version >= 3
            ? [{ resourceType: 'user', resourceName: 'User:carol', principal: 'User:bob', operation: 'create_tokens' }]
            : []),
        ]
        const names = async (filter) =>
          (await kafka.ok(req.describeAcls(version, filter))).resources.map(({ resourceName }) => resourceName).sort()

        await kafka.ok(req.createAcls(version, [acl, ...others]))
        await becomes(t, aliceGets, 'TOPIC_AUTHORIZATION_FAILED', `created at v${version}`)
        await becomes(t, names, [acl, ...others].map(({ resourceName }) => resourceName).sort(), 'described')
        t.strictSame([await names(acl), await names({ ...acl, operation: 'read' })], [[topic.name], []])
        if (version >= 1) t.strictSame(await names({ resourceName: 'team-a', patternType: 'match' }), ['team-'])
        const { filterResults } = await kafka.ok(
          req.deleteAcls(version, [{ principal: 'User:alice' }, { principal: 'User:bob' }]),
        )
        t.strictSame(
          filterResults.map(({ matchingAcls }) => matchingAcls.length),
          [1, others.length],
        )
        await becomes(t, aliceGets, undefined, 'deleted')
      }
    })

    await t.test('quotas', async (t) => {
      t.strictSame(kafka.versionsOf(schemas.DescribeClientQuotas), kafka.versionsOf(schemas.AlterClientQuotas))
      for (const version of kafka.versionsOf(schemas.AlterClientQuotas)) {
        const entities = [{ user: 'bob' }, { user: 'bob', 'client-id': null }]
        const set = (rates, options) =>
          kafka.ok(
            req.alterClientQuotas(
              version,
              entities.map((entity, index) => ({ entity, quotas: { producer_byte_rate: rates[index] } })),
              options,
            ),
          )
        const rates = async (filter, options) =>
          (await kafka.ok(req.describeClientQuotas(version, filter, options))).entries
            .map(({ values }) => values[0].value)
            .sort()
        await set([1000, 2000])
        await set([7, 7], { validateOnly: true })
        await becomes(t, rates, [1000, 2000], `v${version}`)
        t.strictSame(await rates({ user: 'bob' }, { strict: true }), [1000])
        t.strictSame(
          [await rates({ 'client-id': null }), await rates({ user: true }), await rates({ user: 'eve' })],
          [[2000], [1000, 2000], []],
        )
        await set([null, null])
        await becomes(t, rates, [], 'removed')
      }
    })

    await t.test("SCRAM credentials, with which Java's client then logs in", async (t) => {
      t.strictSame(
        [schemas.AlterUserScramCredentials, schemas.DescribeUserScramCredentials].map((api) => kafka.versionsOf(api)),
        [[0], [0]],
      )
      const [oracle, topic] = [startOracle(t, kafka.release), await kafka.topic()]
      for (const [index, mechanism] of ['SCRAM-SHA-256', 'SCRAM-SHA-512'].entries()) {
        const logIn = (password) =>
          oracle.ask('produce', {
            topic: topic.name,
            records: [{}],
            settings: {
              'bootstrap.servers': `${host}:${saslAddress.port}`,
              'security.protocol': 'SASL_PLAINTEXT',
              'sasl.mechanism': mechanism,
              'sasl.jaas.config': login('scram.ScramLoginModule', `username="dan" password="${password}"`),
            },
          })
        const infos = async (users) =>
          (await kafka.ok(req.describeUserScramCredentials(0, users))).results.flatMap(
            ({ credentialInfos }) => credentialInfos,
          )
        const credential = await req.scramCredential(mechanism, 'pässword', { iterations: 5000 })
        await kafka.ok(req.alterUserScramCredentials(0, { upsertions: [{ user: 'dan', ...credential }] }))
        await becomes(t, () => infos(['dan']), [{ mechanism: index + 1, iterations: 5000 }], mechanism)
        t.strictSame(await eventually(() => logIn('pässword')), [0])
        await t.rejects(logIn('password'), /SaslAuthenticationException/)
        await kafka.ok(req.alterUserScramCredentials(0, { deletions: [{ user: 'dan', mechanism }] }))
        await becomes(t, () => infos('all'), [], 'deleted')
      }
    })
  },
  { listeners: ['SASL_PLAINTEXT'], settings },
)
