import { OFFSET_POSITIONS } from '../../facts/enums.js'
import { DeleteRecords } from '../../schemas/codecs/DeleteRecords.js'
import { OffsetForLeaderEpoch } from '../../schemas/codecs/OffsetForLeaderEpoch.js'
import { serves, type MockCall } from '../handler.js'
import { attempt, refuseIf } from '../refusal.js'
import { answerOnce } from './by-topic.js'
import { isInternalTopic } from './topic-names.js'

export const offsetForLeaderEpoch = serves(OffsetForLeaderEpoch, [0, 4], ({ topics }, { state, nodeId }) => ({
  topics: topics.map(({ topic, partitions }) => ({
    topic,
    partitions: partitions.map(({ partition, currentLeaderEpoch, leaderEpoch }) => ({
      partition,
      ...attempt(() => {
        const { log } = state.topics.partition({ topic }, partition).checkLeader(nodeId, currentLeaderEpoch)
        return log.epochs.endOf(leaderEpoch, log.endOffset) ?? {}
      }),
    })),
  })),
}))

function deleteBefore(name: string, index: number, offset: bigint, { state, nodeId }: MockCall): bigint {
  refuseIf(isInternalTopic(name), 'INVALID_TOPIC_EXCEPTION')
  const { log } = state.topics.partition({ name }, index).checkLeader(nodeId)
  const policy = state.topics.get({ name }).settings.get('cleanup.policy')
  refuseIf(policy.includes('compact') && !policy.includes('delete'), 'POLICY_VIOLATION')
  const start = offset === BigInt(OFFSET_POSITIONS.latest) ? log.highWatermark : offset
  refuseIf(start < 0n || start > log.highWatermark, 'OFFSET_OUT_OF_RANGE')
  log.deleteBefore(start)
  return log.startOffset
}

export const deleteRecords = serves(DeleteRecords, [0, 2], ({ topics }, call) => ({
  topics: answerOnce(topics, (name, index, entries) => ({
    lowWatermark: -1n,
    ...attempt(() => ({ lowWatermark: deleteBefore(name, index, entries.at(-1)!.offset, call) })),
  })),
}))
