// The APIs with which an operator looks into transactions and producers (KIP-664).

import { DescribeProducers } from '../../schemas/codecs/DescribeProducers.js'
import type { Log } from '../logs/log.js'
import { checkTopicName } from '../logs/topic-names.js'
import { DescribeTransactions } from '../../schemas/codecs/DescribeTransactions.js'
import { ListTransactions, type ListTransactionsRequest } from '../../schemas/codecs/ListTransactions.js'
import { compile } from '../groups/subscriptions.js'
import { serves, type MockCall } from '../handler.js'
import type { Transaction } from './transaction.js'
import { transactionOf } from './transactions.js'

const KNOWN_STATES = new Set([
  'Empty',
  'Ongoing',
  'PrepareCommit',
  'PrepareAbort',
  'CompleteCommit',
  'CompleteAbort',
  'Dead',
  'PrepareEpochFence',
])

function describe({ state, timeoutMs, start, producerId, producerEpoch, partitions }: Transaction): object {
  return {
    transactionState: state,
    transactionTimeoutMs: timeoutMs,
    transactionStartTimeMs: BigInt(start?.timeMs ?? -1),
    producerId,
    producerEpoch,
    topics: [...partitions].map(([topic, indexes]) => ({ topic, partitions: [...indexes] })),
  }
}

export const describeTransactions = serves(DescribeTransactions, [0, 0], ({ transactionalIds }, call) => ({
  transactionStates: transactionalIds.map((transactionalId) => ({
    transactionalId,
    ...call.budget.attempt(() => describe(transactionOf(transactionalId, call, 'TRANSACTIONAL_ID_NOT_FOUND'))),
  })),
}))

function list(request: ListTransactionsRequest, { state, nodeId }: MockCall): object {
  const { durationFilter, transactionalIdPattern } = request
  const [states, producerIds] = [new Set(request.stateFilters), new Set(request.producerIdFilters)]
  const pattern = transactionalIdPattern ? compile(transactionalIdPattern) : undefined
  // Kafka counts from 1970 for an id that has begun no transaction.
  const ageOf = ({ start }: Transaction): number => (start ? state.clock.now() - start.clockMs : Date.now())
  const listed = [...state.transactions].filter(
    ([transactionalId, transaction]) =>
      state.nodes.coordinatorIdOf('transaction', transactionalId) === nodeId &&
      (states.size === 0 || states.has(transaction.state)) &&
      (producerIds.size === 0 || producerIds.has(transaction.producerId)) &&
      ageOf(transaction) >= durationFilter &&
      (pattern?.matches(transactionalId) ?? true),
  )
  return {
    unknownStateFilters: [...states].filter((name) => !KNOWN_STATES.has(name)),
    transactionStates: listed.map(([transactionalId, { producerId, state: transactionState }]) => ({
      transactionalId,
      producerId,
      transactionState,
    })),
  }
}

export const listTransactions = serves(ListTransactions, [0, 2], list)

function activeProducersOf({ producers, transactions }: Log): object[] {
  return [...producers.byId].map(([producerId, { epoch, recent, lastTimestamp, coordinatorEpoch }]) => ({
    producerId,
    producerEpoch: epoch,
    lastSequence: recent.at(-1)?.lastSequence ?? -1,
    lastTimestamp,
    // A partition learns it from a marker, and the mock's markers all have the first.
    coordinatorEpoch,
    currentTxnStartOffset: transactions.open.get(producerId) ?? -1n,
  }))
}

export const describeProducers = serves(DescribeProducers, [0, 0], ({ topics }, { state, nodeId, budget }) => ({
  topics: topics.map(({ name, partitionIndexes }) => ({
    name,
    partitions: partitionIndexes.map((partitionIndex) => ({
      partitionIndex,
      ...budget.attempt(() => {
        checkTopicName(name)
        const { log } = state.topics.partition({ name }, partitionIndex).checkReplica(nodeId)
        return { activeProducers: activeProducersOf(log) }
      }),
    })),
  })),
}))
