// Sends the largest requests that the limits allow to a server in this process, and prints what came of each.
// Usage: node --max-old-space-size=256 flood.js mock|listen PATTERN

import { BrokerError, ErrorCode, encode, encodeBatch, make, req, rsp } from 'kafka-wire'
import { connect, listen } from 'kafka-wire/node'
import { encodeSubscription } from 'kafka-wire/payloads'
import * as schemas from 'kafka-wire/schemas'
import { handle } from 'kafka-wire/server'
import { MockCluster } from 'kafka-wire/testing'
import { arraysOf, bodyWith, mostItems, outcomeOf, report } from './largest.js'

const [target, pattern] = process.argv.slice(2)
const upTo = (count) => Array.from({ length: count }, (_, index) => index)
const TOPICS = upTo(300).map((index) => `a${index || ''}`)

/** A cluster in which each kind of thing is large, so that a request can multiply it. */
async function fullMock() {
  const mock = await MockCluster.start({
    topics: { ...Object.fromEntries(TOPICS.map((name) => [name, 1])), a: 500 },
    acls: { superUsers: ['User:ANONYMOUS'] },
  })
  const port = Number(mock.bootstrapServers.split(':')[1])
  const driver = await connect({ host: '127.0.0.1', port })
  const ok = async (request) => rsp.check(request, await driver.request(request))
  const { versions } = driver
  const partitions = upTo(500).map((partition) => ({ topic: 'a', partition }))
  for (const producerId of upTo(100)) {
    const batch = encodeBatch([{ value: new Uint8Array(1000) }], { producerId, producerEpoch: 0, firstSequence: 0 })
    await ok(make(schemas.Produce, 9, { acks: 1, topicData: [{ name: 'a', partitionData: [{ records: batch }] }] }))
  }
  await ok(
    req.offsetCommit(
      versions,
      'g',
      partitions.map((one) => ({ ...one, offset: 1 })),
    ),
  )
  const protocols = [{ name: 'range', metadata: new Uint8Array(100_000) }]
  const joining = {
    groupId: 'classic',
    sessionTimeoutMs: 60_000,
    rebalanceTimeoutMs: 60_000,
    protocolType: 'consumer',
    protocols,
  }
  const { memberId, generationId } = await ok(make(schemas.JoinGroup, 3, joining))
  await ok(make(schemas.SyncGroup, 3, { groupId: 'classic', memberId, generationId }))
  await ok(req.consumerGroupHeartbeat(versions, 'consumer', { memberId: 'm', memberEpoch: 0 }, { topics: TOPICS }))
  await ok(req.shareGroupHeartbeat(versions, 'share', { memberId: 'm', memberEpoch: 0 }, { topics: TOPICS }))
  const { producerId, producerEpoch } = await ok(req.initProducerId(versions, 't'))
  await ok(req.addPartitionsToTxn(3, { transactionalId: 't', producerId, producerEpoch }, partitions))
  const acl = {
    resourceType: 2,
    resourcePatternType: 3,
    principal: 'User:x',
    host: '*',
    operation: 3,
    permissionType: 3,
  }
  await ok(
    make(schemas.CreateAcls, 2, { creations: upTo(1000).map((index) => ({ ...acl, resourceName: `z${index}` })) }),
  )
  const [{ topicId }] = (await ok(req.metadata(12, ['a']))).topics
  return {
    driver,
    port,
    errors: mock.errors,
    known: { ...acl, producerId, producerEpoch, topicId },
    close: () => mock.close(),
  }
}

async function refusingServer() {
  const refuse = () => {
    throw new BrokerError(ErrorCode.POLICY_VIOLATION, { errorMessage: 'not here' })
  }
  const errors = []
  const handlers = schemas.apis
    .filter(({ name }) => !/^Sasl|^ApiVersions/.test(name))
    .map((api) => handle(api, [api.minVersion, api.maxVersion], refuse))
  const server = await listen({ handlers, port: 0, onEvent: ({ error }) => error && errors.push(error) })
  const driver = await connect({ host: '127.0.0.1', port: server.port })
  return { driver, port: server.port, errors, known: {}, close: () => server.close() }
}

const SENSIBLE = {
  ...{ acks: 1, replicaId: -1, timestamp: 1, maxBytes: 5e7, partitionMaxBytes: 1e6, maxRecords: 500, batchSize: 500 },
  ...{
    numPartitions: 1,
    replicationFactor: 1,
    count: 10_000,
    allowAutoTopicCreation: true,
    responsePartitionLimit: 1e6,
  },
  ...{ sessionTimeoutMs: 60_000, rebalanceTimeoutMs: 100, protocolType: 'consumer', acknowledgeTypes: 1 },
  ...{ includeSynonyms: true, includeDocumentation: true, includeAuthorizedOperations: true },
  ...{ resourceTypeFilter: 1, patternTypeFilter: 1, resourceNameFilter: null, principalFilter: null, hostFilter: null },
  ...{ entityType: 'user', key: 'producer_byte_rate', mechanism: 1, iterations: 4096 },
  ...{ salt: new Uint8Array(8), saltedPassword: new Uint8Array(32), records: encodeBatch([{ value: 'v' }]) },
  ...{ instanceId: undefined, groupInstanceId: undefined, subscribedTopicRegex: undefined, serverAssignor: undefined },
}

function groupFor({ name }) {
  return /^Consumer/.test(name)
    ? 'consumer'
    : /Share/.test(name)
      ? 'share'
      : name === 'DescribeGroups'
        ? 'classic'
        : 'g'
}

/** Values that name what the cluster has. With `isDistinct`, each item names something else. */
function valuesFor(api, known, isDistinct) {
  const byName = { ...SENSIBLE, ...known, memberId: /Heartbeat|ShareFetch/.test(api.name) ? 'new' : '' }
  if (/^(Metadata|DeleteTopics)$/.test(api.name)) byName.topicId = undefined
  if (api === schemas.JoinGroup) byName.metadata = encodeSubscription({ topics: ['a'] })
  return ({ name, type, entityType, array }, at) => {
    const index = isDistinct ? at : 0
    const prefix = { groupId: groupFor(api), transactionalId: 't' }[entityType] ?? 'a'
    if (name in byName) return byName[name]
    if (type === 'string') return prefix + (index || '')
    if (type === 'int32' && /partition|index/i.test(name)) return index
    return !array ? undefined : type === 'uuid' ? 'BAAAAAAAAAAAAAAAAAAAAA' : 1
  }
}

const start = target === 'mock' ? fullMock : refusingServer
const { driver, close } = await start()
await driver.close()
await close()

for (const api of schemas.apis) {
  const version = driver.versions.rangeOfKey(api.key)?.[1]
  for (const path of version === undefined ? [] : arraysOf(api.request, version)) {
    // Several requests are refused whole from 10,001 items.
    for (const [kind, most] of [
      ['repeated', Infinity],
      ['distinct', Infinity],
      ['10,000 distinct', 10_000],
    ]) {
      const name = `${api.name} ${path.join('.')}, ${kind}`
      if (!new RegExp(pattern).test(name)) continue
      const server = await start()
      const valueOf = valuesFor(api, server.known, kind !== 'repeated')
      const bodyOf = (count) => bodyWith(api.request, version, path, count, valueOf, api !== schemas.CreateTopics)
      const frame = encode('c', 1, {
        api,
        version,
        body: bodyOf(Math.min(most, mostItems(api.request, version, bodyOf, 100_000))),
      })
      await report(name, () => outcomeOf(server, frame))
      await server.driver.close()
      await server.close()
    }
  }
}
