import { execFile } from 'node:child_process'
import { createHash } from 'node:crypto'
import { cpSync, readdirSync, rmSync, statSync } from 'node:fs'
import { basename, join } from 'node:path'
import { promisify } from 'node:util'
import { req, rsp } from 'kafka-wire'
import { readEntries, verifyLog } from 'kafka-wire/log'
import t from 'tap'
import { NEWEST, RELEASES } from '../../scripts/kafka/jars.js'
import { classPath } from '../../scripts/kafka/jvm.js'
import { command, jsonLines, temporaryFolder } from '../support/command.js'
import { LiveKafka } from '../support/live-kafka.js'
import { Random } from '../support/random.js'
import { needsKafka } from '../support/real.js'
import { BUSY_SETTINGS, makeBusy, openTransactionsOf } from './busy-folder.js'
import { isMissed, mutations } from './folder-mutations.js'

const MUTATIONS = Number(process.env.MUTATIONS ?? 150)
const REFUSED_FOLDERS = ['lost+found', 'plain-0.bak', '.snapshot', 'plain-0-delete', 'plain-2147483648', 'plain-00']
const ACCEPTED_FOLDERS = ['remote-log-index-cache', 'backup-2024', 'my backup-1', 'x-1.y-delete', 'x-2.y-stray', 'x-+3']

const filesIn = (root) =>
  readdirSync(root, { recursive: true })
    .map((name) => join(root, name))
    .filter((path) => statSync(path).isFile())
    .sort()

function fingerprint(root) {
  const hash = createHash('sha1')
  for (const path of filesIn(root)) hash.update(`${path} ${statSync(path).size} ${statSync(path).ctimeMs}`)
  return hash.digest('hex')
}

/** The fields of each line that DumpLogSegments prints, by file. */
async function kafkasDump(release, files) {
  const tool = release === NEWEST ? 'org.apache.kafka.tools.DumpLogSegments' : 'kafka.tools.DumpLogSegments'
  const args = ['-XX:TieredStopAtLevel=1', '-classpath', classPath(release), tool, '--files', files.join()]
  const { stdout } = await promisify(execFile)('java', args, { maxBuffer: 1 << 26 })
  const fieldsOf = (line) =>
    Object.fromEntries(
      [...line.replace(/Optional\w*(?:\[(\d+)\]|\.empty)/, (_, value = -1) => value).matchAll(/(\w+): (\S+)/g)].map(
        ([, name, value]) => [name, value],
      ),
    )
  return new Map(
    stdout
      .split(/^Dumping /m)
      .slice(1)
      .map((part) => part.split('\n'))
      .map(([file, ...lines]) => [
        file,
        lines.filter((line) => /^(baseOffset|offset|timestamp|version|producerId):/.test(line)).map(fieldsOf),
      ]),
  )
}

const asStrings = (entry) => Object.fromEntries(Object.entries(entry).map(([name, value]) => [name, String(value)]))

/** Kafka prints a producer's last batch only if it has one. */
const producerLine = ({ lastOffset, lastSequence, offsetDelta, timestamp, ...rest }) => ({
  ...rest,
  lastTimestamp: timestamp,
  ...(lastOffset >= 0 && { lastOffset, lastSequence, offsetDelta, timestamp }),
})

const entriesOf = (path) => [...readEntries(path)]
const READERS = {
  index: entriesOf,
  timeindex: entriesOf,
  txnindex: entriesOf,
  snapshot: (path) => entriesOf(path).map(producerLine),
}

const batchLine = ({ baseOffset, recordCount, position, size, crc }) =>
  asStrings({ baseOffset, count: recordCount, position, size, crc })

async function agreesWithKafka(t, release, root) {
  const files = filesIn(root).filter(
    (path) =>
      /\d\.(log|\w*index|snapshot|checkpoint)$/.test(path) && !/-delete|__cl.*index/.test(path.slice(root.length)),
  )
  const theirs = await kafkasDump(
    release,
    files.filter((path) => statSync(path).size > 0),
  )
  const ofKind = (kind) => [...theirs].filter(([path]) => path.endsWith(`.${kind}`))
  const agree = (kind, ours) => {
    const lines = ofKind(kind).flatMap(([, lines]) => lines)
    t.ok(lines.length === ours.length && ours.length > 3, `${ours.length} entries of .${kind} files`)
    t.hasStrict(lines, ours)
  }
  for (const [kind, read] of Object.entries(READERS)) {
    agree(
      kind,
      ofKind(kind).flatMap(([path]) => read(path, BigInt(Number.parseInt(basename(path)))).map(asStrings)),
    )
    const [path, lines] = ofKind(kind).findLast(([path]) => path.includes('plain-0'))
    const printed = jsonLines(await command(['dump', '--json', path]))
    t.hasStrict(lines, printed.map(kind === 'snapshot' ? producerLine : (entry) => entry).map(asStrings))
    t.equal(printed.length, lines.length)
  }
  agree('log', jsonLines(await command(['dump', '--json', root])).map(batchLine))
  const [snapshot, batches] = ofKind('checkpoint').at(-1)
  const ours = jsonLines(await command(['dump', '--json', snapshot])).map(batchLine)
  t.hasStrict(batches, ours)
  t.ok(ours.length === batches.length && ours.length >= 3)
}

