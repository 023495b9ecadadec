import type { Handler } from '../handler.js'
import * as cluster from './cluster.js'
import { describeProducers } from './describe-producers.js'
import { fetch } from './fetch.js'
import { listOffsets } from './list-offsets.js'
import * as logDirs from './log-dirs.js'
import * as logOffsets from './log-offsets.js'
import * as metadata from './metadata.js'
import { produce } from './produce.js'
import * as replicaAdmin from './replica-admin.js'
import * as topicAdmin from './topic-admin.js'

export const LOG_HANDLERS: readonly Handler[] = [
  produce,
  fetch,
  listOffsets,
  describeProducers,
  ...[cluster, logDirs, logOffsets, metadata, replicaAdmin, topicAdmin].flatMap((family) =>
    Object.values<Handler>(family),
  ),
]
