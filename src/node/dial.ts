import { once } from 'node:events'
import { connect as connectTcp, isIP, type Socket } from 'node:net'
import { connect as connectTls, type ConnectionOptions as TlsOptions } from 'node:tls'
import { ConnectionError, messageOf } from '../conn/errors.js'
import { addressText, type Address } from './address.js'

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

function tlsFailure(broker: Address, cause: unknown): ConnectionError {
  const { code = '' } = cause as NodeJS.ErrnoException
  let hint = 'check the option `tls`'
  if (PLAIN_PEER_CODES.test(code) || DROPPED_CODES.test(code)) hint = 'most likely this port does not use TLS'
  else if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') hint = "the certificate is not for this broker's name"
  else if (/CERT|SIGNATURE|ISSUER/.test(code) && !code.startsWith('ERR_'))
    hint = 'the certificate is not trusted; if it should be, give its authority as `tls.ca`'
  // A broker that is stopping drops a handshake too, so a supervisor may try that again.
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
  const socket = await when('connect', connectTcp({ ...target, noDelay: true, keepAlive: true }), signal)
  if (tls === undefined) return socket
  try {
    // A server name must not be an address.
    const servername = isIP(broker.host) === 0 ? broker.host : undefined
    return await when('secureConnect', connectTls({ servername, ...tls, host: broker.host, socket }), signal)
  } catch (error) {
    socket.destroy()
    throw signal.aborted ? error : tlsFailure(broker, error)
  }
}
