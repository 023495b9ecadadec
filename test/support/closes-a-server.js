// Closes a server with clients in each state, and prints what is left to keep the process alive.

import { once } from 'node:events'
import { connect as connectSocket } from 'node:net'
import { req } from 'kafka-wire'
import { plain } from 'kafka-wire/conn'
import { connect, listen } from 'kafka-wire/node'
import { DeleteGroups } from 'kafka-wire/schemas'
import { acceptPlain, handle } from 'kafka-wire/server'

const tls = process.argv[2] && JSON.parse(process.argv[2])
const running = new EventTarget()
const hang = () => new Promise(() => running.dispatchEvent(new Event('call')))
const server = await listen({
  tls,
  sasl: [acceptPlain(({ username }) => (username === 'slow' ? hang() : username))],
  handlers: [handle(DeleteGroups, [0, 2], hang)],
})
const address = `127.0.0.1:${server.port}`
const logIn = (username) =>
  connect(address, { tls: tls && { ca: tls.cert }, sasl: plain({ username, password: 'a' }), connectMaxRetries: 0 })

const silent = connectSocket(server.port, '127.0.0.1').on('error', () => {})
const drivers = [await logIn('idle'), await logIn('busy')]
const endings = [new Promise((resolve) => silent.resume().on('close', resolve))]
for (const start of [() => logIn('slow'), () => drivers[1].request(req.deleteGroups(2, ['a']))]) {
  endings.push(start().catch(() => {}))
  await once(running, 'call')
}
await server.close({ drainMs: 20 })
await Promise.all([...endings, ...drivers.map((driver) => driver.close())])
await new Promise((resolve) => setImmediate(() => setImmediate(resolve)))
console.log(
  process
    .getActiveResourcesInfo()
    .filter((kind) => /TCP|Timeout/.test(kind))
    .join(),
)
