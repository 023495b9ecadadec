import { closeSync, mkdirSync, openSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { encodeBatch } from 'kafka-wire'
import { entryKindOf, readEntries, readLog, verifyLog } from 'kafka-wire/log'
import { encodeClusterMetadataRecord } from 'kafka-wire/payloads'
import t from 'tap'
import { START, TEXT_FILES, nameOf, partitionFiles } from '../cli/small-folder.js'
import { range } from '../support/bytes.js'
import { temporaryFolder } from '../support/command.js'

const FILES = partitionFiles()
const [FIRST, SECOND] = [nameOf(0, 'log'), nameOf(5, 'log')]
const text = (bytes) => bytes && Buffer.from(bytes).toString()
const recordsIn = (batches) => [...batches].flatMap(({ records }) => [...records])
const offsetsIn = (batches) => recordsIn(batches).map(({ offset }) => Number(offset))

/** Gives the folder `orders-0` of a new data folder. */
function partition(t, changes = {}) {
  const folder = join(temporaryFolder(t), 'orders-0')
  mkdirSync(folder)
  for (const [name, bytes] of Object.entries({ ...FILES, ...changes })) writeFileSync(join(folder, name), bytes)
  return folder
}

t.test('readLog takes a data folder, a partition, a segment, a descriptor or bytes', async (t) => {
  const folder = partition(t)
  const [first] = readLog(dirname(folder))
  const place = { file: join('orders-0', FIRST), topic: 'orders', partition: 0, position: 0 }
  t.hasStrict(first, { ...place, baseOffset: 0n, recordCount: 2 })
  t.strictSame(offsetsIn(readLog(folder)), range(0, 8))
  const descriptor = openSync(join(folder, SECOND))
  t.teardown(() => closeSync(descriptor))
  for (const source of [join(folder, SECOND), descriptor, FILES[SECOND]])
    t.strictSame(offsetsIn(readLog(source)), range(5, 8))
  t.hasStrict(recordsIn(readLog(folder))[5], { marker: 'abort', decoded: { type: 'EndTxnMarker' } })
})

t.test('a batch can be kept, and its records read again and side by side', async (t) => {
  const valueOf = (offset) => `${offset}`.padEnd(3000, '.')
  const batches = range(0, 99).map((index) => {
    const records = [2 * index, 2 * index + 1].map((offset) => ({
      value: valueOf(offset),
      headers: { n: `${offset}` },
    }))
    const compression = ['none', 'gzip', 'lz4', 'snappy'][index % 4]
    return encodeBatch(records, { baseOffset: 2 * index, compression })
  })
  const kept = [...readLog(join(partition(t, { [FIRST]: Buffer.concat(batches) }), FIRST))]
  for (const _ of range(1, 2))
    t.strictSame(
      recordsIn(kept).map(({ value, headers }) => [text(value), text(headers[0].value)]),
      range(0, 199).map((offset) => [valueOf(offset), `${offset}`]),
    )
  const pairs = []
  for (const left of kept[1].records) for (const right of kept[1].records) pairs.push(`${left.offset}${right.offset}`)
  t.strictSame(pairs, ['22', '23', '32', '33'])
})

t.test('filters', async (t) => {
  const folder = partition(t)
  t.strictSame(offsetsIn(readLog(folder, { fromOffset: 3, toOffset: 6n })), [3, 4, 5, 6])
  t.strictSame(offsetsIn(readLog(folder, { fromTime: START + 7000 })), [7, 8])
  t.strictSame(offsetsIn(readLog(folder, { keys: ['a', Uint8Array.of(0xff)] })), [1, 3, 6, 7])
  t.equal([...readLog(folder, { keys: ['c'] })].length, 1)
})

t.test('a loss throws, unless onFinding takes it', async (t) => {
  const folder = partition(t, { [FIRST]: Buffer.from(FILES[FIRST]).fill(9, 70, 71) })
  t.throws(() => [...readLog(folder)], { code: 'MALFORMED', message: `${FIRST}, at byte 0: the batch is corrupt: crc` })
  const findings = []
  t.strictSame(offsetsIn(readLog(folder, { onFinding: (finding) => findings.push(finding) })), range(2, 8))
  t.match(findings, [{ type: 'damage', file: FIRST, skipped: { position: 0, isCutOff: false } }])

  const shrinking = partition(t)
  const batches = readLog(shrinking)
  batches.next()
  rmSync(join(shrinking, SECOND))
  t.throws(() => [...batches], { code: 'FILE_UNREADABLE', message: /a broker may have removed it/ })

  const large = encodeBatch([{ value: 'x'.repeat(2000) }], { compression: 'gzip' })
  t.throws(() => [...readLog(large, { maxDecompressedBytes: 1000 })], { code: 'FILE_UNREADABLE', message: /too large/ })
  t.strictSame(offsetsIn(readLog(Buffer.concat([FILES[SECOND], Buffer.alloc(99)]))), range(5, 8), 'zeros are no loss')
})

t.test('secrets are hidden unless they are asked for', async (t) => {
  const value = { resourceType: 4, resourceName: '1', name: 'ssl.key.password', value: 'hunter2' }
  const bytes = encodeBatch([encodeClusterMetadataRecord({ type: 'ConfigRecord', value })])
  const [hidden] = recordsIn(readLog(bytes, { topic: '__cluster_metadata' }))
  t.strictSame(
    [hidden.isHidden, text(hidden.value), hidden.decoded.value],
    [true, '[hidden]', { ...value, value: '[hidden]' }],
  )
  t.equal(text(recordsIn(readLog(bytes))[0].value), '[hidden]', 'also where nothing names the topic')
  t.strictSame(recordsIn(readLog(bytes, { topic: '__cluster_metadata', secrets: true }))[0].decoded.value, value)
})

t.test('readEntries', async (t) => {
  const folder = partition(t, { ...TEXT_FILES, 'copy.index': FILES[nameOf(5, 'index')], '7.index': Buffer.alloc(9, 1) })
  const entries = (name, options) => [...readEntries(join(folder, name), options)]
  t.strictSame(entries(nameOf(5, 'timeindex')), [{ timestamp: BigInt(START + 8000), offset: 8n }])
  t.match(entries(nameOf(5, 'index'), { fromOffset: 8 }), [{ offset: 8n }])
  t.strictSame(entries(nameOf(5, 'txnindex'), { kind: 'txnindex', toOffset: 2 }), [
    { version: 0, producerId: 7n, firstOffset: 2n, lastOffset: 5n, lastStableOffset: 4n },
  ])
  t.match(entries(nameOf(9, 'snapshot')), [{ producerId: 7n }, { producerId: 8n, currentTxnFirstOffset: 4n }])
  t.strictSame(entries('recovery-point-offset-checkpoint'), [{ topic: 'orders', partition: 0, offset: 9n }])
  t.strictSame(entries('partition.metadata'), [{ version: 0, topicId: 'b3JkZXJzLW9yZGVycy0wMQ' }])
  t.throws(() => entries('7.index'), { code: 'MALFORMED', message: /7\.index': the file is cut off/ })
  t.throws(() => entries('copy.index'), { code: 'FILE_UNREADABLE', message: /no base offset/ })
  t.strictSame([FIRST, 'a/5.txnindex.deleted', 'quorum-state'].map(entryKindOf), [
    undefined,
    'txnindex',
    'quorum-state',
  ])
})

t.test('verifyLog', async (t) => {
  const [results, progress] = [[], []]
  const report = verifyLog(partition(t), {
    onResult: (result) => results.push(result),
    onProgress: (...bytes) => progress.push(bytes),
  })
  const counts = { segments: 2, records: 9, firstOffset: 0n, logEndOffset: 9n }
  t.strictSame(report.partitions, [{ type: 'partition', folder: 'orders-0', ok: true, ...counts }])
  t.match(report, { ok: true, findings: [], openTransactions: [{ producerId: 8n, firstOffset: 4n }] })
  t.strictSame(results, [...report.partitions, ...report.openTransactions])
  const total = FILES[FIRST].length + FILES[SECOND].length
  t.strictSame(
    [progress[0], progress.at(-1)],
    [
      [0, total],
      [total, total],
    ],
  )
  t.match(verifyLog(partition(t, { [nameOf(5, 'txnindex')]: '' })), {
    ok: false,
    findings: [{ type: 'damage', file: join('orders-0', nameOf(5, 'txnindex')), message: /producer 7 aborted/ }],
  })
})

t.test('no file stays open', { skip: process.platform !== 'linux' }, async (t) => {
  const folder = partition(t, { [FIRST]: Buffer.from(FILES[FIRST]).fill(9, 70, 71) })
  const before = readdirSync('/proc/self/fd').length
  for (const _ of readLog(join(folder, SECOND))) break
  for (const _ of readEntries(join(folder, nameOf(5, 'index')))) break
  t.throws(() => [...readLog(folder)], { code: 'MALFORMED' })
  t.equal(verifyLog(folder).ok, false)
  const stop = () => {
    throw new Error('stop')
  }
  t.throws(() => verifyLog(folder, { onProgress: stop }), { message: 'stop' })
  t.equal(readdirSync('/proc/self/fd').length, before)
})

t.test('wrong arguments are named', async (t) => {
  const folder = partition(t)
  for (const read of [(path) => [...readLog(path)], verifyLog, (path) => [...readEntries(path)]]) {
    t.throws(() => read(join(folder, '3.x', 'quorum-state')), { code: 'FILE_UNREADABLE', message: /no such file/ })
    t.throws(() => read(undefined), { code: 'INVALID_VALUE' })
  }
  t.throws(() => readLog(folder, { offset: 3 }), { code: 'UNKNOWN_FIELD' })
  t.throws(() => readLog(folder, { fromTime: new Date() }), { path: 'fromTime' })
  t.throws(() => readLog(folder, { keys: 'a' }), { path: 'keys' })
  t.throws(() => [...readLog(join(folder, nameOf(5, 'index')))], { message: /readEntries reads it/ })
  t.throws(() => [...readEntries(join(folder, FIRST))], { path: 'path' })
  t.throws(() => [...readEntries(join(folder, FIRST), { kind: 'log' })], { path: 'kind' })
  t.throws(() => verifyLog(dirname(folder), { topic: 'order' }), { message: /did you mean orders\?/ })
})
