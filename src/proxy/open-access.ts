// A proxy that authenticates upstream by itself must not give that identity to anyone on the network.

import { quote } from '../codec/describe.js'
import { EncodeError } from '../codec/errors.js'
import type { ConnectOptions } from '../node/connect.js'
import { isLoopback, type SocketOptions } from '../node/listeners.js'
import type { ChannelOptions } from '../server/channel-options.js'

/** Node does not show what a `secureContext` holds, so it counts as an identity. */
const IDENTITY_OPTIONS = ['cert', 'pfx', 'secureContext', 'pskCallback', 'clientCertEngine'] as const

export class OpenAccessError extends EncodeError {}

function authenticatesClients({ sasl, tls }: ChannelOptions & SocketOptions): boolean {
  // Node compares these two flags in just this way. With no `ca` it would trust every public authority.
  return sasl !== undefined || (tls?.requestCert === true && tls.rejectUnauthorized !== false && Boolean(tls.ca))
}

/** The option whose user every client would be. */
function identityOptionOf({ sasl, tls }: ConnectOptions): string | undefined {
  if (sasl) return 'upstream.sasl'
  const name = typeof tls === 'object' ? IDENTITY_OPTIONS.find((option) => tls?.[option]) : undefined
  return name && `upstream.tls.${name}`
}

export function refuseOpenAccess(
  host: string,
  listener: ChannelOptions & SocketOptions,
  upstream: ConnectOptions,
): void {
  const identity = identityOptionOf(upstream)
  if (identity === undefined || isLoopback(host) || authenticatesClients(listener)) return
  throw new OpenAccessError(
    'INVALID_VALUE',
    `${quote(host)} is not loopback, and anyone who reaches it would act as the user of ${identity}: give ` +
      'listener.sasl, give listener.tls both ca and requestCert, or set allowUnauthenticatedRemoteClients',
    { path: 'host' },
  )
}
