import { dataViewOf } from '../../codec/bytes.js'
import { FIRST_VERSION_OF_FLOW_2 } from '../../codec/protocol.js'
import { encodeControlBatch } from '../../codec/records/control.js'
import { encodeBatch } from '../../codec/records/encode.js'
import { stampBatch } from '../../codec/records/stamp.js'
import { make } from '../../frame/request.js'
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
  read,
  recordsOf,
  textOf,
  trimmed,
  write,
} from '../fixtures/records.js'
import { beyond, leaderEndpoints, newTopic, onePartition, otherBroker, threePartitions } from '../fixtures/topics.js'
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
import { expectSame } from '../verdicts.js'

async function offsetOf(
  client: ProbeClient,
  version: number,
  { topic, partition, leader }: OwnPartition,
  records: req.ProduceRecords,
  options?: req.ProduceOptions,
): Promise<bigint> {
  return (await client.read(rsp.produced, req.produce(version, topic, partition, records, options), leader))[0]
    .baseOffset
}

/** Uses `make`, since the builder would refuse most of these batches. */
function refusesBatch(name: string, expected: ErrorName, records: () => Uint8Array, acks = -1): Check {
  return {
    api: Produce,
    name,
    min: 8,
    async run(client, version) {
      const { topic, partition, leader } = await onePartition(client)
      const topicData = [
        { name: topic.name, topicId: topic.id, partitionData: [{ index: partition, records: records() }] },
      ]
      await client.refused(make(Produce, version, { acks, timeoutMs: 10_000, topicData }), leader, expected)
    },
  }
}

function withSequences(
  name: string,
  run: (
    send: (firstSequence: number, producerEpoch?: number) => req.ProduceOptions,
    ...rest: [ProbeClient, number, OwnPartition]
  ) => Promise<void>,
): Check {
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
      await run(options, client, version, own)
    },
  }
}

function producing(
  owns: readonly OwnPartition[],
  recordsAt: (index: number) => Uint8Array,
  acks = -1,
): ProduceRequestInit {
  return { acks, timeoutMs: 10_000, topicData: byTopic(owns, (index) => ({ records: recordsAt(index) })) }
}

async function valuesIn(client: ProbeClient, own: OwnPartition): Promise<unknown> {
  return (await read(client, own)).records.map(({ value }) => textOf(value))
}

/** A Produce in the open transaction. */
function producingIn({ txn }: OwnTransaction, own: OwnPartition): ProduceRequestInit {
  return {
    ...producing([own], () => encodeBatch(ONE, { ...txn, firstSequence: 0 })),
    transactionalId: txn.transactionalId,
  }
}

