import type { Api } from '../codec/api.js'
import type { ReadSettings } from '../codec/decode-options.js'
import { kindOf } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import { checkArray } from '../codec/values.js'
import { readRequest } from '../frame/decode-request.js'
import { apiKeyOf } from '../frame/peek.js'
import { API_KEYS } from '../schemas/api-keys.js'
import { apiByKey, apis } from '../schemas/codecs/api-table.js'
import { Metadata } from '../schemas/codecs/Metadata.js'
import type { Call } from '../server/call.js'
import { isSaslKey } from '../server/sasl/session.js'
import { filterMiddleware, type Filter } from './filter.js'
import {
  everyVersionOf,
  type AllowedVersions,
  type MetadataRoute,
  type ProxyClient,
  type Route,
  type Router,
} from './router.js'

const FIRST_METADATA_WITH_IDS = 10

interface Rule extends AllowedVersions {
  filters: readonly Filter[]
}

export interface FilterSettings {
  refusesUnfiltered: boolean
  answersSasl: boolean
  read: ReadSettings
}

function checkFilters(filters: readonly Filter[], answersSasl: boolean): void {
  for (const [index, filter] of checkArray('filters', filters).entries()) {
    const path = `filters[${index}]`
    if (typeof filter?.run !== 'function') throw invalidValue(path, `${kindOf(filter)} is not what filter() gives`)
    if (answersSasl && filter.versions && isSaslKey(filter.versions.api.key))
      throw invalidValue(
        path,
        `with listener.sasl or upstream.sasl, the proxy answers ${filter.versions.api.name} by itself`,
      )
  }
}

/** The versions that all of an API's filters take. */
function sharedVersions(key: number, filters: readonly Filter[]): AllowedVersions | undefined {
  const ranges = filters.flatMap(({ versions }) => versions ?? [])
  if (ranges.length === 0) return undefined
  const { api } = ranges[0]
  const minVersion = Math.max(...ranges.map((range) => range.minVersion))
  const maxVersion = Math.min(...ranges.map((range) => range.maxVersion))
  if (ranges.some((range) => range.api !== api)) throw invalidValue('filters', `two different APIs have the key ${key}`)
  if (minVersion > maxVersion)
    throw invalidValue('filters', `those of ${api.name} share no version, and each request goes through all of them`)
  return { api, minVersion, maxVersion }
}

/** Sends each request through its API's filters, and allows nothing that could get around one. */
export class FilterRouter implements Router {
  readonly keepsFrames = false
  readonly #hasFilters: boolean
  /** Undefined for an API that is refused. */
  readonly #rules = new Map<number, Rule | undefined>()
  readonly #ofUnknownApi: Rule | undefined
  readonly #read: ReadSettings

  constructor(all: readonly Filter[], { refusesUnfiltered, answersSasl, read }: FilterSettings) {
    checkFilters(all, answersSasl)
    this.#hasFilters = all.length > 0
    this.#read = read
    const isAllWatched = all.some(({ versions }) => versions === undefined)
    this.#ofUnknownApi = refusesUnfiltered || isAllWatched ? undefined : { ...everyVersionOf(undefined), filters: [] }

    const unfilteredVersions = (api: Api): AllowedVersions | undefined => {
      // An Envelope holds a request of any API.
      if (api.key === API_KEYS.Envelope && all.length > 0) return undefined
      if (refusesUnfiltered && api.key !== API_KEYS.ApiVersions && !isSaslKey(api.key)) return undefined
      return isAllWatched ? { api, minVersion: api.minVersion, maxVersion: api.maxVersion } : everyVersionOf(api)
    }
    for (const { key } of [...apis, ...all.flatMap(({ versions }) => versions?.api ?? [])]) {
      const filters = all.filter(({ versions }) => (versions?.api.key ?? key) === key)
      const versions = sharedVersions(key, filters) ?? unfilteredVersions(apiByKey(key)!)
      this.#rules.set(key, versions && { ...versions, filters })
    }
  }

  hasFilters(): boolean {
    return this.#hasFilters
  }

  takesOneAtATime(): boolean {
    return false
  }

  versionsOf(apiKey: number): Rule | undefined {
    return this.#rules.get(apiKey) ?? (this.#rules.has(apiKey) ? undefined : this.#ofUnknownApi)
  }

  route(frame: Uint8Array, _call: Call, client: ProxyClient): Route | undefined {
    const rule = this.versionsOf(apiKeyOf(frame))!
    if (rule.filters.length === 0) return undefined
    const request = readRequest<Api>(frame, this.#read, rule.api)
    const { context } = client
    return {
      request,
      omitsAbsentFields: true,
      needsNames: true,
      middleware: (link) => filterMiddleware(rule.filters, context, link),
    }
  }

  metadataRoute({ context }: ProxyClient): MetadataRoute | undefined {
    const rule = this.versionsOf(API_KEYS.Metadata)
    if (!rule?.filters.length || rule.api !== Metadata || rule.maxVersion < FIRST_METADATA_WITH_IDS) return undefined
    return { version: rule.maxVersion, middleware: (link) => filterMiddleware(rule.filters, context, link) }
  }
}
