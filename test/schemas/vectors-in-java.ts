// The lines of `kafka-wire vectors`, held against Apache's schemas and Java's library.

import assert from 'node:assert/strict'
import { inRange } from '../support/apache-samples.js'
import { command, jsonLines } from '../support/command.js'
import { onlyKeysOf } from '../support/agree-with-java.js'

const ZERO_UUID = 'A'.repeat(22)
const keyOf = ({ name }) => name[0].toLowerCase() + name.slice(1)

/** One version of one of Apache's schemas, with what the lines have yet to show of it. */
class Coverage {
  constructor(schema, version) {
    Object.assign(this, { schema, version, isFlexible: inRange(schema.flexibleVersions, version) })
    this.missing = new Set(this.goals(schema, ''))
  }

  /** Undefined unless it is a struct. */
  fieldsOf({ fields, type }) {
    const all = fields ?? this.schema.commonStructs?.find(({ name }) => name === type.replace('[]', ''))?.fields
    return all?.filter((field) => inRange(field.versions ?? field.taggedVersions, this.version))
  }

  *goals(struct, parent) {
    if (this.isFlexible) yield `${parent}: unknown tags`
    for (const field of this.fieldsOf(struct)) {
      const path = `${parent}.${keyOf(field)}`
      yield `${path}: set`
      if (inRange(field.nullableVersions, this.version)) yield `${path}: null`
      if (inRange(field.taggedVersions, this.version)) yield `${path}: default`
      const hasLength = /^(\[\]|string|bytes|records)/.test(field.type)
      if (hasLength) yield `${path}: empty`
      if (hasLength && this.isFlexible) yield `${path}: two bytes`
      if (this.fieldsOf(field)) yield* this.goals(field, path)
    }
  }

  isDefault(field, value) {
    if (value === null) return field.default === 'null' || field.type === 'records'
    if (field.default === 'null') return false
    if (Array.isArray(value)) return value.length === 0
    if (this.fieldsOf(field)) return this.fieldsOf(field).every((inner) => this.isDefault(inner, value[keyOf(inner)]))
    if (field.default === undefined) return [0, '0', '', false, ZERO_UUID].includes(value)
    return String(value) === String(field.default) || Number(value) === Number(field.default)
  }

  note(struct, { unknownTags, ...values }, parent = '') {
    assert.deepEqual(Object.keys(values), this.fieldsOf(struct).map(keyOf), `${this.schema.name}${parent}`)
    if (unknownTags) this.missing.delete(`${parent}: unknown tags`)
    for (const field of this.fieldsOf(struct)) {
      const [path, value] = [`${parent}.${keyOf(field)}`, values[keyOf(field)]]
      const length =
        typeof value === 'string'
          ? Buffer.byteLength(value, field.type === 'string' ? 'utf8' : 'base64')
          : value?.length
      if (this.isDefault(field, value)) this.missing.delete(`${path}: default`)
      else if (value !== null) this.missing.delete(`${path}: set`)
      if (value === null) this.missing.delete(`${path}: null`)
      if (length === 0) this.missing.delete(`${path}: empty`)
      if (length >= 127) this.missing.delete(`${path}: two bytes`)
      if (value !== null && this.fieldsOf(field)) for (const item of [value].flat()) this.note(field, item, path)
    }
  }
}

/** Java gives a finite float64 as a number. */
function withFloatsAsText(model, value) {
  if (typeof value === 'number' && typeof model === 'string') return String(value)
  if (typeof value !== 'object' || value === null) return value
  for (const key of Object.keys(value)) value[key] = withFloatsAsText(model?.[key], value[key])
  return value
}

async function agree(
  { oracle, className },
  { name, version, direction, headerVersion, frame, bodyOffset, header, body },
) {
  const bytes = Buffer.from(frame, 'base64')
  const headerClass = `org.apache.kafka.common.message.${direction === 'request' ? 'Request' : 'Response'}HeaderData`
  const [headerBytes, bodyBytes, read] = await Promise.all([
    oracle.ask('writeMessage', { className: headerClass, version: headerVersion, value: header }),
    oracle.ask('writeMessage', { className, version, value: body }),
    oracle.ask('readMessage', { className, version, bytes: bytes.subarray(bodyOffset) }),
  ])
  assert.equal(bytes.readInt32BE(0), bytes.length - 4, name)
  assert.equal(bytes.toString('base64', 4, bodyOffset), headerBytes, name)
  assert.equal(bytes.toString('base64', bodyOffset), bodyBytes, name)
  assert.deepEqual(withFloatsAsText(body, onlyKeysOf(body, read)), body, name)
}

export async function checkVectors(t, judgeOfApi) {
  const output = await command(['vectors', '--random', '1'])
  t.notMatch(output.stdout, /[^\n -~]/, 'the lines are ASCII')
  t.notMatch(output.stdout, /[:,[]-?(\d{11}|\d+[.e])/, 'every number is a short integer')
  const lines = jsonLines(output)
  t.equal(new Set(lines.map(({ name }) => name)).size, lines.length, `${lines.length} unique names`)
  const byMessage = new Map()
  for (const line of lines) {
    const key = line.name.split(':')[0]
    byMessage.set(key, [...(byMessage.get(key) ?? []), line])
  }
  t.equal(byMessage.size, 2 * 364)
  const missing = []
  for (const [key, own] of byMessage) {
    const [{ apiKey, direction, version }] = own
    const judge = judgeOfApi({ key: apiKey }, direction, version)
    const agreed = Promise.all(own.map((line) => agree(judge, line)))
    const coverage = new Coverage(judge.schema, version)
    for (const { body } of own) coverage.note(judge.schema, body)
    missing.push(...[...coverage.missing].map((goal) => `${key} ${goal}`))
    await agreed
  }
  t.strictSame(missing, [])

  const spoiled = jsonLines(await command(['vectors', 'fetch', 'produce', '--api-version', '12', '--malformed']))
  const verdicts = await Promise.all(
    spoiled.map(async ({ apiKey, version, direction, frame }) => {
      const asked = { apiKey, version, isResponse: direction === 'response', frames: [frame] }
      const [thrown] = await judgeOfApi({ key: apiKey }, direction, version).oracle.ask('readFrames', asked)
      return thrown === null
    }),
  )
  t.ok(verdicts.includes(false))
  const wrong = spoiled.filter(({ valid, javaReads }, index) => (valid || javaReads) !== verdicts[index])
  t.strictSame(
    wrong.map(({ name }) => name),
    [],
    `Java reads just those of ${spoiled.length} frames that say so`,
  )
}
