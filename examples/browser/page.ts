// A page that speaks Kafka's protocol itself. The bridge only moves its bytes.

import type { Dialer } from 'kafka-wire/cluster'
import { fromWebSocket } from 'kafka-wire/conn'
import { roundTrip } from '../round-trip.js'

const [form, output] = [document.querySelector('form')!, document.querySelector('output')!]

const dial: Dialer = ({ host, port }) => fromWebSocket(new WebSocket(`ws://${location.host}/${host}:${port}`))
const send = (topic: string, text: string): Promise<string> =>
  roundTrip({ bootstrapServers: 'seed:9092', dial }, topic, text)

form.addEventListener('submit', async (event) => {
  event.preventDefault()
  const fields = new FormData(form)
  output.textContent = await send(fields.get('topic') as string, fields.get('text') as string).catch(String)
})
