import { refuseIf } from '../refusal.js'

const INTERNAL_TOPICS = new Set(['__consumer_offsets', '__transaction_state', '__share_group_state'])

export const METADATA_TOPIC = '__cluster_metadata'

/** Only a broker writes to these. */
export const isInternalTopic = (name: string): boolean => INTERNAL_TOPICS.has(name)

export const isValidTopicName = (name: string): boolean => /^(?!\.\.?$)[\w.-]{1,249}$/.test(name)

/** Kafka's metrics write a dot as an underscore, so two topics must differ in more than that. */
export const collisionKeyOf = (name: string): string => name.replaceAll('.', '_')

export function checkTopicName(name: string): void {
  refuseIf(
    !isValidTopicName(name),
    'INVALID_TOPIC_EXCEPTION',
    'a name has 1 to 249 letters, digits, dots, dashes or underscores',
  )
}
