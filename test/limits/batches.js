// Batches of a few kilobytes that hold a great deal.

import { gzipSync } from 'node:zlib'
import { encodeBatch, make } from 'kafka-wire'
import { Produce } from 'kafka-wire/schemas'

export const list = (length, make) => Array.from({ length }, (_, index) => make(index))
export const varint = (value) => (value < 0x80 ? [value] : [0x80 | (value & 0x7f), ...varint(value >>> 7)])

/** A gzip batch of one record, whose fields from the value on are `tail`. */
function batchEndingIn(...tail) {
  const record = Buffer.concat([Buffer.from([0, 0, 0, 1]), ...tail.map((part) => Buffer.from(part))])
  const compressed = gzipSync(Buffer.concat([Buffer.from(varint(record.length * 2)), record]))
  return encodeBatch([{}], { compression: { name: 'gzip', compress: () => compressed } })
}
export const withHeaders = (count) => batchEndingIn([1], varint(count * 2), Buffer.alloc(count * 2))
export const withZeros = (length) => batchEndingIn(varint(length * 2), Buffer.alloc(length), [0])

export const produceOf = (name, count, records) =>
  make(Produce, 9, { acks: 1, topicData: [{ name, partitionData: list(count, (index) => ({ index, records })) }] })
