import { spawn } from 'node:child_process'
import { createHash, createHmac, randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { closeSync, copyFileSync, openSync, readFileSync, readdirSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import { encodeBatch, req } from 'kafka-wire'
import t from 'tap'
import { RELEASES } from '../../scripts/kafka/jars.js'
import { range } from '../support/bytes.js'
import { COMMAND, command, jsonLines, temporaryFolder } from '../support/command.js'
import { LiveKafka } from '../support/live-kafka.js'
import { plain } from '../support/plain.js'
import { needsKafka, startOracle } from '../support/real.js'
import { eventually } from '../support/eventually.js'
import { shows } from './inputs.js'
import { BROKER_OPTIONS, agreesOnInternalLogs, kafkasDump, makeTokens } from './internal-logs.js'

const fieldsIn = (line) =>
  Object.fromEntries([...line.matchAll(/(\w+): (\S+)/g)].map(([, name, value]) => [name, value]))

function asKafkaPrints(batch) {
  const header = {
    baseOffset: batch.baseOffset,
    lastOffset: BigInt(batch.nextOffset) - 1n,
    count: batch.recordCount,
    baseSequence: batch.firstSequence,
    producerId: batch.producerId,
    producerEpoch: batch.producerEpoch,
    partitionLeaderEpoch: batch.partitionLeaderEpoch,
    isTransactional: batch.transactional,
    isControl: batch.control,
    position: batch.position,
    CreateTime: batch.maxTimestamp,
    size: batch.size,
    magic: batch.magic,
    compresscodec: batch.compression,
    crc: batch.crc,
  }
  const records = batch.records.map(({ offset, timestamp, key, value, headers, marker, decoded }) => ({
    offset,
    CreateTime: timestamp,
    headerKeys: `[${headers.map((header) => header.key)}]`,
    ...(marker
      ? { endTxnMarker: marker.toUpperCase(), coordinatorEpoch: decoded.value.coordinatorEpoch }
      : { ...(key && { key }), ...(value && { payload: value }) }),
  }))
  return [header, ...records].map((fields) =>
    Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, String(value)])),
  )
}

async function hidesSecrets(t, kafka, topic) {
  const [salt, saltedPassword, password] = [randomBytes(16), randomBytes(32), 'correct-horse-battery']
  const serverKey = createHmac('sha256', saltedPassword).update('Server Key').digest()
  const storedKey = createHash('sha256')
    .update(createHmac('sha256', saltedPassword).update('Client Key').digest())
    .digest()
  const secrets = [serverKey, storedKey, salt, Buffer.from(password), Buffer.from(await makeTokens(kafka))]
  const upsertions = [{ user: 'alice', mechanism: 'SCRAM-SHA-256', iterations: 4096, salt, saltedPassword }]
  await kafka.ok(req.alterUserScramCredentials(kafka.versions, { upsertions }))
  const configs = { 'listener.name.other.ssl.key.password': password, 'my.plugin.pin': password }
  await kafka.ok(req.incrementalAlterConfigs(kafka.versions, [{ type: 'broker', name: 1, configs }]))

  const folder = join(kafka.cluster.dataFolder(1), '__cluster_metadata-0')
  const fileWithSecrets = (extension) =>
    readdirSync(folder)
      .filter((name) => name.endsWith(extension))
      .map((name) => join(folder, name))
      .find((file) => secrets.every((secret) => readFileSync(file).includes(secret)))
  const snapshot = await eventually(async () => {
    // More records bring the next snapshot about.
    await kafka.topic(10)
    return fileWithSecrets('.checkpoint') ?? Promise.reject(new Error('no snapshot has the secrets yet'))
  })
  for (const file of [fileWithSecrets('.log'), snapshot]) {
    const copy = join(temporaryFolder(t), 'copy')
    copyFileSync(file, copy)
    const bytes = readFileSync(copy)
    // A later segment has no control batch at its start.
    const batches = jsonLines(await command(['dump', '--json', copy]))
    const bare = Buffer.concat(
      batches.filter(({ control }) => !control).map(({ position, size }) => bytes.subarray(position, position + size)),
    )
    for (const [source, input] of [[file], [copy], ['-', bare]]) {
      for (const flags of [[], ['--json']]) {
        const { stdout } = await command(['dump', source, ...flags], input)
        t.strictSame(
          [...secrets, Buffer.from(topic)].map((bytes) => shows(stdout, bytes)),
          [...secrets.map(() => false), true],
        )
      }
    }
    const { stdout } = await command(['dump', copy, '--secrets'])
    t.ok(secrets.every((secret) => shows(stdout, secret)))
  }
}

