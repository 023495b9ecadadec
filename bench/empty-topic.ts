import { req, rsp } from 'kafka-wire'
import { connectCluster } from 'kafka-wire/cluster'

/** Creates a topic, and waits until its leaders serve it. */
export async function createEmptyTopic(bootstrapServers: string, name: string, numPartitions = 1): Promise<void> {
  const cluster = await connectCluster({ bootstrapServers })
  try {
    const created = await cluster.send((versions) => req.createTopics(versions, [{ name, numPartitions }]))
    rsp.check(created.request, created.body)
    const ends = Array.from({ length: numPartitions }, (_, partition) => ({
      topic: name,
      partition,
      time: 'latest' as const,
    }))
    const served = await cluster.send((versions) => req.listOffsetsMany(versions, ends))
    rsp.check(served.request, served.body)
  } finally {
    await cluster.close()
  }
}
