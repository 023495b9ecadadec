import type { Socket } from 'node:net'
import type { Duplex } from 'node:stream'
import { recyclerOf } from '../common/spare-frames.js'
import { gatheringWrites } from '../conn/pump.js'
import type { Transport } from '../conn/transport.js'

/** A transport over a Node stream of bytes, such as a socket or a tunnel. It may still be connecting. */
export function fromDuplex(stream: Duplex): Transport {
  let failure: unknown = stream.errored ?? undefined
  // Listening starts now, since an error with no listener would end the process.
  stream.on('error', (error) => (failure ??= error))
  const closed = stream.closed
    ? Promise.resolve()
    : new Promise<void>((resolve) => stream.once('close', () => resolve()))

  const drained = (): Promise<void> => new Promise((resolve) => stream.once('drain', resolve))
  const write: Transport['write'] = (bytes) => (stream.write(bytes, recyclerOf(bytes)) ? undefined : drained())
  gatheringWrites.set(write, (parts) => {
    stream.cork()
    const hasRoom = parts.map((part) => stream.write(part, recyclerOf(part))).at(-1)
    const room = hasRoom ? undefined : drained()
    stream.uncork()
    return room
  })

  return {
    start({ onBytes, onClose, onEnd = onClose }) {
      stream
        .on('data', onBytes)
        .on('end', () => onEnd())
        .on('error', onClose)
        .resume()
      void closed.then(() => onClose(failure))
    },
    write,
    flush: () => Promise.race([closed, new Promise<void>((resolve) => stream.end(resolve))]),
    pause: () => void stream.pause(),
    resume: () => void stream.resume(),
    ref: () => void (stream as Partial<Socket>).ref?.(),
    unref: () => void (stream as Partial<Socket>).unref?.(),
    close() {
      stream.destroy()
      return closed
    },
  }
}
