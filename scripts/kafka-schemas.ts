// What this package generates from Apache Kafka's jars.

import { parse as parseLeniently } from 'jsonc-parser'
import { enumOf } from '../src/facts/enum-fields.js'
import {
  emitApiKeys,
  emitErrorTable,
  emitMetadataTable,
  emitRecordTables,
  emitReleaseTable,
  type ErrorFacts,
} from '../src/gen/emit-tables.js'
import { generate, type GeneratedFiles } from '../src/gen/generate.js'
import { mergeReleases } from '../src/gen/merge.js'
import type { MessageSchema, RawObject, RawSchema, VersionSet } from '../src/gen/model.js'
import { parseSchema } from '../src/gen/parse.js'
import { parseRange, versionsOf } from '../src/gen/version-set.js'
import { NEWEST, OLDER, schemaFiles } from './kafka/jars.js'
import { Oracle } from './kafka/oracle.js'

/** The releases of `Versions.release`, each by a late patch. */
const TABLED_RELEASES = [
  '2.8.2',
  '3.0.2',
  '3.1.2',
  '3.2.3',
  '3.3.2',
  '3.4.1',
  '3.5.2',
  '3.6.2',
  '3.7.2',
  '3.8.1',
  OLDER,
  '4.0.2',
  '4.1.2',
  '4.2.2',
  '4.3.1',
  NEWEST,
]

/** The payloads whose schemas are beside those of the APIs: the consumer protocol, and the values of control records. */
const CLIENT_PAYLOADS = [
  'ConsumerProtocolAssignment',
  'ConsumerProtocolSubscription',
  'EndTxnMarker',
  'KRaftVersionRecord',
  'LeaderChangeMessage',
  'SnapshotFooterRecord',
  'SnapshotHeaderRecord',
  'VotersRecord',
]

const RUNTIME = '../../codec/runtime.js'

/** Headers and payloads are small or seldom written, so longer code would only make bundles larger. */
const writesInLine = ({ kind }: MessageSchema): boolean => kind === 'request' || kind === 'response'
/** The requests that clients build in their loops. */
const fillsInLine = ({ name }: MessageSchema): boolean =>
  /^(?:Produce|Fetch|Metadata|ListOffsets|OffsetCommit|Heartbeat)Request$/.test(name)

function remarkOf(messageName: string, fieldName: string): string | undefined {
  const { name, isBitField } = enumOf(messageName, fieldName) ?? {}
  return name && (isBitField ? `A bit for each of \`${name}\`: see \`operationsOf\`.` : `See \`${name}\`.`)
}

function schemasOf(release: string, artifact?: string): RawSchema[] {
  return [...schemaFiles(release, artifact)].map(([name, bytes]) => parseSchema(`${name} of Kafka ${release}`, bytes))
}

/** What a broker speaks, with ZooKeeper or without. The rest is for controllers. */
function brokerVersions(release: string): Map<number, VersionSet> {
  const spoken = new Map<number, VersionSet>()
  for (const bytes of schemaFiles(release).values()) {
    // One file of 2.8 has a stray brace at its end, which Kafka's reader overlooks and ours would refuse.
    const json = parseLeniently(new TextDecoder().decode(bytes)) as RawObject
    const listeners = (json.listeners ?? []) as string[]
    if (!listeners.includes('broker') && !listeners.includes('zkBroker')) continue
    const versions = versionsOf(parseRange(json.validVersions)!).slice(0, json.latestVersionUnstable ? -1 : undefined)
    if (versions.length > 0) spoken.set(Number(json.apiKey), versions)
  }
  return spoken
}

async function errorFacts(): Promise<ErrorFacts[]> {
  const oracle = new Oracle(NEWEST)
  try {
    return await oracle.ask<ErrorFacts[]>('errors')
  } finally {
    await oracle.stop()
  }
}

function recordTypes(schemas: readonly RawSchema[]): Map<number, string> {
  const numbered = schemas.filter(({ json }) => json.type === 'coordinator-key' || json.type === 'metadata')
  return new Map(numbered.map(({ json }) => [Number(json.apiKey), String(json.name).replace(/Key$/, '')]))
}

/** The messages that travel inside bytes fields and records. */
function generatePayloads(): GeneratedFiles {
  const families = [
    schemasOf(NEWEST).filter(({ json }) => CLIENT_PAYLOADS.includes(String(json.name))),
    ...['group-coordinator', 'transaction-coordinator', 'share-coordinator', 'metadata'].map((name) =>
      schemasOf(NEWEST, `kafka-${name}`),
    ),
  ]
  const [, groups, transactions, shares, metadata] = families.map(recordTypes)
  const tables = new Map([
    ['CONSUMER_OFFSETS_RECORDS', groups],
    ['TRANSACTION_STATE_RECORDS', transactions],
    ['SHARE_GROUP_STATE_RECORDS', shares],
  ])
  return generate(families.flat(), { runtime: `../${RUNTIME}`, withAbout: false, remarkOf, writesInLine })
    .set('record-tables.ts', emitRecordTables(tables))
    .set('metadata-table.ts', emitMetadataTable(metadata))
}

/** The files of `src/schemas`. Kafka's `about` sentences are Apache's, so they stay out. */
export async function generateKafkaSchemas(): Promise<GeneratedFiles> {
  const schemas = mergeReleases(schemasOf(NEWEST), schemasOf(OLDER)).filter(({ json }) => json.type !== 'data')
  const files = generate(schemas, {
    runtime: RUNTIME,
    withAbout: false,
    remarkOf,
    writesInLine,
    fillsInLine,
    alsoExport: ['errors.ts'],
  })
  const releases = new Map(TABLED_RELEASES.map((release) => [release.replace(/\.\d+$/, ''), brokerVersions(release)]))
  for (const [path, text] of generatePayloads()) files.set(`payloads/${path}`, text)
  const requests = schemas.filter(({ json }) => json.type === 'request')
  const keys = new Map(requests.map(({ json }) => [String(json.name).replace(/Request$/, ''), Number(json.apiKey)]))
  files.set('api-keys.ts', emitApiKeys(keys))
  files.set('releases.ts', emitReleaseTable(releases))
  return files.set('errors.ts', emitErrorTable(await errorFacts()))
}
