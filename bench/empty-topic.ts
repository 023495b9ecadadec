import { req, rsp } from 'kafka-wire'
import { connectCluster } from 'kafka-wire/cluster'

/** Creates a topic of one partition, and waits until its leader serves it. */
export async function createEmptyTopic(bootstrapServers: string, name: string): Promise<void> {
  const cluster = await connectCluster({ bootstrapServers })
  try {
    const created = await cluster.send((versions) => req.createTopics(versions, [{ name, numPartitions: 1 }]))
    rsp.check(created.request, created.body)
    const served = await cluster.send((versions) => req.listOffsets(versions, name, 0, 'latest'))
    rsp.check(served.request, served.body)
  } finally {
    await cluster.close()
  }
}
