// The fields and bytes of a frame, as far as a page that is sent around may hold them. Nothing else puts a frame's
// bytes into the page.

import type { CapturedExchange, CapturedRequest, CapturedResponse } from '../../capture/index.js'
import { isBytes } from '../../codec/bytes.js'
import { printable } from '../../codec/describe.js'
import { DecodeError } from '../../codec/errors.js'
import { BatchWalker } from '../../codec/records/batch-walker.js'
import { mayHoldSecrets } from '../../codec/secret-messages.js'
import { isErrorCode } from '../../facts/places.js'
import { SIZE_BYTES } from '../../frame/frame-size.js'
import { explainInParts } from '../../inspect/explain.js'
import { HIDDEN, holdsMetadataSecret } from '../../inspect/secrets.js'
import { TRAILING, type Span } from '../../inspect/spans.js'
import type { Wire } from '../../inspect/wire.js'
import { recordsOf } from '../../log/records.js'
import { budget } from '../budget.js'
import { hexOf, showData, showValue, shortened } from '../span-text.js'
import type { Field, FieldMark, Frames } from './model.js'

type Kind = 'request' | 'response'
type Part = CapturedRequest | CapturedResponse

export const MAX_FIELDS = 1500
export const MAX_FIELD_BYTES = 256
/** Fields with an error code are still added past `MAX_FIELDS`, up to this many. */
const MAX_LATE_ERRORS = 50
/** Some clients end a request with a few zeros too many. */
const MAX_PADDING = 4
const RECORDS_LEFT_OUT = 'left out: needs --records'
const RECORD_CARRIERS = { request: /^Produce$/, response: /^(Share)?Fetch$/ }
const FIXED_HEADER = /^(size|header\.(requestApiKey|requestApiVersion|correlationId))$/
const STOP = new Error('no more fields are wanted')

/** A string whose length is too large runs on into the next fields, which have such characters. */
const hasOverrun = (value: unknown): boolean =>
  typeof value === 'string'
    ? /\p{Cc}/u.test(value)
    : typeof value === 'object' && value !== null && !isBytes(value) && Object.values(value).some(hasOverrun)

/** With a wrong length, records or a password may be read as other fields. Such a frame then counts as malformed. */
function withoutMisread<Checked extends Part>(part: Checked, kind: Kind, apiName = ''): Checked {
  const { decoded, partialBody, ...rest } = part
  const hasRecords = RECORD_CARRIERS[kind].test(apiName)
  const isSensitive = hasRecords || mayHoldSecrets(apiName)
  // A response that is paired with the wrong request may be a Fetch's, and then has many bytes left over.
  const deviation = decoded?.deviations?.find(({ code, offset }) =>
    code === 'TRAILING_BYTES' ? hasRecords || part.size - offset > MAX_PADDING : isSensitive,
  )
  if (deviation === undefined && !(isSensitive && hasOverrun(partialBody))) return part
  const error = part.error ?? new DecodeError('MALFORMED', deviation!.code, deviation!.offset, deviation)
  return { ...rest, error } as Checked
}

/** The exchange without the texts that may be misread records or secrets. All else in the page is made from this. */
export function trusted<Exchange extends CapturedExchange>(exchange: Exchange): Exchange {
  const { request, response } = exchange
  const isClean = (part: Part): boolean => part.decoded !== undefined && !part.decoded.deviations
  if (isClean(request) && (response === undefined || isClean(response))) return exchange
  const clientId = !isClean(request) && hasOverrun(request.clientId) ? undefined : request.clientId
  return {
    ...exchange,
    request: { ...withoutMisread(request, 'request', request.api?.name), clientId },
    response: response && withoutMisread(response, 'response', request.api?.name),
  }
}

/** An error's reason is not given, since it quotes the bytes that were misread. */
export function faultOf({ code, path, offset }: DecodeError): string {
  return `${code}${path && ` in ${printable(path)}`} at byte ${offset}`
}

class FieldList {
  readonly fields: Field[] = []
  #lastPath = ''
  #end = 0

