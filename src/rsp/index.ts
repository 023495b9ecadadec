// The entry point `kafka-wire/rsp`.

export type { Broker, NewLeader, PartitionResult } from './common.js'
export { coordinator, type Coordinator } from './coordinator.js'
export { check, errors, type PlacedError } from './errors.js'
export { fetched, type FetchedPartition } from './fetched.js'
export { leaders, type PartitionLeader } from './leaders.js'
export { offsets, type PartitionOffset } from './offsets.js'
export { produced, type ProducedPartition } from './produced.js'
export { txn, type TxnIdentity } from './txn.js'
