import { show } from '../codec/describe.js'
import { ZERO_UUID, checkUuid } from '../codec/uuid.js'
import type { Field } from './model.js'
import type { Properties } from './properties.js'

const INTEGER_RANGES: Partial<Record<Field['type'], [bigint, bigint]>> = {
  int8: [-0x80n, 0x7fn],
  int16: [-0x8000n, 0x7fffn],
  uint16: [0n, 0xffffn],
  int32: [-0x80000000n, 0x7fffffffn],
  uint32: [0n, 0xffffffffn],
  int64: [-(2n ** 63n), 2n ** 63n - 1n],
}

function parseInteger(text: string, [min, max]: [bigint, bigint]): bigint | undefined {
  const [, sign, digits] = /^([-+]?)(\d+|0x[\da-f]+)$/i.exec(text) ?? []
  if (digits === undefined) return undefined
  const value = sign === '-' ? -BigInt(digits) : BigInt(digits)
  return value >= min && value <= max ? value : undefined
}

function parseUuid(text: string): string | undefined {
  try {
    return checkUuid('', text)
  } catch {
    return undefined
  }
}

function parseScalar(type: Field['type'], text: string): Field['default'] {
  const range = INTEGER_RANGES[type]
  if (range !== undefined) {
    const value = parseInteger(text.trim(), range)
    return type === 'int64' || value === undefined ? value : Number(value)
  }
  if (type === 'bool') return /^(true|false)$/i.test(text) ? /^t/i.test(text) : undefined
  if (type === 'float64') return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text) : undefined
  if (type === 'uuid') return parseUuid(text)
  return type === 'string' && text.isWellFormed() ? text : undefined
}

/** A field's default, or undefined where it is the type's own. */
export function defaultOf(source: Properties, field: Omit<Field, 'default'>): Field['default'] {
  const given = source.get('default') ?? ''
  if (given === '') return field.type === 'records' ? null : undefined
  if (typeof given === 'object') source.fail('default must be a string, a number or a boolean')
  if (given === 'null') {
    if (field.nullable.length < field.versions.length)
      source.fail('the default is null, so all versions must be nullable')
    return null
  }
  if (field.array || ['bytes', 'records', 'struct'].includes(field.type)) source.fail('the only default here is "null"')
  if (field.type === 'int64' && Number.isInteger(given) && !Number.isSafeInteger(given)) {
    source.fail('a default this large loses digits as a JSON number, so put it in quotes')
  }
  const value = parseScalar(field.type, `${given as string | number | boolean}`)
  if (value === undefined) source.fail(`the default ${show(given)} does not fit the type ${field.type}`)
  return !value || (field.type === 'uuid' && value === ZERO_UUID) ? undefined : value
}
