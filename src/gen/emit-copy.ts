// The function that gives the decoded form of a usual struct of a request, with each number tested in line. It is short
// enough for V8 to inline it into its parent's.

import { block, canBeNull, defaultValue, either, functionName, functionOf } from './code.js'
import { fillNonNull } from './emit-fill.js'
import type { Field, MessageSchema, Struct } from './model.js'
import { areFieldsUsual, hasOnlyItsKeys, isOnlyTagged, localOf, numberTypeOf, takeFields } from './usual-struct.js'

/** The checks that need no `Filler`. */
const CHECKS: Partial<Record<Field['type'], string>> = { int64: 'checkInt64', string: 'checkString', uuid: 'checkUuid' }

function copyNonNull(field: Field, inLine: ReadonlySet<Struct>): string {
  const { array, struct, type } = field
  const local = localOf(field)
  if (struct && inLine.has(struct))
    return `f.${array ? 'copies(' : "struct('', "}${local}, ${functionName('copy', struct)})`
  if (!array && type in CHECKS) return `codec.${CHECKS[type]}('', ${local})`
  if (numberTypeOf(field) === undefined) return fillNonNull(field, `'', ${local}`)
  // Adding 0 turns -0 into 0.
  return type === 'bool' || type === 'float64' ? local : `${local} + 0`
}

function copyValue(field: Field, inLine: ReadonlySet<Struct>): string {
  if (isOnlyTagged(field)) return defaultValue(field)
  return either(canBeNull(field) && `${localOf(field)} === null`, 'null', copyNonNull(field, inLine))
}

export function emitCopy(struct: Struct, message: MessageSchema, inLine: ReadonlySet<Struct>): string[] {
  const { fields, typeName } = struct
  const arrays = fields.filter((field) => field.array && !isOnlyTagged(field))
  return functionOf(
    functionName('copy', struct),
    [
      ['f', 'codec.Filler'],
      ['value', typeName],
      ['version', 'number'],
    ],
    typeName,
    [
      ...takeFields(struct),
      'if (!(',
      ...areFieldsUsual(`(f.trustsKeys === true || ${hasOnlyItsKeys(struct)})`, struct, message),
      `)) return f.fieldsOf(value, ${functionName('fill', struct)})`,
      // V8 fills an object faster if its parts exist before it does.
      ...arrays.map((field) => `const ${field.name}Copy = ${copyValue(field, inLine)}`),
      ...block(
        'return {',
        fields.map(
          (field) => `${field.name}: ${arrays.includes(field) ? `${field.name}Copy` : copyValue(field, inLine)},`,
        ),
      ),
    ],
  )
}
