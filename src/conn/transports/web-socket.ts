import { waitAtMost } from '../../common/timers.js'
import type { Transport } from '../transport.js'

/** The parts of a `WebSocket` that are used. The browser's fits, and so does that of the `ws` package. */
export interface WebSocketLike {
  binaryType: string
  readonly readyState: number
  readonly bufferedAmount: number
  send(data: Uint8Array<ArrayBuffer>): void
  close(): void
  /** The `ws` package has these, and they give a server backpressure. */
  pause?(): void
  resume?(): void
  addEventListener(type: 'open' | 'message' | 'error' | 'close', listener: (event: object) => void): void
}

const CONNECTING = 0
const OPEN = 1
const NORMAL_CLOSES = [1000, 1005]
const FULL_BYTES = 256 << 10
/** A WebSocket has no event for a buffer that has drained. */
const POLL_MS = 5

/**
 * A transport over a WebSocket to a bridge, which passes binary messages to a broker and back. It may still be
 * connecting. It has no half-close, and gives a server backpressure only if the socket has `pause`, as that of `ws`
 * does.
 */
export function fromWebSocket(socket: WebSocketLike): Transport {
  const ended = new AbortController()
  let lastError: unknown
  socket.binaryType = 'arraybuffer'
  socket.addEventListener('error', (event) => (lastError = (event as { error?: unknown }).error))
  const opened = new Promise((resolve) => socket.addEventListener('open', resolve))
  const closed = new Promise<unknown>((resolve) => {
    if (socket.readyState > OPEN) resolve(new Error('the WebSocket was already closed'))
    socket.addEventListener('close', (event) => {
      const { code = 1005, reason } = event as { code?: number; reason?: string }
      resolve(
        lastError ??
          (NORMAL_CLOSES.includes(code)
            ? undefined
            : new Error(`the WebSocket closed with ${code} ${reason ?? ''}`.trim())),
      )
    })
  })

  async function drained(mostBytes: number): Promise<void> {
    while (socket.readyState === OPEN && socket.bufferedAmount > mostBytes && !ended.signal.aborted)
      await waitAtMost(POLL_MS, ended.signal)
  }

  function write(bytes: Uint8Array): void | Promise<void> {
    if (socket.readyState === CONNECTING) return opened.then(() => write(bytes))
    socket.send(bytes as Uint8Array<ArrayBuffer>)
    return socket.bufferedAmount > FULL_BYTES ? drained(FULL_BYTES) : undefined
  }

  return {
    start({ onBytes, onClose }) {
      socket.addEventListener('message', (event) => {
        const { data } = event as { data: ArrayBuffer | string }
        if (typeof data === 'string')
          onClose(new Error('the WebSocket sent text, and a bridge to Kafka sends binary messages'))
        else onBytes(new Uint8Array(data))
      })
      void closed.then(onClose)
    },
    write,
    flush: () => drained(0),
    pause: () => socket.pause?.(),
    resume: () => socket.resume?.(),
    async close() {
      ended.abort()
      // A paused socket would never read the peer's half of the closing handshake.
      socket.resume?.()
      socket.close()
      await closed
    },
  }
}
