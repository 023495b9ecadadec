import { apis, fieldsOf } from 'kafka-wire/schemas'
import t from 'tap'
import { REQUIRED_FIELDS, missingFields } from '../../src/cli/required-fields.js'
import { API_FACTS } from '../../src/facts/apis.js'
import { omissionsIn } from '../../src/cli/builder-defaults.js'
import { versionsOf } from '../support/bytes.js'
import { command, jsonLines } from '../support/command.js'
import { startMock } from '../support/mock.js'

/**
 * What a request that changes something may leave to the schema's default. A new field of such an API fails the test
 * below until it is listed here, or is required in `REQUIRED_FIELDS`.
 */
const MAY_BE_LEFT_OUT = {
  Produce: 'transactionalId',
  LeaderAndIsr: `liveLeaders partitionEpoch brokerId hostName port isNew brokerEpoch addingReplicas
    removingReplicas type leaderRecoveryState isKRaftController`,
  StopReplica: 'brokerEpoch leaderEpoch isKRaftController',
  UpdateMetadata: `zkVersion v0Host v0Port endpoints port host securityProtocol rack listener offlineReplicas
    brokerEpoch topicId isKRaftController type`,
  ControlledShutdown: 'brokerEpoch',
  OffsetCommit: `committedMetadata generationIdOrMemberEpoch memberId commitTimestamp retentionTimeMs
    committedLeaderEpoch groupInstanceId`,
  JoinGroup: 'memberId metadata groupInstanceId reason',
  Heartbeat: 'groupInstanceId',
  LeaveGroup: 'groupInstanceId reason',
  SyncGroup: 'assignments groupInstanceId protocolName',
  CreateTopics: 'assignments configs validateOnly',
  DeleteTopics: 'topicId',
  InitProducerId: 'producerId producerEpoch enable2Pc keepPreparedTxn',
  AddPartitionsToTxn: 'verifyOnly',
  WriteTxnMarkers: 'coordinatorEpoch transactionVersion',
  TxnOffsetCommit: 'committedMetadata committedLeaderEpoch generationIdOrMemberEpoch memberId groupInstanceId',
  CreateAcls: 'resourcePatternType',
  AlterConfigs: 'validateOnly',
  CreatePartitions: 'validateOnly',
  CreateDelegationToken: 'renewers ownerPrincipalType ownerPrincipalName',
  IncrementalAlterConfigs: 'validateOnly',
  AlterPartitionReassignments: 'allowReplicationFactorChange',
  AlterClientQuotas: 'validateOnly remove',
  AlterUserScramCredentials: 'deletions',
  Vote: 'clusterId voterId replicaDirectoryId voterDirectoryId preVote',
  BeginQuorumEpoch: 'clusterId voterId leaderEndpoints voterDirectoryId name host port',
  EndQuorumEpoch: `clusterId preferredSuccessors leaderEndpoints preferredCandidates candidateId
    candidateDirectoryId name host port`,
  AlterPartition: 'brokerEpoch leaderRecoveryState',
  UpdateFeatures: 'allowDowngrade validateOnly upgradeType',
  Envelope: 'clientHostAddress',
  BrokerRegistration: `features rack securityProtocol minSupportedVersion maxSupportedVersion isMigratingZkBroker
    logDirs previousBrokerEpoch`,
  BrokerHeartbeat: 'currentMetadataOffset offlineLogDirs cordonedLogDirs',
  ConsumerGroupHeartbeat: 'memberId instanceId rackId subscribedTopicNames serverAssignor subscribedTopicRegex',
  ControllerRegistration: 'zkMigrationReady features securityProtocol minSupportedVersion maxSupportedVersion',
  PushTelemetry: 'terminating compressionType',
  ShareGroupHeartbeat: 'rackId subscribedTopicNames',
  ShareFetch: `minBytes batchSize topics forgottenTopicsData acknowledgementBatches lastOffset shareAcquireMode
    isRenewAck`,
  ShareAcknowledge: 'topics acknowledgementBatches lastOffset isRenewAck',
  AddRaftVoter: 'ackWhenCommitted',
  UpdateRaftVoter: 'clusterId currentLeaderEpoch kRaftVersionFeature minSupportedVersion maxSupportedVersion',
  WriteShareGroupState: 'deliveryCompleteCount',
  StreamsGroupHeartbeat: `endpointInformationEpoch instanceId rackId rebalanceTimeoutMs topology activeTasks
    standbyTasks warmupTasks processId userEndpoint clientTags taskOffsets taskEndOffsets
    shutdownApplication epoch subtopologies sourceTopics sourceTopicRegex
    stateChangelogTopics repartitionSinkTopics repartitionSourceTopics copartitionGroups
    name partitions replicationFactor topicConfigs key value host port partition offset`,
  StreamsGroupTopologyDescriptionUpdate: `subtopologies globalStores subtopologyId nodes name nodeType
    sourceTopics sinkTopic stores successors source processor`,
}

const namesIn = (fields) => fields.flatMap(({ name, fields = [] }) => [name, ...namesIn(fields)])
const requiredIn = (name) => REQUIRED_FIELDS[name].split(/\s+/).filter(Boolean)
const changing = apis.filter(({ name }) => API_FACTS[name].effect !== 'reads')

/** Bodies that each have one more struct, with nothing in it. */
function* skeletons(fields) {
  yield {}
  for (const { name, array, fields: inner } of fields)
    if (inner) for (const item of skeletons(inner)) yield { [name]: array ? [item] : item }
}

