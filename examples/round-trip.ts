// What the page and the worker both do, with nothing of Node's.

import { connectCluster, type ClusterOptions } from 'kafka-wire/cluster'
import * as req from 'kafka-wire/req'
import * as rsp from 'kafka-wire/rsp'

/** Writes `text` to partition 0, and gives the record as it reads it back. */
export async function roundTrip(options: ClusterOptions, topic: string, text: string): Promise<string> {
  const cluster = await connectCluster(options)
  try {
    const write = await cluster.send((versions) =>
      req.produce(versions, topic, 0, [{ value: text }], { compression: 'lz4' }),
    )
    const [{ baseOffset }] = rsp.produced(write.request, rsp.check(write.request, write.body!))
    const read = await cluster.send((versions) => req.fetch(versions, topic, 0, baseOffset, { minBytes: 1 }))
    const [{ records, error }] = rsp.fetched(read.request, read.body)
    if (error) throw error
    return `offset ${records[0].offset}: ${new TextDecoder().decode(records[0].value!)}`
  } finally {
    await cluster.close()
  }
}
