// What `#sockets` is on Node.

import dns from 'node:dns/promises'
import { isIP } from 'node:net'
import type { Sockets } from '../cluster/options.js'
import type { Address } from '../common/address.js'
import { dialBroker } from './connect.js'
import { tlsOptionsOf } from './tls-options.js'

async function resolveSeed({ host, port }: Address, usesCanonicalNames: boolean): Promise<Address[]> {
  const addresses = isIP(host) ? [{ address: host }] : await dns.lookup(host, { all: true })
  if (!usesCanonicalNames) return [{ host, port }]
  const nameOf = (address: string): Promise<string> =>
    dns.lookupService(address, port).then(
      ({ hostname }) => hostname,
      () => address,
    )
  const names = await Promise.all(addresses.map(({ address }) => nameOf(address)))
  return [...new Set(names)].map((name) => ({ host: name, port }))
}

export const sockets: Sockets | undefined = { tlsOptionsOf, dialBroker, resolveSeed }
