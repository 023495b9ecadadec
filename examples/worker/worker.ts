// A worker that writes each POST's body to Kafka over its own sockets, with SCRAM, and answers with what it reads back.

import { connect } from 'cloudflare:sockets'
import type { Dialer } from 'kafka-wire/cluster'
import { fromWebStreams, scramSha512 } from 'kafka-wire/conn'
import { roundTrip } from '../round-trip.js'

type Env = Record<'KAFKA_BROKER' | 'KAFKA_TOPIC' | 'KAFKA_USERNAME' | 'KAFKA_PASSWORD', string>

// For brokers with TLS, add `{ secureTransport: 'on' }`.
const dial: Dialer = ({ host, port }) => fromWebStreams(connect(`${host}:${port}`))

function send(text: string, env: Env): Promise<string> {
  const sasl = scramSha512({ username: env.KAFKA_USERNAME, password: env.KAFKA_PASSWORD })
  return roundTrip({ bootstrapServers: env.KAFKA_BROKER, sasl, dial }, env.KAFKA_TOPIC, text)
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
