import { decodeResponse, encodeResponse } from 'kafka-wire'

/** The body that a client decodes when a broker answers `request` with `init`. */
export function answer(request, init) {
  return decodeResponse(request, encodeResponse({ ...request, correlationId: 1 }, init)).body
}

/** Results with each error as its number, which is easier to compare. */
export const withCodes = (results) => results.map((result) => ({ ...result, error: result.error?.errorCode ?? null }))

/** What a reader makes of that answer. */
export const read = (reader, request, init) => reader(request, answer(request, init))
