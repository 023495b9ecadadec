import { isBytes } from '../codec/bytes.js'
import { codecToWrite, type Compression } from '../codec/compression/built-in.js'
import { invalidValue, within } from '../codec/errors.js'
import { FIRST_VERSION_OF_FLOW_2, FIRST_VERSION_WITH_ZSTD, LAST_VERSION_BY_NAME } from '../codec/protocol.js'
import { encodeRecords } from '../codec/records/encode.js'
import type { BatchHeader, RecordInit } from '../codec/records/types.js'
import { checkArray, checkInt32, checkKeys } from '../codec/values.js'
import { ACKS } from '../facts/enums.js'
import { makeOwn, type KafkaRequest } from '../frame/request.js'
import { Produce } from '../schemas/codecs/Produce.js'
import { required, wireNumber, type Word } from './arguments.js'
import { checkEncodedBatch } from './encoded-batch.js'
import { groupByTopic, oneTopic, somePartition, stopWithoutIds } from './topics.js'
import type { Topic, TopicGroup, TopicPartition } from './topics.js'
import { checkTxn, inFlow, type CheckedTxn, type Txn } from './txn.js'
import { choose, type VersionChoice, type VersionChooser } from './version-choice.js'

export type Acks = Word<typeof ACKS>

/** Records to write as one batch, or the bytes of a batch, which go out unchanged. */
export type ProduceRecords = readonly RecordInit[] | Uint8Array

export interface ProduceManyOptions {
  /** The default is `'all'`, and a transaction takes no other. With `'none'` no response comes. */
  acks?: Acks
  /** How long the leader waits for the replicas. The default is 10,000. */
  timeoutMs?: number
  compression?: Compression
  /** For gzip 1 to 9, and for zstd -131072 to 22. The other codecs take none. */
  compressionLevel?: number
  /** Makes the write idempotent, and with a transactional id part of that transaction. */
  txn?: Txn
}

export interface ProduceOptions extends ProduceManyOptions {
  /** Needed with `txn`. Sequences count per partition, go on across flow 1 transactions, and restart with each epoch. */
  firstSequence?: number
}

export interface ProduceEntry extends TopicPartition {
  records: ProduceRecords
  firstSequence?: number
}

interface ProduceSettings {
  acks: number
  timeoutMs: number
  compression: Compression | undefined
  compressionLevel: number | undefined
  compressionName: string | undefined
  txn: CheckedTxn | undefined
}

interface Partition {
  /** Where it stands in the caller's list, for errors. */
  path: string
  index: number
  records: ProduceRecords
  firstSequence: number | undefined
  /** The headers of records that came as bytes. */
  batches: BatchHeader[] | undefined
}

const FIRST_WITH_MAGIC_1 = 2
const FIRST_WITH_MAGIC_2 = 3

const MANY_OPTIONS = ['acks', 'timeoutMs', 'compression', 'compressionLevel', 'txn'] as const
const OPTIONS = /* @__PURE__ */ (() => [...MANY_OPTIONS, 'firstSequence'] as const)()

function settingsOf(options: ProduceManyOptions): ProduceSettings {
  const { acks, timeoutMs = 10_000, compression, compressionLevel, txn } = options
  const settings = {
    acks: acks === undefined ? ACKS.all : wireNumber('acks', ACKS, acks),
    timeoutMs,
    compression,
    compressionLevel,
    compressionName: codecToWrite(compression, compressionLevel)?.name ?? (compression && 'none'),
    txn: txn === undefined ? undefined : checkTxn(txn),
  }
  if (settings.acks !== ACKS.all && settings.txn?.transactionalId != null)
    throw invalidValue('acks', "a transaction needs 'all', or it could commit without a batch that was lost")
  return settings
}

function partitionOf(
  path: string,
  entry: Omit<ProduceEntry, 'topic'>,
  { txn, compressionName, compressionLevel }: ProduceSettings,
): Partition {
  const { partition, records, firstSequence } = entry
  const index = required('partition', partition)
  if (firstSequence !== undefined) checkInt32('firstSequence', firstSequence)
  if (isBytes(records)) {
    if (compressionLevel !== undefined) throw invalidValue('compressionLevel', 'an encoded batch goes out unchanged')
    const batches = checkEncodedBatch(records, { txn, firstSequence, compression: compressionName })
    return { path, index, records, firstSequence, batches }
  }
  if (firstSequence !== undefined && txn === undefined)
    throw invalidValue('firstSequence', 'a sequence needs the option txn')
  return { path, index, records: checkArray('records', records), firstSequence, batches: undefined }
}

function someRecord(topics: TopicGroup<Partition>[], test: (record: RecordInit | undefined) => boolean): boolean {
  return somePartition(topics, ({ records }) => !isBytes(records) && records.some(test))
}

