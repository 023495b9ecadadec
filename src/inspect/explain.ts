import type { Api } from '../codec/api.js'
import { isBytes } from '../codec/bytes.js'
import { MAX_RESPONSE_ELEMENTS } from '../codec/budget.js'
import { DECODE_OPTIONS, readSettingsOf, type DecodeOptions } from '../codec/decode-options.js'
import { DecodeError } from '../codec/errors.js'
import { stepsOf } from '../codec/message.js'
import { mayHoldSecrets } from '../codec/secret-messages.js'
import { checkBoolean, checkBytes, checkInt16, checkKeys, checkObject } from '../codec/values.js'
import { apiLookupOf, apiOfRequest } from '../frame/decode-request.js'
import { responseBodyVersion } from '../frame/decode-response.js'
import { SIZE_BYTES, openFrame } from '../frame/frame-size.js'
import { requestHeaderVersion, responseHeaderVersion } from '../frame/headers.js'
import { checkApi } from '../frame/request.js'
import { apiByKey } from '../schemas/codecs/api-table.js'
import { RequestHeader } from '../schemas/codecs/RequestHeader.js'
import { ResponseHeader } from '../schemas/codecs/ResponseHeader.js'
import { BatchExplainer } from './explain-batches.js'
import { toWords } from './field-words.js'
import type { ToJsonOptions } from './json.js'
import { HIDDEN, holdsMetadataSecret, isSecret } from './secrets.js'
import { Spans, TRAILING, type OnSpan, type Span } from './spans.js'
import { TracingReader } from './tracing-reader.js'
import { BARE_BYTES } from './wire.js'

interface Asked {
  api: Api
  version: number
}

type Options = ToJsonOptions &
  DecodeOptions & { apis?: readonly Api[]; maxDecompressedBytes?: number; skipsRecords?: boolean }

const nameOf = ({ path }: Span): string => path.slice(path.lastIndexOf('.') + 1)

function withWord(messageName: string, span: Span): Span {
  if (typeof span.value !== 'number' && typeof span.value !== 'bigint') return span
  const words = toWords(messageName, nameOf(span).split('[', 1)[0], span.value)
  if (words !== span.value) span.word = wordsText(words as string | unknown[] | null)
  return span
}

function wordsText(words: string | unknown[] | null): string {
  if (words === null) return 'left out'
  return typeof words === 'string' ? words : words.join(', ') || 'none'
}

/** Gives each span with its true value, so it is for code that shows none. */
export function trace(
  frame: Uint8Array,
  request: Asked | undefined,
  options: Options,
  isInParts: boolean,
  onSpan: OnSpan,
): void {
  const { secrets: _, apis, maxDecompressedBytes, skipsRecords, ...decodeOptions } = options
  const settings = readSettingsOf(decodeOptions)
  let messageName = request ? ResponseHeader.name : RequestHeader.name
  const maxSpans = isInParts ? Infinity : (settings.maxElements ?? MAX_RESPONSE_ELEMENTS)
  const spans = new Spans(maxSpans, (span, wire) => onSpan(withWord(messageName, span), wire))
  const batches = new BatchExplainer(spans, { ...decodeOptions, maxDecompressedBytes }, isInParts, skipsRecords)
  const reader = new TracingReader(frame, settings, spans, batches)
  try {
    reader.size()
    reader.path = 'header'
    const asked = request ?? apiOfRequest(frame, apiLookupOf(apis))
    const [api, version] = [asked.api, checkInt16('request.version', asked.version)]
    if (request) stepsOf(ResponseHeader).read(reader, responseHeaderVersion(api, version), false)
    else stepsOf(RequestHeader).read(reader, requestHeaderVersion(api, version), false)
    reader.path = ''
    messageName = (request ? api.response : api.request).name
    if (request) stepsOf(api.response).read(reader, responseBodyVersion(api, version, frame, reader.offset), true)
    else stepsOf(api.request).read(reader, version, true)
    openFrame(frame)
  } catch (error) {
    if (!(error instanceof DecodeError)) throw error
    onSpan(
      { path: '(unread)', start: spans.end, end: frame.length, value: frame.subarray(spans.end), error },
      BARE_BYTES,
    )
  }
}

