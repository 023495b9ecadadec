/** @module kafka-wire/node */

export type { Address } from './address.js'
export { connect, type ConnectOptions } from './connect.js'
export { fromDuplex } from './duplex.js'
