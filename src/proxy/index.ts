/** @module kafka-wire/proxy */

export { filter, type Filter, type FilterContext, type FilterNext } from './filter.js'
export type { WithTopicNames } from './named-api.js'
export type { ListenerOptions, UpstreamOptions } from './options.js'
export { refusePartitions } from './refuse-partitions.js'
export { startProxy, type KafkaProxy, type StartProxyOptions } from './start-proxy.js'
