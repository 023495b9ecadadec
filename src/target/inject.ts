import { setTimeout as sleep } from 'node:timers/promises'
import type { Api } from '../codec/api.js'
import { show } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import { checkInt16, checkInt32, checkInteger, checkKeys, checkObject, checkText } from '../codec/values.js'
import type { DecodedRequest } from '../frame/decode-request.js'
import { checkApi } from '../frame/request.js'
import { errorResponse, hasThrottleTime, placeTest } from '../inspect/error-response.js'
import type { Struct } from '../inspect/fields.js'
import { tamper } from '../inspect/tamper.js'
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
  /** Changes the response as `tamper` does. If it lacks one of the paths, the connection closes and `errors` says why. */
  tamper?: Parameters<typeof tamper>[1]
  /** Sends only this many bytes of the response's frame, or if negative all but that many, and closes the connection. */
  cut?: number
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
    tamper: changes,
    cut,
  } = checkKeys('injection', injection, [
    'api',
    'topic',
    'partition',
    'times',
    'error',
    'throttleMs',
    'delayMs',
    'drop',
    'tamper',
    'cut',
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
  if (changes !== undefined && Object.keys(checkObject('tamper', changes)).length === 0)
    throw invalidValue('tamper', 'give a path and its value')
  if (cut !== undefined) checkInt32('cut', cut)
  const changesResponse = (error ?? throttleMs ?? changes ?? cut) !== undefined
  if (!changesResponse && (delayMs ?? drop) === undefined)
    throw invalidValue('injection', 'give an error, throttleMs, delayMs, drop, tamper or cut')
  if (drop !== undefined && changesResponse)
    throw invalidValue('drop', 'leaves no response for an error, a throttle, tamper or cut')
}

/** The middleware of an interceptor or an injection. */
export type Step = <Request extends DecodedRequest<Api>>(
  request: Request,
  next: Next<Request>,
  call: Call,
) => Promise<object | undefined>

export function injector(injection: Injection, counter: { hits: number }): Step {
  checkInjection(injection)
  const { api, topic, partition, times = 1, error, throttleMs, delayMs, drop, tamper: changes, cut } = injection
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
    if (changes !== undefined) call.rewriteResponse((frame) => tamper(frame, changes, { request }))
    if (cut !== undefined) {
      call.rewriteResponse((frame) => frame.subarray(0, cut))
      call.closeAfter(call.failure)
    }
    if (throttleMs === undefined) return response
    call.muteMs = Math.max(call.muteMs, throttleMs)
    return response && hasThrottleTime(api, request.version) ? { ...response, throttleTimeMs: throttleMs } : response
  }
}
