// The chain that a request passes through: a proxy's filters, a test's interceptors and faults, and the mock's guard.

import type { Api } from '../codec/api.js'
import type { DecodedRequest } from '../frame/decode-request.js'

/** Gives the response's body, which under acks 0 may be undefined. */
export type Next<Request = DecodedRequest<Api>, Body = object | undefined> = (request: Request) => Promise<Body>

export type Middleware<Request = DecodedRequest<Api>, Body = object | undefined> = (
  request: Request,
  next: Next<Request, Body>,
) => Promise<Body>

/** The first is outermost: it sees the request first, and the response last. */
export function chain<Request, Body>(
  middleware: readonly Middleware<Request, Body>[],
  last: Next<Request, Body>,
): Next<Request, Body> {
  return middleware.reduceRight<Next<Request, Body>>((next, one) => (request) => one(request, next), last)
}

/**
 * Runs a user's callback, which may call `next` with no argument, and need not wait for it. If it returns nothing, the
 * answer is that of its last call of `next`, or else of `otherwise`.
 */
export async function runCallback<Request>(
  callback: (request: Request, next: (changed?: Request) => Promise<object | undefined>) => unknown,
  request: Request,
  next: Next<Request>,
  otherwise?: Next<Request>,
): Promise<object | undefined> {
  let passed: Promise<object | undefined> | undefined
  const body = await callback(request, (changed = request) => {
    // Otherwise a callback that does not wait would leave an unhandled rejection.
    ;(passed = next(changed)).catch(() => {})
    return passed
  })
  return body ?? passed ?? otherwise?.(request)
}
