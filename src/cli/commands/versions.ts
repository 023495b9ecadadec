import { Command } from 'commander'
import { printable } from '../../codec/describe.js'
import { apiVersions } from '../../req/handshake.js'
import { check } from '../../rsp/errors.js'
import type { ApiVersionsResponse } from '../../schemas/codecs/ApiVersions.js'
import { apiByKey } from '../../schemas/codecs/api-table.js'
import { RELEASES } from '../../schemas/releases.js'
import { brokerFlag, configFlag, jsonFlag, type BrokerFlags, type OutputFlags } from '../arguments.js'
import { color, print, printJson, printTable } from '../output.js'
import { withBroker } from '../with-broker.js'

/** A broker leaves out APIs that it has turned off, so only those that it lists are compared. */
function likelyReleases({ apiKeys }: ApiVersionsResponse): { releases: string[]; differences: number } {
  const scored = Object.entries(RELEASES).map(([release, ranges]) => ({
    release,
    differences: apiKeys.filter(({ apiKey, maxVersion }) => ranges[apiKey]?.[1] !== maxVersion).length,
  }))
  const fewest = Math.min(...scored.map(({ differences }) => differences))
  return {
    releases: scored.filter(({ differences }) => differences === fewest).map(({ release }) => release),
    differences: fewest,
  }
}

function show(body: ApiVersionsResponse, { json }: OutputFlags): void {
  const apis = body.apiKeys
    .toSorted((a, b) => a.apiKey - b.apiKey)
    .map(({ apiKey: key, minVersion, maxVersion }) => {
      const api = apiByKey(key)
      return {
        key,
        name: api?.name ?? null,
        broker: [minVersion, maxVersion],
        ours: api ? [api.minVersion, api.maxVersion] : null,
      }
    })
  const features = [...new Set([...body.supportedFeatures, ...body.finalizedFeatures].map(({ name }) => name))]
    .sort()
    .map((name) => {
      const supported = body.supportedFeatures.find((feature) => feature.name === name)
      const level = body.finalizedFeatures.find((feature) => feature.name === name)?.maxVersionLevel ?? 0
      return { name, level, supported: supported ? [supported.minVersion, supported.maxVersion] : null }
    })
  const { releases, differences } = likelyReleases(body)
  if (json) return printJson({ likelyReleases: releases, differences, apis, features }, true)

  const range = (versions: number[] | null): string => versions?.join('-') ?? color.yellow('none')
  printTable(
    ['Key', 'API', 'Broker', 'kafka-wire'],
    apis.map(({ key, name, broker, ours }) => [
      String(key),
      name ?? 'unknown',
      ours && broker[1] > ours[1] ? color.yellow(range(broker)) : range(broker),
      range(ours),
    ]),
  )
  if (features.length > 0) {
    print('')
    printTable(
      ['Feature', 'Level', 'Supported'],
      features.map(({ name, level, supported }) => [printable(name), String(level), range(supported)]),
    )
  }
  print(
    `\nLikely release: ${color.bold(releases.join(' or '))}${differences === 0 ? '' : `, though ${differences} of its APIs differ`}`,
  )
}

export const versions = new Command('versions')
  .addOption(brokerFlag())
  .addOption(configFlag())
  .addOption(jsonFlag())
  .addHelpText('after', '\nExample:\n  kafka-wire versions -b 127.0.0.1:9092')
  .action((flags: BrokerFlags & OutputFlags) =>
    withBroker(flags, async (driver) => {
      const request = apiVersions(driver.versions)
      show(check(request, await driver.request(request)), flags)
    }),
  )
