import { invalidValue } from '../codec/errors.js'
import { ZERO_UUID } from '../codec/uuid.js'
import { checkBoolean, checkKeys, orDefault } from '../codec/values.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { Metadata } from '../schemas/codecs/Metadata.js'
import { mapList } from './arguments.js'
import { nameOrId, type TopicOrId } from './topics.js'
import { choose, type VersionChoice } from './version-choice.js'

export interface MetadataOptions {
  /** The default is false. Below v4 the broker's own setting decides, so there it may create a topic that is named. */
  allowAutoTopicCreation?: boolean
  /** Asks what the caller may do with each topic. */
  includeAuthorizedOperations?: boolean
}

const FIRST_BY_ID = 12

/**
 * Asks for the brokers, and for the partitions of some topics or of all. Goes to any broker.
 *
 * From v12 the topics go by id if every one has an id. Otherwise all go by name, since a broker drops the names in a mix.
 */
export function metadata(
  versions: VersionChoice,
  topics: readonly TopicOrId[] | 'all',
  options: MetadataOptions = {},
): KafkaRequest<typeof Metadata> {
  const { allowAutoTopicCreation, includeAuthorizedOperations = false } = checkKeys('options', options, [
    'allowAutoTopicCreation',
    'includeAuthorizedOperations',
  ])
  const listed = topics === 'all' ? [] : mapList('topics', topics, nameOrId)
  const lacksName = listed.some(({ name }) => name === null)
  const lacksId = listed.some(({ id }) => id === ZERO_UUID)
  if (lacksName && lacksId)
    throw invalidValue('topics', 'some have only a name and some only an id, and a broker would drop the names')
  const version = choose(Metadata, versions)
    .from(1, 'topics', topics !== 'all' && listed.length === 0, 'an empty list, which means all topics at v0,')
    .from(4, 'allowAutoTopicCreation', allowAutoTopicCreation === false, 'false')
    .from(8, 'includeAuthorizedOperations', checkBoolean('includeAuthorizedOperations', includeAuthorizedOperations))
    .from(FIRST_BY_ID, 'topics', lacksName, 'a topic with no name')
    .pick()
  const byId = version >= FIRST_BY_ID && !lacksId
  return make(Metadata, version, {
    topics:
      topics === 'all' && version > 0 ? null : listed.map(({ name, id }) => ({ name, topicId: byId ? id : ZERO_UUID })),
    allowAutoTopicCreation: orDefault(allowAutoTopicCreation, version < 4),
    includeTopicAuthorizedOperations: includeAuthorizedOperations,
  })
}
