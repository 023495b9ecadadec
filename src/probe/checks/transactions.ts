// The requests of a transactional producer.

import type { Api, RequestInitOf } from '../../codec/api.js'
import { FIRST_VERSION_OF_FLOW_2 } from '../../codec/protocol.js'
import * as req from '../../req/index.js'
import * as rsp from '../../rsp/index.js'
import { AddOffsetsToTxn } from '../../schemas/codecs/AddOffsetsToTxn.js'
import {
  AddPartitionsToTxn,
  type AddPartitionsToTxnRequestInit,
  type AddPartitionsToTxnResponse,
} from '../../schemas/codecs/AddPartitionsToTxn.js'
import { EndTxn } from '../../schemas/codecs/EndTxn.js'
import { InitProducerId } from '../../schemas/codecs/InitProducerId.js'
import { TxnOffsetCommit } from '../../schemas/codecs/TxnOffsetCommit.js'
import { ErrorCode, type ErrorName } from '../../schemas/errors.js'
import { needing, type Check } from '../check.js'
import { atLeast, oneOf, satisfying, type Expected } from '../expected.js'
import { byTopic, indexesByTopic } from '../fixtures/by-topic.js'
import { staticAndImpostor, type ClassicMember } from '../fixtures/classic-groups.js'
import {
  commitAt,
  committedIn,
  expectCommitted,
  expectOffsets,
  groupWithOffsets,
  newGroup,
  newKey,
} from '../fixtures/groups.js'
import { ONE, filled, filledThree, produceTo, read } from '../fixtures/records.js'
import { beyond, onePartition, threePartitions } from '../fixtures/topics.js'
import {
  addGroup,
  begin,
  commitIn,
  endWith,
  expectVisible,
  producer,
  writeIn,
  type OwnTransaction,
} from '../fixtures/transactions.js'
import type { ProbeClient } from '../probe-client.js'
import type { OwnGroup, OwnPartition } from '../probed-cluster.js'
import { ask, askAs, type Question } from '../question.js'
import { Blocked, Skip, expectSame } from '../verdicts.js'

const TIMEOUT_MS = 500
/** How often Kafka looks for transactions that have timed out, by default. */
const ABORT_INTERVAL_MS = 10_000
/** The later versions are for brokers. */
const LAST_CLIENT_VERSION = 3

/** Asks the transaction's coordinator. The request has the producer's id and epoch, and then `more`. */
function askIn<A extends Api>(
  client: ProbeClient,
  { txn, coordinator }: OwnTransaction,
  api: A,
  more?: RequestInitOf<A>,
): Question<A> {
  return ask(client, api, { ...txn, ...more } as RequestInitOf<A>, coordinator)
}

function adding(
  client: ProbeClient,
  open: OwnTransaction,
  owns: readonly OwnPartition[],
): Question<typeof AddPartitionsToTxn> {
  return askIn(client, open, AddPartitionsToTxn, {
    v3AndBelowTransactionalId: open.txn.transactionalId,
    v3AndBelowProducerId: open.txn.producerId,
    v3AndBelowProducerEpoch: open.txn.producerEpoch,
    v3AndBelowTopics: indexesByTopic(owns),
  })
}

function ending(client: ProbeClient, open: OwnTransaction, outcome: 'commit' | 'abort'): Question<typeof EndTxn> {
  return askIn(client, open, EndTxn, { committed: outcome === 'commit' })
}

/** A transaction in the flow of the check's TxnOffsetCommit, to which the group is added. */
async function beginFor(client: ProbeClient, group: OwnGroup): Promise<OwnTransaction> {
  const open = await begin(client, client.versionOf(TxnOffsetCommit) >= FIRST_VERSION_OF_FLOW_2.TxnOffsetCommit)
  await addGroup(client, open, group)
  return open
}

function refusesStrangers(
  api: Api,
  max: number,
  questionOf: (client: ProbeClient, open: OwnTransaction, own: OwnPartition, group: OwnGroup) => Question<Api>,
): Check {
  return {
    api,
    name: 'a wrong producer id and an old epoch are refused',
    min: 2,
    max,
    async run(client) {
      const [{ txn, coordinator }, own, group] = [await begin(client), await filled(client), await newGroup(client)]
      const refuses = (more: object, expected: ErrorName): Promise<void> =>
        questionOf(client, { txn: { ...txn, ...more }, coordinator }, own, group).refused(expected)
      await refuses({ producerId: txn.producerId + 1n }, 'INVALID_PRODUCER_ID_MAPPING')
      await refuses({ producerEpoch: txn.producerEpoch - 1 }, 'PRODUCER_FENCED')
    },
  }
}

