// Writes and lists through seeded faults, and then compares what `send` said with what the brokers hold.

import assert from 'node:assert/strict'
import { req, rsp } from 'kafka-wire'
import { SendError, connectCluster } from 'kafka-wire/cluster'
import { produceThroughFaults } from '../producer/through-faults.js'
import { range, text } from '../support/bytes.js'
import { eventually } from '../support/eventually.js'
import { closing } from '../support/mock.js'

export const PARTITIONS = range(0, 5)
const GROUPS = range(1, 12).map((index) => `group-${index}`)

/**
 * `runFaults` runs while the traffic goes on. `send` is the one under test. The result names each kind of violation
 * that was found, and counts what was done.
 */
export async function trafficUnder(cluster, topic, runFaults, send = (source) => cluster.send(source)) {
  const check = async (source) => {
    const { request, body } = await cluster.send(source)
    return { request, body: rsp.check(request, body) }
  }
  for (const groupId of GROUPS) await check((v) => req.offsetCommit(v, groupId, [{ topic, partition: 0, offset: 0 }]))
  const started = await check((v) => req.initProducerId(v, null))
  const txn = rsp.txn(started.request, started.body)
  const [claims, violations, counts] = [new Map(), new Set(), { written: 0, inDoubt: 0, lists: 0 }]
  let [isRunning, serial] = [true, 0]

  /** Each value's claim is its offset, `'absent'` or `'maybe'`. */
  async function write(kind, options, firstSequence) {
    const value = `${kind} ${++serial}`
    const entries = PARTITIONS.map((partition) => ({ topic, partition, records: [{ value }], firstSequence }))
    const outcome = await send((v) => req.produceMany(v, entries, options)).catch((error) => error)
    if (outcome instanceof Error && !(outcome instanceof SendError)) throw outcome
    for (const partition of PARTITIONS) claims.set(`${partition} ${value}`, 'absent')
    for (const { partition, error, baseOffset } of outcome.body ? rsp.produced(outcome.request, outcome.body) : [])
      if (error === null) claims.set(`${partition} ${value}`, baseOffset)
    for (const { request } of outcome.failed?.filter((part) => part.mayHaveBeenApplied) ?? [])
      for (const { index } of request.body.topicData[0].partitionData) claims.set(`${index} ${value}`, 'maybe')
    if (kind === 'idempotent' && PARTITIONS.some((one) => typeof claims.get(`${one} ${value}`) !== 'bigint'))
      throw outcome instanceof Error ? outcome : rsp.errors(outcome.request, outcome.body)[0].error
  }

  async function list() {
    const { body } = await send((v) => req.listGroups(v))
    if (GROUPS.some((groupId) => !body.groups.some((group) => group.groupId === groupId)))
      violations.add('a short list')
    counts.lists++
  }

  const repeat = async (step) => {
    for (let round = 0; isRunning; round++) {
      await step(round)
      await new Promise((resolve) => setTimeout(resolve, 10))
    }
  }
  const traffic = [
    ...range(1, 3).map(() => repeat(() => write('plain'))),
    repeat((round) => write('idempotent', { txn }, round)),
    repeat(list),
  ]
  const faults = runFaults().finally(() => (isRunning = false))
  await Promise.all([...traffic, faults]).finally(() => (isRunning = false))

  const logs = await eventually(async () => {
    const places = PARTITIONS.map((partition) => ({ topic, partition, offset: 0 }))
    const { request, body } = await check((v) =>
      req.fetchMany(v, places, { maxBytes: 1 << 26, partitionMaxBytes: 1 << 24 }),
    )
    const fetched = rsp.fetched(request, body)
    if (fetched.some(({ nextOffset, highWatermark }) => nextOffset !== highWatermark))
      throw new Error('not all was read')
    return fetched
  })
  const found = new Set()
  for (const { partition, records } of logs) {
    const last = { plain: 0, idempotent: 0 }
    for (const { offset, value } of records) {
      const [key, [kind, number]] = [`${partition} ${text(value)}`, text(value).split(' ')]
      const claim = claims.get(key)
      if (found.has(key)) violations.add('a repeated write')
      else if (claim === 'absent') violations.add('a write that was said to be absent')
      else if (claim !== 'maybe' && Number(number) < last[kind]) violations.add('a write out of order')
      if (claim === offset) last[kind] = Number(number)
      found.add(key)
      if (claim === offset) claims.set(key, 'confirmed')
    }
  }
  for (const claim of claims.values()) {
    if (typeof claim === 'bigint') violations.add('a lost write')
    if (claim === 'confirmed') counts.written++
    if (claim === 'maybe') counts.inDoubt++
  }
  return { violations: [...violations].sort(), ...counts }
}

