import { once } from 'node:events'
import { BlockList, createServer, isIP, type AddressInfo, type Server, type Socket } from 'node:net'
import { createServer as createTlsServer, type Server as TlsServer, type TLSSocket, type TlsOptions } from 'node:tls'
import { KafkaWireError, invalidValue } from '../codec/errors.js'
import { checkInteger, checkText, orDefault } from '../codec/values.js'
import { messageOf } from '../common/message-of.js'
import { MAX_DELAY_MS, waitAtMost } from '../common/timers.js'
import type { Transport } from '../conn/transport.js'
import { drainAndClose, type OpenConnection } from '../server/closing.js'
import { asOutage, errorEvent, type ServerEvent } from '../server/reports.js'
import { addressText } from '../common/address.js'
import { subjectOf } from './certificate-subject.js'
import { fromDuplex } from './duplex.js'
import { listenerTlsOptionsOf, withCertificates, type Certificates } from './tls-options.js'

export interface SocketOptions {
  /** Node's options, such as `key` and `cert`. With `ca` and `requestCert`, a client's certificate gives its principal. */
  tls?: TlsOptions
  /** Further clients are closed at once. In a proxy, a client counts until its socket to the broker has closed too. The default is 10,000. */
  maxConnections?: number
}

export const SOCKET_OPTIONS = ['tls', 'maxConnections'] as const

export interface AcceptedClient {
  /** The subject of its certificate, if that was verified. */
  principal: string | undefined
  /** It showed a certificate that was not verified, which Node allows without `rejectUnauthorized`. */
  isUntrusted: boolean
  remoteAddress: string | undefined
  remotePort: number | undefined
  /** The name that it asked for by SNI. */
  serverName: string | undefined
}

/** Wraps the transport of a client of a broker. */
export type Tap = (transport: Transport, client: AcceptedClient, nodeId: number) => Transport

type Serve = (transport: Transport, client: AcceptedClient) => OpenConnection

/**
 * A socket that is closed while its client still writes is reset, and the client may then lose responses that it has not
 * read. So in a drain, a client has this long to close first.
 */
const CLIENT_CLOSE_TIMEOUT_MS = 1000

export function checkListenPort(path: string, port: number | undefined): number {
  return checkInteger(path, orDefault(port, 0), 0, 0xffff, 'a port')
}

export function checkListenHost(host = '127.0.0.1'): string {
  // Node would take an empty host for every interface.
  if (checkText('host', host) === '') throw invalidValue('host', 'is empty')
  return host
}

export function isLoopback(host: string): boolean {
  const loopback = new BlockList()
  loopback.addSubnet('127.0.0.0', 8)
  loopback.addAddress('::1', 'ipv6')
  return host === 'localhost' || (isIP(host) !== 0 && loopback.check(host, isIP(host) === 6 ? 'ipv6' : 'ipv4'))
}

/** Ports on one host, which share their TLS and a limit of connections. */
export class Listeners {
  readonly #host: string
  readonly #maxConnections: number
  readonly #onError: (error: Error, remoteAddress: string | undefined) => void
  readonly #ports = new Map<number, { server: Server; secure: TlsServer | undefined }>()
  readonly #sockets = new Set<Socket>()
  readonly #connections = new Set<OpenConnection>()
  /** Connections whose client has gone, but which still hold something, as a proxy's socket to a broker. */
  readonly #lingering = new Set<OpenConnection>()
  #tls: TlsOptions | undefined
  #closed: Promise<unknown> | undefined

  constructor(
    host: string,
    { tls, maxConnections = 10_000 }: SocketOptions,
    handshakeTimeoutMs: number,
    onEvent: (event: ServerEvent) => void,
  ) {
    this.#host = host
    this.#tls =
      tls === undefined
        ? tls
        : { handshakeTimeout: Math.min(Math.ceil(handshakeTimeoutMs), MAX_DELAY_MS), ...listenerTlsOptionsOf(tls) }
    this.#maxConnections =
      maxConnections === Infinity
        ? Infinity
        : checkInteger('maxConnections', maxConnections, 1, 0x7fffffff, 'a count above 0')
    this.#onError = (error, remoteAddress) => onEvent(errorEvent(error, { remoteAddress }))
  }

