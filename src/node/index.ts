/** @module kafka-wire/node */

export type { Address } from '../common/address.js'
export { connect, type ConnectOptions } from './connect.js'
export { fromDuplex } from './duplex.js'
export { listen, type KafkaServer, type ListenOptions } from './listen.js'
