// A page that speaks Kafka's protocol itself. The bridge only moves its bytes.

import { fromWebSocket, open } from 'kafka-wire/conn'
import { roundTrip } from '../round-trip.js'

const [form, output] = [document.querySelector('form')!, document.querySelector('output')!]

async function send(topic: string, text: string): Promise<string> {
  const driver = await open(fromWebSocket(new WebSocket(`ws://${location.host}`)))
  return roundTrip(driver, topic, text).finally(() => driver.close())
}

form.addEventListener('submit', async (event) => {
  event.preventDefault()
  const fields = new FormData(form)
  output.textContent = await send(fields.get('topic') as string, fields.get('text') as string).catch(String)
})
