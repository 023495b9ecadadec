import type { Api } from '../codec/api.js'
import { readRequest, type DecodedRequest } from '../frame/decode-request.js'
import { decodeResponse, type DecodedResponse } from '../frame/decode-response.js'
import { encode, encodeResponse } from '../frame/encode.js'
import { expectsResponse } from '../frame/request.js'
import type { Outgoing } from './broker-socket.js'
import type { ProxySettings } from './options.js'
import type { ResponseRewriter } from './response-rewriter.js'
import type { Route } from './router.js'

export type Exchange = (frame: Uint8Array, awaits: Outgoing['awaits']) => Promise<Uint8Array | undefined>

function isSame(left: Uint8Array, right: Uint8Array): boolean {
  return Buffer.compare(left, right) === 0
}

/** A frame that bends the protocol does not encode to its own bytes. Those pass all the same, if the message is unchanged. */
function unlessChanged(original: Uint8Array, encoded: Uint8Array, encodeUnchanged: () => Uint8Array): Uint8Array {
  return isSame(encoded, original) || isSame(encoded, encodeUnchanged()) ? original : encoded
}

/** Takes a decoded request through its route, and gives the frame for the client. */
export async function followRoute(
  frame: Uint8Array,
  { request, omitsAbsentFields: omitAbsentFields, run }: Route,
  exchange: Exchange,
  rewriter: ResponseRewriter,
  { read, upstream }: ProxySettings,
  isWanted: () => boolean,
): Promise<Uint8Array | undefined> {
  // A filter may change the request in place.
  const { api, version, correlationId, expectsResponse: isAnswered } = request
  const asked = { api, version, correlationId }
  const encodeRequest = (current: DecodedRequest<Api>): Uint8Array => encode(current.clientId, correlationId, current)
  const { decodeOptions } = upstream.connection
  let headerTags: DecodedResponse<Api>['headerTags']
  let original: Uint8Array | undefined

  const body = await run(async (current) => {
    const sent = unlessChanged(frame, encodeRequest(current), () => encodeRequest(readRequest(frame, read, api)))
    const awaits = expectsResponse(current.api.key, (current.body as { acks?: number }).acks) ? 'response' : 'nothing'
    const sentAs = { api: current.api, version: current.version }
    const response = await exchange(sent, awaits)
    if (response === undefined) return undefined
    const decoded = decodeResponse(sentAs, response, decodeOptions)
    const rewritten = await rewriter.rewrite(sentAs, decoded.body)
    headerTags = decoded.headerTags
    original = rewritten === decoded.body && sentAs.api === api && sentAs.version === version ? response : undefined
    return rewritten
  })

  if (!isAnswered || !isWanted()) return undefined
  const encodeBody = (value: object): Uint8Array =>
    encodeResponse(asked, value as never, { headerTags, omitAbsentFields })
  if (original === undefined) return encodeBody(body!)
  return unlessChanged(original, encodeBody(body!), () =>
    encodeBody(decodeResponse(asked, original!, decodeOptions).body),
  )
}

/** For a response that no route looks at. */
export async function withOwnAddresses(
  request: { api: Api; version: number },
  frame: Uint8Array,
  rewriter: ResponseRewriter,
  { upstream }: ProxySettings,
): Promise<Uint8Array> {
  const { body, correlationId, headerTags } = decodeResponse(request, frame, upstream.connection.decodeOptions)
  const rewritten = await rewriter.rewrite(request, body)
  return rewritten === body ? frame : encodeResponse({ ...request, correlationId }, rewritten as never, { headerTags })
}
