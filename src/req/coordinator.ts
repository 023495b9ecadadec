import { COORDINATOR_TYPES } from '../facts/enums.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { checkText } from '../codec/values.js'
import { FindCoordinator } from '../schemas/codecs/FindCoordinator.js'
import { distinct, mapList, named, wireNumber, type Word } from './arguments.js'
import { choose, type VersionChoice } from './version-choice.js'

export type CoordinatorType = Word<typeof COORDINATOR_TYPES>

export const FIRST_WITH_MANY_COORDINATORS = 4

/**
 * Asks which broker coordinates a group id or a transactional id. Goes to any broker. A new cluster answers
 * `COORDINATOR_NOT_AVAILABLE` until it has made its internal topic.
 *
 * A share group's coordinator is found with `'group'`. `'share'` finds the keeper of one partition's share state, by
 * the key `groupId:topicId:partition`.
 */
export function findCoordinator(
  versions: VersionChoice,
  type: CoordinatorType,
  key: string,
): KafkaRequest<typeof FindCoordinator> {
  return findCoordinatorMany(versions, type, [checkText('key', key)])
}

/** Like `findCoordinator`, for any number of keys from v4. Goes to any broker. */
export function findCoordinatorMany(
  versions: VersionChoice,
  type: CoordinatorType,
  keys: readonly string[],
): KafkaRequest<typeof FindCoordinator> {
  const keyType = wireNumber('type', COORDINATOR_TYPES, type)
  const coordinatorKeys = mapList('keys', keys, (key) => checkText('', key))
  const version = choose(FindCoordinator, versions)
    .from(1, 'type', keyType === COORDINATOR_TYPES.transaction, 'transaction')
    .from(FIRST_WITH_MANY_COORDINATORS, 'keys', keys.length !== 1, 'any number of keys but one')
    .from(6, 'type', keyType === COORDINATOR_TYPES.share, 'share')
    .pick()
  if (version < FIRST_WITH_MANY_COORDINATORS) return make(FindCoordinator, version, { keyType, key: keys[0] })
  return make(FindCoordinator, version, { keyType, coordinatorKeys: distinct('keys', coordinatorKeys, named) })
}