export const TRANSACTION_CHECKS = needing('transactions', [
  {
    api: InitProducerId,
    async run(client) {
      const [transactionalId, coordinator] = await newKey(client, 'transaction')
      const init = ask(client, InitProducerId, { transactionalId, transactionTimeoutMs: 60_000 }, coordinator)
      const { producerId } = await init.expect({ producerId: atLeast(0), producerEpoch: 0 })
      await init.expect({ producerId, producerEpoch: 1 })
    },
  },
  {
    api: InitProducerId,
    name: 'each idempotent producer gets an id of its own',
    needs: 'idempotence',
    async run(client) {
      const init = ask(client, InitProducerId, { transactionalId: null, transactionTimeoutMs: 60_000 })
      const { producerId } = await init.expect({ producerId: atLeast(0) })
      await init.expect({ producerId: satisfying<bigint>('another id', (id) => id >= 0n && id !== producerId) })
    },
  },
  {
    api: InitProducerId,
    name: 'a timeout out of range is refused',
    async run(client) {
      const { txn, coordinator } = await begin(client)
      const init = { transactionalId: txn.transactionalId, transactionTimeoutMs: 0x7fffffff }
      await ask(client, InitProducerId, init, coordinator).refused('INVALID_TRANSACTION_TIMEOUT')
    },
  },
  {
    api: InitProducerId,
    name: 'a producer may bump its epoch, unless it was replaced',
    min: 4,
    async run(client) {
      const open = await begin(client)
      const { producerId, producerEpoch } = open.txn
      const bumping = (epoch: number): Question<typeof InitProducerId> =>
        askIn(client, open, InitProducerId, { producerEpoch: epoch, transactionTimeoutMs: 60_000 })
      await bumping(producerEpoch - 1).refused('PRODUCER_FENCED')
      await bumping(producerEpoch).expect({ producerId, producerEpoch: producerEpoch + 1 })
    },
  },
  {
    api: InitProducerId,
    name: 'the open transaction of a replaced producer is aborted',
    async run(client) {
      const [open, own] = [await begin(client), await onePartition(client)]
      await writeIn(client, open, own, 'lost')
      await producer(client, open.txn.transactionalId, open.coordinator)
      await expectVisible(client, own, [])
    },
  },
  {
    api: InitProducerId,
    name: 'a transaction that outlasts its timeout is aborted',
    waits: true,
    async run(client) {
      const [{ txn, coordinator }, own] = [await begin(client), await onePartition(client)]
      // On a slow broker the write could come after the timeout, so it is tried again with a new epoch.
      await client.eventually(
        async () => {
          const init = { transactionalId: txn.transactionalId, transactionTimeoutMs: TIMEOUT_MS }
          const { producerEpoch } = await ask(client, InitProducerId, init, coordinator).ok()
          await writeIn(client, { txn: { ...txn, producerEpoch }, coordinator }, own, 'late')
        },
        (error) => error instanceof Blocked,
      )
      await expectVisible(client, own, [], TIMEOUT_MS + ABORT_INTERVAL_MS)
    },
  },
  {
    api: AddPartitionsToTxn,
    max: LAST_CLIENT_VERSION,
    async run(client) {
      const [open, owns] = [await begin(client), await threePartitions(client)]
      await adding(client, open, owns).expect({ resultsByTopicV3AndBelow: byTopic(owns) })
      for (const own of owns) await produceTo(client, client.versions, own, ONE, { txn: open.txn, firstSequence: 0 })
      await endWith(client, open, 'commit')
      for (const own of owns) await expectVisible(client, own, ['a'])
    },
  },
  {
    api: AddPartitionsToTxn,
    name: 'with an unknown partition none is added',
    max: LAST_CLIENT_VERSION,
    async run(client) {
      const [open, own] = [await begin(client), await filled(client)]
      const owns = [own, beyond(own)]
      const codes = [ErrorCode.OPERATION_NOT_ATTEMPTED, ErrorCode.UNKNOWN_TOPIC_OR_PARTITION]
      await adding(client, open, owns).expect({
        resultsByTopicV3AndBelow: byTopic(owns, (index) => ({ partitionErrorCode: codes[index] })),
      })
    },
  },
  {
    api: AddPartitionsToTxn,
    name: 'a broker may verify or add the partitions of several transactions',
    min: LAST_CLIENT_VERSION + 1,
    async run(client) {
      const [first, owns] = [await begin(client), await threePartitions(client)]
      const opens = [first, await begin(client, false, first)]
      const asking = (verifyOnly: boolean): AddPartitionsToTxnRequestInit => ({
        transactions: opens.map(({ txn }) => ({ ...txn, verifyOnly, topics: indexesByTopic(owns) })),
      })
      const answered = (partitionErrorCode: Expected<number>): Expected<AddPartitionsToTxnResponse> => ({
        resultsByTransaction: opens.map(({ txn }) => ({
          ...txn,
          topicResults: byTopic(owns, { partitionErrorCode }),
        })),
      })
      const { errorCode } = await client.send(client.request(AddPartitionsToTxn, asking(true)), first.coordinator)
      if (errorCode === ErrorCode.CLUSTER_AUTHORIZATION_FAILED) throw new Skip('it needs the right CLUSTER_ACTION')
      const notAdded = oneOf(ErrorCode.TRANSACTION_ABORTABLE, ErrorCode.INVALID_TXN_STATE)
      await ask(client, AddPartitionsToTxn, asking(true), first.coordinator).expect(answered(notAdded))
      for (const verifyOnly of [false, true])
        await ask(client, AddPartitionsToTxn, asking(verifyOnly), first.coordinator).expect(answered(ErrorCode.NONE))
      for (const open of opens) await endWith(client, open, 'abort')
    },
  },
  refusesStrangers(AddPartitionsToTxn, LAST_CLIENT_VERSION, (client, open, own) => adding(client, open, [own])),
  {
    api: AddOffsetsToTxn,
    async run(client) {
      const [open, group, own] = [await begin(client), await newGroup(client), await filled(client)]
      await askIn(client, open, AddOffsetsToTxn, group).expect({})
      await commitIn(client, open, group, own, 2)
      await client.ok(req.endTxn(client.versions, open.txn, 'commit'), open.coordinator)
      await client.eventually(() => expectOffsets(client, group, [own], [2n]))
    },
  },
  refusesStrangers(AddOffsetsToTxn, Infinity, (client, open, _, group) => askIn(client, open, AddOffsetsToTxn, group)),
  {
    api: TxnOffsetCommit,
    async run(client, version) {
      const [group, owns] = [await newGroup(client), await filledThree(client)]
      const open = await beginFor(client, group)
      const init = { ...open.txn, topics: byTopic(owns, commitAt) }
      await askAs(client, group, TxnOffsetCommit, init).expect({ topics: byTopic(owns) })
      const [before] = await committedIn(client, group, [owns[0]])
      await endWith(client, open, 'commit')
      expectSame('the offset before the commit', before.offset, -1n)
      await client.eventually(() => expectCommitted(client, group, owns, version >= 2))
    },
  },
  {
    api: TxnOffsetCommit,
    name: 'an abort discards the offsets',
    async run(client) {
      const own = await filled(client)
      const group = await groupWithOffsets(client, [own])
      const open = await beginFor(client, group)
      await commitIn(client, open, group, own, 2)
      await endWith(client, open, 'abort')
      // A stable offset is given only once the marker has come.
      const request = req.offsetFetch(client.versions, group.groupId, [own], { requireStable: true })
      expectSame('the offset', (await client.read(rsp.committed, request, group.coordinator))[0]?.offset, 1n)
    },
  },
  {
    api: TxnOffsetCommit,
    name: 'a wrong generation, member or instance is refused',
    min: 3,
    async run(client) {
      const [[member, impostor], own] = [await staticAndImpostor(client), await filled(client)]
      const open = await beginFor(client, member)
      const init = { ...open.txn, topics: byTopic([own], commitAt) }
      const as = (who: ClassicMember): Question<typeof TxnOffsetCommit> =>
        askAs(client, who, TxnOffsetCommit, { ...init, generationIdOrMemberEpoch: who.generationId })
      await as({ ...member, generationId: 99 }).refused('ILLEGAL_GENERATION')
      await as({ ...impostor, groupInstanceId: null }).refused('UNKNOWN_MEMBER_ID')
      await as(impostor).refused('FENCED_INSTANCE_ID')
      await as(member).ok()
      await endWith(client, open, 'abort')
    },
  },
  {
    api: EndTxn,
    async run(client, version) {
      const [own, isFlow2] = [await onePartition(client), version >= FIRST_VERSION_OF_FLOW_2.EndTxn]
      for (const [markerType, outcome] of (['abort', 'commit'] as const).entries()) {
        const open = await begin(client, isFlow2)
        const { producerId, producerEpoch } = open.txn
        await writeIn(client, open, own, outcome)
        await ending(client, open, outcome).expect({ producerId, producerEpoch: producerEpoch + 1 })
        // The key of a marker ends in its type.
        await client.eventually(async () => {
          const last = (await read(client, own, { isolationLevel: 'read_uncommitted' })).batches.at(-1)
          expectSame(`the marker of the ${outcome}`, last?.control && last.records[0]?.key?.at(-1), markerType)
        })
      }
    },
  },
  {
    api: EndTxn,
    name: 'a producer that was replaced is fenced',
    min: 2,
    max: FIRST_VERSION_OF_FLOW_2.EndTxn - 1,
    async run(client) {
      const open = await begin(client)
      await writeIn(client, open, await onePartition(client), 'lost')
      await producer(client, open.txn.transactionalId, open.coordinator)
      await ending(client, open, 'commit').refused('PRODUCER_FENCED')
    },
  },
  {
    api: EndTxn,
    name: 'a commit may be repeated, and not turned into an abort',
    max: FIRST_VERSION_OF_FLOW_2.EndTxn - 1,
    async run(client) {
      const [open, own] = [await begin(client), await onePartition(client)]
      await ending(client, open, 'commit').refused('INVALID_TXN_STATE')
      await writeIn(client, open, own, 'kept')
      for (let round = 0; round < 2; round++) await ending(client, open, 'commit').ok()
      await ending(client, open, 'abort').refused('INVALID_TXN_STATE')
      await expectVisible(client, own, ['kept'])
    },
  },
  refusesStrangers(EndTxn, FIRST_VERSION_OF_FLOW_2.EndTxn - 1, (client, open) => ending(client, open, 'commit')),
])
