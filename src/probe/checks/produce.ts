import { dataViewOf } from '../../codec/bytes.js'
import { FIRST_VERSION_OF_FLOW_2 } from '../../codec/protocol.js'
import { encodeControlBatch } from '../../codec/records/control.js'
import { encodeBatch } from '../../codec/records/encode.js'
import { stampBatch } from '../../codec/records/stamp.js'
import { ACKS } from '../../facts/enums.js'
import * as req from '../../req/index.js'
import * as rsp from '../../rsp/index.js'
import { Produce, type ProduceRequestInit } from '../../schemas/codecs/Produce.js'
import { ErrorCode, type ErrorName } from '../../schemas/errors.js'
import { checksOf, type CheckBody } from '../check.js'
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

/** The builder would refuse a malformed batch, so this does without it. `batches` is one for all partitions, or one for each. */
function producing(
  client: ProbeClient,
  owns: readonly OwnPartition[],
  batches: Uint8Array | Uint8Array[],
  more?: ProduceRequestInit,
): Question<typeof Produce> {
  const topicData = byTopic(owns, (index) => ({ records: Array.isArray(batches) ? batches[index] : batches }))
  return ask(client, Produce, { acks: ACKS.all, timeoutMs: 10_000, topicData, ...more }, owns[0].leader)
}

/** A Produce in the open transaction. */
function producingIn(client: ProbeClient, { txn }: OwnTransaction, own: OwnPartition): Question<typeof Produce> {
  const batch = encodeBatch(ONE, { ...txn, firstSequence: 0 })
  return producing(client, [own], batch, { transactionalId: txn.transactionalId })
}

function refusesBatch(name: string, expected: ErrorName, batch: () => Uint8Array, acks: number = ACKS.all): CheckBody {
  return {
    name,
    min: 8,
    run: async (client) => producing(client, [await onePartition(client)], batch(), { acks }).refused(expected),
  }
}

/** An idempotent producer that has written sequence 0 in epoch 1. Each request has one record. */
interface Sequences {
  offsetOf(firstSequence: number, producerEpoch?: number): Promise<bigint>
  sending(firstSequence: number, producerEpoch?: number): Question<typeof Produce>
  read(): Promise<rsp.FetchedPartition>
}

function withSequences(name: string, run: (sequences: Sequences) => Promise<void>): CheckBody {
  return {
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
        offsetOf: (...sequence) => produceTo(client, version, own, ONE, options(...sequence)),
        sending: (...sequence) =>
          new Question(client, req.produce(version, own.topic, own.partition, ONE, options(...sequence)), own.leader),
        read: () => read(client, own),
      })
    },
  }
}

export const PRODUCE_CHECKS = checksOf(Produce, [
  {
    async run(client, version) {
      const own = await onePartition(client)
      expectSame('the offset of the first batch', await produceTo(client, version, own, [...ONE, ...ONE]), 0n)
      expectSame('the offset of the second batch', await produceTo(client, version, own, ONE), 2n)
    },
  },
  {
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
  withSequences('a repeated sequence is written once', async ({ offsetOf }) => {
    expectSame('the offsets', [await offsetOf(0), await offsetOf(1)], [0n, 1n])
  }),
  withSequences('a sequence gap is refused', ({ sending }) => sending(5).refused('OUT_OF_ORDER_SEQUENCE_NUMBER')),
  withSequences('a stale epoch is refused', ({ sending }) => sending(1, 0).refused('INVALID_PRODUCER_EPOCH')),
  withSequences('a new epoch starts at sequence 0', async ({ sending, offsetOf }) => {
    await sending(1, 2).refused('OUT_OF_ORDER_SEQUENCE_NUMBER')
    expectSame('the offset', await offsetOf(0, 2), 1n)
  }),
  withSequences('any of the last five batches may be repeated', async ({ offsetOf, read }) => {
    for (const sequence of [1, 2, 3, 4]) await offsetOf(sequence)
    expectSame('the offsets of repeated batches', [await offsetOf(0), await offsetOf(3)], [0n, 3n])
    expectSame('the end of the log', (await read()).highWatermark, 5n)
  }),
  {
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
          expectSame('the values', valuesOf((await read(client, own)).records), [...FILLING[index], ...FILLING[index]]),
        )
    },
  },
  ...(['none', 'gzip', 'snappy', 'lz4'] as const).map((compression): CheckBody => ({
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
    name: 'the log start offset follows DeleteRecords',
    min: 5,
    async run(client) {
      const own = await trimmed(client)
      const responses = byTopic([own], { baseOffset: 3n, logStartOffset: 1n })
      await producing(client, [own], encodeBatch(ONE)).expect({ responses })
    },
  },
  {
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
      expectSame('the values', valuesOf((await read(client, partitions[0])).records), [])
    },
  },
  {
    name: 'a batch above max.message.bytes is refused',
    min: 3,
    async run(client) {
      const { partitions } = await newTopic(client, 1, { 'max.message.bytes': '1000' })
      await producing(client, partitions, encodeBatch(recordsOf('x'.repeat(1000)))).refused('MESSAGE_TOO_LARGE')
    },
  },
  {
    name: 'a broker that does not lead names the leader',
    min: 10,
    async run(client) {
      const [own, redirect] = await misdirected(client, await onePartition(client))
      await producing(client, [own], encodeBatch(ONE)).expect(redirect)
    },
  },
  {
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
])
