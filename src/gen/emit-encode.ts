import { allOf, block, canBeNull, defaultValue, differsFromDefault, functionName, functionOf, when } from './code.js'
import type { Test } from './code.js'
import { compactTest, untaggedVersions } from './field-code.js'
import { keptField } from './kept-fields.js'
import type { Field, MessageSchema, Struct, VersionSet } from './model.js'
import { describeVersions, union, versionTest, without } from './version-set.js'

/** An argument, and the value at which it is left out if it is last. */
type Argument = [code: Test, usual?: Test]

const isStruct = ({ struct, array }: Field): boolean => struct !== undefined && !array

function call(method: string, ...args: Argument[]): string {
  const given = args.slice(0, args.findLastIndex(([code, usual]) => code !== usual) + 1)
  return `e.${method}(${given.map(([code]) => code).join(', ')})`
}

function encodeNonNull(field: Field, start: string, written: Argument, compact: Argument): string {
  const { type, array, struct } = field
  if (struct) return call(array ? 'structs' : 'struct', [start], [functionName('encode', struct)], written)
  if (array && type === 'int32') return call('int32Array', [start], written)
  if (array) return call('array', [start], [`(item) => e.${type}('', item)`], written)
  if (type === 'bytes' || type === 'records') return call(type, [start], written, compact)
  const usual = defaultValue({ ...field, default: undefined })
  return call(type, [start], [field.default == null ? usual : defaultValue(field), usual], written, compact)
}

/** Records are null by default even where they may not be. */
function hasSureDefault(field: Field): boolean {
  const isSure = (inner: Field): boolean =>
    inner.type !== 'records' && (inner.array || (inner.struct?.fields.every(isSure) ?? true))
  return isStruct(field) && !canBeNull(field) && isSure(field)
}

/** Code that checks `given`, writes it in `versions`, and gives its decoded form. */
function encodeValue(
  field: Field,
  given: string,
  versions: VersionSet,
  possible: VersionSet,
  isTagged = false,
): string {
  const written: Argument = [versionTest(versions, possible), true]
  const compact: Argument = [compactTest(field) ?? '', '']
  const nonNull = encodeNonNull(field, `'${field.name}', ${given}`, written, compact)
  // A struct that is only ever tagged is mostly left out, and its default is quicker made than checked.
  if (versions.length === 0 && hasSureDefault(field)) return `e.isUnset(${given}) ? ${defaultValue(field)} : ${nonNull}`
  if (!canBeNull(field)) return nonNull
  const isNull = field.default === null ? `e.isNullOrUnset(${given})` : `${given} === null`
  if (isStruct(field)) {
    const hasMarker = versionTest(without(versions, without(versions, field.nullable)), possible)
    return `${call('markStruct', [isNull], [hasMarker, true], [isTagged && '0', false])} ? null : ${nonNull}`
  }
  const writeNull = call(field.type === 'string' && !field.array ? 'nullString' : 'nullLength', written, compact)
  return `${isNull} ? ${versions.length === 0 ? 'null' : writeNull} : ${nonNull}`
}

/** A tagged field was only checked so far, since it is written only if it differs from its default. */
function writeTag(field: Field): string {
  // Its checked value is never left out, and is null only if that is not its default.
  const sure = {
    ...field,
    name: '',
    default: undefined,
    nullable: field.default === null && !isStruct(field) ? [] : field.nullable,
  }
  const encode =
    isStruct(field) && !canBeNull(field)
      ? functionName('encode', field.struct!)
      : `(given) => ${encodeValue(sure, 'given', field.tagged, field.tagged, true)}`
  return `e.tag(${field.tag}, value.${field.name}, ${encode})`
}

/** Only versions that have the struct are refused. In the others its parent drops it, or refuses it whole. */
function afterwards(field: Field, struct: Struct, { versions: all }: MessageSchema): string[] {
  const value = `value.${field.name}`
  const differs = differsFromDefault(field, value)
  const isAbsent = !field.ignorable && versionTest(without(struct.versions, field.versions), all)
  const refuseAbsent = [`e.refuseAbsent('${field.name}', '${describeVersions(field.versions, all)}')`]
  const isTagged = versionTest(field.tagged, struct.versions)
  const tag = isTagged === false ? [] : [writeTag(field)]
  const forbidsNull = canBeNull(field) && versionTest(without(field.versions, field.nullable), all)
  const nullable = field.nullable.length > 0 ? `, '${describeVersions(field.nullable, all)}'` : ''
  return [
    ...(isAbsent && isTagged
      ? when(differs, [...when(isAbsent, refuseAbsent), ...when(isTagged, tag)])
      : [...when(allOf(isAbsent, differs), refuseAbsent), ...when(allOf(isTagged, differs), tag)]),
    ...when(allOf(forbidsNull, `${value} === null`), [`e.refuseNull('${field.name}'${nullable})`]),
  ]
}

/** For an ignorable field without which a request would do something else. */
function refuseDropped(field: Field, struct: Struct, message: MessageSchema): string[] {
  const kept = keptField(message, field)
  if (kept === undefined) return []
  const twin = struct.fields.find(({ name }) => name === kept.twin)
  const isLost = allOf(
    versionTest(without(struct.versions, field.versions), message.versions),
    twin ? `!(${differsFromDefault(twin, `value.${twin.name}`)})` : true,
    differsFromDefault(field, `value.${field.name}`),
  )
  const versions = describeVersions(field.versions, message.versions)
  return when(isLost, [`e.refuseDropped('${field.name}', '${versions}'${twin ? `, '${twin.name}'` : ''})`])
}

function finish(struct: Struct, { versions: all, firstFlexibleVersion }: MessageSchema): string {
  const flexible = all.filter((version) => version >= firstFlexibleVersion)
  const allowed = versionTest(union(flexible, without(all, struct.versions)), all)
  const known = struct.fields
    .filter((field) => field.tagged.length > 0)
    .map((field) => `${field.tag}: ${allOf(versionTest(field.tagged, all), `'${field.name}'`)}`)
  const knownTags = known.length > 0 ? `, init.unknownTags && { ${known.join(', ')} }` : ''
  return `return e.finish(init, value, ${struct.fields.length}, ${allowed}${knownTags})`
}

/** The function that checks an `Init`, and either writes it or gives its decoded form. */
export function emitEncode(struct: Struct, message: MessageSchema): string[] {
  const members = struct.fields.map(
    (field) => `${field.name}: ${encodeValue(field, `init.${field.name}`, untaggedVersions(field), struct.versions)},`,
  )
  return functionOf(
    functionName('encode', struct),
    [
      ['init', `${struct.typeName}Init`],
      ['version', 'number'],
    ],
    struct.typeName,
    [
      ...block(`const value: ${struct.typeName} = {`, members),
      ...struct.fields.flatMap((field) => afterwards(field, struct, message)),
      ...struct.fields.flatMap((field) => refuseDropped(field, struct, message)),
      finish(struct, message),
    ],
  )
}
