import type { Api } from '../codec/api.js'
import type { Address } from '../common/address.js'
import { mapAddresses, versionsWithAddresses } from '../rewrite/addresses.js'
import { API_KEYS } from '../schemas/api-keys.js'
import { apiByKey } from '../schemas/codecs/api-table.js'
import type { ApiVersionsResponse } from '../schemas/codecs/ApiVersions.js'
import { SaslAuthenticate } from '../schemas/codecs/SaslAuthenticate.js'
import { SaslHandshake } from '../schemas/codecs/SaslHandshake.js'
import { ErrorCode } from '../schemas/errors.js'
import { advertisedMinVersion, wholeRangeOf, type AdvertisedRange } from '../server/api-versions.js'
import type { Broker } from '../server/reports.js'
import { isSaslKey } from '../server/sasl/session.js'
import type { BrokerDirectory } from './broker-directory.js'
import type { ProxySettings } from './options.js'
import type { Router } from './router.js'

/** What a proxy changes in a broker's responses: the addresses, and the versions on offer. */
export class ResponseRewriter {
  readonly #settings: ProxySettings
  readonly #router: Router
  readonly #directory: BrokerDirectory
  readonly #firstVersions = new Map<number, number>([[API_KEYS.ApiVersions, 0]])

  constructor(settings: ProxySettings, router: Router, directory: BrokerDirectory) {
    this.#settings = settings
    this.#router = router
    this.#directory = directory
  }

  /** Whether a response may need a change. */
  looksInto(api: Api, version: number): boolean {
    return version >= this.#firstVersionOf(api.key) && version >= api.minVersion && version <= api.maxVersion
  }

  /** Gives `body` itself if nothing changes. */
  async rewrite(request: { api: Api; version: number }, body: object): Promise<object> {
    if (!this.looksInto(request.api, request.version)) return body
    if (request.api.key === API_KEYS.ApiVersions) return this.#withOwnVersions(body as ApiVersionsResponse)
    // Clients do not dial the controllers that DescribeQuorum lists.
    const mapBrokers = (map: (broker: Broker) => Address): object =>
      mapAddresses(request, body as never, (address) => (address.listener === undefined ? map(address) : address))
    const named: Broker[] = []
    mapBrokers((broker) => (named.push(broker), broker))
    if (named.length === 0) return body
    await this.#directory.learn(named, request.api.key === API_KEYS.Metadata)
    return mapBrokers(({ nodeId }) => this.#directory.advertisedAddressOf(nodeId))
  }

  /** The versions that clients are told of, out of those that the broker has. */
  offered({ apiKey, minVersion, maxVersion }: AdvertisedRange): AdvertisedRange | undefined {
    const allowed = this.#router.versionsOf(apiKey)
    if (allowed === undefined) return undefined
    // An address in a version that we cannot read would lead the client past the proxy.
    const lastReadable = this.#firstVersionOf(apiKey) === Infinity ? Infinity : allowed.api!.maxVersion
    const [least, most] = [
      Math.max(minVersion, advertisedMinVersion(apiKey, allowed.minVersion)),
      Math.min(maxVersion, allowed.maxVersion, lastReadable),
    ]
    return least > most ? undefined : { apiKey, minVersion: least, maxVersion: most }
  }

  #firstVersionOf(apiKey: number): number {
    let first = this.#firstVersions.get(apiKey)
    if (first !== undefined) return first
    const api = apiByKey(apiKey)
    if (api === undefined) return Infinity
    this.#firstVersions.set(apiKey, (first = versionsWithAddresses(api)?.min ?? Infinity))
    return first
  }

  #withOwnVersions(body: ApiVersionsResponse): object {
    const hasOwnSasl = this.#settings.answersSasl && body.errorCode === ErrorCode.NONE
    const apiKeys = body.apiKeys.flatMap((range) => {
      const offered = hasOwnSasl && isSaslKey(range.apiKey) ? undefined : this.offered(range)
      if (offered === undefined) return []
      return offered.minVersion === range.minVersion && offered.maxVersion === range.maxVersion
        ? range
        : { ...range, ...offered }
    })
    if (hasOwnSasl) {
      apiKeys.push(...[SaslHandshake, SaslAuthenticate].map(wholeRangeOf))
      apiKeys.sort((a, b) => a.apiKey - b.apiKey)
    }
    const isSame =
      apiKeys.length === body.apiKeys.length && apiKeys.every((range, index) => range === body.apiKeys[index])
    return isSame ? body : { ...body, apiKeys }
  }
}
