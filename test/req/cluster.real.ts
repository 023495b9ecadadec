import { ErrorCode, Versions, req, rsp } from 'kafka-wire'
import * as schemas from 'kafka-wire/schemas'
import { BareSocket } from '../../examples/bare-socket.js'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { sendOnACluster } from '../cli/send-on-a-cluster.js'
import { sendEveryBuilder } from '../cluster/every-builder.js'
import { ADMIN_CLUSTER, AdminJudge, agreeOnAMove, agreeWithAdmin } from '../rsp/agree-with-admin.js'
import { becomes, eventually } from '../support/eventually.js'
import { onEachRelease } from '../support/live-kafka.js'

const sorted = (items, key) => items.map((item) => item[key]).sort()

onEachRelease(
  'a cluster of three',
  async (t, kafka) => {
    const { versions, cluster } = kafka
    await becomes(t, async () => (await kafka.ok(req.metadata(versions, []))).brokers.length, 3, 'all are up')
    const placed = async (replicas) => ({ topic: await kafka.topic(-1, { assignments: [replicas] }), partition: 0 })
    async function stateOf({ topic }) {
      const [{ leaderId, replicaNodes }] = (await kafka.ok(req.metadata(versions, [topic]))).topics[0].partitions
      return { leaderId, replicaNodes }
    }

    await t.test('describeCluster and describeQuorum', async (t) => {
      const controller = await BareSocket.open({ host: cluster.nodes[0].host, port: cluster.nodes[0].controllerPort })
      t.teardown(() => controller.close())
      for (const version of kafka.versionsOf(schemas.DescribeCluster)) {
        const body = await kafka.ok(req.describeCluster(version, { includeAuthorizedOperations: true }))
        t.strictSame(
          [sorted(body.brokers, 'port'), body.clusterAuthorizedOperations > 0],
          [sorted(cluster.nodes, 'port'), true],
          `v${version}`,
        )
        if (version === 0) continue
        const controllerPorts = async () =>
          sorted((await controller.send(req.describeCluster(version, { endpointType: 'controller' }))).brokers, 'port')
        await becomes(t, controllerPorts, sorted(cluster.nodes, 'controllerPort'), 'the controllers')
      }
      for (const version of kafka.versionsOf(schemas.DescribeQuorum)) {
        const { topics } = await kafka.ok(req.describeQuorum(version))
        t.strictSame(sorted(topics[0].partitions[0].currentVoters, 'replicaId'), [1, 2, 3], `v${version}`)
      }
    })

    await t.test('describeLogDirs', async (t) => {
      const [partition] = [await placed([1]), await placed([1])]
      await kafka.write(partition.topic, ['x'.repeat(1000)])
      for (const version of kafka.versionsOf(schemas.DescribeLogDirs)) {
        const sizes = async (partitions) =>
          (await kafka.ok(req.describeLogDirs(version, partitions))).results[0].topics.flatMap((topic) =>
            sorted(topic.partitions, 'partitionSize'),
          )
        t.strictSame([await sizes([partition]), (await sizes('all')).sort()], [[1070n], [0n, 1070n]], `v${version}`)
      }
    })

    await t.test('alterPartitionReassignments and electLeaders', async (t) => {
      for (const version of kafka.versionsOf(schemas.AlterPartitionReassignments)) {
        const partition = await placed([1])
        await kafka.ok(req.alterPartitionReassignments(version, [{ ...partition, replicas: [2] }]))
        await becomes(t, () => stateOf(partition), { leaderId: 2, replicaNodes: [2] }, `moved at v${version}`)
        if (version === 0) continue
        const widen = req.alterPartitionReassignments(version, [{ ...partition, replicas: [2, 3] }], {
          allowReplicationFactorChange: false,
        })
        t.strictSame(await kafka.errorCodes(widen), [ErrorCode.INVALID_REPLICATION_FACTOR])
      }
      for (const version of kafka.versionsOf(schemas.ElectLeaders)) {
        const partition = await placed([1, 2])
        await kafka.ok(req.alterPartitionReassignments(versions, [{ ...partition, replicas: [2, 1] }]))
        await becomes(t, () => stateOf(partition), { leaderId: 1, replicaNodes: [2, 1] }, 'another is preferred')
        if (version >= 1)
          t.strictSame(await kafka.errorCodes(req.electLeaders(version, 'unclean', [partition])), [
            ErrorCode.ELECTION_NOT_NEEDED,
          ])
        await kafka.ok(req.electLeaders(version, 'preferred', version === 1 ? 'all' : [partition]))
        await becomes(t, () => stateOf(partition), { leaderId: 2, replicaNodes: [2, 1] }, `elected at v${version}`)
      }
    })

    if (kafka.release === NEWEST) await t.test('the send command', (t) => sendOnACluster(t, kafka))

    await t.test('updateFeatures', async (t) => {
      const name = kafka.release === NEWEST ? 'transaction.version' : 'metadata.version'
      const levelNow = async () => Versions.from(await kafka.routed(req.apiVersions(versions))).feature(name)
      const top = await levelNow()
      for (const version of kafka.versionsOf(schemas.UpdateFeatures)) {
        // A KRaft controller ignores the flag with which v0 allows a downgrade.
        const down = req.updateFeatures(Math.max(version, 1), [{ name, level: top - 1, upgradeType: 'safe_downgrade' }])
        t.strictSame(await kafka.read(rsp.featureUpdates, down), [{ name, error: null }])
        await becomes(t, levelNow, top - 1, 'lowered')
        await kafka.ok(req.updateFeatures(version, [{ name, level: top }]))
        if (version >= 1)
          await kafka.ok(
            req.updateFeatures(version, [{ name, level: top - 1, upgradeType: 'safe_downgrade' }], {
              validateOnly: true,
            }),
          )
        await becomes(t, levelNow, top, `raised at v${version}`)
        const impossible = req.updateFeatures(version, [{ name, level: 999 }])
        t.match(rsp.featureUpdates(impossible, await kafka.ask(impossible)), [
          { name, error: { errorName: 'INVALID_UPDATE_VERSION' } },
        ])
      }
    })

    const judge = new AdminJudge(t, kafka)
    await t.test("Java's Admin agrees with each reader", (t) => agreeWithAdmin(t, judge))

    await t.test('each builder goes through cluster.send', (t) => sendEveryBuilder(t, cluster))

    await t.test('with a broker down', async (t) => {
      const partition = await placed([1])
      await cluster.stopBroker(3, 'SIGTERM')
      // A move to a broker that is down stays under way.
      await kafka.ok(req.alterPartitionReassignments(versions, [{ ...partition, replicas: [3] }]))
      for (const version of kafka.versionsOf(schemas.ListPartitionReassignments)) {
        for (const partitions of ['all', [partition]]) {
          const { topics } = await kafka.ok(req.listPartitionReassignments(version, partitions))
          t.hasStrict(topics, [
            { name: partition.topic.name, partitions: [{ addingReplicas: [3], removingReplicas: [1] }] },
          ])
        }
      }
      await agreeOnAMove(t, judge, partition.topic)
      await kafka.ok(req.alterPartitionReassignments(versions, [{ ...partition, replicas: null }]))
      t.strictSame((await kafka.ok(req.listPartitionReassignments(versions, 'all'))).topics, [], 'cancelled')

      if (versions.pick(schemas.DescribeCluster) < 2) return
      const fenced = await eventually(async () => {
        const { brokers } = await kafka.ok(req.describeCluster(versions, { includeFencedBrokers: true }))
        return brokers.find(({ isFenced }) => isFenced).brokerId
      })
      t.equal(fenced, 3)
    })
  },
  {
    brokers: 3,
    listeners: ADMIN_CLUSTER.listeners,
    settings: {
      ...ADMIN_CLUSTER.settings,
      'offsets.topic.num.partitions': 3,
      'transaction.state.log.num.partitions': 3,
    },
  },
)
