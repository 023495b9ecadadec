// Each state here is one that a broker passes through too quickly for a test to catch it.

import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { encodeBatch } from 'kafka-wire'
import t from 'tap'
import { parseTime } from '../../src/cli/commands/dump.js'
import { setCrc } from '../../src/codec/records/batch-crc.js'
import { joined, viewOf } from '../support/bytes.js'
import { command, jsonLines, temporaryFolder } from '../support/command.js'
import { verified } from './folder-mutations.js'
import { SECRET, concat, shows } from './inputs.js'
import { START, TEXT_FILES, batchOf, nameOf, partitionFiles, producerSnapshot, rows } from './small-folder.js'

const SOUND = partitionFiles()
const ID = '0123456789abcdef'.repeat(2)
const ZEROS = new Uint8Array(240)
const sound = (offset, extension) => SOUND[nameOf(offset, extension)]
const offsetOf = (offset) => `0\n1\norders 0 ${offset}\n`

function save(root, files) {
  for (const [name, bytes] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true })
    if (bytes !== null) writeFileSync(join(root, name), bytes)
  }
  return root
}

/** A change's name is within `orders-0`, with an offset's zeros left out. Null removes a file. */
function dataFolder(t, changes = {}) {
  const root = temporaryFolder(t)
  const around = ['meta.properties', 'recovery-point-offset-checkpoint', '.kafka_cleanshutdown']
  save(join(root, 'orders-0'), {
    ...SOUND,
    ...Object.fromEntries(around.map((name) => [`../${name}`, TEXT_FILES[name]])),
    ...Object.fromEntries(
      Object.entries(changes).map(([name, bytes]) => [
        name.replace(/^\d+/, (digits) => digits.padStart(20, '0')),
        bytes,
      ]),
    ),
  })
  return root
}

const KILLED = {
  '../.kafka_cleanshutdown': null,
  '../recovery-point-offset-checkpoint': offsetOf(5),
  '5.index': joined(sound(5, 'index'), ZEROS),
  '5.timeindex': ZEROS,
  '9.snapshot': null,
}
const WITHOUT_FIRST = { '0.log': null, '0.index': null, '0.timeindex': null }
const LATER = { '20.log': batchOf(20, ['z']), '20.index': '', '20.timeindex': rows([8, 4], [START + 20_000, 0]) }

function findingsOf(t, changes) {
  return verified(dataFolder(t, changes))
    .filter(({ message }) => message !== undefined)
    .map(({ type, file, message }) => `${type} ${file.replace(/0{19}/, '')}: ${message}`)
}

t.test('what a healthy broker leaves is no damage', async (t) => {
  const cases = {
    'a clean shutdown': [{}],
    'preallocated indexes': [KILLED],
    'a preallocated segment': [{ ...KILLED, '5.log': joined(sound(5, 'log'), ZEROS) }],
    'checkpoints that lag': [
      { ...KILLED, '../replication-offset-checkpoint': offsetOf(1), '../cleaner-offset-checkpoint': '' },
    ],
    'an entry for several batches': [{ '0.index': rows([4, 4], [4, batchOf(0, [null, 'a']).length]) }],
    retention: [{ ...WITHOUT_FIRST, '0.log.deleted': 'x', 'leader-epoch-checkpoint': '0\n1\n3 5\n' }],
    'a segment half renamed': [{ ...KILLED, '0.log': null, '0.log.deleted': sound(0, 'log') }],
    'a cleaner at work': [{ ...KILLED, '0.log.cleaned': 'x', '0.index.cleaned': ZEROS, '0.log.swap': 'x' }],
    'a swap under way': [
      { ...KILLED, '0.log': null, '0.log.swap': sound(0, 'log'), '0.index': 'old', '4.log': batchOf(4, ['c']) },
    ],
    compaction: [{ ...LATER, '../cleaner-offset-checkpoint': offsetOf(20) }],
    'a partition on its way from another data folder': [
      {
        '../recovery-point-offset-checkpoint': '0\n1\nmoved 0 6\n',
        [`../moved-0.${ID}-future/${nameOf(0, 'log')}`]: '',
      },
    ],
    'a topic that was made anew while the broker was away': [
      {
        ...KILLED,
        '../recovery-point-offset-checkpoint': offsetOf(50),
        [`../orders-0.${ID}-stray/${nameOf(0, 'log')}`]: '',
      },
    ],
    'a torn write': [
      { ...KILLED, '5.log': joined(sound(5, 'log'), batchOf(9, ['d']).subarray(0, 40)) },
      /not finished/,
    ],
    'entries from before a truncation': [{ ...KILLED, '5.index': joined(rows([4, 4], [9, 50]), ZEROS) }, /Truncation/],
    'a high watermark from before it': [{ ...KILLED, '../replication-offset-checkpoint': offsetOf(30) }, /unless/],
    'an epoch from before it': [{ ...KILLED, 'leader-epoch-checkpoint': '0\n3\n0 0\n3 5\n4 30\n' }, /past the log end/],
    'a marker not yet indexed': [{ ...KILLED, '5.txnindex': null }, /rebuilds/],
    'a snapshot not yet written': [{ ...KILLED, '9.snapshot': '' }, /it is empty/],
    'an index that was removed': [{ '0.index': null }, /it is missing/],
  }
  for (const [name, [changes, warning]] of Object.entries(cases)) {
    const findings = findingsOf(t, changes)
    t.strictSame(
      findings.map((line) => line.split(' ')[0]),
      warning ? ['warning'] : [],
      name,
    )
    if (warning) t.match(findings[0], warning)
  }
})

