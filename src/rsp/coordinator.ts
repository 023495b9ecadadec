import { quote } from '../codec/describe.js'
import type { BrokerError } from '../frame/broker-error.js'
import type { KafkaRequest } from '../frame/request.js'
import type { FindCoordinator, FindCoordinatorResponse } from '../schemas/codecs/FindCoordinator.js'
import { errorOf, expectExchange, unexpectedResponse, type Broker } from './common.js'

export interface Coordinator extends Broker {
  error: BrokerError | null
}

/** The coordinator of the request's key, or of its first key. */
export function coordinator(request: KafkaRequest<typeof FindCoordinator>, body: FindCoordinatorResponse): Coordinator {
  expectExchange(request, body, 'FindCoordinator')
  const key = request.body.coordinatorKeys[0] ?? request.body.key
  const answer = request.version < 4 ? body : body.coordinators.find((listed) => listed.key === key)
  const place = `FindCoordinator: ${quote(key)}`
  if (answer === undefined) throw unexpectedResponse(`${place} is not in the response`)
  const { errorCode, errorMessage, nodeId, host, port } = answer
  return { error: errorOf(errorCode, place, errorMessage), nodeId, host, port }
}
