// Sends frames as they are, and tells what a server did with each.

import { connect } from 'node:net'
import { FrameReader, encode, req } from 'kafka-wire'
import { apis } from 'kafka-wire/schemas'
import { Random } from './random.js'
import { PAIRS } from './sound-frames.js'

const TIMEOUT_MS = 20_000
const MARKER_ID = 0x6d61726b
/** Its answer comes first only if the frame before it gets none, as under acks 0. */
const MARKER = encode('marker', MARKER_ID, req.apiVersions(0))

/** `MALFORMED=all` sends every case, and a number is the seed of the part that is sent. */
const SENDS_ALL = process.env.MALFORMED === 'all'
const random = new Random(Number(process.env.MALFORMED) || 1)

export const chosenOf = (share, cases) => [...cases].filter(() => SENDS_ALL || random.chance(share))

/** Each API that all those sides serve, at one of their common versions or at all. */
export function pairsToSend(versionsOfSides) {
  const isServed = ({ api, version }) =>
    versionsOfSides.every((versions) => versions.range(api)?.min <= version && version <= versions.range(api).max)
  return apis.flatMap((api) => {
    const served = PAIRS.filter((pair) => pair.api === api && isServed(pair))
    return SENDS_ALL || served.length === 0 ? served : [random.pick(served)]
  })
}

export class RawPeer {
  #socket
  #onOutcome

  /** Each new connection first sends the frames of `opening`, such as a login. */
  constructor(address, opening = []) {
    Object.assign(this, { port: Number(address.split(/[:,]/)[1]), opening })
  }

  /** Gives the response's frame, or else 'closed', 'no response' or 'waits'. With `isLast`, the connection is not used again. */
  async send(frame, { isLast = false, sendsMarker = true } = {}) {
    if (this.#socket === undefined) {
      this.#connect()
      for (const first of this.opening) await this.#exchange([first])
    }
    const [outcome, marked] = await this.#exchange(sendsMarker ? [frame, MARKER] : [frame], isLast)
    if (isLast || typeof outcome === 'string' || typeof marked === 'string') this.close()
    return outcome
  }

  close() {
    this.#socket?.removeAllListeners('close').resetAndDestroy()
    this.#socket = undefined
  }

  #connect() {
    const reader = new FrameReader()
    this.#socket = connect({ port: this.port, host: '127.0.0.1', noDelay: true })
      .on('error', () => {})
      .on('data', (chunk) => reader.push(chunk).forEach((frame) => this.#onOutcome(frame)))
      .on('close', () => {
        this.#socket = undefined
        this.#onOutcome('closed')
      })
  }

  #exchange(frames, isLast) {
    return new Promise((resolve) => {
      const outcomes = []
      const timer = setTimeout(() => this.#onOutcome('waits'), TIMEOUT_MS)
      this.#onOutcome = (outcome) => {
        const isMarker = typeof outcome !== 'string' && Buffer.from(outcome).readInt32BE(4) === MARKER_ID
        outcomes.push(isMarker && outcomes.length === 0 ? 'no response' : outcome)
        if (typeof outcomes.at(-1) !== 'string' && outcomes.length < frames.length && !isLast) return
        clearTimeout(timer)
        resolve(outcomes)
      }
      this.#socket.write(Buffer.concat(frames))
    })
  }
}
