import { spawnSync } from 'node:child_process'
import { FrameReader, decodeResponse, encode } from 'kafka-wire'
import { connect, listen } from 'kafka-wire/node'
import { DeleteGroups } from 'kafka-wire/schemas'
import { handle } from 'kafka-wire/server'
import { joined } from './bytes.js'
import { plain } from './plain.js'
import { echo, echoOf, nameIn, named } from './server-machine.js'

/** `listen` until the test ends. It keeps its `errors`, and `connect` gives a driver. */
export async function startServer(t, options = {}) {
  const errors = []
  const server = await listen({ handlers: [echo], onEvent: (event) => event.error && errors.push(event), ...options })
  t.teardown(() => server.close({ drainMs: 0 }))
  const address = { host: server.host, port: server.port }
  return {
    ...server,
    address,
    errors,
    async connect(more) {
      const driver = await connect(address, { connectMaxRetries: 0, ...more })
      t.teardown(() => driver.close())
      return driver
    },
  }
}

export const whoAmI = handle(DeleteGroups, [0, 2], (_, { principal = 'nobody' }) => ({
  results: [{ groupId: principal }],
}))
export const principalOf = async (driver) => nameIn(await driver.request(named('')))

/** It answers only after the server has had time to see a FIN. */
export const slowEcho = handle(
  DeleteGroups,
  [0, 2],
  (request) => new Promise((resolve) => setTimeout(resolve, 10, echoOf(request))),
)

/** Sends a request for each name, half-closes, and gives the names in the responses. */
export async function askAndEnd(socket, names) {
  socket.end(joined(...names.map((name) => encode('c', 1, named(name)))))
  const frames = new FrameReader().push(joined(...(await socket.toArray())))
  return frames.map((frame) => nameIn(decodeResponse(named(''), frame).body))
}

export function leftAfterClose(...args) {
  const program = plain(process.execPath, 'test/support/closes-a-server.js', ...args)
  const { status, stdout, stderr } = spawnSync(...program, { encoding: 'utf8', timeout: 25_000 })
  return { status, output: (stdout + stderr).trim() }
}
