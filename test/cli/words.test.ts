import { decodeBatches, decodeRequest } from 'kafka-wire'
import t from 'tap'
import { text } from '../support/bytes.js'
import { command, jsonLines, startServerCommand } from '../support/command.js'

const producing = (records, more) =>
  JSON.stringify({ ...more, topicData: [{ name: 'orders', partitionData: [{ index: 0, records }] }] })
const encodeProduce = (version, body) => command(['encode', 'produce', '--api-version', version, '--binary', body])
const batchOf = ({ bytes }) => decodeBatches(decodeRequest(bytes).body.topicData[0].partitionData[0].records).batches[0]

t.test('decode shows the words that encode takes, and --json keeps the numbers', async (t) => {
  const acl = { resourceType: 'topic', resourcePatternType: 'prefixed', operation: 'write', permissionType: 77 }
  const { stdout } = await command(['encode', 'createacls', '--api-version', '3', JSON.stringify({ creations: [acl] })])
  const decode = async (...flags) => (await command(['decode', stdout, ...flags])).stdout
  t.hasStrict(JSON.parse(await decode()).body.creations[0], acl)
  t.hasStrict(JSON.parse(await decode('--json')).body.creations[0], { resourceType: 2, operation: 4 })
  t.match(await decode('--explain'), /operation +4 \(write\)\n.*permissionType +77\n/)
  t.match(await decode('--explain', '--json'), '"value":4,"word":"write"')
})

t.test('describe names the tables and lists their words', async (t) => {
  const { stdout } = await command(['describe', 'produce'])
  t.match(
    stdout,
    /\nacks +int16 +0-\d+ +0 \(none\) +ACKS\n.*\nACKS: all \(-1\), leader \(1\), none \(0\)\n.*"acks": "all"/s,
  )
  t.hasStrict(jsonLines(await command(['describe', 'produce', '--json']))[0], {
    enums: { request: { acks: { name: 'ACKS', table: { all: -1, leader: 1, none: 0 } } } },
    body: { acks: -1 },
  })
})

t.test('encode takes records as a list', async (t) => {
  const full = { key: 'k', value: { base64: 'aGk=' }, headers: { h: 'é' }, timestamp: '5' }
  const batch = batchOf(
    await encodeProduce('9', producing(['plain', full, { value: null, headers: [{ key: 'a', value: null }] }])),
  )
  const shown = (bytes) => bytes && text(bytes)
  t.strictSame(
    batch.records.map(({ key, value, headers }) => [key, value, ...headers.map((one) => one.value)].map(shown)),
    [
      [null, 'plain'],
      ['k', 'hi', 'é'],
      [null, null, null],
    ],
  )
  t.equal(batch.records[1].timestamp, 5n)
  t.equal(batchOf(await encodeProduce('2', producing(['old']))).magic, 1, "in the version's format")
  for (const [body, stderr] of [
    [producing('hello'), 'topicData[0].partitionData[0].records: a string is given; give a list such as'],
    [producing([{ value: { id: 1 } }]), 'records[0].value: an object is given; give text, null, or bytes'],
    [producing([{ key: 'k' }]), 'records[0].value: is missing; give null for a tombstone'],
    [producing(['a'], { transactionalId: 't' }), 'so it cannot be in a transaction'],
    [producing(['a'], { acks: 'everyone' }), "acks: 'everyone' is not a number or one of 'all', 'leader', 'none'"],
  ])
    t.match(await encodeProduce('9', body), { status: 1, stdout: /^$/, stderr })
})

t.test('send takes words and shows them', async (t) => {
  const { address } = await startServerCommand(t, ['serve', '--port', '0', '--topic', 'orders:1'])
  const send = (...args) => command(['send', '-b', address, ...args])
  t.match(await send('produce', producing(['a', 'b'])), { status: 0, stderr: 'filled in acks: "all"' })
  const latest = { topics: [{ name: 'orders', partitions: [{ partitionIndex: 0, timestamp: 'latest' }] }] }
  t.match((await send('listoffsets', JSON.stringify(latest))).stdout, /"timestamp": "-1",\s+"offset": "2"/)

  const resources = [{ resourceType: 'topic', resourceName: 'orders', configurationKeys: ['retention.ms'] }]
  const configOf = async (...flags) =>
    JSON.parse((await send('describeconfigs', JSON.stringify({ resources }), ...flags)).stdout).results[0].configs[0]
  t.hasStrict(await configOf(), { configSource: 'default', configType: 'long' })
  t.hasStrict(await configOf('--json'), { configSource: 5, configType: 5 })
  const cluster = JSON.parse((await send('describecluster', '{"includeClusterAuthorizedOperations": true}')).stdout)
  t.ok(cluster.clusterAuthorizedOperations.includes('describe'))
})
