import { allOf, canBeNull, differsFromDefault, functionName, functionOf, when } from './code.js'
import { compactArgument, flexibleVersions, isFlexible, taggedFields, untaggedVersions } from './field-code.js'
import type { Field, MessageSchema, Struct, VersionSet } from './model.js'
import { versionTest } from './version-set.js'

function writeStruct(field: Field, write: string, versions: VersionSet, isTagged: boolean): string {
  const value = `value.${field.name}`
  const bare = `w.struct(${value}${canBeNull(field) ? '!' : ''}, ${write})`
  const marked = `w.nullableStruct(${value}, ${write}${isTagged ? ', 0' : ''})`
  const hasMarker = versionTest(field.nullable, versions)
  if (typeof hasMarker === 'boolean') return hasMarker ? marked : bare
  return `void (${hasMarker} ? ${marked} : ${bare})`
}

function writeValue(field: Field, versions: VersionSet, isTagged: boolean): string {
  const value = `value.${field.name}`
  const write = field.struct ? functionName('write', field.struct) : `(w, item) => w.${field.type}(item)`
  if (field.array) return `w.array(${value}, ${write})`
  if (field.struct) return writeStruct(field, write, versions, isTagged)
  return `w.${field.type}(${value}${compactArgument(field)})`
}

function writeTags(struct: Struct, message: MessageSchema): string[] {
  if (taggedFields(struct).length === 0) return ['w.tags(value.unknownTags)']
  const flexible = flexibleVersions(struct, message)
  const known = taggedFields(struct).flatMap((field) =>
    when(allOf(versionTest(field.tagged, flexible), differsFromDefault(field, `value.${field.name}`)), [
      `tags = w.withTag(tags, ${field.tag}, () => ${writeValue(field, field.tagged, true)})`,
    ]),
  )
  return ['let tags = value.unknownTags', ...known, 'w.tags(tags)']
}

/** The function that writes a struct's decoded form. */
export function emitWrite(struct: Struct, message: MessageSchema): string[] {
  const statements = struct.fields.flatMap((field) => {
    const versions = untaggedVersions(field)
    return when(versionTest(versions, struct.versions), [writeValue(field, versions, false)])
  })
  return functionOf(
    functionName('write', struct),
    [
      ['w', 'codec.Writer'],
      ['value', struct.typeName],
      ['version', 'number'],
    ],
    'void',
    [...statements, ...when(isFlexible(struct, message), writeTags(struct, message))],
  )
}
