// Flags and arguments that several commands have.

import { InvalidArgumentError, Option } from 'commander'
import type { Api } from '../codec/api.js'
import { nearest, quote } from '../codec/describe.js'
import { apiByKey, apis } from '../schemas/codecs/api-table.js'
import { UsageError } from './usage-error.js'

export interface BrokerFlags {
  bootstrapServer?: string
  commandConfig?: string
}

export interface OutputFlags {
  json?: boolean
  secrets?: boolean
}

export const brokerFlag = (): Option =>
  new Option('-b, --bootstrap-server <host:port>', 'the broker, or several with commas between')
export const configFlag = (): Option =>
  new Option('--command-config <file>', "the file of settings that Kafka's own tools or kcat take")
export const jsonFlag = (): Option => new Option('--json', 'one line of JSON for each result')
export const secretsFlag = (): Option => new Option('--secrets', 'show passwords, SASL bytes and sensitive settings')
export const versionFlag = (description: string): Option =>
  new Option('--api-version <n>', description).argParser(integer(0, 0x7fff))

export function integer(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^-?\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text)
    throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`)
  }
}

export function findApi(typed: string): Api {
  const squeezed = typed
    .replace(/[\s_-]/g, '')
    .replace(/(request|response)$/i, '')
    .toLowerCase()
  const api = /^\d+$/.test(typed) ? apiByKey(Number(typed)) : apis.find(({ name }) => name.toLowerCase() === squeezed)
  if (api !== undefined) return api
  const meant = nearest(
    squeezed,
    apis.map(({ name }) => name),
  )
  throw new UsageError(
    `no API is called ${quote(typed)}; ${meant ? `did you mean ${meant}?` : '`kafka-wire describe` lists them'}`,
  )
}

export function checkVersion(api: Api, version: number | undefined): number {
  const range = `${api.name} has versions ${api.minVersion} to ${api.maxVersion}`
  if (version === undefined) throw new UsageError(`give --api-version: ${range}`)
  if (version < api.minVersion || version > api.maxVersion) throw new UsageError(`${range}, and not ${version}`)
  return version
}

/** For a flag that may be repeated. */
export const repeatable =
  <Value>(parse: (text: string) => Value) =>
  (text: string, earlier: Value[] = []): Value[] => [...earlier, parse(text)]
