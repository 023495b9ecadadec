// The flags of `serve` and `proxy` for TLS, ports and faults.

import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { encode, req, rsp } from 'kafka-wire'
import t from 'tap'
import { command, startServerCommand, temporaryFolder } from '../support/command.js'
import { clientOf, driverOf, startMock, untilClosed } from '../support/mock.js'
import { makeCertificates } from '../support/secured.js'
import { freePort, rejection } from '../support/servers.js'

const { ca, broker, client } = makeCertificates(t)
const folder = temporaryFolder(t)
const file = (name, content) => (writeFileSync(join(folder, name), content), join(folder, name))
const [cert, key] = [file('cert', broker.cert), file('key', broker.key)]
const start = async (t, args) => ({ bootstrapServers: (await startServerCommand(t, args)).address })

t.test('TLS on both, and a fixed port for each broker', async (t) => {
  const savedOnWindows = Buffer.from(`\ufeff${broker.cert}${broker.key}`.replaceAll('\n', '\r\n'), 'utf16le')
  const mock = await start(t, ['serve', '--port', '0', '--topic', 'a', '--tls-cert', file('both', savedOnWindows)])
  const config = file('config', `security.protocol=SSL\nssl.truststore.type=PEM\nssl.truststore.location=${cert}`)
  const port = await freePort()
  const proxy = await start(t, [
    ...['proxy', '-b', mock.bootstrapServers, '--command-config', config, '--broker-port', `${port - 1}`],
    ...['--tls-cert', cert, '--tls-key', key, '--tls-client-ca', file('client', client.cert)],
  ])
  const tls = { ca, ...client }
  const driver = await driverOf(t, { bootstrapServers: `127.0.0.1:${port}` }, { tls })
  t.match((await driver.request(req.metadata(12, []))).brokers, [{ nodeId: 1, port }])
  t.equal(await (await clientOf(t, proxy, { tls })).publish('a', 0, {}), 0n)
  t.ok(await rejection(driverOf(t, proxy, { tls: { ca }, connectMaxRetries: 0 })), 'a client needs a certificate')
})

t.test('injected faults', async (t) => {
  const mock = await startMock(t)
  const faults = ['produce, partition=1, error=not_leader_or_follower, times=2', 'ListOffsets,drop=before,times=always']
  const proxy = await start(t, [
    'proxy',
    '-b',
    mock.bootstrapServers,
    ...faults.flatMap((fault) => ['--inject', fault]),
  ])
  const driver = await driverOf(t, proxy)
  const codes = []
  for (const partition of [0, 1, 1, 1]) {
    const request = req.produce(9, 'a', partition, [{}])
    codes.push(rsp.errors(request, await driver.request(request))[0]?.error.errorCode)
  }
  t.strictSame(codes, [undefined, 6, 6, undefined])
  t.match(await rejection(driver.request(req.listOffsets(5, 'a', 0, 'latest'))), { code: 'CONNECTION_CLOSED' })
})

t.test('a response is tampered with or cut off, and is printed all the same', async (t) => {
  const changes = [
    'clusterId=null',
    'controllerId=-5',
    'brokers[0].host=a=b',
    'brokers[0].rack="7"',
    'throttleTimeMs=0x00000100',
  ]
  const faults = [`metadata,${changes.map((change) => `tamper=${change}`).join()}`, 'listgroups,cut=6']
  const mock = await startServerCommand(t, ['serve', '--port', '0', ...faults.flatMap((fault) => ['--inject', fault])])
  const target = { bootstrapServers: mock.address }
  t.hasStrict(await (await driverOf(t, target)).request(req.metadata(12, [])), {
    clusterId: null,
    controllerId: -5,
    brokers: [{ host: 'a=b', rack: '7' }],
    throttleTimeMs: 256,
  })
  t.equal((await untilClosed(target, encode('me', 1, req.listGroups(4)))).length, 6)
  t.match(await mock.stop(), { status: 0, stdout: /ListGroups/ })
})

t.test('a wrong flag says what is wrong', async (t) => {
  for (const [flags, stderr] of [
    [['--inject', 'produce'], /give an error, throttle-ms, delay-ms, drop, tamper or cut/],
    [['--inject', 'produce,tamper=acks'], /write tamper=PATH=VALUE/],
    [['--inject', 'produce,tamper=size=0x123'], /not whole bytes/],
    [['--inject', 'produce,error=NOT_LEADER_OR_FOLOWER'], /did you mean NOT_LEADER_OR_FOLLOWER/],
    [['--inject', 'produce,eror=6'], /'eror=6' is not NAME=VALUE/],
    [['--inject', 'produce,error=6,error=7'], /error comes twice/],
    [['--tls-key', key], /give --tls-cert too/],
    [['--tls-cert', cert], /--tls-key is not given.* has no PEM private key/],
    [['--tls-cert', key], /has no PEM certificate/],
    [['--tls-cert', cert, '--tls-key', file('other', client.key)], /key values mismatch/],
  ])
    t.match(await command(['serve', '--port', '0', ...flags]), { status: 2, stderr }, flags[1])
})
