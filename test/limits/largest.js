// The largest messages that the default limits let through, one for each array of a schema, and what comes of them.

import { once } from 'node:events'
import { connect } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { req } from 'kafka-wire'
import { fieldsOf } from 'kafka-wire/schemas'

const has = (range, version) => range !== undefined && version >= range[0] && version <= range[1]
const inVersion = (fields, version) => fields.filter(({ versions }) => has(versions, version))

/** The paths of all arrays, at any depth. */
export function arraysOf(message, version, fields = fieldsOf(message)) {
  return inVersion(fields, version).flatMap(({ name, array, fields: inner = [] }) => [
    ...(array ? [[name]] : []),
    ...arraysOf(message, version, inner).map((path) => [name, ...path]),
  ])
}

/**
 * A body with `count` items in the array at `path`, and one in each array above it. `valueOf(field, index)` gives each
 * scalar. Other arrays are null where they can be, which mostly asks for everything.
 */
export function bodyWith(message, version, path, count, valueOf, fillsOtherArrays) {
  const itemOf = (field, rest, index) => (field.fields ? structOf(field.fields, rest, index) : valueOf(field, index))
  function fieldOf(field, [next, ...rest], index) {
    if (!field.array) return field.fields && field.name !== next ? undefined : itemOf(field, rest, index)
    if (field.name === next)
      return Array.from({ length: rest.length > 0 ? 1 : count }, (_, at) => itemOf(field, rest, at))
    return has(field.nullableVersions, version) ? null : fillsOtherArrays ? [itemOf(field, [], 0)] : []
  }
  const structOf = (fields, path, index) =>
    Object.fromEntries(inVersion(fields, version).map((field) => [field.name, fieldOf(field, path, index)]))
  return structOf(fieldsOf(message), path, 0)
}

/** Nearly as many items as fit, by how many fit a thousandth of the limit. Later items have longer names. */
export function mostItems(message, version, bodyOf, limit) {
  let [low, high] = [0, limit / 200]
  while (low < high) {
    const middle = Math.ceil((low + high) / 2)
    try {
      message.decode(message.encode(bodyOf(middle), version), version, { maxElements: limit / 1000 })
      low = middle
    } catch (error) {
      if (error.code !== 'LIMIT_EXCEEDED') throw error
      high = middle - 1
    }
  }
  return low * 950
}

/** 'answered', or why the server closed the connection. The server's other client must still be served. */
export async function outcomeOf({ port, errors, driver }, frame) {
  const socket = connect(port, '127.0.0.1')
  socket.on('error', () => {}).write(frame)
  const isAnswered = await Promise.race([
    once(socket, 'data').then(() => true),
    new Promise((resolve) => socket.on('close', resolve)).then(() => false),
  ]).catch(() => false)
  socket.destroy()
  await driver.request(req.apiVersions(0))
  while (!isAnswered && errors.length === 0) await sleep(1)
  return isAnswered ? 'answered' : errors.pop().message
}

/** Prints a line of JSON with the result and its processor time. */
export async function report(name, work) {
  process.stderr.write(`${name}\n`)
  const before = process.cpuUsage()
  const outcome = await (async () => work())().catch(({ message }) => message)
  const { user, system } = process.cpuUsage(before)
  console.log(JSON.stringify({ name, outcome, ms: Math.round((user + system) / 1000) }))
}
