// One client writes a topic and reads it back, and prints both rates. The first fifth of each is its warm-up.

import assert from 'node:assert/strict'
import { parseAddress } from '../examples/bare-socket.js'
import { CLIENTS, type Event } from './contenders/clients.js'
import { events } from './inputs.js'

const BATCH_RECORDS = 1000
const VALUE_BYTES = 100
const WARM_UP_RECORDS = 100_000
const TIMED_RECORDS = 400_000

const [name, address, topic] = process.argv.slice(2)
const client = await CLIENTS[name](parseAddress(address), topic)
const batch = events(BATCH_RECORDS, VALUE_BYTES).map(({ key, value }) => ({ key, value }) as Event)
const rateSince = (start: number): number => (TIMED_RECORDS * 1000) / (performance.now() - start)

let start = 0
for (let sent = 0; sent < WARM_UP_RECORDS + TIMED_RECORDS; sent += BATCH_RECORDS) {
  if (sent === WARM_UP_RECORDS) start = performance.now()
  await client.produce(batch)
}
const produced = rateSince(start)

let [count, bytes] = [0, 0]
await client.consume(({ length }) => {
  bytes += length
  if (++count === WARM_UP_RECORDS) start = performance.now()
  if (count < WARM_UP_RECORDS + TIMED_RECORDS) return
  assert.equal(bytes, count * VALUE_BYTES)
  console.log(JSON.stringify({ produced, consumed: rateSince(start) }))
  process.exit()
})
