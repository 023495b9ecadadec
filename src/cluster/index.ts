/** @module kafka-wire/cluster */

export { factsOf, type ApiFacts } from '../facts/apis.js'
export { connectCluster, type Cluster, type RequestSource, type SendOptions, type SendResult } from './cluster.js'
export { destinationsOf, routeRequest, type Destination } from './destinations.js'
export { joinResponses } from './entries.js'
export { BootstrapResolutionError, NoBrokerAvailable, SendError, type FailedPart } from './errors.js'
export type { ClusterEvent, ClusterOptions, ClusterStats, DialContext, Dialer } from './options.js'
export { effectOf, judgeResponse, type Verdict } from './verdicts.js'
