import { encodeBatch, encodeControlBatch } from 'kafka-wire'
import * as payloads from 'kafka-wire/payloads'
import t from 'tap'
import { setCrc } from '../../src/codec/records/batch-crc.js'
import { CLUSTER_METADATA_RECORDS } from '../../src/schemas/payloads/metadata-table.js'
import { fromHex, joined, range, utf8, viewOf } from '../support/bytes.js'
import { command, jsonLines } from '../support/command.js'
import { Random } from '../support/random.js'
import { METADATA, SECRET, concat, shows } from './inputs.js'

const metadata = (type, value) => payloads.encodeClusterMetadataRecord({ type, value })

function controlBatchOf(...records) {
  const batch = encodeBatch(records)
  viewOf(batch).setInt16(21, 0x20)
  setCrc(batch, 0, batch.length)
  return batch
}

/** Its records as JSON and as lines without offset and time, and all that it printed. */
async function dump(segment, ...flags) {
  const [text, json] = await Promise.all(
    [[], ['--json']].map((more) => command(['dump', '-', ...flags, ...more], segment)),
  )
  return {
    records: jsonLines(json).flatMap(({ records }) => records),
    lines: [...text.stdout.matchAll(/^ {2}\d+ {2}\S+ {2}(.*)/gm)].map(([, line]) => line),
    all: text.stdout + text.stderr + json.stdout + json.stderr,
    status: text.status,
  }
}
const dumpMetadata = (records, ...flags) => dump(encodeBatch(records), '--topic', '__cluster_metadata', ...flags)

t.test('under --json, a decoded record is beside the fields that programs already read', async (t) => {
  const { records } = await dump(
    joined(
      encodeControlBatch('commit', { producerId: 1, producerEpoch: 0, coordinatorEpoch: 5 }),
      controlBatchOf(payloads.encodeControlRecord({ type: 'KRaftVersionRecord', value: { kRaftVersion: 1 } })),
      encodeBatch([metadata('NoOpRecord', {})]),
    ),
  )
  t.strictSame(
    records.map(({ key, value, marker, decoded }) => [key, value, marker, decoded]),
    [
      [
        { base64: 'AAAAAQ==' },
        { base64: 'AAAAAAAF' },
        'commit',
        { type: 'EndTxnMarker', outcome: 'commit', value: { coordinatorEpoch: 5 }, version: 0 },
      ],
      [
        { base64: 'AAAABQ==' },
        { base64: 'AAAAAQA=' },
        undefined,
        { type: 'KRaftVersionRecord', value: { version: 0, kRaftVersion: 1 }, version: 0 },
      ],
      [null, { base64: 'ARQAAA==' }, undefined, { type: 'NoOpRecord', value: {}, version: 0 }],
    ],
  )

  const deleted = { type: 'GroupMetadata', key: { group: 'g' }, value: null }
  const offsets = await dump(
    encodeBatch([payloads.encodeConsumerOffsetsRecord(deleted)]),
    '--topic',
    '__consumer_offsets',
  )
  t.hasStrict(offsets.records, [{ value: null, decoded: deleted }])
  t.strictSame(offsets.lines, ['GroupMetadata {"group":"g"} = null'])
})

t.test('secrets are hidden field by field', async (t) => {
  const unknownTags = [{ tag: 9, data: utf8(SECRET) }]
  const records = [
    ...['password', 'plugIn', 'scram', 'token', 'removedToken', 'retention'].map((name) => ({ value: METADATA[name] })),
    metadata('ConfigRecord', {
      resourceType: 4,
      resourceName: '1',
      name: 'ssl.key.password',
      value: null,
      unknownTags,
    }),
    metadata('ConfigRecord', { resourceType: 2, resourceName: 'a', name: '\x1b[2J', value: SECRET }),
    metadata('NoOpRecord', { unknownTags: [{ tag: 9, data: METADATA.password }] }),
  ]
  const { lines, all } = await dumpMetadata(records)
  t.strictSame(lines, [
    'ConfigRecord {"resourceType":"broker","resourceName":"1","name":"listener.name.a.ssl.key.password","value":"[hidden]"}',
    'ConfigRecord {"resourceType":"broker","resourceName":"","name":"my.plugin.pin","value":"[hidden]"}',
    'UserScramCredentialRecord {"name":"zoë","mechanism":"SCRAM-SHA-256","salt":"[hidden]","storedKey":"[hidden]","serverKey":"[hidden]","iterations":4096}',
    'DelegationTokenRecord {"owner":"User:a","requester":"User:a","renewers":[],"issueTimestamp":"0","maxTimestamp":"0","expirationTimestamp":"0","tokenId":"[hidden]"}',
    'RemoveDelegationTokenRecord {"tokenId":"[hidden]"}',
    'ConfigRecord {"resourceType":"topic","resourceName":"orders","name":"retention.ms","value":"1000"}',
    'ConfigRecord {"resourceType":"broker","resourceName":"1","name":"ssl.key.password","value":null,"unknownTags":"[hidden]"}',
    'ConfigRecord {"resourceType":"topic","resourceName":"a","name":"\\u001b[2J","value":"[hidden]"}',
    'NoOpRecord "[hidden]"',
  ])
  t.notOk(shows(all))
  const shown = await dumpMetadata(records, '--secrets')
  t.notMatch(shown.all, '[hidden]')
  t.equal(shown.records[0].decoded.value.value, SECRET)
})