function narrow(
  chooser: VersionChooser,
  topics: TopicGroup<Partition>[],
  { txn, compressionName }: ProduceSettings,
): VersionChooser {
  if (txn?.transactionalId != null) inFlow(chooser, txn, FIRST_VERSION_OF_FLOW_2.Produce)
  stopWithoutIds(chooser, LAST_VERSION_BY_NAME.Produce, topics)
    .from(FIRST_VERSION_WITH_ZSTD.Produce, 'compression', compressionName === 'zstd', 'zstd')
    .from(FIRST_WITH_MAGIC_2, 'txn', txn !== undefined, 'a producer id')
  // For one partition, iterators would cost more than the tests.
  for (let topic = 0; topic < topics.length; topic++) {
    const { partitions } = topics[topic]
    for (let index = 0; index < partitions.length; index++) {
      const { batches } = partitions[index]
      if (batches !== undefined) narrowByBatches(chooser, batches)
    }
  }
  return chooser
}

function narrowByBatches(chooser: VersionChooser, batches: BatchHeader[]): void {
  for (const { magic, compression } of batches) {
    chooser
      .from(FIRST_VERSION_WITH_ZSTD.Produce, 'compression', compression === 'zstd', 'zstd')
      .from(FIRST_WITH_MAGIC_2, 'records', magic === 2, 'a batch of magic 2')
      .from(FIRST_WITH_MAGIC_1, 'records', magic === 1, 'a batch of magic 1')
      .upTo(FIRST_WITH_MAGIC_2 - 1, 'records', magic < 2, 'a batch of magic 0 or 1')
  }
}

function pickVersion(versions: VersionChoice, topics: TopicGroup<Partition>[], settings: ProduceSettings): number {
  const chooser = narrow(choose(Produce, versions), topics, settings)
  const version = chooser.pick()
  if (version >= FIRST_WITH_MAGIC_2) return version
  // Only the oldest versions are worth a walk over every record.
  const hasHeaders = someRecord(topics, (record) => Object.keys(record?.headers ?? []).length > 0)
  const hasTime = someRecord(topics, (record) => record?.timestamp !== undefined && Number(record.timestamp) !== -1)
  return chooser
    .from(FIRST_WITH_MAGIC_2, 'records', hasHeaders, 'a record with headers')
    .from(FIRST_WITH_MAGIC_1, 'records', hasTime, 'a record with a timestamp')
    .pick()
}

/** The record format that a version of Produce carries. */
export function magicOf(version: number): 0 | 1 | 2 {
  return version >= FIRST_WITH_MAGIC_2 ? 2 : version >= FIRST_WITH_MAGIC_1 ? 1 : 0
}

function bytesOf(
  { path, records, firstSequence }: Partition,
  version: number,
  { compression, compressionLevel, txn }: ProduceSettings,
): Uint8Array {
  if (isBytes(records)) return records
  const magic = magicOf(version)
  const { producerId, producerEpoch, transactionalId } = txn ?? {}
  const transactional = txn && transactionalId != null
  try {
    // The broker assigns offsets, and refuses the gaps that records read from a log may have.
    return encodeRecords(
      records,
      { magic, compression, compressionLevel, producerId, producerEpoch, firstSequence, transactional },
      true,
    )
  } catch (error) {
    throw within(error, path, `Produce v${version} request`)
  }
}

function build(
  versions: VersionChoice,
  topics: TopicGroup<Partition>[],
  settings: ProduceSettings,
): KafkaRequest<typeof Produce> {
  const version = pickVersion(versions, topics, settings)
  return makeOwn(Produce, version, {
    transactionalId: settings.txn?.transactionalId ?? null,
    acks: settings.acks,
    timeoutMs: settings.timeoutMs,
    topicData: topics.map(({ name, id, partitions }) => ({
      name,
      topicId: id,
      partitionData: partitions.map((partition) => ({
        index: partition.index,
        records: bytesOf(partition, version, settings),
      })),
    })),
  })
}

/** Writes records to a partition as one batch: magic 0 at v0 and v1, magic 1 at v2, and then magic 2. Goes to its leader. */
export function produce(
  versions: VersionChoice,
  topic: Topic,
  partition: number,
  records: ProduceRecords,
  options: ProduceOptions = {},
): KafkaRequest<typeof Produce> {
  const { firstSequence } = checkKeys('options', options, OPTIONS)
  const settings = settingsOf(options)
  return build(versions, oneTopic(topic, partitionOf('', { partition, records, firstSequence }, settings)), settings)
}

/** `produce` for many partitions. Goes to the broker that leads them all. */
export function produceMany(
  versions: VersionChoice,
  partitions: readonly ProduceEntry[],
  options: ProduceManyOptions = {},
): KafkaRequest<typeof Produce> {
  const settings = settingsOf(checkKeys('options', options, MANY_OPTIONS))
  let index = 0
  const topics = groupByTopic('partitions', partitions, ['firstSequence'], (entry) =>
    partitionOf(`partitions[${index++}]`, entry, settings),
  )
  if (topics.length === 0) throw invalidValue('partitions', 'a Produce needs at least one')
  return build(versions, topics, settings)
}
