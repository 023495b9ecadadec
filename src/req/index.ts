// The entry point `kafka-wire/req`.

export type { ChangeOptions, TimeoutOptions, ValidateOptions } from './admin-options.js'
export type { Configs } from './arguments.js'
export type { CommitOptions, OffsetToCommit } from './committed-offsets.js'
export { alterConfigs, describeConfigs } from './configs.js'
export type {
  ConfigResource,
  ConfigResourceType,
  ConfigsToDescribe,
  ConfigsToSet,
  DescribeConfigsOptions,
} from './configs.js'
export { findCoordinator, type CoordinatorType } from './coordinator.js'
export { fetch, fetchMany, type FetchEntry, type FetchManyOptions, type FetchOptions } from './fetch.js'
export type { IsolationLevel } from './isolation.js'
export { listOffsets, listOffsetsMany } from './list-offsets.js'
export type { ListOffsetsEntry, ListOffsetsManyOptions, ListOffsetsOptions, OffsetTime } from './list-offsets.js'
export { metadata, type MetadataOptions } from './metadata.js'
export { produce, produceMany } from './produce.js'
export type { Acks, ProduceEntry, ProduceManyOptions, ProduceOptions, ProduceRecords } from './produce.js'
export { createPartitions, createTopics, deleteTopics } from './topic-admin.js'
export type { Assignments, NewPartitions, NewTopic } from './topic-admin.js'
export type { Topic, TopicOrId, TopicPartition } from './topics.js'
export { addOffsetsToTxn, addPartitionsToTxn, endTxn, initProducerId, txnOffsetCommit } from './transactions.js'
export type { InitProducerIdOptions } from './transactions.js'
export type { Txn } from './txn.js'
export type { VersionChoice } from './version-choice.js'
