import { readFileSync } from 'node:fs'
import * as req from 'kafka-wire/req'
import { apiByName } from 'kafka-wire/schemas'
import t from 'tap'
import { REPORT, apiReport } from '../../scripts/api-report.js'

const report = apiReport()
const only = (lines, others) => ((known) => lines.filter((line) => !known.has(line)))(new Set(others))

t.test('the public API is the one that was announced', async (t) => {
  const [now, announced] = [report, readFileSync(REPORT, 'utf8')].map((text) => text.split('\n'))
  t.strictSame(
    { added: only(now, announced), removed: only(announced, now) },
    { added: [], removed: [] },
    'if this is meant, run `npm run gen:api`',
  )
  t.ok(now.join('\n') === announced.join('\n'), 'and each line is in its place')
})

t.test('a generated type that loses a field, or changes one, changes its line', async (t) => {
  const edits = [
    ['FetchRequest', 'rackId: string;', ''],
    ['HeartbeatRequestInit', 'memberId?: string;', ''],
    ['ListOffsetsResponseListOffsetsPartitionResponse', 'offset: bigint;', 'offset: number;'],
    ['MetadataRequestInit', 'topics?: readonly', 'topics?:'],
    ['SyncGroupResponse', 'unknownTags?: codec.UnknownTag[];', ''],
    ['GroupMetadataValueMemberMetadata', 'clientHost: string;', ''],
  ]
  const edited = apiReport((file) =>
    edits.reduce(
      (text, [name, field, replacement]) =>
        text.replace(new RegExp(`interface ${name} \\{.*?^\\}`, 'ms'), (struct) => struct.replace(field, replacement)),
      file,
    ),
  )
  t.strictSame(
    only(report.split('\n'), edited.split('\n')).map((line) => line.split(' ')[0]),
    edits.map(([name]) => name.replace(/Init$/, '')),
  )
})

t.test('it has no any', async (t) => {
  // The word is also a key in the tables of enumerations.
  t.strictSame(
    report.split('\n').filter((line) => /(?<!['"])\bany\b(?!: \d)/.test(line)),
    [],
  )
})

t.test('builders agree: named after their API, the version first, and options last', async (t) => {
  const builders = [
    ...report
      .split('## kafka-wire/req')[1]
      .split('##')[0]
      .matchAll(/^function (\w+)\(((?:.|\n(?!function))*)\): KafkaRequest<typeof (\w+)>/gm),
  ]
  t.equal(builders.length, Object.keys(req).length - 1, 'all but scramCredential')
  for (const [, name, parameters, api] of builders) {
    t.ok(
      apiByName(api) &&
        name.replace(/Many$/, '').toLowerCase() === api.toLowerCase() &&
        parameters.startsWith('versions: VersionChoice'),
      name,
    )
    t.notMatch(parameters, /options:|options\?: [^,{]+, /)
  }
})
