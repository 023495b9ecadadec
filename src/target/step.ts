// A step is an interceptor or an injected fault, in the chain that a request passes through.

import type { Api } from '../codec/api.js'
import type { DecodedRequest } from '../frame/decode-request.js'
import type { AnyApi } from '../schemas/codecs/api-table.js'

export type ReceivedRequest<A extends Api = AnyApi> = DecodedRequest<A> & {
  /** The broker that it went to. On a proxy's bootstrap address it is -1. */
  nodeId: number
}

export interface Exchange {
  drops: boolean
  muteMs: number
}

export type Next = (request: ReceivedRequest<Api>) => Promise<object | undefined>
export type Step = (request: ReceivedRequest<Api>, next: Next, exchange: Exchange) => Promise<object | undefined>
