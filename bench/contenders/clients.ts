// Each library's way to write to one partition with acks=all, and to read it from its start.

import { KafkaClient } from 'kafka-wire/client'
import type { Address } from 'kafka-wire/node'
import { peerFile } from './contender.js'

export interface Event {
  key: string
  value: string
}

export interface Client {
  /** Resolves once the broker has acknowledged them. */
  produce(events: readonly Event[]): Promise<unknown>
  /** Calls back for each record until the process ends. */
  consume(onValue: (value: { length: number }) => void): Promise<unknown>
}

type Connect = (address: Address, topic: string) => Promise<Client>

const MAX_BYTES = 1 << 20

const kafkaWire: Connect = async (address, topic) => {
  const client = await KafkaClient.connect({ bootstrapServers: [address] })
  return {
    produce: (events) => client.publishN(topic, 0, events),
    async consume(onValue) {
      for await (const records of client.subscribeBatches(topic, 0, 0, { maxBytes: MAX_BYTES }))
        for (const { value } of records) onValue(value!)
    },
  }
}

const platformatic: Connect = async ({ host, port }, topic) => {
  const { Consumer, Producer, stringSerializers } = peerFile('@platformatic/kafka/dist/index.js')
  const options = { clientId: 'bench', bootstrapBrokers: [`${host}:${port}`] }
  const producer = new Producer({ ...options, serializers: stringSerializers })
  return {
    produce: (events) =>
      producer.send({ acks: -1, messages: events.map(({ key, value }) => ({ topic, partition: 0, key, value })) }),
    async consume(onValue) {
      const consumer = new Consumer({ ...options, groupId: topic })
      const stream = await consumer.consume({
        topics: [topic],
        mode: 'earliest',
        autocommit: false,
        maxBytes: MAX_BYTES,
      })
      stream.on('data', ({ value }: { value: Buffer }) => onValue(value))
    },
  }
}

const kafkaTs: Connect = async (address, topic) => {
  const client = peerFile('kafka-ts').createKafkaClient({ bootstrapServers: [address] })
  const producer = client.createProducer({ maxBatchSize: 1000 })
  return {
    produce: (events) => producer.send(events.map(({ key, value }) => ({ topic, partition: 0, key, value }))),
    consume: (onValue) =>
      client.startConsumer({
        topics: [topic],
        fromBeginning: true,
        partitionMaxBytes: MAX_BYTES,
        onBatch: (messages: Event[]) => messages.forEach(({ value }) => onValue(value)),
      }),
  }
}

const kafkajs: Connect = async ({ host, port }, topic) => {
  const { Kafka, Partitioners, logLevel } = peerFile('kafkajs')
  const kafka = new Kafka({ brokers: [`${host}:${port}`], logLevel: logLevel.NOTHING })
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner })
  await producer.connect()
  return {
    produce: (events) =>
      producer.send({ topic, acks: -1, messages: events.map(({ key, value }) => ({ partition: 0, key, value })) }),
    async consume(onValue) {
      const consumer = kafka.consumer({ groupId: topic, maxBytesPerPartition: MAX_BYTES })
      await consumer.connect()
      await consumer.subscribe({ topic, fromBeginning: true })
      const eachBatch = async ({ batch }: { batch: { messages: Event[] } }): Promise<void> =>
        batch.messages.forEach(({ value }) => onValue(value))
      await consumer.run({ autoCommit: false, eachBatch })
    },
  }
}

export const CLIENTS: Record<string, Connect> = {
  'kafka-wire': kafkaWire,
  '@platformatic/kafka': platformatic,
  'kafka-ts': kafkaTs,
  kafkajs,
}
