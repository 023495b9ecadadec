import { createRequire } from 'node:module'
import { resolve } from 'node:path'
import { decodeBatches } from 'kafka-wire'
import type { Workload } from '../workloads.js'

/** `run` is timed. `output` turns its last result into what the runner checks. */
export interface Job<Result = unknown> {
  run(): Result | Promise<Result>
  output(result: Result): Uint8Array
}

/** Undefined where the library cannot do the work. */
export type Contender = (work: Workload, input: Buffer) => Job | undefined

export function job<Result>(run: Job<Result>['run'], output: Job<Result>['output']): Job {
  return { run, output }
}

export const asIs = (bytes: Uint8Array): Uint8Array => bytes

export function joinValues(records: { value: Uint8Array | string | null }[]): Uint8Array {
  return Buffer.concat(records.map(({ value }) => Buffer.from(value!)))
}

export function joinLeaders({
  topics,
}: {
  topics: { name: string | null; partitions: { leaderId: number }[] }[]
}): Uint8Array {
  return Buffer.from(
    topics.flatMap(({ name, partitions }) => partitions.map(({ leaderId }) => `${name}${leaderId}`)).join(''),
  )
}

export interface PlainRecord {
  key: Buffer | string
  value: Buffer | string
  headers: [key: string, value: string][]
  timestamp: number
}

/** Each key and value is a buffer or string of its own, as an application's would be. */
export function recordsToWrite(input: Uint8Array, asText: boolean): PlainRecord[] {
  const own = (bytes: Uint8Array | null): Buffer | string =>
    asText ? Buffer.from(bytes!).toString() : Buffer.from(bytes!)
  return decodeBatches(input).batches[0].records.map(({ key, value, headers, timestamp }) => ({
    key: own(key),
    value: own(value),
    headers: headers.map((header) => [header.key, Buffer.from(header.value!).toString()]),
    timestamp: Number(timestamp),
  }))
}

/** The peers export no codec of their own, so their files are loaded by path. */
export const peerFile = (path: string): ReturnType<NodeJS.Require> =>
  createRequire(import.meta.url)(resolve('bench/peers/node_modules', path))
