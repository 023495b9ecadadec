// Prints how far each consumer group is behind. Run it with: npx jiti examples/lag-report.ts --broker host:port
import { parseArgs } from 'node:util'
import { req, rsp } from 'kafka-wire'
import { connectCluster } from 'kafka-wire/cluster'

const { broker } = parseArgs({ options: { broker: { type: 'string' } } }).values
if (broker === undefined) throw new Error('Give --broker host:port')
const cluster = await connectCluster({ bootstrapServers: broker })
const versions = await cluster.versions()
const listed = await cluster.send(req.listGroups(versions))
const groups = rsp.groups(listed.request, listed.body)
const consumerGroups = groups.filter(({ type }) => type !== 'share').map(({ groupId }) => groupId)

console.log('group\ttopic\tpartition\tcommitted\tend\tlag')
for (const groupId of consumerGroups.sort()) {
  // An open transaction must neither hold up the report nor hide the records behind it.
  const commits = await cluster.send(req.offsetFetch(versions, groupId, 'all', { requireStable: false }))
  const committed = rsp.committed(commits.request, rsp.check(commits.request, commits.body))
  const wanted = committed.map(({ topic, partition }) => ({ topic, partition, time: 'latest' as const }))
  const latest = await cluster.send(req.listOffsetsMany(versions, wanted, { isolationLevel: 'read_uncommitted' }))
  const ends = rsp.offsets(latest.request, rsp.check(latest.request, latest.body))
  // A group id may hold anything, a terminal's control characters too.
  const group = groupId.replace(/\p{Cc}/gu, encodeURIComponent)
  committed.sort((a, b) => a.topic.localeCompare(b.topic) || a.partition - b.partition)
  for (const { topic, partition, offset } of committed) {
    const end = ends.find((entry) => entry.topic === topic && entry.partition === partition)!.offset
    console.log([group, topic, partition, offset, end, end - offset].join('\t'))
  }
}
await cluster.close()
