// Where a request must go, and its part for each broker. No I/O.

import { invalidValue } from '../codec/errors.js'
import { checkObject } from '../codec/values.js'
import { checkFunction } from '../common/options.js'
import { factsOf, type ApiFacts } from '../facts/apis.js'
import { CONFIG_RESOURCE_TYPES } from '../facts/enums.js'
import type { EncodableRequest } from '../frame/encode.js'
import type { Struct } from '../inspect/fields.js'
import type { CoordinatorType } from '../req/coordinator.js'
import { brokerNamedFor } from '../req/replicas.js'
import { checkRequest } from '../rewrite/plans.js'
import { splitBody, withBodies } from '../rewrite/split-request.js'
import { forEachEntry, layoutOf, type Subject } from './entries.js'

export type Destination =
  /** A topic has a name, an id or both. */
  | { type: 'leader'; topic: string | undefined; topicId: string | undefined; partition: number }
  /** `keyType` and `key` are the arguments of `req.findCoordinator`. */
  | { type: 'coordinator'; keyType: CoordinatorType; key: string }
  | { type: 'broker'; nodeId: number }
  /** With `named`, the request is for one broker and does not say which. */
  | { type: 'controller' | 'any' | 'all' | 'named' }

const NO_SESSION_EPOCH = -1
const BROKER_RESOURCE = /* @__PURE__ */ new RegExp(
  `^(?:${CONFIG_RESOURCE_TYPES.broker}|${CONFIG_RESOURCE_TYPES.broker_logger}) (\\d+)$`,
)

/** Whether a Fetch opens, continues or closes a session. ShareFetch and ShareAcknowledge always do. */
export function isInSession({ api: { name }, version, body }: EncodableRequest): boolean {
  if (name !== 'Fetch') return name === 'ShareFetch' || name === 'ShareAcknowledge'
  const { sessionId = 0, sessionEpoch = NO_SESSION_EPOCH } = body as Struct
  return version >= 7 && (sessionId !== 0 || sessionEpoch !== NO_SESSION_EPOCH)
}

function destinationOf(
  request: EncodableRequest,
  goesTo: ApiFacts['goesTo'],
  { topic, topicId, partition, key }: Subject,
): Destination {
  switch (goesTo) {
    case 'leader':
      if (partition === undefined) return { type: isInSession(request) ? 'named' : 'any' }
      // A reader that knows no name gives the id in its place.
      return { type: 'leader', topic: topic === topicId ? undefined : topic, topicId, partition }
    case 'group':
    case 'transaction':
      // A producer with no transactional id gets its id from any broker.
      return key == null ? { type: 'any' } : { type: 'coordinator', keyType: goesTo, key }
    case 'share':
      if (partition === undefined) return { type: 'any' }
      return {
        type: 'coordinator',
        keyType: goesTo,
        key: `${(request.body as Struct).groupId}:${topicId}:${partition}`,
      }
    case 'resource': {
      const nodeId = BROKER_RESOURCE.exec(key ?? '')?.[1]
      return nodeId === undefined ? { type: 'any' } : { type: 'broker', nodeId: Number(nodeId) }
    }
    case 'named': {
      const nodeId = brokerNamedFor(request.body as object)
      return nodeId === undefined ? { type: 'named' } : { type: 'broker', nodeId }
    }
    default:
      return { type: goesTo === 'connection' ? 'any' : goesTo }
  }
}

/** Where a request must go: one destination for each partition, group or other entry that it lists, and at least one. */
export function destinationsOf(request: EncodableRequest): Destination[] {
  const { api, version } = checkRequest(request)
  const body = checkObject('request.body', request.body) as Struct
  const { goesTo } = factsOf(api)
  const { list, keyField } = layoutOf(api.request, version)
  if (keyField !== undefined) return [destinationOf(request, goesTo, { key: body[keyField] as string })]
  const destinations: Destination[] = []
  forEachEntry(list, body, (subject) => destinations.push(destinationOf(request, goesTo, subject)))
  return destinations
}

/** `keys` has one key for each of `destinationsOf(request)`. */
export function splitByKeys<Request extends EncodableRequest, Key>(request: Request, keys: Key[]): Map<Key, Request> {
  if (keys.every((key) => key === keys[0])) return new Map<Key, Request>().set(keys[0], request)
  const { api, version, body } = request
  if (isInSession(request))
    throw invalidValue('request', `a ${api.name} session is with one broker, and its partitions have several leaders`)
  let index = 0
  return withBodies(
    request,
    splitBody(layoutOf(api.request, version).list, body, () => keys[index++]),
  )
}

/**
 * A request's part for each broker. `brokerOf` gives any value that stands for a destination's broker, such as its node
 * id. It throws for a fetch session or share session whose partitions are on several brokers.
 */
export function routeRequest<Request extends EncodableRequest, Key>(
  request: Request,
  brokerOf: (destination: Destination) => Key,
): Map<Key, Request> {
  checkFunction('brokerOf', brokerOf)
  const keys = destinationsOf(request).map((destination) => brokerOf(destination))
  return splitByKeys(request, keys)
}
