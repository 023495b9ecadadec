// The settings of topics.

import { CONFIG_OPERATIONS, CONFIG_RESOURCE_TYPES, CONFIG_SOURCES, CONFIG_TYPES } from '../../facts/enums.js'
import { AlterConfigs } from '../../schemas/codecs/AlterConfigs.js'
import { DescribeConfigs } from '../../schemas/codecs/DescribeConfigs.js'
import { IncrementalAlterConfigs } from '../../schemas/codecs/IncrementalAlterConfigs.js'
import { ErrorCode } from '../../schemas/errors.js'
import { checksOf, type Check } from '../check.js'
import { SOME_TEXT, including, partly } from '../expected.js'
import { newTopic } from '../fixtures/topics.js'
import type { ProbeClient } from '../probe-client.js'
import type { OwnTopic } from '../probed-cluster.js'
import { ask } from '../question.js'
import { expectSame, settingsIn } from '../verdicts.js'

type AlterApi = typeof AlterConfigs | typeof IncrementalAlterConfigs
type Change = { name: string; value: string | null; configOperation?: number }

const RETENTION = { 'retention.ms': '123456789' }
const POLICY = { 'cleanup.policy': 'compact' }
const BOTH = { ...RETENTION, ...POLICY }
const KEYS = Object.keys(BOTH)

const resourceOf = (resourceName: string): { resourceType: number; resourceName: string } => ({
  resourceType: CONFIG_RESOURCE_TYPES.topic,
  resourceName,
})
const changesOf = (configs: Record<string, string>): Change[] =>
  Object.entries(configs).map(([name, value]) => ({ name, value }))
const configured = (checking: ProbeClient): Promise<OwnTopic> =>
  checking.shared('configured', (client) => newTopic(client, 1, BOTH))

/** Expects the settings that checks change to be just these on the topic itself. */
function expectOverrides(client: ProbeClient, name: string, expected: Record<string, string>): Promise<void> {
  const resources = [{ ...resourceOf(name), configurationKeys: KEYS }]
  return client.eventually(async () => {
    const { results } = await client.setUp('DescribeConfigs', () => ask(client, DescribeConfigs, { resources }).ok())
    const own = results[0]?.configs.filter(({ configSource, isDefault }) =>
      client.versionOf(DescribeConfigs) === 0 ? !isDefault : configSource === CONFIG_SOURCES.topic,
    )
    expectSame("the topic's own settings", settingsIn(own ?? []), expected)
  })
}

function alter(
  client: ProbeClient,
  api: AlterApi,
  names: readonly string[],
  configs: Change[],
  validateOnly = false,
): Promise<unknown> {
  const resources = names.map((name) => ({ ...resourceOf(name), configs }))
  return ask(client, api, { resources, validateOnly }).expect({ responses: names.map(resourceOf) })
}

function checksOfAltering(api: AlterApi): Check[] {
  return checksOf(api, [
    {
      async run(client) {
        const { name } = await newTopic(client)
        await alter(client, api, [name], changesOf(RETENTION))
        await expectOverrides(client, name, RETENTION)
      },
    },
    {
      name: 'several settings of several topics change',
      async run(client) {
        const names = [(await newTopic(client)).name, (await newTopic(client)).name]
        await alter(client, api, names, changesOf(BOTH))
        for (const name of names) await expectOverrides(client, name, BOTH)
      },
    },
    {
      name: 'validateOnly and a bad value change nothing',
      async run(client) {
        const [{ name }, later] = [await newTopic(client), await newTopic(client)]
        await alter(client, api, [name], changesOf(POLICY), true)
        const resources = [{ ...resourceOf(name), configs: changesOf({ ...POLICY, 'retention.ms': 'soon' }) }]
        await ask(client, api, { resources }).refused('INVALID_CONFIG')
        // Changes become visible in order, so after this one the others would be too.
        await alter(client, api, [later.name], changesOf(RETENTION))
        await expectOverrides(client, later.name, RETENTION)
        await expectOverrides(client, name, {})
      },
    },
  ])
}

export const CONFIG_CHECKS: Check[] = [
  {
    api: DescribeConfigs,
    run: async (client) => expectOverrides(client, (await configured(client)).name, BOTH),
  },
  {
    api: DescribeConfigs,
    name: 'keys choose the settings, and an unknown topic fails alone',
    everyVersion: true,
    async run(client) {
      const [{ name }, unknown] = [await configured(client), client.cluster.newName()]
      const resources = [name, unknown].map((topic) => ({ ...resourceOf(topic), configurationKeys: KEYS }))
      const configSource = CONFIG_SOURCES.topic
      const configs = [
        { name: 'retention.ms', value: RETENTION['retention.ms'], configType: CONFIG_TYPES.long, configSource },
        { name: 'cleanup.policy', value: 'compact', configType: CONFIG_TYPES.list, configSource },
      ]
      await ask(client, DescribeConfigs, { resources }).expect({
        results: [
          { ...resourceOf(name), configs },
          { ...resourceOf(unknown), errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION },
        ],
      })
    },
  },
  {
    api: DescribeConfigs,
    name: 'null keys ask for the defaults too',
    async run(client) {
      const resource = resourceOf((await configured(client)).name)
      const configs = ['retention.ms', 'segment.bytes', 'max.message.bytes'].map((name) =>
        partly({ name, value: SOME_TEXT }),
      )
      await ask(client, DescribeConfigs, { resources: [{ ...resource, configurationKeys: null }] }).expect({
        results: [{ ...resource, configs: including(...configs) }],
      })
    },
  },
  {
    api: DescribeConfigs,
    name: 'synonyms and documentation come when asked for',
    min: 1,
    async run(client) {
      const resource = resourceOf((await configured(client)).name)
      const synonyms = including(
        { name: 'cleanup.policy', value: 'compact', source: CONFIG_SOURCES.topic },
        { name: 'log.cleanup.policy', value: 'delete', source: CONFIG_SOURCES.default },
      )
      const resources = [{ ...resource, configurationKeys: ['cleanup.policy'] }]
      await ask(client, DescribeConfigs, { resources, includeSynonyms: true, includeDocumentation: true }).expect({
        results: [{ ...resource, configs: [partly({ synonyms, documentation: SOME_TEXT })] }],
      })
    },
  },
  ...checksOfAltering(AlterConfigs),
  {
    api: AlterConfigs,
    name: 'settings that are left out go back to their defaults',
    async run(client) {
      const { name } = await newTopic(client, 1, POLICY)
      await alter(client, AlterConfigs, [name], changesOf(RETENTION))
      await expectOverrides(client, name, RETENTION)
    },
  },
  ...checksOfAltering(IncrementalAlterConfigs),
  {
    api: IncrementalAlterConfigs,
    name: 'append, subtract and delete change only their setting',
    async run(client) {
      const { name } = await newTopic(client, 1, BOTH)
      for (const [operation, value, after] of [
        ['append', 'delete', { 'cleanup.policy': 'compact,delete' }],
        ['subtract', 'compact', { 'cleanup.policy': 'delete' }],
        ['delete', null, {}],
      ] as const) {
        const change = { name: 'cleanup.policy', value, configOperation: CONFIG_OPERATIONS[operation] }
        await alter(client, IncrementalAlterConfigs, [name], [change])
        await expectOverrides(client, name, { ...RETENTION, ...after })
      }
    },
  },
]
