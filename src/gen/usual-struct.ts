// How the two in-line functions of a struct start: they take its fields into variables, and test whether all is usual. They
// refuse nothing themselves. A struct that is unusual in any way is filled first, and whatever else is wrong throws later.

import { allOf, anyOf, block, defaultValue, either, indent, type Test } from './code.js'
import { NUMBER_TYPES, forbiddenNullVersions, hasSureDefault, untaggedVersions } from './field-code.js'
import { keptField } from './kept-fields.js'
import type { Field, MessageSchema, Struct } from './model.js'
import { versionTest } from './version-set.js'

/** JavaScript's own words, and the names that the function needs. */
const TAKEN_NAMES = new RegExp(
  `^(?:${[
    'arguments await break case catch class const continue debugger default delete do else enum eval export extends',
    'false finally for function if implements import in instanceof interface let new null package private protected',
    'public return static super switch this throw true try typeof undefined var void while with yield',
    'at codec f index isFilled unsetCount value version view w .*(?:Copy|Length) (?:copy|fill|write)[A-Z].*',
  ]
    .join(' ')
    .replaceAll(' ', '|')})$`,
)

export const localOf = ({ name }: Field): string => (TAKEN_NAMES.test(name) ? `${name}$` : name)
export const numberTypeOf = ({ type, array }: Field): (typeof NUMBER_TYPES)[Field['type']] =>
  array ? undefined : NUMBER_TYPES[type]
/** Such a field is mostly left out, and then its default need be neither made nor compared. */
export const isOnlyTagged = (field: Field): boolean =>
  untaggedVersions(field).length === 0 && isDefault(field, field.name) !== false

/** Whether `given`, which is not checked, is just the field's default in its decoded form. */
function isDefault(field: Field, given: string): Test {
  if (field.default === null)
    return !forbiddenNullVersions(field).some((version) => field.tagged.includes(version)) && `${given} === null`
  if (field.array) return `Array.isArray(${given}) && ${given}.length === 0`
  if (field.type === 'bytes' || !hasSureDefault(field)) return false
  if (field.type === 'float64') return `Object.is(${given}, ${defaultValue(field)})`
  if (field.struct === undefined) return `${given} === ${defaultValue(field)}`
  const { fields } = field.struct
  const inner = fields.map((each) => isDefault(each, `${given}.${each.name}`))
  return allOf(`${given} != null`, ...inner, `codec.hasKeys(${given}, ${fields.length})`)
}

/** False for what only a `Filler` can check. */
function isValid(field: Field): Test {
  const local = localOf(field)
  if (field.array) return false
  if (field.type === 'string') return `codec.isShortString(${local})`
  return field.type === 'uuid' ? `codec.isUuid(${local})` : (numberTypeOf(field)?.test(local) ?? false)
}

function mayBeDropped(field: Field, struct: Struct, message: MessageSchema): Test {
  if (!field.ignorable || field.tagged.length > 0) return false
  const kept = keptField(message, field)
  if (kept === undefined) return true
  const twin = struct.fields.find(({ name, array }) => name === kept.twin && !array)
  if (twin?.type === 'uuid') return `${localOf(twin)}?.length === 22 && ${localOf(twin)} !== codec.ZERO_UUID`
  return twin?.type === 'string' && twin.default === undefined && `!!${localOf(twin)}`
}

function isUsualWhereWritten(field: Field): Test {
  const local = localOf(field)
  // An int64 is converted as it is stored, and the writer checks strings and bytes.
  if (numberTypeOf(field)) return field.type === 'int64' || isValid(field)
  const allowsNull = versionTest(field.nullable, untaggedVersions(field))
  if (!field.array) return field.type === 'uuid' || anyOf(allowsNull, `${local} !== null`)
  // The writer checks these items itself, but takes null for a string.
  const isChecked = field.struct !== undefined || field.type === 'int32' || field.type === 'uuid'
  const items = isChecked || (field.type === 'string' ? `!${local}.includes(null!)` : `${local}.length === 0`)
  return anyOf(allOf(`Array.isArray(${local})`, items), allOf(allowsNull, `${local} === null`))
}

function isUsual(field: Field, struct: Struct, message: MessageSchema): Test {
  const local = localOf(field)
  const whereWritten = isUsualWhereWritten(field)
  const canDrop = allOf(mayBeDropped(field, struct, message), isValid(field))
  const isUnset = isOnlyTagged(field) && `${local} === undefined`
  const elsewhere = canDrop === whereWritten && canDrop ? canDrop : anyOf(isUnset, isDefault(field, local), canDrop)
  const isWritten = versionTest(untaggedVersions(field), struct.versions)
  if (elsewhere === whereWritten || typeof isWritten === 'boolean') return isWritten ? whereWritten : elsewhere
  if (whereWritten === true) return anyOf(isWritten, elsewhere)
  return `(${either(isWritten, String(whereWritten), String(elsewhere))})`
}

/** The structs that are taken as they were given. One that is only in tagged fields is always filled first. */
export function untaggedStructs(struct: Struct, found = new Set<Struct>()): Set<Struct> {
  found.add(struct)
  for (const field of struct.fields)
    if (field.struct && !found.has(field.struct) && untaggedVersions(field).length > 0)
      untaggedStructs(field.struct, found)
  return found
}

/** Gives each field of `value` a variable. */
export function takeFields({ fields }: Struct): string[] {
  const locals = fields.map((field) => {
    const binding = localOf(field) === field.name ? field.name : `${field.name}: ${localOf(field)}`
    return `${binding} = (unsetCount++, ${isOnlyTagged(field) ? 'undefined' : defaultValue(field)}),`
  })
  return [`${fields.length > 0 ? 'let' : 'const'} unsetCount = 0`, ...block('const {', locals, '} = value')]
}

export function hasOnlyItsKeys({ fields }: Struct): string {
  return `codec.hasKeys(value, ${fields.length} - unsetCount)`
}

/** The lines of a test that starts with `first`, and holds if each variable is usual. */
export function areFieldsUsual(first: string, struct: Struct, message: MessageSchema): string[] {
  const tests = struct.fields
    // After a plain `false`, TypeScript would narrow no types. This test never holds either, since the local has a default.
    .map((field) => isUsual(field, struct, message) || `${localOf(field)} === undefined`)
    .filter((test) => test !== true)
  return indent([first, ...tests].map((test, index) => `${test}${index < tests.length ? ' &&' : ''}`))
}