for (const release of RELEASES) {
  t.test(`a data folder of Kafka ${release}`, needsKafka, async (t) => {
    const kafka = await LiveKafka.start(t, release, { settings: BUSY_SETTINGS })
    const { cluster, versions } = kafka
    await makeBusy(kafka, new Random(1))
    const open = (await openTransactionsOf(kafka)).sort()
    const [{ offset: end }] = await kafka.read(
      rsp.offsets,
      req.listOffsets(versions, 'plain', 0, 'latest', { isolationLevel: 'read_uncommitted' }),
    )
    const { clusterId, topics } = await kafka.ok(req.metadata(versions, ['plain']))

    const isHealthy = async (root, state) => {
      const run = await command(['dump', '--verify', '--json', root])
      const results = jsonLines(run)
      t.strictSame([run.status, results.filter(({ type }) => type === 'damage')], [0, []], state)
      t.strictSame(
        results
          .filter(({ type }) => type === 'openTransaction')
          .map(({ folder, producerId, firstOffset }) => `${folder} ${producerId} ${firstOffset}`)
          .sort(),
        open,
        'its open transactions are those that the broker describes',
      )
    }
    const [root, killed] = [cluster.dataFolder(1), join(temporaryFolder(t), 'killed')]
    t.equal(open.length, 10)
    await isHealthy(root, 'while it runs')
    // A paused broker's files are those that a kill would leave.
    cluster.pauseBroker(1, true)
    try {
      cpSync(root, killed, { recursive: true })
    } finally {
      cluster.pauseBroker(1, false)
    }
    await Promise.all([cluster.stopBroker(1, 'SIGTERM'), isHealthy(killed, 'when it is killed')])
    const before = fingerprint(root)
    await isHealthy(root, 'when it has shut down')

    // DumpLogSegments reads none of these, so the broker's own answers judge them.
    const small = {
      'replication-offset-checkpoint': { topic: 'plain', partition: 0, offset: `${end}` },
      'log-start-offset-checkpoint': { topic: 'trimmed', partition: 0, offset: '47' },
      'trimmed-0/leader-epoch-checkpoint': { leaderEpoch: 0, startOffset: '47' },
      'plain-0/partition.metadata': { version: 0, topicId: topics[0].topicId },
      'meta.properties': { 'cluster.id': clusterId, 'node.id': '1' },
      '__cluster_metadata-0/quorum-state': { leaderId: 1 },
    }
    for (const [name, expected] of Object.entries(small)) {
      const entries = jsonLines(await command(['dump', '--json', join(root, name)]))
      t.hasStrict(
        entries.find(({ topic }) => topic === expected.topic),
        expected,
        name,
      )
    }
    t.equal(fingerprint(root), before, 'nothing was written')

    const all = [...mutations(root, ['plain-0', 'preallocated-0'], new Random(2), MUTATIONS)]
    t.strictSame(
      all.filter(isMissed).map(({ folder, name, change, at }) => `${change} at ${at} of ${folder}/${name}`),
      [],
      `damage is found in ${all.filter(({ verdict }) => verdict === 'damage').length} of ${MUTATIONS} changed folders`,
    )
    await t.test('DumpLogSegments agrees', (t) => agreesWithKafka(t, release, root))

    await t.test('a folder is damage if it stops the broker', async (t) => {
      const damaged = () => verifyLog(root).findings.flatMap(({ type, file }) => (type === 'damage' ? [file] : []))
      for (const name of process.env.EVERY_FOLDER ? REFUSED_FOLDERS : [REFUSED_FOLDERS[RELEASES.indexOf(release)]]) {
        const copy = join(root, name)
        cpSync(join(root, 'plain-0'), copy, { recursive: true })
        t.strictSame(damaged(), [name])
        await t.rejects(cluster.startBroker(1), /not in the form of topic-partition|Duplicate log directories/, name)
        rmSync(copy, { recursive: true })
      }
      if (release !== NEWEST && !process.env.EVERY_FOLDER) return
      for (const name of ACCEPTED_FOLDERS) cpSync(join(root, 'plain-0'), join(root, name), { recursive: true })
      t.strictSame(damaged(), [])
      await t.resolves(cluster.startBroker(1))
    })
  })
}