t.test('damage is named once, in the file that has it', async (t) => {
  const cases = [
    [{ '5.log': sound(5, 'log').subarray(0, -3) }, /5.log: at byte \d+, the batch is cut off/],
    [{ ...KILLED, '5.log': Buffer.from(sound(5, 'log')).fill(7, 230) }, /5.log: at byte \d+, the batch is corrupt/],
    [{ '0.log': joined(sound(0, 'log'), ZEROS) }, /0.log: the last 240 bytes are zeros/],
    [{ ...KILLED, '0.index': rows([4, 4], [3, 1]) }, /0.index: entry 1 says offset 3 at byte 1, where no batch/],
    [{ ...KILLED, '0.index': ZEROS }, /0.index: it ends in zeros/],
    [{ '0.timeindex': sound(0, 'timeindex').subarray(0, 12) }, /0.timeindex: it ends at timestamp/],
    [{ '5.txnindex': null }, /5.txnindex: no entry says that producer 7 aborted offsets 2-5/],
    [{ '5.txnindex': rows([2, 8, 8, 8, 8], [0, 7, 3, 5, 4]) }, /5.txnindex: .* begins at offset 2/],
    [{ '5.txnindex': rows([2, 8, 8, 8, 8], [0, 7, 2, 5, 6]) }, /5.txnindex: .* offset 6, where the log gives 4/],
    [{ '9.snapshot': producerSnapshot([8, 0, 4, 0, -1]) }, /9.snapshot: .* producer 8 has no open transaction/],
    [{ '9.snapshot': producerSnapshot([7, 5, 3, 1, -1]) }, /9.snapshot: .* sequence 5, but the log has 1/],
    [{ '12.snapshot': producerSnapshot() }, /snapshot: it is past the log end offset 9/],
    [{ 'leader-epoch-checkpoint': '0\n2\n0 0\n3 6\n' }, /checkpoint: .* batch 5-5 of 0+5.log has epoch 3/],
    [{ ...KILLED, '../recovery-point-offset-checkpoint': offsetOf(10) }, /orders-0: .* records are lost/],
    [{ '../replication-offset-checkpoint': offsetOf(10) }, /high watermark .* records are lost/],
    [{ '../log-start-offset-checkpoint': '0\n2\norders 0 0\n' }, /says 2 entries, and has 1/],
    [{ '../cleaner-offset-checkpoint': `\ufeff${offsetOf(0)}` }, /byte-order mark/],
    [{ '../cleaner-offset-checkpoint': `${offsetOf(0)}\n` }, /line 4 is blank/],
    [{ '../recovery-point-offset-checkpoint': '0\r\n1\r\nother 3 9\r\n' }, /other-3: the folder is missing/],
    [{ '../meta.properties': 'version=1\nnode.id=1\n' }, /meta.properties: it has no cluster.id/],
    [LATER, /log: offsets 9-19 are missing/],
    [{ '30.index': '' }, /its .log file is missing/],
  ]
  for (const [changes, expected] of cases) {
    const findings = findingsOf(t, changes)
    t.match({ count: findings.length, first: findings[0] }, { count: 1, first: RegExp(`^damage .*${expected.source}`) })
  }
})

