import { ELEMENT_BYTES } from '../codec/budget.js'
import { allOf, block, defaultValue, either, functionName, functionOf, paragraphs } from './code.js'
import { compactArgument, flexibleVersions, isFlexible, taggedFields, untaggedVersions } from './field-code.js'
import { heapOf, heapOfNumber } from './heap-size.js'
import type { Field, MessageSchema, Struct, VersionSet } from './model.js'
import { versionTest } from './version-set.js'

/** The reader counts an item as one element, unless it is told what the item takes. */
function heapArgument(field: Field): string {
  const bytes = field.struct ? Math.max(ELEMENT_BYTES, heapOf(field.struct)) : heapOfNumber(field)
  return bytes === undefined || bytes === ELEMENT_BYTES ? '' : `, ${bytes}`
}

function readNonNull(field: Field): string {
  const { array, struct, type } = field
  const name = `'${field.name}'`
  if (struct && array) return `r.array(${name}, ${functionName('read', struct)}${heapArgument(field)})`
  if (struct) return `r.struct(${name}, ${functionName('read', struct)})`
  if (array)
    return type === 'int32' ? `r.int32Array(${name}${heapArgument(field)})` : `r.array(${name}, (r) => r.${type}(''))`
  const isErrorCode = type === 'int16' && /errorCode$/i.test(field.name)
  return isErrorCode ? `r.errorCode(${name})` : `r.${type}(${name}${compactArgument(field)})`
}

function readValue(field: Field, versions: VersionSet, isTagged: boolean): string {
  const isNullable = versionTest(field.nullable, versions)
  if (isNullable === true && !field.array && field.type === 'string')
    return `r.nullableString('${field.name}'${compactArgument(field)})`
  let kind = 'Length'
  if (!field.array && field.type === 'string') kind = 'String'
  if (!field.array && field.type === 'struct') kind = isTagged ? 'TaggedStruct' : 'Struct'
  const takesNull = `r.takeNull${kind}('${field.name}'${compactArgument(field)})`
  return either(allOf(isNullable, takesNull), 'null', readNonNull(field))
}

function readMember(field: Field, struct: Struct): string {
  const versions = untaggedVersions(field)
  const isPresent = versionTest(versions, struct.versions)
  const read = readValue(field, versions, false)
  const needsBrackets = typeof isPresent === 'string' && read.includes(' ? ')
  return `${field.name}: ${either(isPresent, needsBrackets ? `(${read})` : read, defaultValue(field))},`
}

function emitReadTag(struct: Struct, message: MessageSchema): string[] {
  const branches = taggedFields(struct).map((field, index) => {
    const test = allOf(`tag === ${field.tag}`, versionTest(field.tagged, flexibleVersions(struct, message)))
    return `${index > 0 ? 'else ' : ''}if (${test}) value.${field.name} = ${readValue(field, field.tagged, true)}`
  })
  const sometimes = taggedFields(struct).filter(
    ({ tagged }) => versionTest(tagged, flexibleVersions(struct, message)) !== true,
  )
  if (sometimes.length > 0)
    branches.push(
      `else if (${sometimes.map(({ tag }) => `tag === ${tag}`).join(' || ')}) return r.tagOfOtherVersions(tag)`,
    )
  return functionOf(
    functionName('tagOf', struct),
    [
      ['r', 'codec.Reader'],
      ['value', struct.typeName],
      ['tag', 'number'],
      ['version', 'number'],
    ],
    'boolean',
    [...branches, 'else return false', 'return true'],
  )
}

/** The function that reads a struct, and the one for its tagged fields. */
export function emitRead(struct: Struct, message: MessageSchema): string[] {
  const hasTags = taggedFields(struct).length > 0
  const members = struct.fields.map((field) => readMember(field, struct))
  const read = functionOf(
    functionName('read', struct),
    [
      ['r', 'codec.Reader'],
      ['version', 'number'],
    ],
    struct.typeName,
    isFlexible(struct, message)
      ? block('return r.end({', members, `}${hasTags ? `, ${functionName('tagOf', struct)}` : ''})`)
      : block('return {', members),
  )
  return paragraphs([read, hasTags ? emitReadTag(struct, message) : []])
}