const isSettingsValue = (span: Span): boolean => nameOf(span) === 'value' && !span.path.includes('synonyms[')

/**
 * Gives a test for each span in turn. A config's `isSensitive` comes after its value, so the frame is first read for
 * those flags.
 */
function secretTestOf(frame: Uint8Array, readAhead: (onSpan: OnSpan) => void): (span: Span) => boolean {
  const [UNKNOWN, PUBLIC, SENSITIVE] = [0, 1, 2]
  const flagByStart = new Uint8Array(frame.length)
  let valueStart = 0
  let isCutShort = false
  readAhead((span) => {
    if (isSettingsValue(span)) valueStart = span.start
    if (nameOf(span) === 'isSensitive') flagByStart[valueStart] = span.value ? SENSITIVE : PUBLIC
    isCutShort ||= span.error !== undefined
  })
  const setting: { name?: unknown; isSensitive?: boolean } = {}
  return (span) => {
    const [name, flag] = [nameOf(span), flagByStart[span.start]]
    if (name === 'name' || name === 'key') setting.name = span.value
    // In a malformed frame the flag may be missing.
    if (isSettingsValue(span)) setting.isSensitive = flag === UNKNOWN ? isCutShort : flag === SENSITIVE
    return span.error !== undefined || name === TRAILING || isSecret(name, setting)
  }
}

function explainTo(
  frame: Uint8Array,
  request: Asked | undefined,
  options: Options,
  isInParts: boolean,
  onSpan: OnSpan,
): void {
  if (options.secrets) return trace(frame, request, options, isInParts, onSpan)
  // A version that cannot be read may still hold a secret.
  const api = request?.api ?? apiLookupOf(options.apis)((frame[SIZE_BYTES] << 8) | frame[SIZE_BYTES + 1])
  // A SASL token with no header is text or DER, which never reads as a known key and a version below that of a space.
  const mayBeToken = !request && (api === undefined || frame[SIZE_BYTES + 2] !== 0 || frame[SIZE_BYTES + 3] >= 0x20)
  // An API that takes the place of one of Kafka's may have another name, and the same secrets.
  const hides =
    mayBeToken || [api!, apiByKey(api!.key) ?? api!].some(({ name }) => mayHoldSecrets(name))
      ? secretTestOf(frame, (look) => trace(frame, request, { ...options, onDeviation: undefined }, true, look))
      : ({ value }: Span) => isBytes(value) && holdsMetadataSecret(value)
  trace(frame, request, options, isInParts, (span, wire) => {
    if (hides(span) && span.value !== null) Object.assign(span, { value: HIDDEN, hidden: true })
    onSpan(span, wire)
  })
}

/**
 * `explain` in little memory: no span is kept or counted, the records of a compressed batch come as a `BatchWalker` that stands
 * before the first, and the key of a record's header as `Utf8Bytes`.
 */
export function explainInParts(frame: Uint8Array, request: Asked | undefined, options: Options, onSpan: OnSpan): void {
  explainTo(frame, request, options, true, onSpan)
}

export function checkAsked(request: Asked | undefined, apis: readonly Api[] | undefined): void {
  apiLookupOf(apis)
  if (request !== undefined) checkApi('request.api', checkObject('request', request).api)
}

/**
 * What each byte of a frame means: of a request, or of the response to `request`. It never throws for bad bytes: a span
 * then has an `error`, and the last one holds what could not be read. A corrupt batch gets such a span of its own, and the
 * rest of the frame is still read. Extra bytes at the end are the span `(trailing bytes)`.
 *
 * It accepts and reports what the decoders of frames and batches would, with paths and offsets in the frame. `apis` are
 * your own, as in `decodeRequest`. `maxElements` also limits the number of spans, which take about 100 bytes each.
 */
export function explain(
  frame: Uint8Array,
  request?: Asked,
  options: ToJsonOptions & DecodeOptions & { apis?: readonly Api[] } = {},
): Span[] {
  const { secrets = false, apis } = checkKeys('options', options, ['secrets', 'apis', ...DECODE_OPTIONS])
  checkBoolean('secrets', secrets)
  checkAsked(request, apis)
  const spans: Span[] = []
  explainTo(checkBytes('frame', frame), request, options, false, (span) => spans.push(span))
  return spans
}