t.test('--verify lists open transactions, also one whose records are gone', async (t) => {
  const open = 'open    orders-0: a transaction of producer 8 epoch 0 from offset 4'
  t.hasStrict(await command(['dump', '--verify', dataFolder(t)]), {
    status: 0,
    stderr: '',
    stdout: `ok      orders-0: 2 segments, 9 records, offsets 0-8\n${open}, with 1 record, last at 2025-01-31T09:30:04.000Z\nNo damage, 1 open transaction.\n`,
  })
  t.match((await command(['dump', '--verify', dataFolder(t, WITHOUT_FIRST)])).stdout, `${open}, with 0 records`)
})

t.test('a transaction that the cleaner has removed is not open', async (t) => {
  const root = dataFolder(t, {
    ...WITHOUT_FIRST,
    ...LATER,
    '9.snapshot': null,
    '20.snapshot': producerSnapshot(),
    '../cleaner-offset-checkpoint': offsetOf(20),
    'leader-epoch-checkpoint': '0\n1\n3 5\n',
  })
  t.match(verified(root), { length: 1, 0: { type: 'partition', ok: true } })
})

t.test('--verify takes a partition, one file or stdin, and exits with 1 on damage', async (t) => {
  const folder = join(dataFolder(t, { '0.index': rows([4, 4], [3, 1]), 'partition.metadata': '' }), 'orders-0')
  const cases = [
    [folder, 1, 2],
    [join(folder, nameOf(0, 'index')), 1, 1],
    [join(folder, nameOf(5, 'log')), 0, 0],
    [join(folder, 'partition.metadata'), 1, 1],
    ['-', 1, 1],
  ]
  for (const [path, status, damage] of cases) {
    const run = await command(['dump', '--verify', '--json', path], joined(sound(5, 'log'), batchOf(0, ['a'])))
    t.hasStrict([run.status, jsonLines(run).at(-1)], [status, { type: 'summary', ok: status === 0, damage }])
  }
})

t.test('a data folder is read by topic, partition and offset', async (t) => {
  const one = (folder) => [`../${folder}/${nameOf(0, 'log')}`, batchOf(0, ['k'])]
  const others = [
    'orders-10',
    'orders-2',
    `orders-2.${ID}-future`,
    `orders-3.${ID}-delete`,
    `a.b-1.${ID}-stray`,
    'lost+found',
  ]
  const root = dataFolder(t, { ...Object.fromEntries(others.map(one)), '0.log.deleted': 'x', '5.log.cleaned': 'x' })
  const run = await command(['dump', '--json', root])
  t.strictSame(
    jsonLines(run).map(({ file, baseOffset }) => `${dirname(file).replace(ID, '')} ${baseOffset}`),
    [
      'a.b-1.-stray 0',
      ...[0, 2, 4, 5, 6, 8].map((offset) => `orders-0 ${offset}`),
      'orders-2 0',
      'orders-2.-future 0',
      'orders-10 0',
    ],
  )
  t.match(run, { status: 0, stderr: /^warning: orders-3.*-delete: it is skipped/ })
  t.equal(jsonLines(await command(['dump', '--json', '--topic', 'a.b', root])).length, 1)
  t.match(await command(['dump', '--topic', 'order', root]), { status: 1, stderr: /did you mean orders\?/ })
})

