// The builders that change a cluster's nodes and disks, each through `cluster.send`.

import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { ErrorCode, req, rsp } from 'kafka-wire'
import * as schemas from 'kafka-wire/schemas'
import { BareSocket } from '../../examples/bare-socket.js'
import { becomes, eventually } from '../support/eventually.js'
import { onEachRelease } from '../support/live-kafka.js'

onEachRelease(
  'two nodes with a dynamic quorum',
  async (t, kafka) => {
    const { versions, cluster, router } = kafka
    const brokerIds = async (options) =>
      (await kafka.ok(req.describeCluster(versions, options))).brokers.map(({ brokerId }) => brokerId).sort()
    await becomes(t, brokerIds, [1, 2], 'both are up')

    await t.test('it advertises no API that we do not know', async (t) => {
      const { apiKeys } = await kafka.ok(req.apiVersions(versions))
      const known = new Set(schemas.apis.map(({ key }) => key))
      t.strictSame(
        apiKeys.filter(({ apiKey }) => !known.has(apiKey)),
        [],
      )
    })

    await t.test('alterReplicaLogDirs', async (t) => {
      const topic = await kafka.topic(-1, {
        assignments: [
          [1, 2],
          [1, 2],
        ],
      })
      await kafka.write(topic, ['kept'])
      const [first, second] = [1, 2].map((nodeId) => ['', '-b'].map((end) => cluster.dataFolder(nodeId) + end))
      const placesIn = (folders) =>
        [0, 1].map((partition) => folders.find((folder) => existsSync(join(folder, `${topic.name}-${partition}`))))
      await becomes(t, () => placesIn(second).includes(undefined), false, 'the follower has its replicas')
      const untouched = placesIn(first)
      for (const version of kafka.versionsOf(schemas.AlterReplicaLogDirs)) {
        const other = (present) => second.find((folder) => folder !== present)
        const swapped = placesIn(second).map(other)
        // A broker goes on listing a moved replica's copy for a moment.
        const replicas = await eventually(async () => {
          const { request, body } = await router.send(req.describeLogDirs(versions, 'all'))
          const own = rsp.logDirs(request, body).flatMap(({ nodeId, partitions }) => (nodeId === 2 ? partitions : []))
          assert.deepEqual(
            own.map(({ isFuture }) => isFuture),
            [false, false],
          )
          return own
        })
        await kafka.routed(
          req.alterReplicaLogDirs(
            version,
            replicas.map((replica) => ({ ...replica, logDir: other(replica.logDir) })),
          ),
        )
        await becomes(t, () => placesIn(second), swapped, `v${version}`)
      }
      t.strictSame([placesIn(first), await kafka.values(topic)], [untouched, ['kept']])

      const later = { topic: await kafka.topic(-1, { assignments: [[1]] }), partition: 0 }
      const early = req.alterReplicaLogDirs(versions, [{ ...later, logDir: second[1] }])
      async function refusal() {
        const { body } = await router.send(early, { nodeId: 2 })
        return rsp.errors(early, body).map(({ error }) => error.errorName)
      }
      await becomes(t, refusal, ['REPLICA_NOT_AVAILABLE'], 'a replica that is yet to come')
      await kafka.routed(req.alterPartitionReassignments(versions, [{ ...later, replicas: [1, 2] }]))
      await becomes(t, () => existsSync(join(second[1], `${later.topic.name}-0`)), true, 'goes to that folder')
    })

    await t.test('addRaftVoter and removeRaftVoter', async (t) => {
      const quorum = () => kafka.read(rsp.quorum, req.describeQuorum(versions))
      const voterIds = async () => (await quorum()).voters.map(({ nodeId }) => nodeId).sort()
      const { clusterId } = await kafka.ok(req.describeCluster(versions))
      const { host, controllerPort: port } = cluster.nodes[1]
      const observer = (await quorum()).observers.find(({ nodeId }) => nodeId === 2)
      const voter = { ...observer, listeners: [{ name: 'CONTROLLER', host, port }] }
      t.strictSame(kafka.versionsOf(schemas.RemoveRaftVoter), [0])
      for (const version of kafka.versionsOf(schemas.AddRaftVoter)) {
        const options = version === 0 ? {} : { clusterId }
        await kafka.routed(req.addRaftVoter(version, voter, options))
        await becomes(t, voterIds, [1, 2], `added at v${version}`)
        t.strictSame(
          await kafka.errorCodes(req.addRaftVoter(version, voter)),
          [ErrorCode.DUPLICATE_VOTER],
          'so a repeat is not safe',
        )
        t.strictSame(await kafka.errorCodes(req.removeRaftVoter(0, voter, { clusterId: 'another' })), [
          ErrorCode.INCONSISTENT_CLUSTER_ID,
        ])
        const listed = (await quorum()).voters.find(({ nodeId }) => nodeId === 2)
        await kafka.routed(req.removeRaftVoter(0, listed, options))
        await becomes(t, voterIds, [1], 'removed')
      }
    })

    await t.test('unregisterBroker and unregisterController', async (t) => {
      await cluster.stopBroker(2, 'SIGKILL')
      await becomes(t, brokerIds, [1], 'it is fenced')
      // Only a registered broker can be given a replica.
      const onBoth = req.createTopics(versions, [{ name: 'both', assignments: [[1, 2]] }], { validateOnly: true })
      t.strictSame([await kafka.errorCodes(onBoth), kafka.versionsOf(schemas.UnregisterBroker)], [[], [0]])
      await kafka.routed(req.unregisterBroker(0, 2))
      t.strictSame(await kafka.errorCodes(onBoth), [ErrorCode.INVALID_REPLICA_ASSIGNMENT])

      if (versions.range(schemas.UnregisterController) === undefined) return
      const controller = await BareSocket.open({ host: cluster.nodes[0].host, port: cluster.nodes[0].controllerPort })
      t.teardown(() => controller.close())
      const describe = req.describeCluster(versions, { endpointType: 'controller' })
      const controllerIds = async () => (await controller.send(describe)).brokers.map(({ brokerId }) => brokerId).sort()
      t.strictSame([await controllerIds(), kafka.versionsOf(schemas.UnregisterController)], [[1, 2], [0]])
      await kafka.routed(req.unregisterController(0, 2))
      await becomes(t, controllerIds, [1], 'the controller is forgotten')
    })
  },
  { brokers: 2, hasDynamicQuorum: true, hasTwoLogFolders: true },
)
