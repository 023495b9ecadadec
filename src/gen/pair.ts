import type { ApiSchema, MessageSchema } from './model.js'
import { SchemaError } from './schema-error.js'

function fail({ file }: MessageSchema, reason: string): never {
  throw new SchemaError(file, '', reason)
}

function apiNameOf(message: MessageSchema): string {
  const suffix = message.kind === 'request' ? 'Request' : 'Response'
  const name = message.name.slice(0, -suffix.length)
  return name !== '' && name + suffix === message.name ? name : fail(message, `a ${message.kind} is named …${suffix}`)
}

export function belongsToApi({ kind }: MessageSchema): boolean {
  return kind === 'request' || kind === 'response'
}

/** Puts each request with its response, in the order of their keys. */
export function pairApis(messages: readonly MessageSchema[]): ApiSchema[] {
  const members = messages.filter(belongsToApi)
  const apis: ApiSchema[] = []
  for (const message of members) {
    const key = message.apiKey!
    const sameKey = members.filter((other) => other !== message && other.apiKey === key)
    const twin = sameKey.find(({ kind }) => kind === message.kind)
    if (twin !== undefined) fail(message, `apiKey ${key} is also that of ${twin.file}`)
    const [partner] = sameKey
    const partnerKind = message.kind === 'request' ? 'response' : 'request'
    if (partner === undefined) fail(message, `there is no ${partnerKind} with apiKey ${key}`)
    if (apiNameOf(message) !== apiNameOf(partner)) fail(message, `its ${partnerKind} is named ${partner.name}`)
    if (String(message.versions) !== String(partner.versions))
      fail(message, `validVersions differ from ${partner.file}`)
    if (message.kind === 'request') apis.push({ key, name: apiNameOf(message), request: message, response: partner })
  }
  return apis.sort((a, b) => a.key - b.key)
}
