// The function that writes a struct as the caller gave it, with no copy, and with each number tested and stored in line.
// It is twice as long as the one with calls.

import { functionName, when } from './code.js'
import { writeFunction, writeTags, writeValue } from './emit-write.js'
import { isFlexible, untaggedVersions } from './field-code.js'
import type { Field, MessageSchema, Struct } from './model.js'
import { areFieldsUsual, hasOnlyItsKeys, localOf, numberTypeOf, takeFields } from './usual-struct.js'
import { versionTest } from './version-set.js'

function store(field: Field): string[] {
  const { bytes, setter } = numberTypeOf(field)!
  const local = localOf(field)
  const value = field.type === 'bool' ? `+${local}` : local
  const put = field.type === 'int64' ? `codec.putInt64(view, at, ${value})` : `view.${setter}(at, ${value})`
  return [put, `at += ${bytes}`]
}

/** Numbers that follow one another share one test for room. */
function writeFields(struct: Struct): string[] {
  const runs: Field[][] = []
  for (const field of struct.fields.filter((each) => untaggedVersions(each).length > 0)) {
    const last = runs.at(-1)
    if (last !== undefined && numberTypeOf(last[0]) && numberTypeOf(field)) last.push(field)
    else runs.push([field])
  }
  const inVersion = (field: Field, code: string[]): string[] =>
    when(versionTest(untaggedVersions(field), struct.versions), code)
  const inPlace = runs.filter(([first, second]) => numberTypeOf(first) && (second || first.type === 'int64'))
  const declaration = inPlace.length > 1 ? 'let view' : 'const view'
  return runs.flatMap((run) => {
    if (!inPlace.includes(run)) return inVersion(run[0], writeValue(run[0], localOf(run[0]), ', isFilled'))
    const bytes = run.reduce((sum, field) => sum + numberTypeOf(field)!.bytes, 0)
    const room = `${run === inPlace[0] ? declaration : 'view'} = w.viewTo(at + ${bytes})`
    return [room, ...run.flatMap((field) => inVersion(field, store(field)))]
  })
}

export function emitWriteInLine(struct: Struct, message: MessageSchema): string[] {
  return writeFunction(
    struct,
    [
      ...takeFields(struct),
      'if (isFilled === undefined && !(',
      ...areFieldsUsual(hasOnlyItsKeys(struct), struct, message),
      `)) return ${functionName('write', struct)}(w, at, w.fill(value, ${functionName('fill', struct)}), true)`,
      ...writeFields(struct),
      ...when(isFlexible(struct, message) && 'isFilled === undefined', ['return w.end(at)']),
      ...writeTags(struct, message),
    ],
    ', isFilled?: true',
  )
}
