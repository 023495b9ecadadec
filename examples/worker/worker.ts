// A worker that writes each POST's body to Kafka over its own socket, with SCRAM, and answers with what it reads back.

import { connect } from 'cloudflare:sockets'
import { fromWebStreams, open, scramSha512 } from 'kafka-wire/conn'
import { roundTrip } from '../round-trip.js'

type Env = Record<'KAFKA_BROKER' | 'KAFKA_TOPIC' | 'KAFKA_USERNAME' | 'KAFKA_PASSWORD', string>

async function send(text: string, env: Env): Promise<string> {
  // For a broker with TLS, add `{ secureTransport: 'on' }`.
  const socket = connect(env.KAFKA_BROKER)
  const sasl = scramSha512({ username: env.KAFKA_USERNAME, password: env.KAFKA_PASSWORD })
  const driver = await open(fromWebStreams(socket), { sasl })
  return roundTrip(driver, env.KAFKA_TOPIC, text).finally(() => driver.close())
}

export default {
  async fetch(request: Request, env: Env): Promise<Response> {
    if (request.method !== 'POST') return new Response('POST the text to write\n', { status: 405 })
    try {
      return new Response(`${await send(await request.text(), env)}\n`)
    } catch (error) {
      return new Response(`${error}\n`, { status: 502 })
    }
  },
}
