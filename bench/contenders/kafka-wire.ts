import * as wire from 'kafka-wire'
import { RecordCursor, decodeBatches, decodeRequest, encode, encodeBatch, encodeResponse, req } from 'kafka-wire'
import { Fetch, Metadata, type ProduceRequest } from 'kafka-wire/schemas'
import { FETCH, PRODUCE } from '../workloads.js'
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

export const kafkaWire: Contender = ({ kind, compression, asText, count, intoTarget, isBuilt }, input) => {
  const { clientId, topic } = FETCH
  if (kind === 'write' || kind === 'produce') {
    const records = recordsToWrite(input, asText).map(({ key, value, headers, timestamp }) =>
      asText ? { key, value, timestamp, headers: Object.fromEntries(headers) } : { key, value, timestamp },
    )
    if (kind === 'produce') return job(() => encode(clientId, 1, req.produce(PRODUCE.version, topic, 0, records)), asIs)
    // A baseline may lack the function.
    if (intoTarget && 'encodeBatchInto' in wire) {
      const target = new Uint8Array(input.length)
      return job(
        () => wire.encodeBatchInto(target, 0, records),
        (end) => target.subarray(0, end),
      )
    }
    return job(() => encodeBatch(records, { compression }), asIs)
  }
  if (kind === 'metadata') return job(() => Metadata.response.decode(input, 12), joinLeaders)
  if (kind === 'write-metadata') {
    const body = Metadata.response.decode(input, 12)
    return job(() => Metadata.response.encode(body, 12), asIs)
  }
  if (kind === 'write-fetch') {
    const offsets = { highWatermark: 1000n, lastStableOffset: 1000n, logStartOffset: 0n }
    const partitions = Array.from({ length: count }, (_, partitionIndex) => ({
      partitionIndex,
      ...offsets,
      records: input,
    }))
    const [request, body] = [{ api: Fetch, version: 12, correlationId: 1 }, { responses: [{ topic, partitions }] }]
    return job(() => encodeResponse(request, body), asIs)
  }
  if (kind === 'read-produce')
    return job(
      () => decodeRequest(input).body as ProduceRequest,
      ({ topicData }) => Buffer.concat(topicData[0].partitionData.map(({ records }) => records!)),
    )
  if (kind === 'fetch') {
    const offset = BigInt(FETCH.offset)
    const partitions = Array.from({ length: count }, (_, partition) => ({ topic, partition, offset }))
    const build =
      count === 1
        ? () => req.fetch(12, topic, 0, offset, { minBytes: 1 })
        : () => req.fetchMany(12, partitions, { minBytes: 1 })
    const built = build()
    return job(isBuilt ? () => encode(clientId, 1, built) : () => encode(clientId, 1, build()), asIs)
  }
  if (kind === 'cursor')
    return job(
      () => sumOfLengths(input),
      (sum) => valuesByCursor(input, sum),
    )
  return job(() => decodeBatches(input).batches[0].records, joinValues)
}
