/** @module kafka-wire/client */

export type { PublishOptions, UnsafePublishOptions } from './batch.js'
export { BootstrapResolutionError, NoBrokerAvailable, SendError } from '../cluster/errors.js'
export { LogChangedError, PublishError } from './errors.js'
export type { ClientEvent, ClientStats } from './events.js'
export { KafkaClient, type CallOptions, type CloseOptions } from './kafka-client.js'
export type { LeaderMap } from './leaders.js'
export type { ClientOptions, DialContext, Dialer } from './options.js'
export type { SubscribeOptions } from './subscribe-options.js'
export type { Subscription } from './subscription.js'
