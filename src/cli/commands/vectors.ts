import { Command } from 'commander'
import type { Api } from '../../codec/api.js'
import { apis } from '../../schemas/codecs/api-table.js'
import { vectorsOf } from '../../testing/vectors.js'
import { checkVersion, findApi, integer, versionFlag } from '../arguments.js'
import { write } from '../stdio.js'
import { UsageError } from '../usage-error.js'

interface Flags {
  apiVersion?: number
  seed: number
  random: number
  malformed?: boolean
}

const HELP = `
Each line is a JSON object in ASCII, with a unique name, api, apiKey, version, direction,
headerVersion, valid, and the frame with its size in base64. A valid line also has the
frame's header and body, and the bodyOffset at which the body starts. Fields have the names
of Kafka's schemas with a small first letter. An int64 or a float64 is a decimal string,
bytes and records are base64, and a uuid is base64url with no padding.

Example:
  kafka-wire vectors metadata fetch > vectors.jsonl`

function versionsOf(api: Api, only: number | undefined): number[] {
  if (only !== undefined) return [checkVersion(api, only)]
  return Array.from({ length: api.maxVersion - api.minVersion + 1 }, (_, index) => api.minVersion + index)
}

/** So that the file reads the same in whatever encoding a program opens it. */
const inAscii = (json: string): string =>
  json.replace(/[\x7f-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)

export const vectors = new Command('vectors')
  .argument('[apis...]', 'names in any case, or keys; by default all')
  .addOption(versionFlag('only this version of the APIs that are named'))
  .option('--seed <n>', 'another seed gives other values for the same cases', integer(0, 0x7fffffff), 1)
  .option('--random <n>', 'how many random bodies to add for each message and version', integer(0, 0x7fffffff), 3)
  .option('--malformed', 'add frames that violate the protocol, and say which of them Java reads')
  .addHelpText('after', HELP)
  .action((names: string[], { apiVersion, seed, random, malformed = false }: Flags) => {
    if (apiVersion !== undefined && names.length === 0) throw new UsageError('with --api-version, name an API')
    const chosen: readonly Api[] = names.length === 0 ? apis : [...new Set(names.map(findApi))]
    const pairs = chosen.flatMap((api) => versionsOf(api, apiVersion).map((version) => ({ api, version })))
    const options = { seed, randomCount: random, withMalformed: malformed }
    for (const { api, version } of pairs)
      for (const direction of ['request', 'response'] as const)
        for (const line of vectorsOf(api, version, direction, options)) write(`${inAscii(JSON.stringify(line))}\n`)
  })
