// The function that writes a struct in its decoded form, with a call for each field.

import { allOf, block, differsFromDefault, either, functionName, uses, when } from './code.js'
import { NUMBER_TYPES, compactArgument, isFlexible, taggedFields, untaggedVersions } from './field-code.js'
import type { Field, MessageSchema, Struct } from './model.js'
import { versionTest } from './version-set.js'

/** Statements that write `value`, and move `at` past it. `more` is what the function of a struct takes after its value. */
export function writeValue(field: Field, value: string, more = '', isTagged = false): string[] {
  const { array, struct, type } = field
  const isNullable = field.nullable.length > 0 || field.default === null
  if (array && type === 'int32') return [`at = w.int32Array(at, ${value})`]
  if (array) {
    const item = { ...field, array: false, nullable: [], default: undefined, firstCompactVersion: undefined }
    const [write] = writeValue(item, `${value}${isNullable ? '!' : ''}[index]`, more)
    // The count is read once, since a getter could change it.
    const count = `${field.name}Length`
    return [
      `const ${count} = ${value}${isNullable ? '?.length ?? -1' : '.length'}`,
      `at = w.count(at, ${count})`,
      `for (let index = 0; index < ${count}; index++) ${write}`,
    ]
  }
  if (struct === undefined)
    return [`at = w.${NUMBER_TYPES[type]?.method ?? type}(at, ${value}${compactArgument(field)})`]
  const write = (at: string): string =>
    `${functionName('write', struct)}(w, ${at}, ${value}${isNullable ? '!' : ''}${more})`
  // A nullable struct starts with a byte that says whether it is there.
  const marked = `${value} === null ? w.int8(at, ${isTagged ? 0 : -1}) : ${write('w.int8(at, 1)')}`
  const hasMarker = versionTest(field.nullable, isTagged ? field.tagged : untaggedVersions(field))
  return [`at = ${either(hasMarker, typeof hasMarker === 'string' ? `(${marked})` : marked, write('at'))}`]
}

/** Gives the last statement's position, in place of storing it. */
function returning(statements: string[]): string[] {
  const last = statements.at(-1)
  return last?.startsWith('at = ')
    ? [...statements.slice(0, -1), `return ${last.slice(5)}`]
    : [...statements, 'return at']
}

/** For a `value` in its decoded form. A tagged field is written only if it differs from its default. */
export function writeTags(struct: Struct, message: MessageSchema): string[] {
  if (!isFlexible(struct, message)) return ['return at']
  const known = taggedFields(struct).flatMap((field) => {
    const value = `value.${field.name}`
    const isWritten = allOf(versionTest(field.tagged, struct.versions), differsFromDefault(field, value))
    const write = returning(writeValue(field, value, '', true))
    const start = `w.tag(${field.tag}, (w, at) =>`
    return when(isWritten, write.length === 1 ? [`${start} ${write[0].slice(7)})`] : block(`${start} {`, write, '})'))
  })
  return [...known, 'return w.tags(at, value.unknownTags)']
}

export function writeFunction(struct: Struct, body: string[], moreParameters = ''): string[] {
  const [writer, value] = ['w', 'value'].map((name) => (uses(body, name) ? name : `_${name}`))
  const parameters = `${writer}: codec.Writer, at: number, ${value}: ${struct.typeName}${moreParameters}`
  return block(`function ${functionName('write', struct)}(${parameters}): number {`, [
    ...(uses(body, 'version') ? ['const { version } = w'] : []),
    ...body,
  ])
}

export function emitWrite(struct: Struct, message: MessageSchema): string[] {
  return writeFunction(struct, [
    ...struct.fields.flatMap((field) =>
      when(versionTest(untaggedVersions(field), struct.versions), writeValue(field, `value.${field.name}`)),
    ),
    ...writeTags(struct, message),
  ])
}
