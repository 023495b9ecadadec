// Three jobs of an operator. Run it with: npx jiti examples/admin.ts --broker host:port --topic orders, and then one of
//   reset --group billing --time 2026-03-01T08:00Z
//   abort --partition 0 --start-offset 42 [--max-transaction-minutes 15]
//   move --bytes-per-second 10000000 0:2,3 1:3,1      (partition 0 goes to brokers 2 and 3, and 1 to 3 and 1)
import { setTimeout as sleep } from 'node:timers/promises'
import { parseArgs } from 'node:util'
import { CONFIG_SOURCES, req, rsp, type KafkaRequest, type ResponseOf } from 'kafka-wire'
import { connectCluster } from 'kafka-wire/cluster'

const NO_OFFSET = -1n
const MINUTE_MS = 60_000
const POLL_MS = 500

/** Makes a group read a topic again, or skip ahead, from the first record that is as new as `time`. */
async function resetGroup(groupId: string, topic: string, time: number): Promise<void> {
  const group = rsp.groups(...(await send(req.listGroups(versions)))).find((listed) => listed.groupId === groupId)
  if (group?.state && group.state !== 'Empty') fail(`The group is ${group.state}: stop its members first`)
  const partitions = rsp.leaders(...(await send(req.metadata(versions, [topic]))))
  async function offsetsAt(time: req.OffsetTime): Promise<Map<number, bigint>> {
    const wanted = partitions.map(({ partition }) => ({ topic, partition, time }))
    const found = await send(req.listOffsetsMany(versions, wanted, { isolationLevel: 'read_uncommitted' }))
    return new Map(rsp.offsets(...found).map(({ partition, offset }) => [partition, offset]))
  }
  // A partition with no record as new goes to its end. That is asked first, so that a record which comes meanwhile is read.
  const offsets = await offsetsAt('latest')
  for (const [partition, offset] of await offsetsAt(time)) if (offset !== NO_OFFSET) offsets.set(partition, offset)
  const commits = Array.from(offsets, ([partition, offset]) => ({ topic, partition, offset }))
  await send(req.offsetCommit(versions, groupId, commits))
  for (const { partition, offset } of commits) console.log(`Partition ${partition} is at offset ${offset}`)
}

/** A transaction hangs if it has been idle for longer than any may last, and its coordinator will not end it here. */
async function abortHanging(topic: string, partition: number, startOffset: bigint, maxMinutes: number): Promise<void> {
  async function openProducer(): Promise<rsp.PartitionProducer> {
    const producers = rsp.producers(...(await send(req.describeProducers(versions, [{ topic, partition }]))))
    const open = producers.find(({ currentTxnStartOffset }) => currentTxnStartOffset === startOffset)
    return open ?? fail(`No open transaction starts at offset ${startOffset}`)
  }
  const { producerId, lastTimestamp } = await openProducer()
  if (Date.now() - Number(lastTimestamp) <= maxMinutes * MINUTE_MS)
    fail(`Not hanging: it wrote in the last ${maxMinutes} minutes`)
  const listed = rsp.transactions(...(await send(req.listTransactions(versions, { producerIds: [producerId] }))))
  const ids = listed.map(({ transactionalId }) => transactionalId)
  const known = rsp
    .transactions(...(await send(req.describeTransactions(versions, ids))))
    .flatMap((txn) => txn.partitions)
  if (known.some((one) => one.topic === topic && one.partition === partition))
    fail('Not hanging: its coordinator will end it')
  // The coordinator may have ended it since the first look, and the marker would then abort the producer's next one.
  await send(req.writeTxnMarkers(versions, [await openProducer()], 'abort'))
  console.log(`Aborted the transaction of producer ${producerId}`)
}

/** Waits for the moves. If it fails or is interrupted, it cancels those that are left, which would go on at full speed. */
async function moveThrottled(topic: string, moves: Move[], bytesPerSecond: number): Promise<void> {
  const ongoing = async (): Promise<req.TopicPartition[]> =>
    rsp.reassignments(...(await send(req.listPartitionReassignments(versions, moves))))
  if ((await ongoing()).length > 0) fail('Some of these partitions are moving already')
  const throttles = await throttlesFor(topic, moves, bytesPerSecond)
  let isInterrupted = false
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => (isInterrupted = true))
  try {
    await setThrottles(throttles, (value) => value)
    await send(req.alterPartitionReassignments(versions, moves))
    while ((await ongoing()).length > 0) await (isInterrupted ? fail('Interrupted') : sleep(POLL_MS))
  } catch (error) {
    // A partition that is not moving answers NO_REASSIGNMENT_IN_PROGRESS, so the answer is not checked.
    const cancellations = moves.map((move) => ({ ...move, replicas: null }))
    await cluster.send(req.alterPartitionReassignments(versions, cancellations))
    throw error
  } finally {
    await setThrottles(throttles, () => ({ delete: true }))
  }
  console.log('Moved, and the throttle is removed')
}

