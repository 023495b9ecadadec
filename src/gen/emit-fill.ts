// The function that checks an `Init` and gives its decoded form. It holds each rule about what a body may have.

import {
  allOf,
  block,
  canBeNull,
  defaultValue,
  differsFromDefault,
  functionName,
  functionOf,
  not,
  when,
} from './code.js'
import { flexibleVersions, forbiddenNullVersions, hasSureDefault, isStruct } from './field-code.js'
import { keptField } from './kept-fields.js'
import type { Field, MessageSchema, Struct } from './model.js'
import { describeVersions, union, versionTest, without } from './version-set.js'

/** `start` has the call's first two arguments: the name for errors, and the value. */
export function fillNonNull(field: Field, start = `'${field.name}', init.${field.name}`): string {
  const { type, array, struct } = field
  if (struct) return `f.${array ? 'structs' : 'struct'}(${start}, ${functionName('fill', struct)})`
  if (array) return `f.array(${start}, '${type}')`
  return `f.${type}(${start}${field.default == null ? '' : `, ${defaultValue(field)}`})`
}

function fillValue(field: Field): string {
  const given = `init.${field.name}`
  if (canBeNull(field) && field.type === 'string' && !field.array)
    return `f.nullableString('${field.name}', ${given}${field.default === undefined ? '' : `, ${defaultValue(field)}`})`
  if (field.default === null) return `f.isNullOrUnset(${given}) ? null : ${fillNonNull(field)}`
  if (canBeNull(field)) return `${given} === null ? null : ${fillNonNull(field)}`
  // A tagged struct is mostly left out, and its default is quicker made than checked.
  const isMostlyUnset = isStruct(field) && field.tagged.length > 0 && hasSureDefault(field)
  return isMostlyUnset
    ? `${given} === undefined ? f.unset(${defaultValue(field)}) : ${fillNonNull(field)}`
    : fillNonNull(field)
}

/** Only versions that have the struct are refused. In the others its parent drops it, or refuses it whole. */
function refuseAbsent(field: Field, struct: Struct, { versions: all }: MessageSchema): string[] {
  const isAbsent = !field.ignorable && versionTest(without(struct.versions, field.versions), all)
  return when(allOf(isAbsent, differsFromDefault(field, `value.${field.name}`)), [
    `f.refuseAbsent('${field.name}', '${describeVersions(field.versions, all)}')`,
  ])
}

function refuseNull(field: Field, { versions: all }: MessageSchema): string[] {
  const { name, nullable } = field
  const isNull = allOf(versionTest(forbiddenNullVersions(field), all), `value.${name} === null`)
  if (nullable.length === 0) return when(isNull, [`f.refuseNull('${name}')`])
  const start = `f.refuseNull('${name}', '${describeVersions(nullable, all)}'`
  return when(isNull, [hasSureDefault(field) ? `value.${name} = ${start}, ${defaultValue(field)})` : `${start})`])
}

/** For an ignorable field without which a request would do something else. */
function refuseDropped(field: Field, struct: Struct, message: MessageSchema): string[] {
  const kept = keptField(message, field)
  if (kept === undefined) return []
  const twin = struct.fields.find(({ name }) => name === kept.twin)
  const isLost = allOf(
    versionTest(without(struct.versions, field.versions), message.versions),
    twin ? not(differsFromDefault(twin, `value.${twin.name}`)) : true,
    differsFromDefault(field, `value.${field.name}`),
  )
  const versions = describeVersions(field.versions, message.versions)
  return when(isLost, [`f.refuseDropped('${field.name}', '${versions}'${twin ? `, '${twin.name}'` : ''})`])
}

function finish(struct: Struct, message: MessageSchema): string {
  const all = message.versions
  const allowed = versionTest(union(flexibleVersions(struct, message), without(all, struct.versions)), all)
  const known = struct.fields
    .filter((field) => field.tagged.length > 0)
    .map((field) => `${field.tag}: ${allOf(versionTest(field.tagged, all), `'${field.name}'`)}`)
  const knownTags = known.length > 0 ? `, init.unknownTags && { ${known.join(', ')} }` : ''
  return `return f.finish(init, value, ${struct.fields.length}, ${allowed}${knownTags})`
}

export function emitFill(struct: Struct, message: MessageSchema): string[] {
  const { fields, typeName } = struct
  return functionOf(
    functionName('fill', struct),
    [
      ['f', 'codec.Filler'],
      ['init', `${typeName}Init`],
      ['version', 'number'],
    ],
    typeName,
    [
      ...block(
        `const value: ${typeName} = {`,
        fields.map((field) => `${field.name}: ${fillValue(field)},`),
      ),
      ...fields.flatMap((field) => [...refuseAbsent(field, struct, message), ...refuseNull(field, message)]),
      ...fields.flatMap((field) => refuseDropped(field, struct, message)),
      finish(struct, message),
    ],
  )
}
