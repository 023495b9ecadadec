// What a load balancer or a tunnel's handshake puts before a connection's first request.

import { int16At, int32At } from '../codec/bytes.js'
import { REQUEST_HEAD_BYTES, opensWithRequest, startsKnownRequest } from './recognize.js'

const PROXY_V1 = /* @__PURE__ */ new TextEncoder().encode('PROXY ')
const PROXY_V2 = /* @__PURE__ */ new TextEncoder().encode('\r\n\r\n\0\r\nQUIT\n')
const MAX_PROXY_V1_BYTES = 107
const PROXY_V2_HEAD_BYTES = 16
const LINE_FEED = 10
/** A handshake of SOCKS or HTTP CONNECT is far shorter, also with a login. */
const MAX_HANDSHAKE_BYTES = 8192
/** SOCKS starts with its version, 4 or 5. As a size, that is more than any client's first request has. */
const MIN_HANDSHAKE_BYTE = 4

const startsWith = (bytes: Uint8Array, prefix: Uint8Array): boolean => prefix.every((byte, at) => bytes[at] === byte)

/** The length of the PROXY protocol's header that starts the bytes, or 0. */
function proxyHeaderLength(bytes: Uint8Array): number {
  if (startsWith(bytes, PROXY_V1)) return bytes.subarray(0, MAX_PROXY_V1_BYTES).indexOf(LINE_FEED) + 1
  if (bytes.length < PROXY_V2_HEAD_BYTES || !startsWith(bytes, PROXY_V2)) return 0
  return PROXY_V2_HEAD_BYTES + (int16At(bytes, PROXY_V2_HEAD_BYTES - 2) & 0xffff)
}

/** Follows the first packets of a connection, in both directions. */
export class Preamble {
  /** No more packets need to be shown to it. */
  isOver = false
  #passedBytes = 0
  #headerBytesLeft = 0

  /** Where in this packet the connection proper starts, if it starts here or right after it. */
  endIn(bytes: Uint8Array): number | undefined {
    if (this.#passedBytes === 0) {
      this.#headerBytesLeft = proxyHeaderLength(bytes)
      this.isOver = this.#headerBytesLeft === 0 && int32At(bytes, 0) >>> 24 < MIN_HANDSHAKE_BYTE
    }
    this.#passedBytes += bytes.length
    if (this.isOver) return undefined
    if (this.#headerBytesLeft > 0) {
      const length = Math.min(this.#headerBytesLeft, bytes.length)
      this.isOver = (this.#headerBytesLeft -= length) === 0
      return length
    }
    // A client waits for the end of a handshake, so its first request starts a packet.
    const isRequest =
      bytes.length >= REQUEST_HEAD_BYTES &&
      startsKnownRequest(bytes, 0) &&
      opensWithRequest(bytes, false, undefined) !== false
    this.isOver = isRequest || this.#passedBytes > MAX_HANDSHAKE_BYTES
    return isRequest ? 0 : undefined
  }
}
