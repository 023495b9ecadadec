import { ApiVersions, DescribeCluster, DescribeQuorum, FindCoordinator, UpdateFeatures } from 'kafka-wire/schemas'

const LABELS = ['a', 'a-1.b', 'a', '', 'a b', 'a_b', '(a)', '-a', 'a.']

export const area = {
  mock: { configs: { 'offsets.topic.num.partitions': 1, 'transaction.state.log.num.partitions': 1 } },
  moves: [
    {
      api: UpdateFeatures,
      keeps: ['timeoutMs', 'validateOnly'],
      // A new level would reach into the next script, and version 0 cannot only validate.
      body: (random, _, version) => ({
        timeoutMs: 30_000,
        validateOnly: true,
        featureUpdates: random.list(random.pick([1, 1, 2]), () => ({
          feature: version === 0 ? 'other' : random.pick(['group.version', 'transaction.version', 'other']),
          maxVersionLevel: random.pick([-1, 0, 1, 1, 2, 3]),
          upgradeType: random.pick([0, 1, 1, 2, 2, 3]),
        })),
      }),
    },
    {
      api: DescribeQuorum,
      body: (random) => ({
        topics: [
          {
            topicName: random.chance(0.8) ? '__cluster_metadata' : 'other',
            partitions: [{ partitionIndex: random.pick([0, 0, 0, 1]) }],
          },
        ],
      }),
    },
    {
      api: ApiVersions,
      body: (random, world) => ({
        clientSoftwareName: random.pick(LABELS),
        clientSoftwareVersion: random.pick(LABELS),
        ...(random.chance(0.5) && {
          clusterId: world.notes('cluster').get('id') ?? 'another',
          nodeId: random.pick([1, 1, 2]),
        }),
      }),
    },
    {
      api: DescribeCluster,
      body: (random) => ({
        includeClusterAuthorizedOperations: random.chance(0.5),
        includeFencedBrokers: random.chance(0.5),
      }),
      learn: (world, _, { clusterId }) => world.notes('cluster').set('id', clusterId),
    },
    {
      api: FindCoordinator,
      body(random, world) {
        const keys = random.list(1 + random.below(2), () =>
          random.pick([world.name('g'), world.name('h'), `${world.name('g')}:${world.topic(random).id}:0`]),
        )
        return { keyType: random.below(3), key: keys[0], coordinatorKeys: keys }
      },
    },
  ],
  overlooked: [
    {
      text: 'The mock has no metadata log, so DescribeQuorum reports different offsets and epochs.',
      apis: [DescribeQuorum],
      apply({ topics }) {
        for (const partition of topics.flatMap(({ partitions }) => partitions)) {
          Object.assign(partition, {
            leaderEpoch: partition.leaderEpoch > 0,
            highWatermark: partition.highWatermark > 0n,
          })
          for (const voter of partition.currentVoters) voter.logEndOffset = voter.logEndOffset > 0n
        }
      },
    },
    {
      text: 'The mock advertises only the APIs, versions and features that it serves.',
      apis: [ApiVersions],
      apply: (body) =>
        Object.assign(body, {
          apiKeys: body.apiKeys.length > 0,
          supportedFeatures: 0,
          finalizedFeatures: 0,
          finalizedFeaturesEpoch: 0,
        }),
    },
    {
      // A key of a share partition has a topic id in it.
      apis: [FindCoordinator],
      apply: ({ coordinators }) =>
        coordinators.forEach((each) => (each.key = each.key.replace(/:[\w-]{22}:/, ':<id>:'))),
    },
  ],
}
