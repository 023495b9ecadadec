// How much memory the smallest elements decode to. Run with --expose-gc.

import { decodeBatches, encodeBatch, encodeResponse, scanBatches } from 'kafka-wire'
import type { MessageCodec } from 'kafka-wire/codec'
import { explain } from 'kafka-wire/inspect'
import { Metadata, apis, fieldsOf } from 'kafka-wire/schemas'
import { figure, printHeading, printRow } from './table.js'

const COUNT = 20_000
const DEFAULT_MAX_ELEMENTS = 4_000_000
const kept: unknown[] = []

function heapEach(decode: () => unknown, count = COUNT): number {
  kept.length = 0
  globalThis.gc!()
  const before = process.memoryUsage().heapUsed
  kept.push(decode())
  globalThis.gc!()
  return (process.memoryUsage().heapUsed - before) / count
}

function report(name: string, wireBytes: number, heap: number, count = COUNT): void {
  printRow([
    name,
    ...[wireBytes / count, heap, (heap * count) / wireBytes, (heap * DEFAULT_MAX_ELEMENTS) / 1e6].map(figure),
  ])
}

/** Each outermost array of structs, at its newest version, with items that are all defaults. */
function* arrays(): Generator<{ name: string; wireBytes: number; heap: number }> {
  for (const message of apis.flatMap(({ request, response }) => [request, response] as MessageCodec[])) {
    for (const { name, versions } of fieldsOf(message)!.filter(({ array, fields }) => array && fields)) {
      const bytes = message.encode({ [name]: new Array(COUNT).fill({}) }, versions[1])
      yield {
        name: `${message.name}.${name}`,
        wireBytes: bytes.length,
        heap: heapEach(() => message.decode(bytes, versions[1])),
      }
    }
  }
}

printHeading([
  'The smallest element',
  'Bytes on the wire',
  'Bytes of heap',
  'Times its size',
  'MB at the default limit',
])
const measured = [...arrays()]
const [largest] = measured.toSorted((a, b) => b.heap - a.heap)
const [steepest] = measured.toSorted((a, b) => b.heap / b.wireBytes - a.heap / a.wireBytes)
for (const { name, wireBytes, heap } of new Set([largest, steepest])) report(`An item of ${name}`, wireBytes, heap)

const records = encodeBatch(Array.from({ length: COUNT }, (_, timestamp) => ({ key: '', value: '', timestamp })))
report(
  'A record',
  records.length,
  heapEach(() => decodeBatches(records)),
)
const headers = encodeBatch([{ headers: new Array(COUNT).fill({ key: '', value: '' }) }])
report(
  'A header',
  headers.length,
  heapEach(() => decodeBatches(headers)),
)
const messages = encodeBatch(new Array(COUNT).fill({}), { magic: 0 })
report(
  'A batch that is scanned',
  messages.length,
  heapEach(() => scanBatches(messages)),
)
const asked = { api: Metadata, version: 12, correlationId: 1 }
const frame = encodeResponse(asked, { topics: new Array(COUNT).fill({}) })
const spanCount = explain(frame, asked).length
report(
  'A span of explain',
  frame.length,
  heapEach(() => explain(frame, asked), spanCount),
  spanCount,
)
