import assert from 'node:assert/strict'
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { connect } from 'node:net'
import { FrameReader, encode, req } from 'kafka-wire'
import { eventually } from './eventually.js'
import { skipIf } from './real.js'

const HOST = '127.0.0.1'

export const needsCapture = skipIf(
  spawnSync('tcpdump', ['-i', 'lo', '-L']).status !== 0 && 'needs tcpdump, and the right to capture on lo',
)

/** Sends each frame once the one before is answered. */
export async function converse(port, frames) {
  const socket = connect(port, HOST)
  const [reader, chunks] = [new FrameReader(), socket[Symbol.asyncIterator]()]
  for (const frame of frames) {
    socket.write(frame)
    while (reader.push((await chunks.next()).value).length === 0);
  }
  socket.destroy()
}

export async function startCapture(t, ports) {
  const filter = `host ${HOST} and tcp and (${ports.map((port) => `port ${port}`).join(' or ')})`
  const child = spawn('tcpdump', ['-i', 'lo', '-U', '-B', '131072', '-w', '-', filter])
  t.teardown(() => child.kill('SIGKILL'))
  const [chunks, closed] = [[], once(child, 'close')]
  let stderr = ''
  child.stdout.on('data', (chunk) => chunks.push(chunk))
  child.stderr.on('data', (chunk) => (stderr += chunk))
  await eventually(() => assert.match(stderr, /listening on/))
  async function stop(markerPort) {
    // Packets are written in order, so all before this request are there once it is.
    await converse(markerPort, [encode('the-last-request', 1, req.apiVersions(0))])
    await eventually(() => assert.ok(Buffer.concat(chunks).includes('the-last-request')))
    child.kill('SIGINT')
    await closed
    assert.match(stderr, /^0 packets dropped by kernel/m)
    return Buffer.concat(chunks)
  }
  return Object.assign(stop, { soFar: () => Buffer.concat(chunks) })
}
