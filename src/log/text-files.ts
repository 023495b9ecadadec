// Checkpoints, and the other small files of a data folder. What would stop a broker from loading one is damage.

import { quote } from '../codec/describe.js'
import { parseProperties } from '../config/settings/properties.js'
import { DamageError, readWhole } from './file.js'
import { CLEAN_SHUTDOWN, type TextKind } from './layout.js'

const MAX_TEXT_MEBIBYTES = 16
const MAX_JSON_DEPTH = 16
const UUID = /^[\w-]{22}$/

export type EpochEntry = { leaderEpoch: number; startOffset: bigint }
export type PartitionOffset = { topic: string; partition: number; offset: bigint }

export const readText = (path: string): Uint8Array => readWhole(path, MAX_TEXT_MEBIBYTES)

function textOf(bytes: Uint8Array): string {
  const text = new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes)
  if (text.startsWith('\ufeff')) throw new DamageError('it starts with a byte-order mark, which Kafka cannot read')
  if (text.includes('\0')) throw new DamageError('it has zero bytes, as after a crash or when it is saved as UTF-16')
  return text
}

const linesOf = (bytes: Uint8Array): string[] =>
  textOf(bytes)
    .replace(/(\r\n?|\n)$/, '')
    .split(/\r\n?|\n/)

function badLine(lines: string[], index: number, expected: string): DamageError {
  const line = lines[index]
  const found = line === undefined ? 'is missing' : line === '' ? 'is blank' : `is ${quote(line)}`
  return new DamageError(`line ${index + 1} ${found}, where Kafka expects ${expected}`)
}

/** A version, a count, and that many lines. */
function checkpointOf(bytes: Uint8Array, pattern: RegExp, expected: string): string[][] {
  // A broker creates the file before it has anything to say.
  if (bytes.length === 0) return []
  const lines = linesOf(bytes)
  if (lines[0] !== '0') throw badLine(lines, 0, 'the version 0')
  if (!/^\d{1,10}$/.test(lines[1] ?? '')) throw badLine(lines, 1, 'the number of entries')
  const rows = lines.slice(2).map((line, index) => {
    const match = pattern.exec(line)
    if (match === null) throw badLine(lines, index + 2, expected)
    return match.slice(1)
  })
  if (rows.length !== Number(lines[1])) throw new DamageError(`it says ${lines[1]} entries, and has ${rows.length}`)
  return rows
}

export const parseLeaderEpochs = (bytes: Uint8Array): EpochEntry[] =>
  checkpointOf(bytes, /^(\d{1,10})[ \t]+(\d{1,19})[ \t]*$/, 'an epoch and an offset').map(([epoch, offset]) => ({
    leaderEpoch: Number(epoch),
    startOffset: BigInt(offset),
  }))

export const parseOffsets = (bytes: Uint8Array): PartitionOffset[] =>
  checkpointOf(bytes, /^([\w.-]+)[ \t]+(\d{1,10})[ \t]+(-?\d{1,19})[ \t]*$/, 'a topic, a partition and an offset').map(
    ([topic, partition, offset]) => ({ topic, partition: Number(partition), offset: BigInt(offset) }),
  )

function parsePartitionMetadata(bytes: Uint8Array): object {
  const lines = linesOf(bytes)
  if (!/^version:[ \t]+0$/.test(lines[0])) throw badLine(lines, 0, "'version: 0'")
  const topicId = /^topic_id:[ \t]+(.*)$/.exec(lines[1] ?? '')?.[1] ?? ''
  if (!UUID.test(topicId)) throw badLine(lines, 1, "'topic_id: ' and an id")
  return { version: 0, topicId }
}

function parseMetaProperties(bytes: Uint8Array): object {
  let properties: Map<string, string>
  try {
    properties = parseProperties(textOf(bytes))
  } catch (error) {
    throw new DamageError((error as Error).message)
  }
  const check = (key: string, pattern: RegExp, isRequired: boolean): void => {
    const value = properties.get(key)
    if (value === undefined ? isRequired : !pattern.test(value))
      throw new DamageError(value === undefined ? `it has no ${key}` : `its ${key} cannot be ${quote(value)}`)
  }
  // Version 0 is from the time of ZooKeeper, and needs no key.
  const isKraft = properties.get('version') === '1'
  check('version', /^[01]$/, properties.has('node.id') || properties.size === 0)
  check(isKraft ? 'node.id' : 'broker.id', /^-?\d{1,10}$/, isKraft)
  check('cluster.id', /./, isKraft)
  check('directory.id', UUID, false)
  return Object.fromEntries(properties)
}

function depthExceeds(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false
  return depth === 0 || Object.values(value).some((inner) => depthExceeds(inner, depth - 1))
}

function parseJson(bytes: Uint8Array, numbers: string[]): object {
  const text = textOf(bytes)
  let value: Record<string, unknown> | null
  try {
    value = JSON.parse(text) as typeof value
  } catch {
    throw new DamageError(text === '' ? 'it is empty' : 'it is not JSON')
  }
  const missing = numbers.find((key) => !Number.isInteger(value?.[key]))
  if (missing !== undefined) throw new DamageError(`it has no number called ${missing}`)
  if (depthExceeds(value, MAX_JSON_DEPTH)) throw new DamageError('its JSON is nested too deeply')
  return value!
}

export function entriesOfText(kind: TextKind, bytes: Uint8Array): object[] {
  switch (kind) {
    case 'leader-epoch-checkpoint':
      return parseLeaderEpochs(bytes)
    case 'partition.metadata':
      return [parsePartitionMetadata(bytes)]
    case 'meta.properties':
      return [parseMetaProperties(bytes)]
    case 'quorum-state':
      return [parseJson(bytes, ['data_version', 'leaderId', 'leaderEpoch', 'votedId'])]
    case CLEAN_SHUTDOWN:
      // It was empty before Kafka 3.7.
      return bytes.length === 0 ? [] : [parseJson(bytes, ['version'])]
    default:
      return parseOffsets(bytes)
  }
}