/** Leader moves, a kill and a throttle on three real brokers, in a seeded order. Producers meet the same faults. */
export async function sendThroughFaults(t, brokers, random, rounds) {
  const [topic, clientId] = ['seeded', 'seeded']
  let throttles = 0
  const onEvent = ({ type }) => type === 'throttled' && throttles++
  const { bootstrapServers } = brokers
  const cluster = await closing(t, connectCluster({ bootstrapServers, clientId, onEvent, operationTimeoutMs: 120_000 }))
  const admin = await closing(t, connectCluster({ bootstrapServers }))
  const ask = (source) =>
    eventually(async () => {
      const { request, body } = await admin.send(source)
      return rsp.check(request, body)
    })
  const topics = [topic, 'producers']
  const state = async () =>
    (await ask((v) => req.metadata(v, topics))).topics.flatMap(({ name, partitions }) =>
      partitions.map((partition) => ({ ...partition, topic: name })),
    )
  const inSync = () => eventually(async () => assert.ok((await state()).every(({ isrNodes }) => isrNodes.length === 3)))
  const configs = { 'min.insync.replicas': '2' }
  await ask((v) =>
    req.createTopics(
      v,
      topics.map((name) => ({ name, numPartitions: PARTITIONS.length, replicationFactor: 3, configs })),
    ),
  )

  async function moveLeaders() {
    const moves = (await state()).map(({ topic, partitionIndex: partition, leaderId }) => {
      const first = random.pick([1, 2, 3].filter((nodeId) => nodeId !== leaderId))
      return { topic, partition, replicas: [first, (first % 3) + 1, ((first + 1) % 3) + 1] }
    })
    await ask((v) => req.alterPartitionReassignments(v, moves))
    await eventually(async () => {
      await admin.send((v) => req.electLeaders(v, 'preferred', moves))
      assert.ok(
        (await state()).every(
          ({ topic, leaderId, partitionIndex }) =>
            leaderId === moves.find((move) => move.topic === topic && move.partition === partitionIndex).replicas[0],
        ),
      )
    })
  }
  async function kill() {
    const nodeId = 1 + random.below(3)
    await brokers.stopBroker(nodeId, 'SIGKILL')
    await eventually(async () =>
      assert.ok((await state()).every(({ leaderId }) => leaderId > 0 && leaderId !== nodeId)),
    )
    await brokers.startBroker(nodeId)
  }
  async function throttle() {
    const limit = (producer_byte_rate) =>
      ask((v) => req.alterClientQuotas(v, [{ entity: { 'client-id': clientId }, quotas: { producer_byte_rate } }]))
    throttles = 0
    await limit(1000)
    await eventually(() => assert.ok(throttles > 0))
    await limit(null)
  }
  const faults = range(1, rounds).flatMap(() => [moveLeaders, moveLeaders, kill, throttle])
  await inSync()
  const traffic = trafficUnder(cluster, topic, async () => {
    while (faults.length > 0) {
      await inSync()
      await faults.splice(random.below(faults.length), 1)[0]()
    }
    await inSync()
  })
  await produceThroughFaults(t, bootstrapServers, 'producers', PARTITIONS, random.below(1000), traffic)
  const { violations, ...counts } = await traffic
  t.strictSame([violations, counts.written > 0, counts.lists > 0], [[], true, true], JSON.stringify(counts))
}