  add(path: string, start: number, end: number, hex: string, text: string, mark?: FieldMark): void {
    this.skipTo(start, 'left out: the frame has too many fields')
    let shared = 0
    while (shared < path.length && path[shared] === this.#lastPath[shared]) shared++
    const field: Field = [shared, path.slice(shared), end - start, hex, text]
    if (mark) field.push(mark)
    this.fields.push(field)
    this.#lastPath = path
    this.#end = end
  }

  skipTo(end: number, reason: string): void {
    if (end > this.#end) this.add('(left out)', this.#end, end, '', reason, 'absent')
  }
}

interface Options {
  records: boolean
  topicNames: ReadonlyMap<string, string>
  hasErrors: boolean
}

/** Why the span's bytes and value stay out of the page, if they do. */
function reasonToLeaveOut(span: Span, wire: Wire, apiName: string, records: boolean): string | undefined {
  const { path, value, error } = span
  const isInRecords = /\.records[[.]/.test(path)
  if (span.hidden) return HIDDEN
  // They may be the next frame, which may be a login.
  if (!isInRecords && (error || path.endsWith(TRAILING))) return 'left out: not read'
  if (/\(tag \d+\)$/.test(path) && (!records || mayHoldSecrets(apiName))) return 'left out: an unknown tag'
  // A short record can be guessed from its batch's checksum.
  return isInRecords && !records && (isBytes(value) || wire.role === 'crc') ? RECORDS_LEFT_OUT : undefined
}

function addInflated(list: FieldList, { path, end }: Span, walker: BatchWalker): void {
  let index = 0
  for (const { key, value, headers } of recordsOf(walker)) {
    const add = (name: string, data: Uint8Array | null): void => {
      if (list.fields.length >= MAX_FIELDS) throw STOP
      const text = data && holdsMetadataSecret(data) ? HIDDEN : shortened(showData(data))
      list.add(`${path}[${index}].${name}`, end, end, '', text)
    }
    add('key', key)
    add('value', value)
    let place = 0
    for (const header of headers) {
      add(`headers[${place}].key`, Buffer.from(header.key))
      add(`headers[${place++}].value`, header.value)
    }
    index++
  }
}

function fieldsOf(exchange: CapturedExchange, kind: Kind, options: Options, hidesMessages: boolean): Field[] {
  const { api, version } = exchange.request
  const { frame, size, decoded, partialBody } = exchange[kind]!
  const { records, topicNames, hasErrors } = options
  const list = new FieldList()
  const isCut = frame.length < size
  let rest = isCut ? 'left out: the frame is cut' : 'left out: the frame cannot be read'
  const isReadable = decoded !== undefined || partialBody !== undefined

  const onSpan = (span: Span, wire: Wire): void => {
    const { path, start, end, value, error } = span
    if (!FIXED_HEADER.test(path) && (!isReadable || (isCut && (error || hasOverrun(value))))) throw STOP
    // No length of a frame that is cut can be checked against its end.
    if (isCut && !records && /\.(records|abortedTransactions\[)/.test(path)) throw STOP
    const isError = error !== undefined || (value !== 0 && isErrorCode(path.slice(path.lastIndexOf('.') + 1)))
    if (list.fields.length >= MAX_FIELDS) {
      rest = 'left out: the frame has too many fields'
      if (records || !hasErrors || list.fields.length >= MAX_FIELDS + MAX_LATE_ERRORS) throw STOP
      if (!isError) return
    }
    if (start === end && !error) return
    const isMessage = hidesMessages && path.endsWith('rrorMessage') && value !== null
    const reason = isMessage ? HIDDEN : reasonToLeaveOut(span, wire, api!.name, records)
    const fault = error ? ` (${error.code})` : ''
    if (reason) return list.add(path, start, end, '', reason + fault, error ? 'error' : 'absent')
    if (value instanceof BatchWalker) {
      list.add(path, start, end, '', 'compressed', 'absent')
      return addInflated(list, span, value)
    }
    const name = wire.type === 'uuid' ? topicNames.get(value as string) : undefined
    const text = shortened(showValue(name ? { ...span, value: name } : span))
    const hex = hexOf(frame.subarray(start, Math.min(end, start + MAX_FIELD_BYTES)))
    list.add(path, start, end, hex, (name ? `${value as string} ${text}` : text) + fault, isError ? 'error' : undefined)
  }

  try {
    const asked = kind === 'response' ? { api: api!, version } : undefined
    if (api) explainInParts(frame, asked, { lenient: true, ...budget, skipsRecords: !records }, onSpan)
    else list.add('size', 0, SIZE_BYTES, hexOf(frame.subarray(0, SIZE_BYTES)), String(size - SIZE_BYTES))
  } catch (error) {
    if (error !== STOP) throw error
  }
  list.skipTo(size, rest)
  return list.fields
}

/** `exchange` is what `trusted` gave. */
export function framesOf(exchange: CapturedExchange, options: Options): Frames {
  const request = fieldsOf(exchange, 'request', options, false)
  // A broker's error message may quote the value that it refuses.
  const hidesMessages = mayHoldSecrets(exchange.request.api?.name ?? '') && request.some((field) => field[5])
  return { request, response: exchange.response && fieldsOf(exchange, 'response', options, hidesMessages) }
}
