// Prints how far each consumer group is behind, for every partition in which it has committed.
//
//   npx jiti examples/lag-report.ts --broker host:port

import { parseArgs } from 'node:util'
import { req, rsp } from 'kafka-wire'
import { parseAddress } from './bare-socket.js'
import { Brokers, retrying, runMain } from './brokers.js'

/** Each broker knows only the groups that it coordinates. */
async function groupIds(brokers: Brokers): Promise<string[]> {
  const { brokers: nodes } = await brokers.sendToAny(req.metadata(brokers.versions, []))
  const lists = await Promise.all(
    nodes.map((node) => retrying(() => brokers.send(node, req.listGroups(brokers.versions)))),
  )
  // The offsets of a share group are kept elsewhere.
  const groups = lists.flatMap(({ groups }) => groups).filter(({ groupType }) => groupType !== 'share')
  return groups.map(({ groupId }) => groupId).sort()
}

async function printLag(brokers: Brokers, groupId: string): Promise<void> {
  // An open transaction must neither hold up the report nor hide the records behind it.
  const request = req.offsetFetch(brokers.versions, groupId, 'all', { requireStable: false })
  const committed = rsp.committed(request, await brokers.sendToCoordinator('group', groupId, request))
  const highWatermarks = await brokers.offsetsAt('latest', committed, 'read_uncommitted')
  const ends = new Map(highWatermarks.map((end) => [`${end.partition} ${end.topic}`, end.offset]))
  committed.sort((a, b) => a.topic.localeCompare(b.topic) || a.partition - b.partition)
  for (const { topic, partition, offset } of committed) {
    const end = ends.get(`${partition} ${topic}`)!
    // A group id may hold anything, a terminal's control characters too.
    const group = groupId.replace(/\p{Cc}/gu, encodeURIComponent)
    console.log([group, topic, partition, offset, end, end - offset].join('\t'))
  }
}

runMain(async () => {
  const { broker } = parseArgs({ options: { broker: { type: 'string' } } }).values
  if (broker === undefined) throw new Error('Give --broker host:port')
  const brokers = await Brokers.connect(broker.split(',').map(parseAddress))
  try {
    console.log(['group', 'topic', 'partition', 'committed', 'end', 'lag'].join('\t'))
    for (const groupId of await groupIds(brokers)) await printLag(brokers, groupId)
  } finally {
    await brokers.close()
  }
})
