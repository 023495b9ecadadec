import { quirksOf } from '../codec/quirks.js'
import { block, functionName, indent, paragraphs, sourceFile } from './code.js'
import { emitEncode } from './emit-encode.js'
import { emitRead } from './emit-read.js'
import { emitTypes, type CommentOptions } from './emit-types.js'
import type { ApiSchema, MessageSchema } from './model.js'

export interface EmitOptions extends CommentOptions {
  /** Where a file one folder below the output finds the runtime. */
  runtime: string
}

function emitStructs(message: MessageSchema, options: EmitOptions): string[] {
  return paragraphs([
    ...message.structs.map((struct) => emitTypes(struct, message, options)),
    ...message.structs.flatMap((struct) => [emitEncode, emitRead].map((emit) => emit(struct, message))),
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
    ...(['encode', 'read'] as const).map((verb) => `${verb}: ${functionName(verb, message.structs[0])},`),
    ...(quirksOf(message.name) ? [`quirks: /* @__PURE__ */ codec.quirksOf('${message.name}'),`] : []),
  ]
  return block(`${opening}/* @__PURE__ */ codec.defineCodec({`, members, `})${closing}`)
}

function runtimeImport({ runtime }: EmitOptions): string[] {
  return [`import * as codec from '${runtime}'`, `import { encoder as e } from '${runtime}'`]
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
