// A consumer for test-a-client.ts to try. It prints each committed value of the topic `orders`.

import { KafkaClient } from 'kafka-wire/client'

const client = await KafkaClient.connect({ bootstrapServers: process.argv[2] })
try {
  for await (const { value } of client.subscribe('orders', 0, 0)) console.log(value && new TextDecoder().decode(value))
} finally {
  await client.close()
}
