import type { MessageCodec } from './message.js'

/** One of Kafka's APIs: a request and its response. */
export interface Api<
  Name extends string = string,
  Request extends MessageCodec<object, never> = MessageCodec,
  Response extends MessageCodec<object, never> = MessageCodec,
> {
  readonly key: number
  readonly name: Name
  readonly minVersion: number
  readonly maxVersion: number
  /** Below `maxVersion` where Kafka may still change the top version. Negotiation stops here. */
  readonly maxStableVersion: number
  readonly request: Request
  readonly response: Response
}

export type RequestOf<A extends Api> = ReturnType<A['request']['decode']>
export type RequestInitOf<A extends Api> = Parameters<A['request']['encode']>[0]
export type ResponseOf<A extends Api> = ReturnType<A['response']['decode']>
export type ResponseInitOf<A extends Api> = Parameters<A['response']['encode']>[0]
