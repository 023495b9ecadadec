import { quirksOf } from '../codec/quirks.js'
import { block, functionName, indent, paragraphs, sourceFile } from './code.js'
import { emitCopy } from './emit-copy.js'
import { emitFill } from './emit-fill.js'
import { emitRead } from './emit-read.js'
import { emitTypes, type CommentOptions } from './emit-types.js'
import { emitWriteInLine } from './emit-write-in-line.js'
import { emitWrite } from './emit-write.js'
import type { ApiSchema, MessageSchema, Struct } from './model.js'
import { untaggedStructs } from './usual-struct.js'

export interface EmitOptions extends CommentOptions {
  /** Where a file one folder below the output finds the runtime. */
  runtime: string
  /** Whether a message is worth the longer and faster way to write it. The default is that each is. */
  writesInLine?: (message: MessageSchema) => boolean
  /** The same for filling a request that is written in line. */
  fillsInLine?: (message: MessageSchema) => boolean
}

/** The functions are inside another, so that a message which is never used costs the import less, and can be loaded later. */
function emitStructs(message: MessageSchema, options: EmitOptions): string[] {
  const { name, structs } = message
  const isInLine = options.writesInLine?.(message) ?? true
  const inLine = isInLine ? untaggedStructs(structs[0]) : new Set<Struct>()
  // A request is filled each time that one is built, and a response seldom.
  const copied = message.kind === 'request' && (options.fillsInLine?.(message) ?? true) ? inLine : new Set<Struct>()
  const members = (['fill', 'write', 'read'] as const).map((verb) => `${verb}: ${functionName(verb, structs[0])}`)
  if (copied.size > 0) members.push(`copy: ${functionName('copy', structs[0])}`)
  if (isInLine) members.push('writesInits: true')
  if (quirksOf(name)) members.push(`quirks: codec.quirksOf('${name}')`)
  const functions = structs.flatMap((struct) => [
    emitFill(struct, message),
    copied.has(struct) ? emitCopy(struct, message, copied) : [],
    (inLine.has(struct) ? emitWriteInLine : emitWrite)(struct, message),
    emitRead(struct, message),
  ])
  return paragraphs([
    ...structs.map((struct) => emitTypes(struct, message, options)),
    block(
      `function functionsOf${name}(): codec.MessageFunctions<${name}, ${name}Init> {`,
      paragraphs([[`return { ${members.join(', ')} }`], ...functions]),
    ),
  ])
}

function codecType({ name }: MessageSchema): string {
  return `codec.MessageCodec<${name}, ${name}Init>`
}

function definition(opening: string, message: MessageSchema, closing: string): string[] {
  const members = [
    `name: '${message.name}',`,
    `minVersion: ${message.versions[0]},`,
    `maxVersion: ${message.versions.at(-1)},`,
    `firstFlexibleVersion: ${message.firstFlexibleVersion},`,
    `functions: functionsOf${message.name},`,
  ]
  return block(`${opening}/* @__PURE__ */ codec.defineCodec({`, members, `})${closing}`)
}

function runtimeImport({ runtime }: EmitOptions): string[] {
  return [`import * as codec from '${runtime}'`]
}

export function emitApiFile({ key, name, request, response }: ApiSchema, options: EmitOptions): string {
  const maxVersion = request.versions.at(-1)!
  const api = [
    `export const ${name}: codec.Api<`,
    ...indent([`'${name}',`, `${codecType(request)},`, codecType(response)]),
    ...block('> = {', [
      `key: ${key},`,
      `name: '${name}',`,
      `minVersion: ${request.versions[0]},`,
      `maxVersion: ${maxVersion},`,
      `maxStableVersion: ${request.latestVersionUnstable ? maxVersion - 1 : maxVersion},`,
      ...definition('request: ', request, ','),
      ...definition('response: ', response, ','),
    ]),
  ]
  return sourceFile([runtimeImport(options), api, emitStructs(request, options), emitStructs(response, options)])
}

/** For a message that belongs to no API: a header, or data inside a bytes field. */
export function emitMessageFile(message: MessageSchema, options: EmitOptions): string {
  const constant = definition(`export const ${message.name}: ${codecType(message)} = `, message, '')
  return sourceFile([runtimeImport(options), constant, emitStructs(message, options)])
}