t.test('filters', async (t) => {
  // The first segment is not opened when its name rules it out.
  const [folder, spoiled] = [{}, { '0.log': 'x' }].map((changes) => join(dataFolder(t, changes), 'orders-0'))
  const cases = [
    [[folder, '--from-offset', '3', '--to-offset', '6'], '3,4,5,6'],
    [[spoiled, '--from-offset', '7'], '7,8'],
    [[folder, '--from-time', '2025-01-31T10:30:07+01:00', '--to-time', `${START + 7000}`], '7'],
    [[folder, '--key', 'a', '--key', 'é', '--key-hex', '0xFF', '--from-offset', '2'], '3,6,7,8'],
    [[join(folder, nameOf(5, 'index')), '--from-offset', '8'], '8'],
  ]
  for (const [args, expected] of cases) {
    const run = await command(['dump', '--json', ...args])
    const offsets = jsonLines(run).flatMap((line) => (line.records ?? [line]).map(({ offset }) => offset))
    t.strictSame([run.status, offsets.join()], [0, expected])
  }
  for (const args of [
    [folder, '--verify', '--key', 'a'],
    [join(folder, nameOf(0, 'index')), '--key', 'a'],
  ])
    t.equal((await command(['dump', ...args])).status, 2)
  t.equal(parseTime('2025-01-31 09:30:00,250 +0000'), BigInt(START + 250))
  t.throws(() => parseTime('2025-01-31T09:30'), /time zone/)
  t.throws(() => parseTime('1738315800'), /seconds/)
  for (const text of ['2025-02-30', '2025-13-01', 'noon']) t.throws(() => parseTime(text), /must be a time/)
})

t.test('a filter does not uncover the secrets of the metadata log', async (t) => {
  const header = encodeBatch([{ key: concat('0000 0003'), value: concat('0000 0000000000000000 00') }])
  viewOf(header).setInt16(21, 0x20)
  setCrc(header, 0, header.length)
  const segment = joined(header, encodeBatch([{ value: SECRET }], { baseOffset: 1 }))
  const { stdout } = await command(['dump', '-', '--from-offset', '1'], segment)
  t.strictSame([/\[hidden\]/.test(stdout), shows(stdout)], [true, false])
})

t.test("files' names and contents stay text", async (t) => {
  const root = save(temporaryFolder(t), {
    [`a\x1b[2J\n-0/${nameOf(0, 'log')}`]: joined(batchOf(0, ['\x1b[2J']), Buffer.from('junk')),
    'meta.properties': 'version=0\n\x1b[2J=\x9b2J\n',
    'cleaner-offset-checkpoint': '0\n1\n\x1b[2J\n',
  })
  for (const args of [[root], [root, '--verify'], [join(root, 'meta.properties')]]) {
    const { stdout, stderr } = await command(['dump', ...args])
    t.match(stdout, /\\u\{1b\}\[2J/)
    t.notMatch((stdout + stderr).replaceAll('\n', ''), /\p{Cc}/u)
  }
})

t.test('folders that a broker cannot load', async (t) => {
  for (const name of [
    'lost+found',
    'orders-0.bak',
    '.snapshot',
    'orders-0-delete',
    'orders-2147483648',
    'orders-',
    '-0',
  ])
    t.strictSame(findingsOf(t, { [`../${name}/file`]: null }), [
      `damage ${name}: the folder's name is not of the form topic-partition, so Kafka does not start with it in the data folder`,
    ])
  for (const name of ['orders-00', `orders-0.${ID}-future`])
    t.match(findingsOf(t, { [`../${name}/file`]: null })[0], /^damage orders-0\S+ it is a second folder of orders-0, /)
  t.strictSame(findingsOf(t, { '../remote-log-index-cache/file': null, '../notes.txt': 'a file' }), [])
  const lostAndFound = { '../lost+found/file': null }
  t.match(await command(['dump', '--verify', '--topic', 'orders', dataFolder(t, lostAndFound)]), {
    status: 1,
    stdout: /^damage +lost\+found: /,
  })
  const onlyWarning = [/^warning lost\+found: .* if this were in its log.dirs/]
  t.match(findingsOf(t, { ...lostAndFound, '../meta.properties': null }), onlyWarning, 'in a copy of some partitions')
  const ofController = save(temporaryFolder(t), {
    'meta.properties': TEXT_FILES['meta.properties'],
    '__cluster_metadata-0/file': null,
    'lost+found/file': null,
  })
  t.match(await command(['dump', '--verify', ofController]), { status: 0, stdout: /^warning lost\+found: / })
})
