// Blocking writes to stdout and stderr. A decoder cannot be paused, so only these give it backpressure.

import { fstatSync, writeSync } from 'node:fs'
import { isatty } from 'node:tty'

export type Write = (text: string) => void

const CHUNK_CHARS = 1 << 16
const MAX_PAUSE_MS = 20
const CLEAR_LINE = '\r\x1b[K'
const sleeper = new Int32Array(new SharedArrayBuffer(4))

/** A last line on a terminal's stderr, which any other output removes. */
export const statusLine = {
  isShown: false,
  /** Through a pipe, stdout may reach the same terminal. */
  sharesTerminal: isatty(2) && !fstatSync(1).isFile(),
  outputAt: performance.now(),
}

/** Joins small writes into chunks. */
export function buffered(send: (chunk: Uint8Array) => void): { write: Write; flush: () => void } {
  let pending = ''
  const flush = (): void => {
    const text = pending
    pending = ''
    if (text !== '') send(Buffer.from(text))
  }
  return { write: (text) => void ((pending += text).length >= CHUNK_CHARS && flush()), flush }
}

function writeAll(fd: 1 | 2, bytes: Uint8Array): void {
  // Node's stream blocks on a terminal too, and knows how to talk to the console of Windows.
  if (isatty(fd)) return void (fd === 1 ? process.stdout : process.stderr).write(bytes)
  for (let at = 0, pauseMs = 0; at < bytes.length;) {
    try {
      at += writeSync(fd, bytes, at)
      pauseMs = 0
    } catch (error) {
      // Any Node process that shares the pipe may have made it non-blocking.
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') throw error
      Atomics.wait(sleeper, 0, 0, (pauseMs = Math.min(pauseMs * 2 + 0.05, MAX_PAUSE_MS)))
    }
  }
}

export function exitForStdout({ code, message }: NodeJS.ErrnoException): never {
  // Such as `| head`, which has seen enough.
  if (code === 'EPIPE') process.exit()
  writeStderr(`error: cannot write the output: ${message}\n`)
  process.exit(1)
}

export function writeStdout(bytes: Uint8Array): void {
  if (statusLine.sharesTerminal) {
    statusLine.outputAt = performance.now()
    if (statusLine.isShown) writeStderr('')
  }
  try {
    writeAll(1, bytes)
  } catch (error) {
    exitForStdout(error as NodeJS.ErrnoException)
  }
}

export const { write, flush } = buffered(writeStdout)

export function writeStderr(text: string): void {
  flush()
  if (statusLine.isShown) text = CLEAR_LINE + text
  statusLine.isShown = false
  try {
    writeAll(2, Buffer.from(text))
  } catch {
    // There is nowhere left to report it, and stdout may still have a reader.
  }
}
