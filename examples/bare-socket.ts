// The least that a transport needs: write frames, split what comes back, and match responses in order.

import { once } from 'node:events'
import { connect, type Socket } from 'node:net'
import { FrameReader, decodeResponse, encode, type Api, type EncodableRequest, type ResponseOf } from 'kafka-wire'

export interface Address {
  host: string
  port: number
}

interface Waiter {
  resolve(frame: Uint8Array): void
  reject(error: Error): void
}

const SILENCE_MS = 45_000

export function parseAddress(text: string): Address {
  const [, host, port] = /^\[?(.+?)\]?:(\d+)$/.exec(text.trim()) ?? []
  if (host === undefined || Number(port) > 65535) throw new Error(`${JSON.stringify(text)} is not host:port`)
  return { host, port: Number(port) }
}

export class BareSocket {
  private readonly socket: Socket
  private readonly waiters: Waiter[] = []
  private correlationId = 0
  private failure: Error | undefined

  private constructor(socket: Socket, name: string) {
    this.socket = socket
    const frames = new FrameReader()
    socket.on('data', (chunk) => {
      try {
        for (const frame of frames.push(chunk)) this.waiters.shift()?.resolve(frame)
      } catch (error) {
        socket.destroy(error as Error)
      }
    })
    socket.on('timeout', () => {
      if (this.waiters.length > 0 || socket.connecting) socket.destroy(new Error(`${name} does not answer`))
    })
    socket.on('error', (error) => (this.failure = error))
    socket.on('close', () => {
      this.failure ??= new Error(`${name} closed the connection`)
      for (const waiter of this.waiters.splice(0)) waiter.reject(this.failure)
    })
  }

  static async open({ host, port }: Address): Promise<BareSocket> {
    const socket = connect({ host, port, noDelay: true, timeout: SILENCE_MS })
    const opened = new BareSocket(socket, `${host}:${port}`)
    await once(socket, 'connect')
    return opened
  }

  get isOpen(): boolean {
    return !this.socket.destroyed
  }

  /** Sends a request that gets no response: a Produce with acks 0. */
  write(request: EncodableRequest): number {
    this.socket.write(encode('kafka-wire-example', ++this.correlationId, request))
    return this.correlationId
  }

  async send<A extends Api>(request: EncodableRequest<A>): Promise<ResponseOf<A>> {
    if (!this.isOpen) throw this.failure ?? new Error('the socket is closed')
    const sentId = this.write(request)
    const frame = await new Promise<Uint8Array>((resolve, reject) => this.waiters.push({ resolve, reject }))
    const { correlationId, body } = decodeResponse(request, frame)
    if (correlationId !== sentId) throw new Error(`response ${correlationId} came for request ${sentId}`)
    return body
  }

  close(): void {
    this.socket.destroy()
  }
}
