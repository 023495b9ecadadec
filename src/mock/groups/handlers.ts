import type { Handler } from '../handler.js'
import { describeGroups, heartbeat, joinGroup, leaveGroup, syncGroup } from './classic-groups.js'
import { offsetCommit, offsetDelete, offsetFetch } from './commits.js'
import { consumerGroupDescribe, consumerGroupHeartbeat } from './consumer-groups.js'
import { deleteGroups, listGroups } from './groups.js'

export const GROUP_HANDLERS: readonly Handler[] = [
  joinGroup,
  syncGroup,
  heartbeat,
  leaveGroup,
  describeGroups,
  consumerGroupHeartbeat,
  consumerGroupDescribe,
  listGroups,
  deleteGroups,
  offsetCommit,
  offsetFetch,
  offsetDelete,
]
