import type { Handler } from '../handler.js'
import { shareGroupDescribe, shareGroupHeartbeat } from './membership.js'
import { alterShareGroupOffsets, deleteShareGroupOffsets, describeShareGroupOffsets } from './offset-admin.js'
import { shareAcknowledge } from './share-acknowledge.js'
import { shareFetch } from './share-fetch.js'

export const SHARE_HANDLERS: readonly Handler[] = [
  shareGroupHeartbeat,
  shareGroupDescribe,
  shareFetch,
  shareAcknowledge,
  describeShareGroupOffsets,
  alterShareGroupOffsets,
  deleteShareGroupOffsets,
]
