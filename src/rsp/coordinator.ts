import { quote, show } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import type { BrokerError } from '../frame/broker-error.js'
import type { KafkaRequest } from '../frame/request.js'
import { FIRST_WITH_MANY_COORDINATORS } from '../req/coordinator.js'
import type { FindCoordinator, FindCoordinatorResponse } from '../schemas/codecs/FindCoordinator.js'
import { entryWith, errorOf, expectExchange, unexpectedResponse, type Broker } from './common.js'

export interface Coordinator extends Broker {
  error: BrokerError | null
}

/** The coordinator of the request's key. If the request has several, `key` must say which. */
export function coordinator(
  request: KafkaRequest<typeof FindCoordinator>,
  body: FindCoordinatorResponse,
  key?: string,
): Coordinator {
  expectExchange(request, body, 'FindCoordinator')
  const hasMany = request.version >= FIRST_WITH_MANY_COORDINATORS
  const keys = hasMany ? request.body.coordinatorKeys : [request.body.key]
  if (key === undefined && keys.length !== 1)
    throw invalidValue('key', `the request has ${keys.length} keys, so say which one to read`)
  key ??= keys[0]
  const answer = hasMany ? entryWith(body.coordinators, 'key', key) : key === keys[0] ? body : undefined
  if (answer === undefined && !keys.includes(key)) throw invalidValue('key', `${show(key)} is not in the request`)
  const place = `FindCoordinator: ${quote(key)}`
  if (answer === undefined) throw unexpectedResponse(`${place} is not in the response`)
  const { errorCode, errorMessage, nodeId, host, port } = answer
  return { error: errorOf(errorCode, place, errorMessage), nodeId, host, port }
}
