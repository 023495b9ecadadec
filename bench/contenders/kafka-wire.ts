import { RecordCursor, decodeBatches, encode, encodeBatch, req } from 'kafka-wire'
import { Metadata } from 'kafka-wire/schemas'
import { FETCH } from '../workloads.js'
import { asIs, job, joinLeaders, joinValues, recordsToWrite, type Contender } from './contender.js'

function sumOfLengths(input: Uint8Array): number {
  let sum = 0
  for (const cursor = new RecordCursor(input); cursor.next();) sum += cursor.valueLength
  return sum
}

function valuesByCursor(input: Uint8Array, length: number): Uint8Array {
  const values: Uint8Array[] = []
  for (const cursor = new RecordCursor(input); cursor.next();) values.push(cursor.value!)
  return Buffer.concat(values, length)
}

export const kafkaWire: Contender = ({ kind, compression, asText, count }, input) => {
  if (kind === 'write') {
    const records = recordsToWrite(input, asText).map(({ key, value, headers, timestamp }) =>
      asText ? { key, value, timestamp, headers: Object.fromEntries(headers) } : { key, value, timestamp },
    )
    return job(() => encodeBatch(records, { compression }), asIs)
  }
  if (kind === 'metadata') return job(() => Metadata.response.decode(input, 12), joinLeaders)
  if (kind === 'fetch') {
    const { clientId, topic } = FETCH
    const offset = BigInt(FETCH.offset)
    if (count === 1) return job(() => encode(clientId, 1, req.fetch(12, topic, 0, offset, { minBytes: 1 })), asIs)
    const partitions = Array.from({ length: count }, (_, partition) => ({ topic, partition, offset }))
    return job(() => encode(clientId, 1, req.fetchMany(12, partitions, { minBytes: 1 })), asIs)
  }
  if (kind === 'cursor')
    return job(
      () => sumOfLengths(input),
      (sum) => valuesByCursor(input, sum),
    )
  return job(() => decodeBatches(input).batches[0].records, joinValues)
}
