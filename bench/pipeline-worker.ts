// Small requests, 64 in flight, through the driver and as ready-made bytes on a bare socket that decodes nothing.

import assert from 'node:assert/strict'
import { once } from 'node:events'
import { connect as connectTcp } from 'node:net'
import { encode, req } from 'kafka-wire'
import { connect } from 'kafka-wire/node'
import { parseAddress } from '../examples/bare-socket.js'
import { figure, printHeading, printRow } from './table.js'
import { inTurns, median, medianRatio } from './timing.js'

const IN_FLIGHT = 64
const REQUESTS = 4000

const address = parseAddress(process.argv[2])
const request = req.metadata(12, [])
const driver = await connect(address)
const socket = connectTcp({ ...address, noDelay: true })

async function throughDriver(): Promise<void> {
  let left = REQUESTS
  async function lane(): Promise<void> {
    while (left-- > 0) assert.equal((await driver.request(request)).brokers.length, 1)
  }
  await Promise.all(Array.from({ length: IN_FLIGHT }, lane))
}

const frame = encode('kafka-wire', 1, request)
const frames = Buffer.concat(Array.from({ length: IN_FLIGHT }, () => frame))
socket.write(frame)
const responseBytes = ((await once(socket, 'data'))[0] as Buffer).length

function onBareSocket(): Promise<void> {
  let [sent, received] = [0, 0]
  return new Promise((resolve) => {
    function topUp(): void {
      const count = Math.min(REQUESTS, Math.floor(received / responseBytes) + IN_FLIGHT) - sent
      sent += count
      if (count > 0) socket.write(frames.subarray(0, count * frame.length))
    }
    socket.removeAllListeners('data').on('data', ({ length }) => {
      received += length
      if (received === REQUESTS * responseBytes) resolve()
      else topUp()
    })
    topUp()
  })
}

const [ours, bare] = await inTurns([throughDriver, onBareSocket])
printHeading([`Requests a second, ${IN_FLIGHT} in flight`, 'The driver', 'A bare socket', 'Share of its rate'])
printRow([
  'Metadata',
  ...[(REQUESTS * 1e6) / median(ours), (REQUESTS * 1e6) / median(bare), medianRatio(bare, ours)].map(figure),
])
socket.destroy()
await driver.close()
