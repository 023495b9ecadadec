import type { Api } from '../codec/api.js'
import { DecodeError } from '../codec/errors.js'
import type { ReadSettings } from '../codec/decode-options.js'
import { checkKeys, checkObject } from '../codec/values.js'
import { readRequest } from '../frame/decode-request.js'
import { decodeResponse } from '../frame/decode-response.js'
import { apiKeyOf, versionOf } from '../frame/peek.js'
import { parseServers, type Address } from '../common/address.js'
import { NETWORK_OPTIONS, proxySettingsOf, type ProxyNetworkOptions } from '../proxy/options.js'
import { ProxyServer } from '../proxy/proxy-server.js'
import { everyVersionOf, type MetadataRoute, type Route, type Router } from '../proxy/router.js'
import { TopicCache } from '../proxy/topic-directory.js'
import { apiByKey } from '../schemas/codecs/api-table.js'
import { Metadata } from '../schemas/codecs/Metadata.js'
import type { Call } from '../server/call.js'
import { drainMsOf, type CloseOptions } from '../server/closing.js'
import type { Middleware } from '../server/middleware.js'
import { TARGET_OPTIONS, Target, type TargetOptions } from '../target/target.js'

/** As for `startProxy`. `maxFrameBytes` and `maxElements` are the defaults for those of `listener` and `upstream`. */
export interface ProxyOptions extends TargetOptions, ProxyNetworkOptions {}

function networkOptionsOf(options: ProxyOptions): ProxyNetworkOptions {
  const { listener = {}, upstream = {}, maxFrameBytes, maxElements } = options
  return {
    ...options,
    // A test may pause in a debugger, or open any number of connections.
    listener: {
      idleTimeoutMs: null,
      maxConnections: Infinity,
      maxFrameBytes,
      maxElements,
      ...checkObject('listener', listener),
    },
    upstream: { maxFrameBytes, maxElements, ...checkObject('upstream', upstream) },
  }
}

const FIRST_METADATA_WITH_TOPIC_IDS = 10
const DRAIN_MS = 1000

/** The proxy of `startProxy`, with a record of its requests, interceptors and injected faults. */
export class Proxy extends Target {
  readonly #server: ProxyServer
  readonly #read: ReadSettings
  readonly #topicNames = new TopicCache()

  private constructor(seeds: readonly Address[], options: ProxyOptions) {
    super(options)
    const settings = proxySettingsOf(networkOptionsOf(options))
    const router: Router = {
      takesOneAtATime: () => this.hasSteps,
      versionsOf: (apiKey) => everyVersionOf(apiByKey(apiKey)),
      keepsFrames: true,
      hasFilters: () => this.hasHadSteps,
      metadataRoute: ({ nodeId }) => this.#metadataRoute(nodeId),
      route: (frame, call, { nodeId }) => this.#route(frame, call, nodeId),
    }
    this.#read = settings.read
    this.#server = new ProxyServer(
      seeds,
      settings,
      router,
      { onEvent: (event) => event.type === 'error' && this.report(event.error, event) },
      this.tap,
    )
  }

  /** Fails if no seed accepts a connection. */
  static async start(
    bootstrapServers: string | readonly (string | Address)[],
    options: ProxyOptions = {},
  ): Promise<Proxy> {
    const seeds = parseServers('bootstrapServers', bootstrapServers)
    const proxy = new Proxy(seeds, checkKeys('options', options, [...TARGET_OPTIONS, ...NETWORK_OPTIONS]))
    return proxy.startWith(() => proxy.#server.start())
  }

  get bootstrapServers(): string {
    return this.#server.bootstrapServers
  }

  /** As for `startProxy`, but `drainMs` is 1,000 by default, since a test may end while an interceptor holds a request. */
  async close(options?: CloseOptions): Promise<void> {
    await this.#server.close(drainMsOf(options, DRAIN_MS))
    this.endRecording()
  }

  /** @internal */
  protected topicNameOf(topicId: string): string | undefined {
    return this.#topicNames.get(topicId)
  }

  /** A client has its topic ids from Metadata, which may be gone from `requests` by the time of `sentRecords`. */
  #learnTopicNames({ version }: { version: number }, call: Call): void {
    if (version < FIRST_METADATA_WITH_TOPIC_IDS) return
    const { onResponse } = call
    call.onResponse = (frame) => {
      try {
        for (const { topicId, name } of frame ? decodeResponse({ api: Metadata, version }, frame).body.topics : [])
          if (name) this.#topicNames.set(topicId, { value: name, expiresAt: Infinity })
      } catch (error) {
        // A test may have spoiled the response.
        if (!(error instanceof DecodeError)) throw error
      }
      onResponse?.(frame)
    }
  }

  #route(frame: Uint8Array, call: Call, nodeId: number): Route | undefined {
    const [api, version] = [apiByKey(apiKeyOf(frame)) as Api | undefined, versionOf(frame)]
    const isKnown = api !== undefined && version >= api.minVersion && version <= api.maxVersion
    const request = isKnown ? { ...readRequest(frame, this.#read, api), nodeId } : undefined
    this.record(frame, request, call)
    if (request?.api === Metadata) this.#learnTopicNames(request, call)
    if (request === undefined || !this.isIntercepted(request.api)) return undefined
    return {
      request,
      omitsAbsentFields: false,
      needsNames: this.needsTopicNames(request.api),
      middleware: ({ named }) => this.middlewareOf(request.api, call).map(named),
    }
  }

  #metadataRoute(nodeId: number): MetadataRoute | undefined {
    const interceptors = this.middlewareOf(Metadata)
    if (interceptors.length === 0) return undefined
    const addNodeId: Middleware = (request, next) => next(Object.assign(request, { nodeId }))
    return { version: Metadata.maxVersion, middleware: () => [addNodeId, ...interceptors] }
  }
}