export const PRODUCE_CHECKS: Check[] = [
  {
    api: Produce,
    async run(client, version) {
      const own = await onePartition(client)
      expectSame(
        'the offsets of two batches',
        [await offsetOf(client, version, own, [...ONE, ...ONE]), await offsetOf(client, version, own, ONE)],
        [0n, 2n],
      )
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
        await offsetOf(client, version, own, [{ value: compression, headers: { h: null } }], { compression })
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
      expectSame('the next offset', await offsetOf(client, version, own, ONE), 2n)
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
  withSequences('a repeated sequence is written once', async (options, client, version, own) => {
    expectSame(
      'the offsets',
      [await offsetOf(client, version, own, ONE, options(0)), await offsetOf(client, version, own, ONE, options(1))],
      [0n, 1n],
    )
  }),
  withSequences('a sequence gap is refused', (options, client, version, { topic, partition, leader }) =>
    client.refused(req.produce(version, topic, partition, ONE, options(5)), leader, 'OUT_OF_ORDER_SEQUENCE_NUMBER'),
  ),
  withSequences('a stale epoch is refused', (options, client, version, { topic, partition, leader }) =>
    client.refused(req.produce(version, topic, partition, ONE, options(1, 0)), leader, 'INVALID_PRODUCER_EPOCH'),
  ),
  withSequences('a new epoch starts at sequence 0', async (options, client, version, own) => {
    const request = req.produce(version, own.topic, own.partition, ONE, options(1, 2))
    await client.refused(request, own.leader, 'OUT_OF_ORDER_SEQUENCE_NUMBER')
    expectSame('the offset', await offsetOf(client, version, own, ONE, options(0, 2)), 1n)
  }),
  withSequences('any of the last five batches may be repeated', async (options, client, version, own) => {
    for (const sequence of [1, 2, 3, 4]) await offsetOf(client, version, own, ONE, options(sequence))
    for (const sequence of [0, 3])
      expectSame(
        'the offset of a repeated batch',
        await offsetOf(client, version, own, ONE, options(sequence)),
        BigInt(sequence),
      )
    expectSame('the end of the log', (await read(client, own)).highWatermark, 5n)
  }),
  {
    api: Produce,
    name: 'several topics and partitions are written',
    everyVersion: true,
    min: 3,
    async run(client) {
      const owns = await threePartitions(client)
      const { leader } = owns[0]
      for (const round of [0, 1]) {
        const init = producing(owns, (index) => encodeBatch(recordsOf(...FILLING[index])), round === 0 ? -1 : 1)
        const responses = byTopic(owns, (index) => ({ baseOffset: BigInt(round) * endOf(index), logStartOffset: 0n }))
        await client.expect(Produce, leader, init, { responses })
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
      await client.call(
        Produce,
        own.leader,
        producing([own], () => encodeBatch(records, { compression })),
      )
      const fetched = await read(client, own)
      expectRecords(fetched.records, records)
      expectSame(
        'the compression',
        fetched.batches.map((batch) => batch.compression),
        [compression],
      )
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
      await client.expect(
        Produce,
        own.leader,
        producing(owns, () => encodeBatch(ONE)),
        { responses: byTopic(owns, (index) => results[index]) },
      )
    },
  },
  {
    api: Produce,
    name: 'the log start offset follows DeleteRecords',
    min: 5,
    async run(client) {
      const own = await trimmed(client)
      const responses = byTopic([own], () => ({ baseOffset: 3n, logStartOffset: 1n }))
      await client.expect(
        Produce,
        own.leader,
        producing([own], () => encodeBatch(ONE)),
        { responses },
      )
    },
  },
  {
    api: Produce,
    name: "LogAppendTime replaces the producer's times",
    min: 3,
    async run(client) {
      const { partitions } = await newTopic(client, 1, { 'message.timestamp.type': 'LogAppendTime' })
      const { responses } = await client.expect(
        Produce,
        partitions[0].leader,
        producing(partitions, () => encodeBatch([{ timestamp: 1000 }, { timestamp: 2000 }])),
        { responses: byTopic(partitions, () => ({ logAppendTimeMs: ABOUT_NOW, logStartOffset: 0n })) },
      )
      const time = responses[0].partitionResponses[0].logAppendTimeMs
      expectSame(
        'the times',
        (await read(client, partitions[0])).records.map(({ timestamp }) => timestamp),
        [time, time],
      )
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
      const init = producing(partitions, () => encodeBatch([{ key: 'a' }, { key: null }, { key: 'c' }]))
      await client.expect(Produce, partitions[0].leader, init, { responses: byTopic(partitions, () => refusal) })
      expectSame('the values', await valuesIn(client, partitions[0]), [])
    },
  },
  {
    api: Produce,
    name: 'a batch above max.message.bytes is refused',
    min: 3,
    async run(client) {
      const { partitions } = await newTopic(client, 1, { 'max.message.bytes': '1000' })
      const init = producing(partitions, () => encodeBatch(recordsOf('x'.repeat(1000))))
      await client.refuses(Produce, partitions[0].leader, init, 'MESSAGE_TOO_LARGE')
    },
  },
  {
    api: Produce,
    name: 'a broker that does not lead names the leader',
    min: 10,
    async run(client) {
      const own = await onePartition(client)
      const currentLeader = { leaderId: own.leader.nodeId, leaderEpoch: own.leaderEpoch }
      await client.expect(
        Produce,
        await otherBroker(client, own.leader),
        producing([own], () => encodeBatch(ONE)),
        {
          responses: byTopic([own], () => ({ errorCode: ErrorCode.NOT_LEADER_OR_FOLLOWER, currentLeader })),
          nodeEndpoints: await leaderEndpoints(client, own),
        },
      )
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
      await client.refuses(Produce, own.leader, producingIn(open, own), 'INVALID_TXN_STATE', 'TRANSACTION_ABORTABLE')
      await addPartitions(client, open, [own])
      await client.call(Produce, own.leader, producingIn(open, own))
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
      await client.call(Produce, own.leader, producingIn(open, own))
      await endWith(client, open, 'commit')
      await expectVisible(client, own, ['a'])
    },
  },
]
