// What examples/print-values.js does, with kafkajs.

import kafkajs from 'kafkajs'

const kafka = new kafkajs.Kafka({
  brokers: process.argv[2].split(','),
  logLevel: kafkajs.logLevel.NOTHING,
  retry: { initialRetryTime: 10 },
})
const consumer = kafka.consumer({ groupId: 'g', maxWaitTimeInMs: 100, retry: { initialRetryTime: 10 } })
consumer.on(consumer.events.CRASH, ({ payload }) => payload.restart || process.exit(1))
await consumer.subscribe({ topic: 'orders', fromBeginning: true })
await consumer.run({ eachMessage: async ({ message }) => console.log(String(message.value)) })
