// Compares Kafka's answer with the mock's as a replay does, without what only these scripts overlook.

import { DescribeLogDirs } from 'kafka-wire/schemas'
import { compareAnswers } from '../../src/replay/compare.js'
import { hex } from '../support/bytes.js'
import { overlookedFor } from './overlooked.js'
import { ANY_PREFIX, UNKNOWN_ID } from './world.js'

const RANDOM_UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/

export const show = (value) =>
  JSON.stringify(value, (_, each) =>
    typeof each === 'bigint' ? `${each}` : each instanceof Uint8Array ? hex(each) : each,
  )

/** Whether a script made the id up. Kafka makes the member ids of the newer protocols as it makes topic ids. */
function isClientsOwn(kind, id) {
  if (kind === 'member') return !RANDOM_UUID.test(id) && !/^[\w-]{22}$/.test(id)
  return kind === 'producer' ? id >= 2 ** 40 : id === UNKNOWN_ID
}

/** Both sides have these from the start of a script, but only Kafka writes to them. */
const COORDINATOR_TOPICS = '__consumer_offsets __transaction_state'

/** Kafka lists what earlier scripts made too, which may be an internal topic. */
function isForeign(item, world, asked) {
  const isOther = (text) =>
    (ANY_PREFIX.test(text) && !text.includes(world.prefix)) || (text.startsWith('__') && !asked.includes(text))
  return (
    typeof item === 'object' &&
    Object.entries(item).some(([key, value]) => typeof value === 'string' && !/message$/i.test(key) && isOther(value))
  )
}

export function normalForm(request, body, world) {
  const copy = structuredClone(body)
  for (const { apply } of overlookedFor(request.api)) apply?.(copy, request)
  const asked = show(request.body) + (request.api === DescribeLogDirs ? '' : COORDINATOR_TOPICS)

  function walk(value) {
    if (Array.isArray(value)) return value.filter((item) => !isForeign(item, world, asked)).map(walk)
    if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value
    const fields = Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, walk(inner)]))
    // The words of an error are overlooked, but a client can tell a null message from an empty one.
    return value.errorCode === 0 && 'errorMessage' in value ? { ...fields, successMessage: value.errorMessage } : fields
  }
  return walk(copy)
}

/** The first place in which two normal forms differ, if any. `ids` pairs the ids that the two sides have made. */
export function firstDifference(api, kafka, mock, ids) {
  if (typeof kafka === 'string' || typeof mock === 'string')
    return kafka === mock ? undefined : { path: '', kafka, mock }
  const [first] = compareAnswers(api, kafka, mock, { ids, recordedAt: Date.now(), isClientsOwn })
  return first && { path: first.path, kafka: first.recorded, mock: first.replayed }
}
