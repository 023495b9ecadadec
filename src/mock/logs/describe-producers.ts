import { DescribeProducers } from '../../schemas/codecs/DescribeProducers.js'
import { serves } from '../handler.js'
import type { Log } from './log.js'
import { checkTopicName } from './topic-names.js'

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
