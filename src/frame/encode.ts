import type { Api, RequestInitOf, ResponseInitOf } from '../codec/api.js'
import { within } from '../codec/errors.js'
import { FOR_ANY_VERSION, TO_SEND } from '../codec/filler.js'
import { stepsOf } from '../codec/message.js'
import { checkUnknownTags, type UnknownTag } from '../codec/tags.js'
import { checkBoolean, checkInt32, checkKeys, checkObject, checkString } from '../codec/values.js'
import { takeChunks, takeInto, type Writer } from '../codec/writer.js'
import { lacksClientId, refusesApiVersions, requestHeaderVersion, responseHeaderVersion } from './headers.js'
import { refuseMovedFields } from './moved-fields.js'
import { checkApi } from './request.js'

/** What `encode` needs of a request. A builder, `make` and `decodeRequest` all give one. */
export interface EncodableRequest<A extends Api = Api> {
  api: A
  version: number
  body: RequestInitOf<A>
  headerTags?: readonly UnknownTag[]
}

/** What `encodeResponse` needs of a request. */
export interface AnsweredRequest<A extends Api = Api> {
  api: A
  version: number
  correlationId: number
}

export interface EncodeResponseOptions {
  /** The tagged fields of the response's header, as `decodeResponse` gives them. The request's are not echoed. */
  headerTags?: readonly UnknownTag[]
  /**
   * Lets one body serve every version: fields and tags that the version lacks are left out, and a null that it does not
   * allow becomes the field's default. Where Kafka moved data between versions, filling only the other version's fields throws.
   */
  omitAbsentFields?: boolean
}

const CLIENT_ID_AT = 12
const RESPONSE_OPTIONS = ['headerTags', 'omitAbsentFields'] as const

function writeRequest(clientId: string | null, correlationId: number, request: EncodableRequest): Writer {
  const { api, version, body, headerTags } = request ?? checkObject('request', request)
  const message = stepsOf(checkApi('request.api', api).request)
  const init = body ?? checkObject('request.body', body)
  const hasClientId = !lacksClientId(api.key, version)
  const writer = message.openWriter(version, TO_SEND, hasClientId ? clientId : undefined)
  const view = writer.viewTo(CLIENT_ID_AT)
  view.setInt32(4, (api.key << 16) | version)
  view.setInt32(8, checkInt32('correlationId', correlationId))
  let at = writer.clientIdEnd
  if (at === 0) at = writeClientId(writer, clientId, hasClientId)
  // A request's header is flexible in the versions in which its body is.
  if (headerTags === undefined) at = writer.end(at)
  else {
    const headerVersion = requestHeaderVersion(api, version)
    at = writer.tags(at, checkHeaderTags('RequestHeader', headerVersion, headerTags, headerVersion >= 2))
  }
  // The body may have changed since `make` checked it, so this checks it too.
  return message.write(writer, at, init).endFrame()
}

function writeClientId(writer: Writer, clientId: string | null, hasClientId: boolean): number {
  if (clientId !== null) checkString('clientId', clientId)
  return hasClientId ? (writer.clientIdEnd = writer.string(CLIENT_ID_AT, clientId, false)) : CLIENT_ID_AT
}

/** The other fields of a header are few, and are checked and written in place. */
function checkHeaderTags(header: string, version: number, tags: readonly UnknownTag[], allowed: boolean): UnknownTag[] {
  try {
    return checkUnknownTags(tags, allowed)
  } catch (error) {
    throw within(error, '', `${header} v${version}`)
  }
}

function writeResponse(request: AnsweredRequest, init: object, options: EncodeResponseOptions): Writer {
  const { api, version, correlationId } = checkObject('request', request)
  const { errorCode } = checkObject('init', init) as { errorCode?: number }
  const bodyVersion = refusesApiVersions(checkApi('request.api', api), errorCode) ? 0 : version
  const { headerTags, omitAbsentFields: omits = false } = checkKeys('options', options, RESPONSE_OPTIONS)
  const message = stepsOf(api.response)
  const writer = message.openWriter(bodyVersion, checkBoolean('omitAbsentFields', omits) ? FOR_ANY_VERSION : TO_SEND)
  const headerVersion = responseHeaderVersion(api, version)
  const at = writer.int32(4, checkInt32('request.correlationId', correlationId))
  const tags =
    headerTags === undefined
      ? undefined
      : checkHeaderTags('ResponseHeader', headerVersion, headerTags, headerVersion >= 1 || omits)
  message.write(writer, headerVersion >= 1 ? writer.tags(at, tags) : at, init)
  if (omits) refuseMovedFields(api, bodyVersion, init)
  return writer.endFrame()
}

/**
 * A request as a frame: its size, header and body. No later call changes these bytes. It throws for a payload whose
 * buffer was transferred.
 */
export function encode(
  clientId: string | null,
  correlationId: number,
  request: EncodableRequest,
): Uint8Array<ArrayBuffer> {
  return writeRequest(clientId, correlationId, request).takeBytes()
}

/** The bytes of `encode`, in pieces. A large payload is one of them and is not copied, so leave it unchanged until it is sent. */
export function encodeChunks(clientId: string | null, correlationId: number, request: EncodableRequest): Uint8Array[] {
  return takeChunks(writeRequest(clientId, correlationId, request))
}

/**
 * Writes the bytes of `encode` to `target` from `offset` on, and gives the offset where they end. If they do not fit, it
 * throws a `NoRoomError` with `neededBytes`. After any error the target is as it was.
 *
 * For a ring buffer, pass a `subarray` that ends where the free space does. The request's records may lie in `target`.
 */
export function encodeInto(
  target: Uint8Array,
  offset: number,
  clientId: string | null,
  correlationId: number,
  request: EncodableRequest,
): number {
  return takeInto(writeRequest(clientId, correlationId, request), target, offset)
}

/**
 * The response to a request, as a frame. An ApiVersions response with `UNSUPPORTED_VERSION` gets a version 0 body, as a
 * broker writes it.
 */
export function encodeResponse<Request extends AnsweredRequest>(
  request: Request,
  init: ResponseInitOf<Request['api']>,
  options: EncodeResponseOptions = {},
): Uint8Array<ArrayBuffer> {
  return writeResponse(request, init, options).takeBytes()
}

/** The bytes of `encodeResponse`, in pieces, as with `encodeChunks`. */
export function encodeResponseChunks<Request extends AnsweredRequest>(
  request: Request,
  init: ResponseInitOf<Request['api']>,
  options: EncodeResponseOptions = {},
): Uint8Array[] {
  return takeChunks(writeResponse(request, init, options))
}

/** Writes the bytes of `encodeResponse` to `target`, as `encodeInto` does. */
export function encodeResponseInto<Request extends AnsweredRequest>(
  target: Uint8Array,
  offset: number,
  request: Request,
  init: ResponseInitOf<Request['api']>,
  options: EncodeResponseOptions = {},
): number {
  return takeInto(writeResponse(request, init, options), target, offset)
}
