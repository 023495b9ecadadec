import { req } from 'kafka-wire'
import {
  AlterConfigs,
  DescribeConfigs,
  Fetch,
  IncrementalAlterConfigs,
  ListConfigResources,
  ShareFetch,
} from 'kafka-wire/schemas'
import { BROKER_CONFIG_DEF, GROUP_CONFIG_DEF, TOPIC_CONFIG_DEF } from '../../../src/mock/configs/config-defs.js'
import { afterMetadata } from '../side.js'

const [TOPIC, BROKER, LOGGER, METRICS, GROUP] = [2, 4, 8, 16, 32]
const [SET, DELETE, APPEND, SUBTRACT] = [0, 1, 2, 3]

/** A wrong value of a broker's other settings could stop Kafka, or of these, starve it. */
const UNSAFE =
  /^(internal\.segment|segment\.index|log\.index\.size|index\.interval|log\.index\.interval|(log\.)?(flush|preallocate))/
const synonymsIn = (keys) => Object.values(keys).flatMap(({ synonyms = [] }) => synonyms)
const DEFINITIONS = { [TOPIC]: TOPIC_CONFIG_DEF, [GROUP]: GROUP_CONFIG_DEF, [BROKER]: BROKER_CONFIG_DEF }
const NAMES = {
  [TOPIC]: Object.keys(TOPIC_CONFIG_DEF),
  [GROUP]: Object.keys(GROUP_CONFIG_DEF),
  [BROKER]: [
    ...synonymsIn(TOPIC_CONFIG_DEF),
    ...synonymsIn(GROUP_CONFIG_DEF),
    ...['log.retention.hours', 'log.roll.hours', 'num.partitions', 'group.initial.rebalance.delay.ms', 'node.id'],
  ],
}

const ODD = [
  '',
  ' ',
  'x',
  '1.5',
  '-1',
  '-2',
  '-3',
  '0',
  '1',
  ' 7 ',
  '+8',
  '007',
  '1e3',
  'TRUE',
  '2147483648',
  '9223372036854775808',
]
const BY_RULE = {
  replicas: ['*', '0:1', '0:1, 1:1', '0', '*,0:1', '0:1,', ','],
  offsetReset: [
    'earliest',
    'latest',
    'none',
    'EARLIEST',
    'by_duration',
    'by_duration:PT1H',
    'by_duration:-PT1H',
    'by_duration:P1DT',
    'by_duration:p2dt1.5s',
  ],
  set: ['compact', 'delete', 'compact,delete', 'delete, compact', 'delete,delete', 'compact,', ''],
}

function valueOf(random, key) {
  if (!key || random.chance(0.15)) return random.pick(ODD)
  if (BY_RULE[key.rule]) return random.pick(BY_RULE[key.rule])
  if (key.oneOf) return random.pick(key.oneOf)
  if (key.type === 'boolean') return random.pick(['true', 'false'])
  if (key.type === 'double') return random.pick(['0', '.25', '1', '1.01', '0.0001', '5e-1', '0.5d'])
  if (key.type === 'string' || key.type === 'list') return random.pick(['sticky', 'dlq.a', '__a'])
  const usual = BigInt(key.default ?? 60_000)
  const edges = [key.min, key.max].flatMap((edge) => (edge === undefined ? [] : [edge - 1, edge, edge + 1]))
  return String(
    random.pick([usual, usual - 1n, usual + 1n, usual * 2n, usual * 3n, usual / 2n, 60_000, 60_001, ...edges]),
  )
}

function resourceOf(random, world) {
  const resourceType = random.pick([TOPIC, TOPIC, TOPIC, GROUP, GROUP, BROKER])
  const names = {
    [TOPIC]: [world.topic(random).name],
    [GROUP]: [world.name('g'), world.name('h')],
    [BROKER]: ['', '', '1', '1', '2'],
  }
  return { resourceType, resourceName: random.pick(names[resourceType]) }
}

