import type { Api, RequestOf } from '../../../codec/api.js'
import type { ErrorName } from '../../../schemas/errors.js'
import type { Operation, ResourceType } from '../authorizer.js'
import type { GuardedRequest, NamedTopic, Step } from '../guarded-request.js'

export const DENIED = {
  topic: 'TOPIC_AUTHORIZATION_FAILED',
  group: 'GROUP_AUTHORIZATION_FAILED',
  cluster: 'CLUSTER_AUTHORIZATION_FAILED',
  transactional_id: 'TRANSACTIONAL_ID_AUTHORIZATION_FAILED',
} as const

type Asker = Pick<GuardedRequest, 'may' | 'mayOnTopic'>

/** The error for a resource on which the client may not do this. */
export function denial(asker: Asker, operation: Operation, type: ResourceType, name?: string): ErrorName | undefined {
  return asker.may(operation, type, name) ? undefined : DENIED[type]
}

export function topicDenial(asker: Asker, operation: Operation): (topic: NamedTopic) => ErrorName | undefined {
  return (topic) => (asker.mayOnTopic(operation, topic) ? undefined : DENIED.topic)
}

/** Refuses the whole request, unless the client may do this on the cluster, or on the resource that the request names. */
export function needs<A extends Api>(
  operation: Operation,
  type: Exclude<ResourceType, 'topic'>,
  then: Step<A> = (guarded) => guarded.serve(),
): Step<A> {
  return (guarded) => {
    const { groupId, transactionalId } = guarded.body as RequestOf<A> & Record<string, string | null | undefined>
    const name = type === 'cluster' ? undefined : type === 'group' ? groupId : transactionalId
    // Where the id is null, the handler refuses the request.
    const error = name === null ? undefined : denial(guarded, operation, type, name)
    return error ? guarded.refusal(error) : then(guarded)
  }
}
