// examples/group-member.ts in groups with Java's consumer, on three real brokers.

import assert from 'node:assert/strict'
import { req, rsp } from 'kafka-wire'
import { range } from './bytes.js'
import { eventually } from './eventually.js'
import { startScript } from './run-script.js'

export const QUICK_HEARTBEATS = {
  'group.consumer.min.heartbeat.interval.ms': 200,
  'group.consumer.heartbeat.interval.ms': 200,
}

const PARTITIONS = range(0, 5)
const classic = { 'heartbeat.interval.ms': 200 }
const sticky = { ...classic, 'partition.assignment.strategy': 'org.apache.kafka.clients.consumer.StickyAssignor' }
/** In a classic group the first to join is the leader. */
const CASES = [
  { protocol: 'classic', java: classic, isFirst: true, how: /^as leader, by range$/ },
  { protocol: 'classic', java: sticky, isFirst: true, how: /^as leader, by sticky$/ },
  { protocol: 'classic', java: sticky, isFirst: false, how: /^as follower, by sticky$/ },
  { protocol: 'consumer', java: { 'group.protocol': 'consumer' }, isFirst: true, how: /^in epoch \d+$/ },
]

export function startMember(t, broker, group, topic, protocol) {
  const args = Object.entries({ broker, group, topic, protocol }).map(([name, value]) => `--${name}=${value}`)
  const { child, output, ended } = startScript('examples/group-member.ts', ...args)
  t.teardown(() => child.kill('SIGKILL'))
  return {
    output,
    values: () => [...output.stdout.matchAll(/^\d+ \d+ (.*)\n/gm)].map(([, value]) => value),
    owns() {
      const [, list = '[]', how] = [...output.stderr.matchAll(/^owns (\S+) (.*)\n/gm)].at(-1) ?? []
      return { partitions: JSON.parse(list), how }
    },
    stop: () => (child.kill('SIGINT'), ended),
  }
}

function sharedGroup(t, kafka, oracle, topic, { protocol, java, ...expected }) {
  const { bootstrapServers } = kafka.cluster
  const name = kafka.name(protocol)
  const settings = { ...java, 'bootstrap.servers': bootstrapServers, 'group.id': name, 'auto.offset.reset': 'earliest' }
  return {
    ...expected,
    name,
    protocol,
    async start(isOurs) {
      if (isOurs) this.ours = startMember(t, bootstrapServers, name, topic, protocol)
      else this.hasJava = (await oracle.ask('openConsumer', { name, topic, settings }), true)
    },
    async look() {
      const none = { assignment: [], values: [], failure: '' }
      const { assignment, values, failure } = this.hasJava ? await oracle.ask('lookAtConsumer', { name }) : none
      assert.equal(failure, '')
      return {
        java: { values, partitions: assignment.map((text) => Number(text.split('-').at(-1))) },
        ours: { values: this.ours?.values() ?? [], partitions: [], ...this.ours?.owns() },
      }
    },
  }
}

export async function groupMemberSuite(t, kafka, oracle) {
  const { versions, cluster } = kafka
  const topic = (await kafka.topic(PARTITIONS.length, { replicationFactor: 3 })).name
  const groups = CASES.map((expected) => sharedGroup(t, kafka, oracle, topic, expected))
  const written = []
  async function write() {
    const values = PARTITIONS.map((partition) => `record ${written.length + partition}`)
    const batches = values.map((value, partition) => ({ topic, partition, records: [{ value }] }))
    await kafka.routed(req.produceMany(versions, batches))
    written.push(...values)
    return values
  }
  async function inEach(message, check, beforeEach = async () => {}) {
    await eventually(async () => {
      await beforeEach()
      for (const group of groups) await check(await group.look(), group)
    }).catch((error) => {
      for (const { name, ours } of groups) t.comment(name, ours?.output.stderr)
      throw error
    })
    t.pass(message)
  }
  const lacking = (values, seen) => ((known) => values.filter((value) => !known.has(value)))(new Set(seen))
  const noneLost = ({ java, ours }) => assert.deepEqual(lacking(written, [...java.values, ...ours.values]), [])
  async function allCommitted(_, { name }) {
    const latest = req.listOffsetsMany(
      versions,
      PARTITIONS.map((partition) => ({ topic, partition, time: 'latest' })),
    )
    const ends = rsp.offsets(latest, await kafka.routed(latest))
    const request = req.offsetFetch(versions, name, ends)
    const committed = rsp.committed(request, await kafka.routed(request))
    const offsets = (list) => list.map(({ partition, offset }) => `${partition} ${offset}`).sort()
    assert.deepEqual(offsets(committed), offsets(ends))
  }

  const early = await write()
  for (const group of groups) await group.start(group.isFirst)
  await inEach('the first member reads from the start', noneLost)
  await inEach('and commits', allCommitted)

  for (const group of groups) await group.start(!group.isFirst)
  const halves = ({ java, ours }, { how }) => {
    assert.deepEqual([ours.partitions.length, [...ours.partitions, ...java.partitions].sort()], [3, PARTITIONS])
    assert.match(ours.how, how)
  }
  await inEach('a second joins while records are written, and each gets half', halves, write)
  const shared = await write()
  await inEach('each reads its half, and the second starts at what the first committed', (seen, { isFirst }) => {
    noneLost(seen)
    for (const { values } of [seen.ours, seen.java]) assert.equal(lacking(shared, values).length, 3)
    assert.deepEqual(lacking(early, (isFirst ? seen.java : seen.ours).values), early)
  })

  for (const { name } of groups) t.equal(await oracle.ask('closeConsumer', { name }), '')
  await inEach('when Java leaves, ours takes over', ({ ours }) => assert.deepEqual(ours.partitions, PARTITIONS), write)

  // The groups have one coordinator, which also leads some of the partitions.
  const lookup = req.findCoordinator(versions, 'group', groups[0].name)
  await cluster.stopBroker(rsp.coordinator(lookup, await kafka.routed(lookup)).nodeId, 'SIGKILL')
  await write()
  await inEach('no record is lost, through the rebalances and the death of the coordinator', noneLost)
  await inEach('and all are committed', allCommitted)

  for (const { ours } of groups) t.hasStrict(await ours.stop(), { status: 0 })
  for (const { name, protocol } of groups) {
    const describe = protocol === 'classic' ? req.describeGroups : req.consumerGroupDescribe
    const [{ members }] = (await kafka.routed(describe(versions, [name]))).groups
    t.strictSame(members, [], `it has left ${name}`)
  }
}
