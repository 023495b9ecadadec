import { kindOf } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import {
  checkArray,
  checkInteger,
  checkLimit,
  checkObject,
  checkString,
  checkText,
  orDefault,
} from '../codec/values.js'
import { ApiVersions, type ApiVersionsResponseInit } from '../schemas/codecs/ApiVersions.js'
import { SaslAuthenticate } from '../schemas/codecs/SaslAuthenticate.js'
import { SaslHandshake } from '../schemas/codecs/SaslHandshake.js'
import { advertisedMinVersion, apiVersionsBody, wholeRangeOf } from './api-versions.js'
import { CHANNEL_OPTIONS, channelSettingsOf, type ChannelOptions, type ChannelSettings } from './channel-options.js'
import type { Handler } from './handler.js'
import { isSaslKey } from './sasl/session.js'

export interface ServerOptions extends ChannelOptions {
  /** What is served, and so what ApiVersions advertises. An API may have several, if their versions adjoin. */
  handlers: readonly Handler[]
  /** The finalized levels that ApiVersions reports, such as `{ 'transaction.version': 2 }`. */
  features?: Readonly<Record<string, number>>
  /** How many of a connection's handlers may run at once. The default is 1, as in Kafka. Responses keep their order. */
  maxConcurrentRequests?: number
}

export interface ServerConnectionOptions extends ServerOptions {
  /** Who the client is, if the transport has verified that. With `sasl`, the acceptor's word counts in its place. */
  principal?: string
  /** For the handlers. */
  remoteAddress?: string
  /** The connection closes if this much comes in while `wantsBytes` is false. The default is `maxFrameBytes`, within 1 to 100 MiB. */
  maxBufferedBytes?: number
}

export const SERVER_OPTIONS = /* @__PURE__ */ Array.of<keyof ServerOptions>(
  ...CHANNEL_OPTIONS,
  'handlers',
  'features',
  'maxConcurrentRequests',
)

export const SERVER_CONNECTION_OPTIONS = /* @__PURE__ */ Array.of<keyof ServerConnectionOptions>(
  ...SERVER_OPTIONS,
  'principal',
  'remoteAddress',
  'maxBufferedBytes',
)

export interface ServerSettings extends ChannelSettings {
  /** By API key, in the order of their versions. */
  handlers: ReadonlyMap<number, readonly Handler[]>
  apiVersions: ApiVersionsResponseInit
  maxConcurrentRequests: number
}

function handlersByKey(handlers: readonly Handler[]): Map<number, Handler[]> {
  const byKey = new Map<number, Handler[]>()
  for (const [index, handler] of checkArray('handlers', handlers).entries()) {
    const path = `handlers[${index}]`
    if (typeof handler?.answer !== 'function') throw invalidValue(path, `${kindOf(handler)} is not what handle() gives`)
    const { key, name } = handler.api
    if (key === ApiVersions.key || isSaslKey(key))
      throw invalidValue(path, `the server answers ${name} by itself, from the options handlers, features and sasl`)
    byKey.set(key, [...(byKey.get(key) ?? []), handler])
  }
  for (const sameApi of byKey.values()) {
    sameApi.sort((a, b) => a.minVersion - b.minVersion)
    // ApiVersions has one range for each API.
    if (sameApi.some(({ minVersion }, index) => index > 0 && minVersion !== sameApi[index - 1].maxVersion + 1))
      throw invalidValue('handlers', `those of ${sameApi[0].api.name} overlap, or leave a gap in their versions`)
  }
  return byKey
}

export function serverSettingsOf(options: ServerConnectionOptions): ServerSettings {
  const { features = {}, maxConcurrentRequests = 1, principal, remoteAddress } = options
  const channel = channelSettingsOf(options)
  const handlers = handlersByKey(options.handlers)
  for (const [name, level] of Object.entries(checkObject('features', features)))
    checkInteger(`features.${checkString('features', name)}`, level, 0, 0x7fff, 'a level')
  const ranges = [
    ...[ApiVersions, SaslHandshake, SaslAuthenticate].map(wholeRangeOf),
    ...[...handlers].map(([apiKey, all]) => ({
      apiKey,
      minVersion: advertisedMinVersion(apiKey, all[0].minVersion),
      maxVersion: all.at(-1)!.maxVersion,
    })),
  ].filter(({ apiKey }) => channel.sasl !== undefined || !isSaslKey(apiKey))
  return {
    ...channel,
    principal: principal === undefined ? undefined : checkText('principal', principal),
    remoteAddress: remoteAddress === undefined ? undefined : checkText('remoteAddress', remoteAddress),
    maxBufferedBytes: checkLimit('maxBufferedBytes', orDefault(options.maxBufferedBytes, channel.maxBufferedBytes)),
    handlers,
    apiVersions: apiVersionsBody(ranges, features),
    maxConcurrentRequests: checkInteger(
      'maxConcurrentRequests',
      maxConcurrentRequests,
      1,
      0x7fffffff,
      'a count above 0',
    ),
  }
}
