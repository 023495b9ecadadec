// How a server says no.

import type { Api } from '../codec/api.js'
import { isBytes } from '../codec/bytes.js'
import { isErrorCode } from '../facts/places.js'
import { BrokerError } from '../frame/broker-error.js'
import type { KafkaRequest } from '../frame/request.js'
import { errorResponse } from '../inspect/error-response.js'
import type { ProduceResponseInit } from '../schemas/codecs/Produce.js'

function hasErrorCode(value: unknown): boolean {
  if (typeof value !== 'object' || value === null || isBytes(value)) return false
  if (Array.isArray(value)) return value.some(hasErrorCode)
  return Object.entries(value).some(([name, field]) => (isErrorCode(name) ? field !== 0 : hasErrorCode(field)))
}

/** The response body for what a handler or filter threw. It throws that again where the connection must close. */
export function bodyForThrown(request: KafkaRequest<Api>, thrown: unknown): object {
  // Closing is all that a broker can do about an error under acks 0.
  if (!(thrown instanceof BrokerError) || !request.expectsResponse) throw thrown
  const body = errorResponse(request, thrown.errorCode, { errorMessage: thrown.errorMessage })
  // With no place for the code, as in Metadata for all topics below v13, the body would pass for an empty result.
  if (!hasErrorCode(body)) throw thrown
  return body
}

/** The first error in the body for a Produce with acks 0. Kafka closes the connection then, so that the producer notices. */
export function errorUnderAcks0(body: object | void): BrokerError | undefined {
  const partitions = (body as ProduceResponseInit | undefined)?.responses?.flatMap(
    (topic) => topic.partitionResponses ?? [],
  )
  const { errorCode, errorMessage } = partitions?.find((partition) => partition.errorCode) ?? {}
  return errorCode === undefined
    ? undefined
    : new BrokerError(errorCode, { place: 'Produce with acks 0', errorMessage })
}
