// DescribeProducers, DescribeTransactions and ListTransactions.

import { DescribeProducers } from '../../schemas/codecs/DescribeProducers.js'
import { DescribeTransactions } from '../../schemas/codecs/DescribeTransactions.js'
import { ListTransactions, type ListTransactionsRequestInit } from '../../schemas/codecs/ListTransactions.js'
import { needing, type Check } from '../check.js'
import { ABOUT_NOW, including, partly, viewed } from '../expected.js'
import { byTopic, indexesByTopic } from '../fixtures/by-topic.js'
import { newKey } from '../fixtures/groups.js'
import { FILLING, ONE, write } from '../fixtures/records.js'
import { onePartition, threePartitions } from '../fixtures/topics.js'
import { addPartitions, begin, endWith, producer, writeIn, type OwnTransaction } from '../fixtures/transactions.js'
import type { ProbeClient } from '../probe-client.js'
import type { OwnPartition } from '../probed-cluster.js'
import { ask } from '../question.js'

const DAY_MS = 86_400_000

/** Runs `look` on two transactional ids with one coordinator, of which the first has added three partitions. */
function withTransactions(
  look: (client: ProbeClient, ongoing: OwnTransaction, empty: OwnTransaction, owns: OwnPartition[]) => Promise<unknown>,
): Check['run'] {
  return async (client) => {
    const [ongoing, owns] = [await begin(client), await threePartitions(client)]
    await addPartitions(client, ongoing, owns)
    await look(client, ongoing, await begin(client, false, ongoing), owns)
    await endWith(client, ongoing, 'abort')
  }
}

/** Each case is a filter, and which of the two it lists. */
function filters(
  name: string,
  min: number,
  casesOf: (ongoing: OwnTransaction, empty: OwnTransaction) => [ListTransactionsRequestInit, OwnTransaction[]][],
): Check {
  return {
    api: ListTransactions,
    name,
    min,
    run: withTransactions(async (client, ongoing, empty) => {
      const idsOf = (some: readonly { transactionalId: string }[]): string[] =>
        [ongoing, empty]
          .map(({ txn }) => txn.transactionalId)
          .filter((id) => some.some(({ transactionalId }) => transactionalId === id))
      for (const [init, listed] of casesOf(ongoing, empty))
        await ask(client, ListTransactions, init, ongoing.coordinator).expect({
          unknownStateFilters: init.stateFilters?.filter((state) => state === 'NoSuchState'),
          transactionStates: viewed(idsOf, idsOf(listed.map(({ txn }) => txn))),
        })
    }),
  }
}

export const TRANSACTION_ADMIN_CHECKS = needing('transactions', [
  {
    api: DescribeProducers,
    needs: 'idempotence',
    async run(client) {
      const [owns, txn, timestamp] = [await threePartitions(client), await producer(client, null), BigInt(Date.now())]
      for (const [index, own] of owns.entries()) {
        const records = FILLING[index].map((value) => ({ value, timestamp }))
        await write(client, own, records, { txn, firstSequence: 0 })
      }
      const producerAt = (index: number): object => ({
        ...txn,
        lastSequence: FILLING[index].length - 1,
        lastTimestamp: timestamp,
        coordinatorEpoch: -1,
      })
      await ask(client, DescribeProducers, { topics: indexesByTopic(owns) }, owns[0].leader).expect({
        topics: byTopic(owns, (index) => ({ activeProducers: [producerAt(index)] })),
      })
    },
  },
  {
    api: DescribeProducers,
    name: 'an open transaction has its first offset',
    async run(client) {
      const [open, own] = [await begin(client), await onePartition(client)]
      await write(client, own, ONE)
      await writeIn(client, open, own, 'open')
      await ask(client, DescribeProducers, { topics: indexesByTopic([own]) }, own.leader).expect({
        topics: byTopic([own], { activeProducers: [partly({ ...open.txn, currentTxnStartOffset: 1n })] }),
      })
      await endWith(client, open, 'abort')
    },
  },
  {
    api: DescribeTransactions,
    run: withTransactions((client, ongoing, empty, owns) => {
      const transactionalIds = [ongoing.txn.transactionalId, empty.txn.transactionalId]
      const transactionTimeoutMs = 60_000
      return ask(client, DescribeTransactions, { transactionalIds }, ongoing.coordinator).expect({
        transactionStates: [
          {
            ...ongoing.txn,
            transactionState: 'Ongoing',
            transactionTimeoutMs,
            transactionStartTimeMs: ABOUT_NOW,
            topics: indexesByTopic(owns),
          },
          { ...empty.txn, transactionState: 'Empty', transactionTimeoutMs, transactionStartTimeMs: -1n },
        ],
      })
    }),
  },
  {
    api: DescribeTransactions,
    name: 'an unknown id is not found',
    async run(client) {
      const [id, coordinator] = await newKey(client, 'transaction')
      const describe = ask(client, DescribeTransactions, { transactionalIds: [id] }, coordinator)
      await describe.refused('TRANSACTIONAL_ID_NOT_FOUND')
    },
  },
  {
    api: ListTransactions,
    run: withTransactions((client, ongoing, empty) =>
      ask(client, ListTransactions, {}, ongoing.coordinator).expect({
        transactionStates: including(
          { ...ongoing.txn, transactionState: 'Ongoing' },
          { ...empty.txn, transactionState: 'Empty' },
        ),
      }),
    ),
  },
  filters('states and producer ids filter the transactions', 0, (ongoing, empty) => [
    [{ stateFilters: ['NoSuchState', 'Ongoing'] }, [ongoing]],
    [{ producerIdFilters: [empty.txn.producerId] }, [empty]],
    [{ producerIdFilters: [empty.txn.producerId, ongoing.txn.producerId] }, [ongoing, empty]],
  ]),
  filters('a duration filters the transactions', 1, () => [
    [{ stateFilters: ['Ongoing'], durationFilter: DAY_MS }, []],
  ]),
  filters('a pattern filters the transactions', 2, (_, empty) => [
    [{ transactionalIdPattern: `(${empty.txn.transactionalId})` }, [empty]],
  ]),
])
