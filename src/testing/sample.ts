import type { FieldSchema } from '../codec/field-schema.js'
import { stepsOf, type MessageCodec } from '../codec/message.js'
import { encodeBatch } from '../codec/records/encode.js'
import { uuidAt } from '../codec/uuid.js'
import { fieldsIn, has, knownFields, type Struct } from '../inspect/fields.js'
import { Random } from './random.js'

const BITS = { int8: 8, int16: 16, int32: 32, uint16: 16, uint32: 32 }
/** Above every tag that Kafka has assigned. */
export const FIRST_UNKNOWN_TAG = 100

function batchOf(random: Random): Uint8Array {
  const data = (): Uint8Array | null => (random.chance(0.2) ? null : random.bytes(random.below(20)))
  const records = random.list(1 + random.below(3), () => ({
    key: data(),
    value: data(),
    headers: random.list(random.below(2), () => ({ key: random.text(), value: data() })),
    timestamp: random.below(2 ** 41),
  }))
  return encodeBatch(records, { compression: random.pick(['none', 'none', 'lz4', 'snappy'] as const) })
}

export function sampleScalar(type: FieldSchema['type'], random: Random): unknown {
  switch (type) {
    case 'bool':
      return random.chance(0.5)
    case 'int64':
      return random.signed(64)
    case 'float64':
      return random.chance(0.2) ? random.pick([0, Infinity, Number.MIN_VALUE]) : (random.fraction() - 0.5) * 1e6
    case 'uuid':
      return uuidAt(random.bytes(16), 0)
    case 'string':
      return random.text()
    case 'bytes':
      return random.bytes(random.pick([0, 1, 9, 130]))
    case 'records':
      return batchOf(random)
    default: {
      const bits = BITS[type as keyof typeof BITS]
      return Number(type[0] === 'u' ? BigInt.asUintN(bits, random.signed(bits)) : random.signed(bits))
    }
  }
}

class Sampler {
  readonly #random: Random
  readonly #version: number
  readonly #isFlexible: boolean

  constructor(random: Random, version: number, isFlexible: boolean) {
    this.#random = random
    this.#version = version
    this.#isFlexible = isFlexible
  }

  struct(fields: readonly FieldSchema[]): Struct {
    const random = this.#random
    const struct: Struct = {}
    for (const field of fieldsIn(fields, this.#version)) {
      if (has(field.taggedVersions, this.#version) && random.chance(0.3)) continue
      if (has(field.nullableVersions, this.#version) && random.chance(0.25)) struct[field.name] = null
      else if (field.array) struct[field.name] = random.list(random.pick([0, 1, 1, 2, 3]), () => this.#item(field))
      else struct[field.name] = this.#item(field)
    }
    if (this.#isFlexible && random.chance(0.15)) {
      let tag = FIRST_UNKNOWN_TAG + random.below(1000)
      // A user's schema may use this tag.
      while (fields.some((field) => field.tag === tag)) tag++
      struct.unknownTags = [{ tag, data: random.bytes(random.below(6)) }]
    }
    return struct
  }

  #item({ type, fields }: FieldSchema): unknown {
    return fields ? this.struct(fields) : sampleScalar(type, this.#random)
  }
}

/** A body that is valid on the wire, whatever it means. Many seeds reach every field, null and tag of the version. */
export function sample<Value, Init>(message: MessageCodec<Value, Init>, version: number, seed: number): Value {
  const fields = knownFields(message as MessageCodec<object, never>)
  const init = new Sampler(new Random(seed), version, version >= message.firstFlexibleVersion).struct(fields)
  return stepsOf(message).fill(init as Init, version)
}
