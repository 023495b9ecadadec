import type { ConnectionOptions as TlsOptions } from 'node:tls'
import { checkKeys, optionalFunction } from '../codec/values.js'
import { DRIVER_OPTIONS, type DriverOptions } from '../conn/driver-options.js'
import { openAt, type Driver } from '../conn/driver.js'
import type { Dial, Transport } from '../conn/transport.js'
import { addressText, parseAddress, type Address } from '../common/address.js'
import { dialSocket } from './dial.js'
import { fromDuplex } from './duplex.js'
import { tlsOptionsOf } from './tls-options.js'

export interface ConnectOptions extends Omit<DriverOptions, 'brokerHost'> {
  /**
   * True, or Node's TLS options, such as `ca`, `cert` and `key`. The certificate and its name are checked by default.
   * Any certificate in `ca` is a trust anchor, unless `allowPartialTrustChain` is false.
   */
  tls?: boolean | TlsOptions
  /** Where to dial for a broker's address, such as a tunnel. Called for each attempt. TLS still checks the broker's name. */
  mapAddress?: (broker: Address) => Address | string | Promise<Address | string>
}

/** Connects to a broker over TCP or TLS, and gives the driver once the handshake is done. */
export async function connect(address: string | Address, options: ConnectOptions = {}): Promise<Driver> {
  const {
    tls = false,
    mapAddress,
    ...driverOptions
  } = checkKeys('options', options, [...DRIVER_OPTIONS, 'tls', 'mapAddress'])
  const [broker, tlsOptions, map] = [
    parseAddress('address', address),
    tlsOptionsOf(tls),
    optionalFunction('mapAddress', mapAddress),
  ]
  const dial: Dial = (signal) => dialBroker(broker, tlsOptions, map, signal)
  return openAt(addressText(broker), dial, { ...driverOptions, brokerHost: broker.host })
}

export async function dialBroker(
  broker: Address,
  tls: TlsOptions | undefined,
  map: ConnectOptions['mapAddress'],
  signal: AbortSignal,
): Promise<Transport> {
  const target = map === undefined ? broker : parseAddress('mapAddress()', await map({ ...broker }))
  return fromDuplex(await dialSocket(broker, target, tls, signal))
}