for (const release of RELEASES) {
  t.test(`on Kafka ${release}`, needsKafka, async (t) => {
    const kafka = await LiveKafka.start(t, release, BROKER_OPTIONS)
    const [{ name: topic }, oracle] = [await kafka.topic(), startOracle(t, release)]
    const records = range(1, 5).map((index) => ({
      key: index === 2 ? null : Buffer.from(`k${index}`),
      value: index === 3 ? null : Buffer.from(`v${index}`),
      headers: [{ key: 'h', value: null }],
    }))
    const settings = { 'bootstrap.servers': kafka.cluster.bootstrapServers }
    for (const outcome of ['abort', 'commit'])
      await oracle.ask('produce', { settings: { ...settings, 'transactional.id': 't' }, topic, records, outcome })
    for (const codec of ['gzip', 'snappy', 'lz4', 'zstd'])
      await oracle.ask('produce', { settings: { ...settings, 'compression.type': codec }, topic, records })
    await kafka.ok(
      req.offsetCommit(kafka.versions, await kafka.group(), [{ topic, partition: 0, offset: 7, metadata: 'note' }]),
    )
    const segment = (name) => join(kafka.cluster.dataFolder(1), `${name}-0`, `${'0'.repeat(20)}.log`)

    const [theirs, ours] = [
      await kafkasDump(release, [segment(topic)], '--print-data-log'),
      jsonLines(await command(['dump', '--json', segment(topic)])).flatMap(asKafkaPrints),
    ]
    t.hasStrict(theirs.map(fieldsIn), ours, 'dump agrees with DumpLogSegments')
    t.ok(ours.length === theirs.length && ours.length >= 40)

    const [
      {
        records: [commit],
      },
    ] = jsonLines(await command(['dump', '--json', segment('__consumer_offsets')]))
    t.hasStrict(commit.decoded, { type: 'OffsetCommit', key: { topic }, value: { offset: '7', metadata: 'note' } })
    t.match(
      (await command(['dump', segment('__transaction_state')])).stdout,
      /TransactionLog \{"transactionalId":"t"\}/,
    )

    const [versions] = jsonLines(await command(['versions', '--json', '-b', kafka.cluster.bootstrapServers]))
    t.strictSame([versions.likelyReleases, versions.differences], [[release.slice(0, 3)], 0])

    await t.test('secrets of __cluster_metadata', (t) => hidesSecrets(t, kafka, topic))
    await t.test('internal logs', (t) => agreesOnInternalLogs(t, kafka))
  })
}

t.test('dump reads 1 GiB in under 200 MB', { timeout: 600_000 }, async (t) => {
  const file = join(temporaryFolder(t), 'large.log')
  const batch = encodeBatch(
    range(1, 100).map((index) => ({ key: `key-${index}`, value: `${index} `.padEnd(1000, 'lorem ipsum ') })),
  )
  const [descriptor, count] = [openSync(file, 'w'), Math.ceil(2 ** 30 / batch.length)]
  for (const _ of range(1, count)) writeSync(descriptor, batch)
  closeSync(descriptor)
  const report = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))'
  const child = spawn(...plain(process.execPath, '--import', report, COMMAND, 'dump', file))
  let [lines, stderr] = [0, '']
  child.stdout.on('data', (chunk) => {
    for (let at = -1; (at = chunk.indexOf(10, at + 1)) >= 0;) lines++
  })
  child.stderr.on('data', (chunk) => (stderr += chunk))
  t.strictSame([(await once(child, 'close'))[0], lines], [0, count * 101])
  t.ok(Number(stderr) * 1024 < 200e6, `its peak was ${Math.round((Number(stderr) * 1024) / 1e6)} MB`)
})
