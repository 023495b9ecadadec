// The places in which a response tells a client where to dial.

import type { Api } from '../codec/api.js'
import type { Struct } from '../inspect/fields.js'
import { knownFields } from '../inspect/fields.js'
import type { ApiVersionsResponse } from '../schemas/codecs/ApiVersions.js'
import { apiByKey } from '../schemas/codecs/api-table.js'

export interface Advertised {
  host: string
  port: number
  nodeId?: number
  brokerId?: number
}

const LISTS = ['brokers', 'coordinators', 'nodeEndpoints']

function listsOf(api: Api): string[] {
  return knownFields(api.response)
    .filter(({ name, fields }) => LISTS.includes(name) && fields?.some((inner) => inner.name === 'host'))
    .map(({ name }) => name)
}

/** The structs themselves, to be changed in place. FindCoordinator below v4 is one. */
export function advertisedIn(api: Api, body: object): Advertised[] {
  const structs = [body, ...listsOf(api).flatMap((name) => (body as Struct)[name])] as Advertised[]
  return structs.filter(({ host, port }) => host && port > 0 && port <= 0xffff)
}

/** An address in a version that we cannot read would lead the client past the proxy. Says whether any was capped. */
export function capUnreadableVersions({ apiKeys }: ApiVersionsResponse): boolean {
  let isCapped = false
  for (const range of apiKeys) {
    const api = apiByKey(range.apiKey)
    if (api === undefined || range.maxVersion <= api.maxVersion || listsOf(api).length === 0) continue
    range.maxVersion = api.maxVersion
    isCapped = true
  }
  return isCapped
}
