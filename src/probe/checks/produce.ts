import { dataViewOf } from '../../codec/bytes.js'
import { FIRST_VERSION_OF_FLOW_2 } from '../../codec/protocol.js'
import { encodeControlBatch } from '../../codec/records/control.js'
import { encodeBatch } from '../../codec/records/encode.js'
import { stampBatch } from '../../codec/records/stamp.js'
import * as req from '../../req/index.js'
import * as rsp from '../../rsp/index.js'
import { Produce, type ProduceRequestInit } from '../../schemas/codecs/Produce.js'
import { ErrorCode, type ErrorName } from '../../schemas/errors.js'
import type { Check } from '../check.js'
import { ABOUT_NOW, SOME_TEXT } from '../expected.js'
import { byTopic } from '../fixtures/by-topic.js'
import {
  FILLING,
  ONE,
  awkwardRecords,
  endOf,
  expectRecords,
  produceTo,
  read,
  recordsOf,
  textOf,
  trimmed,
  valuesOf,
  write,
} from '../fixtures/records.js'
import { beyond, misdirected, newTopic, onePartition, threePartitions } from '../fixtures/topics.js'
import {
  addPartitions,
  begin,
  endWith,
  expectVisible,
  producer,
  type OwnTransaction,
} from '../fixtures/transactions.js'
import type { ProbeClient } from '../probe-client.js'
import type { OwnPartition } from '../probed-cluster.js'
import { Question, ask } from '../question.js'
import { expectSame } from '../verdicts.js'

/** It uses no builder, since that would refuse most wrong batches. A list has a batch for each partition. */
function producing(
  client: ProbeClient,
  owns: readonly OwnPartition[],
  batches: Uint8Array | Uint8Array[],
  more?: ProduceRequestInit,
): Question<typeof Produce> {
  const topicData = byTopic(owns, (index) => ({ records: Array.isArray(batches) ? batches[index] : batches }))
  return ask(client, Produce, { acks: -1, timeoutMs: 10_000, topicData, ...more }, owns[0].leader)
}

/** A Produce in the open transaction. */
function producingIn(client: ProbeClient, { txn }: OwnTransaction, own: OwnPartition): Question<typeof Produce> {
  const batch = encodeBatch(ONE, { ...txn, firstSequence: 0 })
  return producing(client, [own], batch, { transactionalId: txn.transactionalId })
}

function refusesBatch(name: string, expected: ErrorName, batch: () => Uint8Array, acks = -1): Check {
  return {
    api: Produce,
    name,
    min: 8,
    run: async (client) => producing(client, [await onePartition(client)], batch(), { acks }).refused(expected),
  }
}

/** An idempotent producer that has written sequence 0 in epoch 1. Each call sends one record. */
interface Sequences {
  expectOffset(offset: bigint, firstSequence: number, producerEpoch?: number): Promise<void>
  sending(firstSequence: number, producerEpoch?: number): Question<typeof Produce>
  read(): Promise<rsp.FetchedPartition>
}

function withSequences(name: string, run: (sequences: Sequences) => Promise<void>): Check {
  return {
    api: Produce,
    name,
    needs: 'idempotence',
    min: 3,
    async run(client, version) {
      const [own, txn] = [await onePartition(client), await producer(client, null)]
      const options = (firstSequence: number, producerEpoch = 1): req.ProduceOptions => ({
        txn: { ...txn, producerEpoch },
        firstSequence,
      })
      await write(client, own, ONE, options(0))
      await run({
        expectOffset: async (offset, ...sequence) =>
          expectSame('the offset', await produceTo(client, version, own, ONE, options(...sequence)), offset),
        sending: (...sequence) =>
          new Question(client, req.produce(version, own.topic, own.partition, ONE, options(...sequence)), own.leader),
        read: () => read(client, own),
      })
    },
  }
}

async function valuesIn(client: ProbeClient, own: OwnPartition): Promise<unknown> {
  return valuesOf((await read(client, own)).records)
}