t.test('each API is classified, by fields that it has', async (t) => {
  t.strictSame(Object.keys(REQUIRED_FIELDS).sort(), apis.map(({ name }) => name).sort())
  for (const { name, request } of apis) {
    const known = namesIn(fieldsOf(request))
    t.strictSame(
      requiredIn(name).filter((field) => !known.includes(field)),
      [],
      name,
    )
  }
  const byName = /^(Describe|List|Fetch|Get|Sasl)|Describe$|Summary$/
  t.strictSame(
    apis.map(({ name }) => name).filter((name) => (API_FACTS[name].effect !== 'reads') === byName.test(name)),
    ['Metadata', 'OffsetFetch', 'FindCoordinator', 'ApiVersions', 'OffsetForLeaderEpoch'],
    'only these read without saying so in their names',
  )
})

t.test(
  'each field of an API that changes something is required, has a default, or is known to be harmless',
  async (t) => {
    for (const api of changing) {
      const names = new Set()
      for (const version of versionsOf(api)) {
        t.equal(
          missingFields(api, version, {}).length > 0,
          !['InitProducerId', 'CreateDelegationToken'].includes(api.name),
          `${api.name} v${version}`,
        )
        for (const body of skeletons(fieldsOf(api.request)))
          for (const { name, value } of omissionsIn(api, version, body))
            if (value === undefined && !requiredIn(api.name).includes(name)) names.add(name)
      }
      t.strictSame([...names].sort(), MAY_BE_LEFT_OUT[api.name]?.split(/\s+/).sort() ?? [], api.name)
    }
  },
)

t.test('send refuses a body that does not say what to change or ask about, and sends nothing', async (t) => {
  const mock = await startMock(t, { topics: { orders: 1 } })
  const topic = { resourceType: 2, resourceName: 'orders' }
  const cases = [
    ['needs brokerId', 'unregisterbroker', {}],
    ['needs committed', 'endtxn', { transactionalId: 'a', producerId: 1, producerEpoch: 0 }],
    ['needs resources.configs', 'alterconfigs', { resources: [topic] }],
    [
      'needs resources.configs.value',
      'incrementalalterconfigs',
      { resources: [{ ...topic, configs: [{ name: 'a', configOperation: 0 }] }] },
    ],
    ['needs featureUpdates.maxVersionLevel', 'updatefeatures', { featureUpdates: [{ feature: 'group.version' }] }],
    [
      'needs topics.partitions.partitionIndex',
      'deleterecords',
      { topics: [{ name: 'orders', partitions: [{ offset: 1 }] }] },
    ],
    [
      'needs topics.partitions.replicas',
      'alterpartitionreassignments',
      { topics: [{ name: 'orders', partitions: [{ partitionIndex: 0 }] }] },
    ],
    ['needs topics', 'deletetopics', { topicNames: ['orders'] }, '--api-version', '6'],
    ['cannot carry topicNames', 'deletetopics', { topicNames: ['orders'], topics: [{ name: 'other' }] }],
    ['needs topics.partitionIndexes', 'offsetfetch', { groupId: 'g', topics: [{ name: 'orders' }] }],
    ['needs groups', 'describegroups', {}],
  ]
  const send = (api, body, ...flags) =>
    command(['send', '-b', mock.bootstrapServers, api, JSON.stringify(body), ...flags])
  for (const [fault, ...args] of cases) {
    const stderr = new RegExp(`^error: nothing was sent: \\w+ v\\d+ ${fault}; `)
    t.match(await send(...args), { status: 2, stdout: /^$/, stderr }, args[0])
  }
  t.strictSame(
    mock.requests.filter(({ apiName }) => !['ApiVersions', 'Metadata'].includes(apiName)),
    [],
  )
  const removal = { resources: [{ ...topic, configs: [{ name: 'retention.ms', configOperation: 1 }] }] }
  t.match(await send('incrementalalterconfigs', removal), { status: 0 }, 'a removal needs no value')
})

t.test(
  "send asks for all where a list is left out, prints the version's own fields, and marks a partial answer",
  async (t) => {
    const mock = await startMock(t, { brokers: 2, topics: { orders: 2 } })
    const send = (api, body, ...flags) =>
      command(['send', '-b', mock.bootstrapServers, '--json', api, JSON.stringify(body), ...flags])
    const [metadata] = jsonLines(await send('metadata', {}, '--api-version', '1'))
    t.strictSame(Object.keys(metadata), ['brokers', 'controllerId', 'topics'])
    t.strictSame(Object.keys(metadata.topics[0]), ['errorCode', 'name', 'isInternal', 'partitions'])
    const stderr = /^warning: a broker answers ListGroups only for itself/
    t.match(await send('listgroups', {}, '--direct'), { status: 0, stderr })
    const paged = (...flags) => send('describetopicpartitions', { responsePartitionLimit: 1 }, ...flags)
    t.match(await paged('--direct'), { status: 0, stderr: /one page/ })
    const [{ topics, nextCursor }] = jsonLines(await paged())
    const indexes = topics.find(({ name }) => name === 'orders').partitions.map(({ partitionIndex }) => partitionIndex)
    t.strictSame([indexes, nextCursor], [[0, 1], null], 'by default every page is fetched')
  },
)

t.test("describe's body to start from has the defaults of send", async (t) => {
  const starter = async (api) => jsonLines(await command(['describe', api, '--json']))[0].body
  t.equal((await starter('produce')).acks, -1)
  t.equal((await starter('metadata')).allowAutoTopicCreation, false)
})