  /** Gives the port. */
  async listen(port: number, serve: Serve): Promise<number> {
    const accept = (socket: Socket): void => this.#accept(socket, serve)
    // Keepalive probes find a client that vanished while a handler waits.
    const options = { noDelay: true, allowHalfOpen: true, keepAlive: true, keepAliveInitialDelay: 60_000 }
    const server = createServer(options, (socket) => {
      if (!this.#admit(socket)) socket.destroy()
      else if (secure === undefined) accept(socket)
      else secure.emit('connection', Object.assign(socket, { allowHalfOpen: false }))
    })
    try {
      await once(server.listen({ port, host: this.#host, backlog: 4096 }), 'listening')
    } catch (cause) {
      const message = `cannot listen on ${addressText({ host: this.#host, port })}: ${messageOf(cause)}`
      throw new KafkaWireError('CONNECT_FAILED', message, { cause })
    }
    const secure = this.#tls && this.#tlsServer(this.#tls, accept)
    const address = server.on('error', (error) => this.#onError(asOutage(error), undefined)).address() as AddressInfo
    if (this.#closed === undefined) this.#ports.set(address.port, { server, secure })
    else server.close()
    return address.port
  }

  /** Its connections stay open. */
  stopListening(port: number): void {
    this.#ports.get(port)?.server.close()
    this.#ports.delete(port)
  }

  setCertificates(certificates: Certificates): void {
    this.#tls = withCertificates(this.#tls, certificates)
    for (const { secure } of this.#ports.values()) secure!.setSecureContext(this.#tls)
  }

  /** Closes every port at once, and each connection when its requests are answered or `drainMs` have passed. */
  async close(drainMs = 0): Promise<void> {
    this.#closed ??= Promise.all([...this.#ports.values()].map(({ server }) => once(server.close(), 'close')))
    this.#ports.clear()
    const drained = drainAndClose([...this.#connections], drainMs)
    if (drainMs > 0) await drained
    const sockets = [...this.#sockets].map(
      (socket) => new Promise((resolve) => socket.destroy().once('close', resolve)),
    )
    await Promise.all([this.#closed, drained, ...sockets])
  }

  #admit(socket: Socket): boolean {
    socket.on('error', () => {})
    if (this.#sockets.size + this.#lingering.size >= this.#maxConnections) {
      const message = `maxConnections is ${this.#maxConnections}, and that many are open`
      this.#onError(asOutage(new KafkaWireError('LIMIT_EXCEEDED', message)), socket.remoteAddress)
      return false
    }
    this.#sockets.add(socket.once('close', () => this.#sockets.delete(socket)))
    return true
  }

  /** It does not listen, so that a client is counted before it costs a handshake. */
  #tlsServer(tls: TlsOptions, accept: (socket: Socket) => void): TlsServer {
    // Only now may the socket stay half open, or a client that leaves in the handshake would hold its place.
    const onSecure = (socket: TLSSocket): void => accept(Object.assign(socket, { allowHalfOpen: true }))
    return createTlsServer(tls, onSecure).on('tlsClientError', (cause, socket) => {
      const { remoteAddress, authorizationError } = socket
      socket.destroy()
      // A health check connects and leaves.
      if ((cause as NodeJS.ErrnoException).code === 'ECONNRESET' && !authorizationError) return
      const message = `TLS with a client failed: ${messageOf(authorizationError ?? cause)}`
      if (this.#closed === undefined) this.#onError(new KafkaWireError('TLS_FAILED', message, { cause }), remoteAddress)
    })
  }

  #accept(socket: Socket, serve: Serve): void {
    if (this.#closed !== undefined) return void socket.destroy()
    const { remoteAddress, remotePort, authorized, servername } = socket as Partial<TLSSocket> & {
      servername?: string | false
    }
    let certificate: Buffer | undefined
    let principal: string | undefined
    try {
      certificate = (socket as Partial<TLSSocket>).getPeerCertificate?.().raw
      principal = (authorized && certificate && subjectOf(certificate)) || undefined
    } catch (cause) {
      socket.destroy()
      const message = "the subject of a client's certificate cannot be read"
      return this.#onError(new KafkaWireError('TLS_FAILED', message, { cause }), remoteAddress)
    }
    const isUntrusted = !authorized && certificate !== undefined
    const client = { principal, isUntrusted, remoteAddress, remotePort, serverName: servername || undefined }
    const connection = serve(this.#transportOf(socket), client)
    this.#connections.add(connection)
    socket.once('close', () => this.#connections.has(connection) && this.#lingering.add(connection))
    void connection.closed.then(() => {
      this.#connections.delete(connection)
      this.#lingering.delete(connection)
    })
  }

  #transportOf(socket: Socket): Transport {
    // Node reports a reset that comes with the last bytes as a half-close, whose long poll would be waited for. A write tells them apart.
    socket.once('end', () => socket.writable && socket.write(''))
    const transport = fromDuplex(socket)
    const flush = async (): Promise<void> => {
      await transport.flush!()
      if (this.#closed && !socket.closed) await waitAtMost(CLIENT_CLOSE_TIMEOUT_MS, undefined, once(socket, 'close'))
    }
    return { ...transport, flush }
  }
}