export const PRODUCE_CHECKS: Check[] = [
  {
    api: Produce,
    async run(client, version) {
      const own = await onePartition(client)
      expectSame('the offset of the first batch', await produceTo(client, version, own, [...ONE, ...ONE]), 0n)
      expectSame('the offset of the second batch', await produceTo(client, version, own, ONE), 2n)
    },
  },
  {
    api: Produce,
    name: 'compressed batches and headers are kept',
    min: 3,
    async run(client, version) {
      const own = await onePartition(client)
      const codecs = ['gzip', 'snappy', 'lz4'] as const
      for (const compression of codecs)
        await produceTo(client, version, own, [{ value: compression, headers: { h: null } }], { compression })
      const { records } = await read(client, own)
      expectSame(
        'the records',
        records.map(({ value, headers }) => [textOf(value), headers]),
        codecs.map((name) => [name, [{ key: 'h', value: null }]]),
      )
    },
  },
  {
    api: Produce,
    name: 'acks 0 is written and not answered',
    async run(client, version) {
      const own = await onePartition(client)
      await write(client, own, ONE)
      await client.send(req.produce(version, own.topic, own.partition, ONE, { acks: 0 }), own.leader)
      expectSame('the next offset', await produceTo(client, version, own, ONE), 2n)
    },
  },
  refusesBatch('a bad CRC is refused', 'CORRUPT_MESSAGE', () => {
    const batch = encodeBatch(ONE)
    dataViewOf(batch).setInt32(17, ~dataViewOf(batch).getInt32(17))
    return batch
  }),
  refusesBatch('a gap in the offsets of a batch is refused', 'INVALID_RECORD', () =>
    encodeBatch([{ offset: 0 }, { offset: 2 }]),
  ),
  refusesBatch('a control batch is refused', 'INVALID_RECORD', () => {
    const batch = encodeControlBatch('commit', { producerId: 0, producerEpoch: 0 })
    // Without the transactional bit, a missing transactional id is not what is refused.
    stampBatch(batch, { transactionalId: null, producerId: -1, producerEpoch: -1 })
    return batch
  }),
  refusesBatch('acks 2 is refused', 'INVALID_REQUIRED_ACKS', () => encodeBatch(ONE), 2),
  withSequences('a repeated sequence is written once', async ({ expectOffset }) => {
    await expectOffset(0n, 0)
    await expectOffset(1n, 1)
  }),
  withSequences('a sequence gap is refused', ({ sending }) => sending(5).refused('OUT_OF_ORDER_SEQUENCE_NUMBER')),
  withSequences('a stale epoch is refused', ({ sending }) => sending(1, 0).refused('INVALID_PRODUCER_EPOCH')),
  withSequences('a new epoch starts at sequence 0', async ({ sending, expectOffset }) => {
    await sending(1, 2).refused('OUT_OF_ORDER_SEQUENCE_NUMBER')
    await expectOffset(1n, 0, 2)
  }),
  withSequences('any of the last five batches may be repeated', async ({ sending, expectOffset, read }) => {
    for (const sequence of [1, 2, 3, 4]) await sending(sequence).ok()
    for (const sequence of [0, 3]) await expectOffset(BigInt(sequence), sequence)
    expectSame('the end of the log', (await read()).highWatermark, 5n)
  }),
  {
    api: Produce,
    name: 'several topics and partitions are written',
    everyVersion: true,
    min: 3,
    async run(client) {
      const owns = await threePartitions(client)
      const batches = FILLING.map((values) => encodeBatch(recordsOf(...values)))
      for (const [round, acks] of [-1, 1].entries()) {
        const responses = byTopic(owns, (index) => ({ baseOffset: BigInt(round) * endOf(index), logStartOffset: 0n }))
        await producing(client, owns, batches, { acks }).expect({ responses })
      }
      for (const [index, own] of owns.entries())
        await client.eventually(async () =>
          expectSame('the values', await valuesIn(client, own), [...FILLING[index], ...FILLING[index]]),
        )
    },
  },
  ...(['none', 'gzip', 'snappy', 'lz4'] as const).map((compression): Check => ({
    api: Produce,
    name: `nulls, headers and times survive with compression ${compression}`,
    min: 3,
    async run(client) {
      const [own, records] = [await onePartition(client), awkwardRecords()]
      await producing(client, [own], encodeBatch(records, { compression })).ok()
      const fetched = await read(client, own)
      expectRecords(fetched.records, records)
      const compressions = fetched.batches.map((batch) => batch.compression)
      expectSame('the compression', compressions, [compression])
    },
  })),
  {
    api: Produce,
    name: 'an unknown partition fails alone',
    min: 3,
    async run(client) {
      const own = await onePartition(client)
      const owns = [beyond(own), own]
      const results = [{ errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, baseOffset: -1n }, { logStartOffset: 0n }]
      await producing(client, owns, encodeBatch(ONE)).expect({ responses: byTopic(owns, (index) => results[index]) })
    },
  },
  {
    api: Produce,
    name: 'the log start offset follows DeleteRecords',
    min: 5,
    async run(client) {
      const own = await trimmed(client)
      const responses = byTopic([own], { baseOffset: 3n, logStartOffset: 1n })
      await producing(client, [own], encodeBatch(ONE)).expect({ responses })
    },
  },
  {
    api: Produce,
    name: "LogAppendTime replaces the producer's times",
    min: 3,
    async run(client) {
      const { partitions } = await newTopic(client, 1, { 'message.timestamp.type': 'LogAppendTime' })
      const batch = encodeBatch([{ timestamp: 1000 }, { timestamp: 2000 }])
      const { responses } = await producing(client, partitions, batch).expect({
        responses: byTopic(partitions, { logAppendTimeMs: ABOUT_NOW, logStartOffset: 0n }),
      })
      const time = responses[0].partitionResponses[0].logAppendTimeMs
      const times = (await read(client, partitions[0])).records.map(({ timestamp }) => timestamp)
      expectSame('the times', times, [time, time])
    },
  },
  {
    api: Produce,
    name: 'a compacted topic names the record that has no key',
    min: 8,
    async run(client) {
      const { partitions } = await newTopic(client, 1, { 'cleanup.policy': 'compact' })
      const refusal = {
        errorCode: ErrorCode.INVALID_RECORD,
        errorMessage: SOME_TEXT,
        recordErrors: [{ batchIndex: 1, batchIndexErrorMessage: SOME_TEXT }],
      }
      const batch = encodeBatch([{ key: 'a' }, { key: null }, { key: 'c' }])
      await producing(client, partitions, batch).expect({ responses: byTopic(partitions, refusal) })
      expectSame('the values', await valuesIn(client, partitions[0]), [])
    },
  },
  {
    api: Produce,
    name: 'a batch above max.message.bytes is refused',
    min: 3,
    async run(client) {
      const { partitions } = await newTopic(client, 1, { 'max.message.bytes': '1000' })
      await producing(client, partitions, encodeBatch(recordsOf('x'.repeat(1000)))).refused('MESSAGE_TOO_LARGE')
    },
  },
  {
    api: Produce,
    name: 'a broker that does not lead names the leader',
    min: 10,
    async run(client) {
      const [own, redirect] = await misdirected(client, await onePartition(client))
      await producing(client, [own], encodeBatch(ONE)).expect(redirect)
    },
  },
  {
    api: Produce,
    name: 'a transaction writes only to partitions that it has added',
    needs: 'transactions',
    min: FIRST_VERSION_OF_FLOW_2.Produce - 1,
    max: FIRST_VERSION_OF_FLOW_2.Produce - 1,
    async run(client) {
      const [open, own] = [await begin(client), await onePartition(client)]
      await producingIn(client, open, own).refused('INVALID_TXN_STATE', 'TRANSACTION_ABORTABLE')
      await addPartitions(client, open, [own])
      await producingIn(client, open, own).ok()
      await endWith(client, open, 'commit')
      await expectVisible(client, own, ['a'])
    },
  },
  {
    api: Produce,
    name: 'in flow 2 it adds the partition to the transaction',
    needs: 'transactions',
    min: FIRST_VERSION_OF_FLOW_2.Produce,
    async run(client) {
      const [open, own] = [await begin(client, true), await onePartition(client)]
      await producingIn(client, open, own).ok()
      await endWith(client, open, 'commit')
      await expectVisible(client, own, ['a'])
    },
  },
]