t.test('it was decided for each type of metadata record whether it has secrets', async (t) => {
  const types = Object.keys(CLUSTER_METADATA_RECORDS)
  const { records } = await dumpMetadata(types.map((type) => metadata(type, {})))
  t.strictSame(
    records.map(({ decoded }) => [decoded.type, typeof decoded.value]),
    types.map((type) => [type, 'object']),
  )
})

t.test('a secret stays hidden when a byte before it is wrong', async (t) => {
  const random = new Random(4)
  const records = range(1, 3000).map(() => {
    const value = Buffer.from(METADATA[random.pick(['password', 'scram', 'token', 'removedToken'])])
    // With another type it is another record, in which the same bytes need be no secret.
    value[2 + random.below(value.indexOf(SECRET) - 2)] = random.below(random.pick([50, 256]))
    return { value }
  })
  const { records: dumped, all } = await dumpMetadata(records)
  t.strictSame([dumped.length, shows(all)], [3000, false])
})

t.test('a record that is not decoded says why', async (t) => {
  const values = [METADATA.unknownType, METADATA.newerVersion, fromHex('01 c801 00'), fromHex('01020500'), utf8(SECRET)]
  const cut = [METADATA.topic.subarray(0, 12), METADATA.password.subarray(0, -3), concat(METADATA.password, '00')]
  const { lines, records, status } = await dumpMetadata([...values, ...cut].map((value) => ({ value })))
  t.match(lines, [
    '(unknown record type 99)  null = [hidden]',
    '(unknown version 1 of ConfigRecord)  null = [hidden]',
    '(unknown record type 200)  null = [hidden]',
    '(unknown version 5 of TopicRecord)  null = 0x01020500',
    '(not a metadata record of frame version 1)  null = [hidden]',
    /^\(.*TopicRecord v0.*topicId.*\) {2}null = 0x010200/,
    '(malformed, and --secrets shows how)  null = [hidden]',
    '(malformed, and --secrets shows how)  null = [hidden]',
  ])
  t.hasStrict([records[0], status], [{ value: '[hidden]', notDecoded: 'unknown record type 99' }, 0])

  const pairsOf = (...pairs) => pairs.map((pair) => pair.map(fromHex)).map(([key, value]) => ({ key, value }))
  const segment = joined(
    encodeBatch(pairsOf(['0063', '0000'], [`00010000${'00'.repeat(20)}`, '0007'], ['00', '00'])),
    controlBatchOf(...pairsOf(['00000009', '0000'], ['00000001', '0002'])),
  )
  t.strictSame(
    (await dump(segment, '--topic', '__share_group_state')).lines.map((line) => line.split('  0x')[0]),
    [
      '(unknown record type 99)',
      '(unknown version 7 of ShareUpdate)',
      '(no record type)',
      '(unknown record type 9)',
      'commit marker  (unknown version 2 of EndTxnMarker)',
    ],
  )
})

t.test("a coordinator's record has words, and under --json its numbers", async (t) => {
  const [key, value] = [{ transactionalId: 't' }, { transactionStatus: 2 }]
  const record = payloads.encodeTransactionStateRecord({ type: 'TransactionLog', key, value })
  const { lines, records } = await dump(encodeBatch([record]), '--topic', '__transaction_state')
  t.match(lines, ['"transactionStatus":"prepare_commit"'])
  t.hasStrict(records[0].decoded.value, value)
})
