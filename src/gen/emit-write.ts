// The function that writes a struct in its decoded form, with a call for each field.

import { allOf, anyOf, block, differsFromDefault, functionName, not, uses, when } from './code.js'
import { NUMBER_TYPES, compactArgument, isFlexible, taggedFields, untaggedVersions } from './field-code.js'
import type { Field, MessageSchema, Struct } from './model.js'
import { versionTest } from './version-set.js'

/** Code that writes `value`. `more` is what the function of a struct takes after its value. */
export function writeValue(field: Field, value: string, more = '', isTagged = false): string {
  const { array, struct, type } = field
  if (array && type === 'int32') return `w.int32Array(${value})`
  if (array) {
    const item = { ...field, array: false, nullable: [], firstCompactVersion: undefined }
    return `for (const item of w.items(${value})) ${writeValue(item, 'item', more)}`
  }
  if (struct === undefined) return `w.${NUMBER_TYPES[type]?.method ?? type}(${value}${compactArgument(field)})`
  const hasMarker = versionTest(field.nullable, isTagged ? field.tagged : untaggedVersions(field))
  const marker = `w.isPresent(${value}${isTagged ? ', 0' : ''})`
  const isPresent = hasMarker === true ? marker : anyOf(not(hasMarker), hasMarker && marker)
  const sure = field.nullable.length > 0 && hasMarker !== true ? '!' : ''
  return when(isPresent, [`${functionName('write', struct)}(w, ${value}${sure}${more})`])[0]
}

/** For a `value` in its decoded form. A tagged field is written only if it differs from its default. */
export function writeKnownTags(struct: Struct): string[] {
  return taggedFields(struct).flatMap((field) => {
    const value = `value.${field.name}`
    const isWritten = allOf(versionTest(field.tagged, struct.versions), differsFromDefault(field, value))
    return when(isWritten, [`w.tag(${field.tag}, ${value}, (w, data) => { ${writeValue(field, 'data', '', true)} })`])
  })
}

export function writeFunction(struct: Struct, body: string[], moreParameters = ''): string[] {
  const [writer, value] = ['w', 'value'].map((name) => (uses(body, name) ? name : `_${name}`))
  const parameters = `${writer}: codec.Writer, ${value}: ${struct.typeName}${moreParameters}`
  return block(`function ${functionName('write', struct)}(${parameters}): void {`, [
    ...(uses(body, 'version') ? ['const { version } = w'] : []),
    ...body,
  ])
}

export function emitWrite(struct: Struct, message: MessageSchema): string[] {
  return writeFunction(struct, [
    ...struct.fields.flatMap((field) =>
      when(versionTest(untaggedVersions(field), struct.versions), [writeValue(field, `value.${field.name}`)]),
    ),
    ...writeKnownTags(struct),
    ...(isFlexible(struct, message) ? ['w.end(value.unknownTags)'] : []),
  ])
}