function alteration(random, world) {
  const resources = random.list(random.pick([1, 1, 2]), () => {
    const resource = resourceOf(random, world)
    const names = NAMES[resource.resourceType].filter((name) => !UNSAFE.test(name))
    const lists = names.filter((name) => DEFINITIONS[resource.resourceType][name].type === 'list')
    const configs = random.list(random.pick([1, 1, 2, 3]), () => {
      const configOperation = random.pick([SET, SET, SET, SET, DELETE, APPEND, SUBTRACT])
      const name = random.pick(configOperation >= APPEND && random.chance(0.9) ? lists : names)
      return { name, configOperation, value: valueOf(random, DEFINITIONS[resource.resourceType][name]) }
    })
    // Among several wrong changes, Kafka reports the first in the order of a hash.
    if (random.chance(0.02)) return { ...resource, configs: [{ ...configs[0], configOperation: random.pick([-1, 4]) }] }
    return { ...resource, configs }
  })
  return { resources, validateOnly: random.chance(0.15) }
}

function settle(side, { body }) {
  if (body.resources.some(({ resourceType }) => resourceType === BROKER)) side.world.hasBrokerConfigs = true
  return afterMetadata(side)
}

function learn(world, { body }) {
  const names = body.resources.flatMap(({ configs }) => configs.map(({ name }) => name))
  world.mayRollSegments ||= names.some((name) => /segment\.(ms|bytes)$|^log\.roll\./.test(name))
}

const isUnserved = ({ resourceType }) => resourceType === LOGGER || resourceType === METRICS

export const area = {
  moves: [
    { api: IncrementalAlterConfigs, weight: 4, keeps: ['configOperation'], body: alteration, learn, settle },
    { api: AlterConfigs, body: alteration, learn, settle },
    {
      api: DescribeConfigs,
      weight: 3,
      body: (random, world) => ({
        resources: random.list(random.pick([1, 2, 3]), () => {
          const resource = resourceOf(random, world)
          const names = NAMES[resource.resourceType]
          return { ...resource, configurationKeys: random.chance(0.7) ? names : [random.pick(names), 'other'] }
        }),
        includeSynonyms: random.chance(0.7),
        includeDocumentation: random.chance(0.1),
      }),
    },
    {
      api: ListConfigResources,
      body: (random) => ({ resourceTypes: [TOPIC, BROKER, LOGGER, METRICS, GROUP].filter(() => random.chance(0.4)) }),
    },
  ],
  async cleanUp(side) {
    if (!side.world.hasBrokerConfigs) return
    // Kafka 4, which has no Fetch v0, keeps this setting as a default of the cluster.
    const configs = side.versions.range(Fetch).min > 0 ? { 'min.insync.replicas': '1' } : 'defaults'
    const resources = [
      { type: 'broker', name: '', configs },
      { type: 'broker', name: '1', configs: 'defaults' },
    ]
    await side.ok(req.alterConfigs(2, resources))
    await afterMetadata(side)
  },
  overlooked: [
    {
      text: 'A Fetch or ShareFetch does not stop at the end of a segment.',
      apis: [Fetch, ShareFetch],
      skips: (_, world) => world.mayRollSegments,
    },
    {
      text: 'An AlterConfigs that names a resource twice gets an error, as does an unauthorized DescribeUserScramCredentials for all users. Kafka never answers them.',
      apis: [AlterConfigs],
      skips: ({ body: { resources } }) =>
        new Set(resources.map((each) => `${each.resourceType} ${each.resourceName}`)).size < resources.length,
    },
    {
      text: "DescribeConfigs documents only a setting's type and default. There are no settings for loggers or client metrics.",
      apis: [DescribeConfigs, AlterConfigs, IncrementalAlterConfigs, ListConfigResources],
      skips: ({ body }) => body.resources?.some(isUnserved),
      apply(body) {
        if (body.configResources) body.configResources = body.configResources.filter((each) => !isUnserved(each))
        for (const entry of body.results?.flatMap(({ configs }) => configs) ?? []) entry.documentation = null
      },
    },
    {
      // The judge has ports, folders and timeouts of its own.
      apis: [DescribeConfigs],
      apply({ results }) {
        for (const result of results.filter(
          ({ resourceType, resourceName }) => resourceType === BROKER && resourceName,
        ))
          result.configs = result.configs.filter(({ name }) => NAMES[BROKER].includes(name))
      },
    },
  ],
}
