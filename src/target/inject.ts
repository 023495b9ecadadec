import { setTimeout as sleep } from 'node:timers/promises'
import type { Api } from '../codec/api.js'
import { show } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import { checkInt16, checkInt32, checkInteger, checkKeys, checkText } from '../codec/values.js'
import type { DecodedRequest } from '../frame/decode-request.js'
import { checkApi } from '../frame/request.js'
import { errorResponse, hasThrottleTime, placeTest } from '../inspect/error-response.js'
import type { Struct } from '../inspect/fields.js'
import type { Place } from '../facts/places.js'
import { refusePartitions } from '../proxy/refuse-partitions.js'
import { splitRequest } from '../rewrite/split-request.js'
import type { Call } from '../server/call.js'
import type { Next } from '../server/middleware.js'

export interface Injection {
  api: Api
  /** With either, only requests that name it are hit, and an `error` spares their other partitions. */
  topic?: string
  partition?: number
  /** The default is 1. It may be `Infinity`. */
  times?: number
  /** Answers with this code, and does not apply the request. */
  error?: number
  /** Puts this in the response, and then reads nothing from the connection for as long. */
  throttleMs?: number
  /** Holds the request for this long before anything else is done with it. */
  delayMs?: number
  /** Closes the connection, before the request is applied or in place of its response. */
  drop?: 'before' | 'after'
}

export function checkInjection(injection: Injection): void {
  const {
    api,
    topic,
    partition,
    times = 1,
    error,
    throttleMs,
    delayMs,
    drop,
  } = checkKeys('injection', injection, [
    'api',
    'topic',
    'partition',
    'times',
    'error',
    'throttleMs',
    'delayMs',
    'drop',
  ])
  checkApi('api', api)
  if (topic !== undefined) checkText('topic', topic)
  if (partition !== undefined) checkInt32('partition', partition)
  if (times !== Infinity) checkInteger('times', times, 0, Number.MAX_SAFE_INTEGER, 'a count')
  if (error !== undefined && checkInt16('error', error) === 0) throw invalidValue('error', '0 is no error')
  if (throttleMs !== undefined) checkInteger('throttleMs', throttleMs, 0, 0x7fffffff, 'a time in milliseconds')
  if (delayMs !== undefined) checkInteger('delayMs', delayMs, 0, 0x7fffffff, 'a time in milliseconds')
  if (drop !== undefined && drop !== 'before' && drop !== 'after')
    throw invalidValue('drop', `${show(drop)} is not 'before' or 'after'`)
  if (error === undefined && throttleMs === undefined && delayMs === undefined && drop === undefined)
    throw invalidValue('injection', 'give an error, throttleMs, delayMs or drop')
  if (drop !== undefined && (error ?? throttleMs) !== undefined)
    throw invalidValue('drop', 'leaves no response for an error or a throttle')
}

/** The middleware of an interceptor or an injection. */
export type Step = <Request extends DecodedRequest<Api>>(
  request: Request,
  next: Next<Request>,
  call: Call,
) => Promise<object | undefined>

export function injector(injection: Injection, counter: { hits: number }): Step {
  checkInjection(injection)
  const { api, topic, partition, times = 1, error, throttleMs, delayMs, drop } = injection
  const isNamed = placeTest({ topic, partition })

  return async (request, next, call) => {
    if (counter.hits >= times) return next(request)
    let isHit = (topic ?? partition) === undefined
    const isForAll = isHit
    if (!isForAll) splitRequest(request, (place) => void (isHit ||= isNamed(place)))
    if (!isHit) return next(request)
    counter.hits++
    // The sockets keep the process alive for as long as the delay matters.
    if (delayMs !== undefined) await sleep(delayMs, undefined, { ref: false })
    if (drop !== undefined) {
      if (drop === 'after') await next(request)
      return void (call.isDropped = true)
    }
    let response: Struct | undefined
    if (error === undefined) response = (await next(request)) as Struct | undefined
    else {
      const codeOf = (place: Place): number | undefined => (isNamed(place) ? error : undefined)
      response = (
        isForAll ? errorResponse(request, error) : await refusePartitions(request, next as never, codeOf)
      ) as Struct
      // That is all that a broker can do about an error under acks 0.
      call.isDropped ||= !request.expectsResponse
    }
    if (throttleMs === undefined) return response
    call.muteMs = Math.max(call.muteMs, throttleMs)
    return response && hasThrottleTime(api, request.version) ? { ...response, throttleTimeMs: throttleMs } : response
  }
}
