// Changes to which brokers and controllers a KRaft cluster has.

import { invalidValue } from '../codec/errors.js'
import { ZERO_UUID, checkUuid } from '../codec/uuid.js'
import { checkInteger, checkKeys, checkObject } from '../codec/values.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { AddRaftVoter } from '../schemas/codecs/AddRaftVoter.js'
import { RemoveRaftVoter } from '../schemas/codecs/RemoveRaftVoter.js'
import { UnregisterBroker } from '../schemas/codecs/UnregisterBroker.js'
import { UnregisterController } from '../schemas/codecs/UnregisterController.js'
import { timeoutOf, type TimeoutOptions } from './admin-options.js'
import { distinct, mapEntries, named, required } from './arguments.js'
import { choose, type VersionChoice } from './version-choice.js'

/** A voter or an observer of `rsp.quorum` is one. */
export interface RaftVoter {
  nodeId: number
  /** The `directory.id` in the `meta.properties` of its metadata log. */
  directoryId: string
}

export interface NewRaftVoter extends RaftVoter {
  /** Where the other controllers reach it. One must have the first name in their `controller.listener.names`. */
  listeners: readonly { name: string; host: string; port: number }[]
}

export interface RemoveRaftVoterOptions {
  /** Another cluster then answers `INCONSISTENT_CLUSTER_ID`. By default the id is not checked. */
  clusterId?: string | null
}

export interface AddRaftVoterOptions extends RemoveRaftVoterOptions, TimeoutOptions {}

function checkNodeId(path: string, nodeId: number): number {
  return checkInteger(path, nodeId, 0, 0x7fffffff, 'a node id')
}

function voterOf(voter: RaftVoter): { voterId: number; voterDirectoryId: string } {
  const voterId = checkNodeId('voter.nodeId', checkObject('voter', voter).nodeId)
  const voterDirectoryId = checkUuid('voter.directoryId', voter.directoryId)
  if (voterDirectoryId === ZERO_UUID)
    throw invalidValue('voter.directoryId', 'is the zero uuid, as in a static quorum or before DescribeQuorum v2')
  return { voterId, voterDirectoryId }
}

/**
 * Makes a controller a voter, once it has caught up as an observer. Goes to any broker. The quorum must be dynamic,
 * with the feature `kraft.version` at 1 or more.
 */
export function addRaftVoter(
  versions: VersionChoice,
  voter: NewRaftVoter,
  options: AddRaftVoterOptions = {},
): KafkaRequest<typeof AddRaftVoter> {
  const { clusterId = null, timeoutMs } = checkKeys('options', options, ['clusterId', 'timeoutMs'])
  const ids = voterOf(voter)
  const listeners = mapEntries('voter.listeners', voter.listeners, ['name', 'host', 'port'], (listener) => ({
    name: required('name', listener.name),
    host: required('host', listener.host),
    port: required('port', listener.port),
  }))
  if (listeners.length === 0) throw invalidValue('voter.listeners', "is empty; give the controller's listener")
  return make(AddRaftVoter, choose(AddRaftVoter, versions).pick(), {
    ...ids,
    clusterId,
    timeoutMs: timeoutOf({ timeoutMs }),
    listeners: distinct('voter.listeners', listeners, ({ name }) => named(name)),
  })
}

/** Makes a voter of a dynamic quorum an observer. Goes to any broker. Send it before that controller is shut down. */
export function removeRaftVoter(
  versions: VersionChoice,
  voter: RaftVoter,
  options: RemoveRaftVoterOptions = {},
): KafkaRequest<typeof RemoveRaftVoter> {
  const { clusterId = null } = checkKeys('options', options, ['clusterId'])
  return make(RemoveRaftVoter, choose(RemoveRaftVoter, versions).pick(), { ...voterOf(voter), clusterId })
}

/** Makes the cluster forget a broker that is gone for good. Goes to any broker. It moves no replicas, so move them first. */
export function unregisterBroker(versions: VersionChoice, nodeId: number): KafkaRequest<typeof UnregisterBroker> {
  return make(UnregisterBroker, choose(UnregisterBroker, versions).pick(), { brokerId: checkNodeId('nodeId', nodeId) })
}

/** Makes the cluster forget a controller that is gone for good. Goes to any broker. Remove it as a voter first. */
export function unregisterController(
  versions: VersionChoice,
  nodeId: number,
): KafkaRequest<typeof UnregisterController> {
  const version = choose(UnregisterController, versions).pick()
  return make(UnregisterController, version, { controllerId: checkNodeId('nodeId', nodeId) })
}
