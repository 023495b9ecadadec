import { COORDINATOR_TYPES } from '../facts/enums.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { checkText } from '../codec/values.js'
import { FindCoordinator } from '../schemas/codecs/FindCoordinator.js'
import { wireNumber, type Word } from './arguments.js'
import { choose, type VersionChoice } from './version-choice.js'

export type CoordinatorType = Word<typeof COORDINATOR_TYPES>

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
  const keyType = wireNumber('type', COORDINATOR_TYPES, type)
  const version = choose(FindCoordinator, versions)
    .from(1, 'type', keyType === COORDINATOR_TYPES.transaction, 'transaction')
    .from(6, 'type', keyType === COORDINATOR_TYPES.share, 'share')
    .pick()
  checkText('key', key)
  return make(FindCoordinator, version, version >= 4 ? { keyType, coordinatorKeys: [key] } : { keyType, key })
}
