import { X509Certificate } from 'node:crypto'
import dns, { type LookupAddress } from 'node:dns'
import { once } from 'node:events'
import { connect as connectTcp, getDefaultAutoSelectFamilyAttemptTimeout, isIP, type Socket } from 'node:net'
import { connect as connectTls, type ConnectionOptions as TlsOptions } from 'node:tls'
import { promisify } from 'node:util'
import { quote } from '../codec/describe.js'
import { messageOf } from '../common/message-of.js'
import { ConnectionError } from '../conn/errors.js'
import { waitAtMost } from '../common/timers.js'
import { addressText, type Address } from '../common/address.js'
import { firstToOpen } from './race.js'

const PLAIN_PEER_CODES = /^(ERR_SSL_(WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG)|EPROTO)$/
const DROPPED_CODES = /^(ECONNRESET|EPIPE)$/

async function when(event: string, socket: Socket, signal: AbortSignal): Promise<Socket> {
  try {
    await once(socket, event, { signal })
    return socket
  } catch (error) {
    socket.on('error', () => {}).destroy()
    throw error
  }
}

/** IPv6 and IPv4 alternate, so that a family with no route does not delay the other. */
async function addressesOf(host: string, signal: AbortSignal): Promise<string[]> {
  if (isIP(host) !== 0) return [host]
  const hints = process.platform === 'win32' ? 0 : dns.ADDRCONFIG
  const lookup: Promise<LookupAddress[]> = promisify(dns.lookup)(host, { all: true, hints })
  await waitAtMost(Infinity, signal, lookup)
  signal.throwIfAborted()
  const found = await lookup
  const preferred = found.filter(({ family }) => family === found[0].family)
  const others = found.filter(({ family }) => family !== found[0].family)
  return found.flatMap((_, index) => [preferred[index], others[index]]).flatMap((entry) => entry?.address ?? [])
}

/**
 * Happy Eyeballs (RFC 8305): the next address is dialed when one fails or is slow, and the first to connect wins.
 * Node's `autoSelectFamily` drops an attempt when it starts the next, so a slow link would never connect.
 */
async function connectToAny({ host, port }: Address, signal: AbortSignal): Promise<Socket> {
  const addresses = await addressesOf(host, signal)
  const dial = (address: string, attempt: AbortSignal): Promise<Socket> =>
    when('connect', connectTcp({ host: address, port, noDelay: true, keepAlive: true }), attempt)
  try {
    return await firstToOpen(addresses, getDefaultAutoSelectFamilyAttemptTimeout(), signal, dial, (late) =>
      late.destroy(),
    )
  } catch (error) {
    if (signal.aborted || !(error instanceof AggregateError)) throw error
    const errors = error.errors as NodeJS.ErrnoException[]
    if (errors.length === 1) throw errors[0]
    throw Object.assign(new AggregateError(errors, errors.map(messageOf).join('; ')), { code: errors[0]?.code })
  }
}

/** Says when it expired, if it has. */
function describeExpired(pem: string): string | undefined {
  try {
    const { subject, validTo } = new X509Certificate(pem)
    return Date.parse(validTo) < Date.now() ? `${quote(subject, 100)} expired on ${validTo}` : undefined
  } catch {
    return undefined
  }
}

/** OpenSSL does not say which certificate of the chain has expired. */
function expiryHint({ ca }: TlsOptions): string {
  const pems = String(ca).split(/(?=^-----BEGIN)|,/m)
  const expired = pems.flatMap((pem) => describeExpired(pem) ?? []).slice(0, 3)
  if (expired.length === 0) return "renew the broker's certificate, or check this machine's clock"
  return (
    `in the truststore (\`tls.ca\`, ssl.truststore.* or ssl.ca.*), ${expired.join(', ')}. Unlike Java, Node checks an ` +
    "authority's dates. If it is the broker's, replace it there with its renewed certificate, or with the broker's own"
  )
}

function tlsFailure(broker: Address, tls: TlsOptions, cause: unknown): ConnectionError {
  const { code = '' } = cause as NodeJS.ErrnoException
  let hint = 'check the option `tls`'
  if (PLAIN_PEER_CODES.test(code) || DROPPED_CODES.test(code)) hint = 'most likely this port does not use TLS'
  else if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') hint = "the certificate is not for this broker's name"
  else if (code === 'CERT_HAS_EXPIRED') hint = expiryHint(tls)
  else if (code === 'CERT_REVOKED') hint = 'its authority has revoked the certificate'
  else if (/CERT|SIGNATURE|ISSUER/.test(code) && !code.startsWith('ERR_'))
    hint = 'the certificate is not trusted; if it should be, give its authority as `tls.ca` or in the truststore'
  // A broker that is shutting down drops a TLS handshake too, so a supervisor may retry that.
  const kind = DROPPED_CODES.test(code) ? 'CONNECTION_CLOSED' : 'TLS_FAILED'
  return new ConnectionError(kind, `TLS with ${addressText(broker)} failed (${messageOf(cause)}): ${hint}`, {
    phase: 'connecting',
    cause,
  })
}

/** Dials `target`, and with TLS checks that the peer is `broker`. An I/O error is thrown as it is, to be retried. */
export async function dialSocket(
  broker: Address,
  target: Address,
  tls: TlsOptions | undefined,
  signal: AbortSignal,
): Promise<Socket> {
  signal.throwIfAborted()
  const socket = await connectToAny(target, signal)
  if (tls === undefined) return socket
  try {
    // SNI does not allow an IP address.
    const servername = isIP(broker.host) === 0 ? broker.host : undefined
    return await when('secureConnect', connectTls({ servername, ...tls, host: broker.host, socket }), signal)
  } catch (error) {
    socket.destroy()
    throw signal.aborted ? error : tlsFailure(broker, tls, error)
  }
}
