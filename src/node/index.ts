/** @module kafka-wire/node */

export type { Address } from '../common/address.js'
export { connect, type ConnectOptions } from './connect.js'
export { fromDuplex } from './duplex.js'
export { listen } from './listen.js'
export type { KafkaServer, ListenOptions } from './start-server.js'
export type { Certificates } from './tls-options.js'
