// Sample messages made straight from Apache's JSON. They owe nothing to our generator or our decoders.

import { parse } from 'jsonc-parser'
import { schemaFiles } from '../../scripts/kafka/jars.js'
import { range } from './bytes.js'

export function apacheSchemas(release, artifact) {
  return [...schemaFiles(release, artifact).values()].map((bytes) => parse(Buffer.from(bytes).toString()))
}

export function inRange(range = 'none', version) {
  const [, first, open, last] = /^(\d+)(\+)?(?:-(\d+))?$/.exec(range) ?? []
  return version >= Number(first) && (open !== undefined || version <= Number(last ?? first))
}

const SCALARS = {
  bool: (random) => random.chance(0.5),
  int8: (random) => Number(random.signed(8)),
  int16: (random) => Number(random.signed(16)),
  uint16: (random) => Number(random.signed(16)) & 0xffff,
  int32: (random) => Number(random.signed(32)),
  int64: (random) => random.signed(64),
  float64: (random) => random.pick([0, 1.5, -1e300, 5e-324, random.uint32() / 7]),
  uuid: (random) => Buffer.from(random.chance(0.2) ? new Uint8Array(16) : random.bytes(16)).toString('base64url'),
  string: (random) => random.text(),
  bytes: (random) => random.bytes(random.pick([0, 3, 127, 128, 1100])),
  records: (random) => random.bytes(random.pick([0, 70, 1100])),
}

export class Sampler {
  /** Each field, null and tag that a sample has had, as `path:state`. */
  reached = new Set()

  constructor(schema, version) {
    this.schema = schema
    this.version = version
    this.isFlexible = inRange(schema.flexibleVersions, version)
  }

  /** With `withAbsent`, a sample may also set fields that the version lacks. */
  sample(random, { withAbsent = false } = {}) {
    this.random = random
    this.withAbsent = withAbsent
    return this.struct(this.schema.fields, '')
  }

  /** What `reached` holds once nothing is left. */
  goals(fields = this.schema.fields, parent = '') {
    const goals = this.isFlexible ? [`${parent}:unknownTags`] : []
    for (const field of fields.filter((field) => this.has(field))) {
      const path = `${parent}.${field.name}`
      goals.push(`${path}:set`)
      if (!this.mustBeSet(field)) goals.push(`${path}:unset`)
      if (inRange(field.nullableVersions, this.version)) goals.push(`${path}:null`)
      if (this.fieldsOf(field)) goals.push(...this.goals(this.fieldsOf(field), path))
    }
    return goals
  }

  has(field) {
    return inRange(field.versions ?? field.taggedVersions, this.version)
  }

  otherVersionHas({ versions }) {
    return range(0, 30).some((version) => inRange(this.schema.validVersions, version) && inRange(versions, version))
  }

  /** Records default to null, even where they cannot be null. */
  mustBeSet(field) {
    return field.type === 'records' && !inRange(field.nullableVersions, this.version)
  }

  fieldsOf(field) {
    return field.fields ?? this.schema.commonStructs?.find(({ name }) => name === field.type.replace('[]', ''))?.fields
  }

  struct(fields, parent) {
    const { random } = this
    const value = {}
    for (const field of fields) {
      if (!this.has(field) && !(this.withAbsent && this.otherVersionHas(field) && random.chance(0.3))) continue
      const path = `${parent}.${field.name}`
      const isNull = inRange(field.nullableVersions, this.version) && random.chance(0.25)
      const state = isNull ? 'null' : this.mustBeSet(field) || random.chance(0.8) ? 'set' : 'unset'
      this.reached.add(`${path}:${state}`)
      if (state !== 'unset')
        value[field.name[0].toLowerCase() + field.name.slice(1)] = isNull ? null : this.field(field, path)
    }
    if (this.isFlexible && random.chance(0.25)) {
      this.reached.add(`${parent}:unknownTags`)
      value.unknownTags = [20, 200, 70_000]
        .slice(random.below(3))
        .map((tag) => ({ tag, data: random.bytes(random.below(4)) }))
    }
    return value
  }

  field(field, path) {
    const inner = this.fieldsOf(field)
    const item = () => (inner ? this.struct(inner, path) : SCALARS[field.type.replace('[]', '')](this.random))
    if (!field.type.startsWith('[]')) return item()
    return this.random.list(this.random.pick(inner ? [0, 1, 2, 2] : [0, 1, 2, 3, 127]), item)
  }
}