interface Move {
  topic: string
  partition: number
  replicas: number[]
}

type Throttle = req.ConfigResource & { configs: req.Configs }

/** The topic says which replicas are throttled, and each broker that sends or receives one has the rate. */
async function throttlesFor(topic: string, moves: Move[], bytesPerSecond: number): Promise<Throttle[]> {
  const present = rsp.leaders(...(await send(req.metadata(versions, [topic]))))
  const [senders, receivers, brokers] = [[] as string[], [] as string[], new Set<number>()]
  for (const { partition, replicas: target } of moves) {
    const { replicas, offlineReplicas } = present[partition] ?? fail(`The topic has no partition ${partition}`)
    for (const nodeId of new Set([...replicas, ...target])) {
      const side = replicas.includes(nodeId) ? senders : receivers
      side.push(`${partition}:${nodeId}`)
      if (!offlineReplicas.includes(nodeId)) brokers.add(nodeId)
    }
  }
  const both = (key: string, leader: unknown, follower = leader): req.Configs => ({
    [`leader.replication.throttled.${key}`]: String(leader),
    [`follower.replication.throttled.${key}`]: String(follower),
  })
  const throttles: Throttle[] = [
    { type: 'topic', name: topic, configs: both('replicas', senders, receivers) },
    ...Array.from(brokers, (name) => ({ type: 'broker' as const, name, configs: both('rate', bytesPerSecond) })),
  ]
  // Somebody else's throttle would be overwritten, and then removed.
  const keys = throttles.map(({ type, name, configs }) => ({ type, name, keys: Object.keys(configs) }))
  const ownSources: number[] = [CONFIG_SOURCES.topic, CONFIG_SOURCES.broker]
  for (const { name, configs } of rsp.configs(...(await send(req.describeConfigs(versions, keys)))))
    for (const [key, { configSource }] of configs)
      if (ownSources.includes(configSource)) fail(`${key} is set already, for ${name}`)
  return throttles
}

async function setThrottles(throttles: Throttle[], change: (value: string) => req.ConfigChange): Promise<void> {
  const changes = throttles.map(({ configs, ...resource }) => ({
    ...resource,
    configs: Object.fromEntries(Object.entries(configs).map(([key, value]) => [key, change(value)])),
  }))
  await send(req.incrementalAlterConfigs(versions, changes))
}

/** Throws any error in the answer, and gives the arguments of a reader. */
async function send<Request extends KafkaRequest>(request: Request): Promise<[Request, ResponseOf<Request['api']>]> {
  const { body } = await cluster.send(request)
  return [request, rsp.check(request, body as ResponseOf<Request['api']>)]
}

function fail(reason: string): never {
  throw new Error(reason)
}

const text = { type: 'string' } as const
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    ...{ broker: text, topic: text, group: text, time: text, partition: text },
    ...{ 'start-offset': text, 'bytes-per-second': text, 'max-transaction-minutes': { ...text, default: '15' } },
  },
})
const [job, ...assignments] = positionals

function flag(name: keyof typeof values, form = /./, what = 'a value'): string {
  return form.test(values[name] ?? '') ? values[name]! : fail(`Give --${name} with ${what}`)
}

const count = (name: keyof typeof values): string => flag(name, /^\d+$/, 'a whole number')

function moveOf(assignment: string): Move {
  if (!/^\d+:\d+(,\d+)*$/.test(assignment)) fail('Give each move as partition:broker,broker')
  const [partition, ...replicas] = assignment.split(/[:,]/).map(Number)
  return { topic, partition, replicas }
}

const topic = flag('topic')
const cluster = await connectCluster({ bootstrapServers: flag('broker') })
const versions = await cluster.versions()
try {
  if (job === 'reset') {
    const time = Date.parse(
      flag('time', /^\d{4}-.+T.+(Z|[+-]\d\d:\d\d)$/, 'a time and its zone, like 2026-03-01T08:00Z'),
    )
    await resetGroup(flag('group'), topic, Number.isNaN(time) ? fail('There is no such time') : time)
  } else if (job === 'abort')
    await abortHanging(
      topic,
      Number(count('partition')),
      BigInt(count('start-offset')),
      Number(count('max-transaction-minutes')),
    )
  else if (job === 'move' && assignments.length > 0)
    await moveThrottled(
      topic,
      assignments.map(moveOf),
      Number(flag('bytes-per-second', /^[1-9]\d*$/, 'a rate above 0')),
    )
  else fail('Give a job: reset, abort, or move with its partitions')
} catch (error) {
  console.error((error as Error).message)
  process.exitCode = 1
} finally {
  await cluster.close()
}
