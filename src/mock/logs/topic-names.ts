import { refuseIf } from '../refusal.js'

/** By the kind of coordinator that owns it. */
export const INTERNAL_TOPICS = {
  group: '__consumer_offsets',
  transaction: '__transaction_state',
  share: '__share_group_state',
} as const

const COORDINATORS = Object.keys(INTERNAL_TOPICS) as (keyof typeof INTERNAL_TOPICS)[]

export const ownerOfTopic = (name: string): keyof typeof INTERNAL_TOPICS | undefined =>
  COORDINATORS.find((coordinator) => INTERNAL_TOPICS[coordinator] === name)

export const METADATA_TOPIC = '__cluster_metadata'

/** Only a broker writes to these. */
export const isInternalTopic = (name: string): boolean => ownerOfTopic(name) !== undefined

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
