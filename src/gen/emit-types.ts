import { block, canBeNull, docComment, literal, paragraphs } from './code.js'
import { keptField } from './kept-fields.js'
import type { Field, MessageSchema, Struct } from './model.js'
import { describeVersions } from './version-set.js'

const DECODED_TYPES: Partial<Record<Field['type'], string>> = {
  bool: 'boolean',
  int64: 'bigint',
  uuid: 'string',
  string: 'string',
  bytes: 'Uint8Array',
  records: 'Uint8Array',
}
const WIDER_INIT_TYPES: Partial<Record<Field['type'], string>> = {
  int64: 'codec.Int64',
  records: 'Uint8Array | readonly Uint8Array[]',
}

function typeOf(field: Field, isInit: boolean): string {
  const item = field.struct
    ? field.struct.typeName + (isInit ? 'Init' : '')
    : ((isInit ? WIDER_INIT_TYPES[field.type] : undefined) ?? DECODED_TYPES[field.type] ?? 'number')
  return (field.array ? `${isInit ? 'readonly ' : ''}${item}[]` : item) + (canBeNull(field) ? ' | null' : '')
}

function factsOf(field: Field, message: MessageSchema): string {
  const all = message.versions
  const facts = [`${field.array ? 'array of ' : ''}${field.type}`, describeVersions(field.versions, all)]
  if (field.tagged.length > 0) facts.push(`tag ${field.tag}`)
  if (field.nullable.length === field.versions.length) facts.push('nullable')
  else if (field.nullable.length > 0) facts.push(`nullable in ${describeVersions(field.nullable, all)}`)
  if (field.default !== undefined) facts.push(`default ${literal(field.default)}`)
  const kept = keptField(message, field)
  if (kept?.twin) facts.push(`other versions take \`${kept.twin}\``)
  else if (field.ignorable && !kept && field.versions.length < all.length) facts.push('dropped in other versions')
  return `${facts.join(', ')}.`
}

export interface CommentOptions {
  /** Put each field's `about` text in its doc comment. */
  withAbout: boolean
  /** A sentence to end a field's doc comment with. */
  remarkOf?: (messageName: string, fieldName: string) => string | undefined
}

function commentOf(field: Field, message: MessageSchema, { withAbout, remarkOf }: CommentOptions): string {
  const sentences = [withAbout && field.about, factsOf(field, message), remarkOf?.(message.name, field.name)]
  return docComment(sentences.filter(Boolean).join(' '))
}

/** A struct's decoded form, and its `Init` twin. */
export function emitTypes(struct: Struct, message: MessageSchema, options: CommentOptions): string[] {
  const members = (isInit: boolean): string[] => [
    ...struct.fields.flatMap((field) => [
      commentOf(field, message, options),
      `${field.name}${isInit ? '?' : ''}: ${typeOf(field, isInit)}`,
    ]),
    `unknownTags?: ${isInit ? 'readonly ' : ''}codec.UnknownTag[]`,
  ]
  return paragraphs([
    block(`export interface ${struct.typeName} {`, members(false)),
    block(`export interface ${struct.typeName}Init {`, members(true)),
  ])
}
