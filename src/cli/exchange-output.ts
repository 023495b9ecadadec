// How `decode`, `serve` and `proxy` show an exchange, and how `decode` shows a capture's other events.

import { errorText } from '../capture/findings/wording.js'
import type { CaptureEvent, CapturedExchange, CapturedFrame, Doubt } from '../capture/index.js'
import { bodyOf } from '../capture/read-frames.js'
import { orDecodeError } from '../capture/recognize.js'
import { dataViewOf } from '../codec/bytes.js'
import { printable, quote } from '../codec/describe.js'
import { headerAt, wholeBatchSize } from '../codec/records/scan.js'
import { bodyJson } from './body-json.js'
import type { Contents, ExchangeContents, PartitionRecords } from './exchange-contents.js'
import { color, counted, withFlagHint } from './output.js'

/** Only `serve` and `proxy` know the broker's `nodeId`. */
export interface Ends {
  client?: string
  server?: string
  nodeId?: number
}

type OtherEvent = Exclude<CaptureEvent, { type: 'exchange' }>

const MAX_LISTED = 3
const LATEST_DATE = 8.64e15

export const NO_RESPONSE: Record<NonNullable<CapturedExchange['noResponse']>, string> = {
  ACKS_0: 'acks 0',
  UNANSWERED: 'unanswered',
  NOT_CAPTURED: 'response not captured',
  AMBIGUOUS: 'response cannot be told apart',
  LIMIT_EXCEEDED: 'response not awaited: too much was waiting',
}
export const DOUBTS: Record<Doubt, string> = {
  FOUND_BY_SEARCH: 'found by search',
  REPEATED_CORRELATION_ID: 'repeated correlation id',
  OUT_OF_ORDER: 'out of order',
}
const SKIPS = {
  MID_STREAM: 'the capture starts in mid-stream',
  GAP: 'packets are missing or cut',
  NOT_A_FRAME: 'they are no frame',
  CUT_OFF: 'a frame is cut off',
}

/** In UTC, to the microsecond. A damaged file may hold any time. */
function isoTime(time: number): string {
  const micros = Math.abs(time) < LATEST_DATE / 40 ? Math.round(Math.max(0, time) * 1000) : 0
  return `${new Date(Math.floor(micros / 1000)).toISOString().slice(0, -1)}${String(micros % 1000).padStart(3, '0')}Z`
}

function firstFew<Item>(items: Iterable<Item>, count: number, show: (item: Item) => string): string[] {
  const shown: string[] = []
  for (const item of items) if (shown.push(show(item)) === MAX_LISTED) break
  return count > shown.length ? [...shown, `+${count - shown.length} more`] : shown
}

/** A name that Kafka would not take is quoted, so that it cannot pass for other parts of the line. */
export function topicText(topic: string): string {
  return /^[\w.-]{1,249}$/.test(topic) ? topic : quote(topic, 60)
}

function placeText([topic, partitions]: [string, Set<number>]): string {
  const name = topicText(topic)
  if (partitions.size === 0) return name
  const indexes = [...partitions]
  return partitions.size > MAX_LISTED ? `${name} (${partitions.size} partitions)` : `${name}-${indexes.join(',')}`
}

function detailOf(
  { api }: CapturedExchange['request'],
  body: Record<string, unknown>,
  topics: Contents['topics'],
): string {
  const { mechanism, clientSoftwareName: name, clientSoftwareVersion: version } = body
  if (typeof mechanism === 'string') return quote(mechanism, 40)
  if (typeof name === 'string' && name !== '') return quote(`${name} ${typeof version === 'string' ? version : ''}`, 60)
  return api?.name === 'Metadata' && body.topics === null && topics.size === 0 ? 'all topics' : ''
}

/** By the batches' headers, without a last batch that a fetch has only in part. Undefined where they do not tell. */
function countRecords(partitions: readonly PartitionRecords[]): number | undefined {
  let count = 0
  for (const view of partitions.map(({ bytes }) => dataViewOf(bytes))) {
    for (let at = 0, size; (size = wholeBatchSize(view, at)) !== undefined; at += size) {
      const { magic, compression, control, recordCount } = headerAt(view, at, size)
      if (recordCount < 0 || (magic < 2 && compression !== 'none')) return undefined
      if (!control) count += recordCount
    }
  }
  return count
}

export function aboutText({ request: asked }: CapturedExchange, { request, response }: ExchangeContents): string {
  const detail = detailOf(asked, bodyOf(asked) ?? {}, request.topics)
  // In a fetch session, only the response names the partitions.
  const { topics } = request.topics.size > 0 || detail !== '' ? request : response
  const records = orDecodeError(() => countRecords([...request.records, ...response.records]))
  return [
    ...firstFew(request.ids, request.ids.size, ([id, kind]) => `${kind} ${quote(id, 60)}`),
    ...firstFew(topics, topics.size, placeText),
    detail,
    records === 0 ? '' : typeof records === 'number' ? counted(records, 'record') : 'records',
  ]
    .filter(Boolean)
    .join(', ')
}

function faultText(kind: string, part: CapturedFrame | undefined): string[] {
  if (part?.error === undefined) return []
  const isCut = part.frame.length < part.size && part.error.code === 'TRUNCATED'
  return [
    isCut
      ? `${kind} cut at ${part.frame.length} of ${part.size} bytes`
      : `${kind}: ${printable(withFlagHint(part.error.message))}`,
  ]
}

function lineOf(time: number, { client, server, nodeId = -1 }: Ends, parts: string[]): string {
  const route = [client, nodeId < 0 ? server : `node ${nodeId}`].filter(Boolean).join(' > ')
  return [color.dim(isoTime(time).slice(11, 23)), route, ...parts].join('  ')
}

export function exchangeText(exchange: CapturedExchange, ends: Ends, contents: ExchangeContents): string {
  const { request, response, correlationId, latencyMs, noResponse, doubts } = exchange
  const { api, apiKey, version, clientId } = request
  const errors = [...contents.response.errorCodes].slice(0, 10)
  const remarks = [
    ...faultText('request', request),
    ...(api === undefined ? [] : faultText('response', response)),
    ...doubts.map((doubt) => DOUBTS[doubt]),
  ]
  return lineOf(request.time, ends, [
    `${typeof clientId === 'string' ? quote(clientId, 60) : clientId === null ? 'null' : '?'} #${correlationId}`,
    color.cyan(`${api?.name ?? `key ${apiKey}`} v${version}`.padEnd(14)),
    aboutText(exchange, contents).padEnd(18),
    noResponse === undefined
      ? `${latencyMs!.toFixed(1)} ms`
      : (noResponse === 'ACKS_0' ? String : color.yellow)(NO_RESPONSE[noResponse]),
    ...errors.map(([code, count]) => color.red(errorText(code) + (count > 1 ? ` x${count}` : ''))),
    ...remarks.map((remark) => color.yellow(`(${remark})`)),
  ])
}

function otherText(event: OtherEvent): string {
  if (event.type === 'tls') return 'TLS, which cannot be read and is skipped'
  if (event.type === 'saslToken') return `a SASL token of ${counted(event.size, 'byte')} from the ${event.from}`
  if (event.type === 'unpaired') {
    const request = event.deviation
      ? 'a Produce with acks 0'
      : 'a request that was not captured, or cannot be told apart'
    return `#${event.correlationId}  a response of ${counted(event.size, 'byte')} to ${request}`
  }
  const { bytes, missingBytes, from, reason } = event
  const missing =
    missingBytes === undefined ? 'some are missing' : `${missingBytes.toLocaleString('en-US')} are missing`
  const amount = `${counted(bytes, 'byte')} from the ${from}${missingBytes === 0 ? '' : `, and ${missing}`}`
  return `skipped ${amount}: ${SKIPS[reason]}`
}

export function eventText(event: OtherEvent): string {
  return lineOf(event.time, event.connection, [color.yellow(otherText(event))])
}

function partJson(exchange: CapturedExchange, kind: 'request' | 'response', secrets: boolean | undefined): object {
  const part = exchange[kind]
  const body = bodyOf(part)
  const { api, version } = exchange.request
  const json = body && bodyJson({ api: api!, version }, kind, body, { secrets })
  return {
    [`${kind}Bytes`]: part?.size,
    [`${kind}Error`]: part?.error?.message,
    [`${kind}Deviations`]: part?.decoded?.deviations,
    [kind]: (part?.decoded && json) ?? null,
    [`${kind}Start`]: part?.decoded ? undefined : json,
  }
}

export function exchangeJson(
  exchange: CapturedExchange,
  ends: Ends,
  contents: ExchangeContents,
  secrets?: boolean,
): object {
  const { type, request, correlationId, latencyMs, noResponse, doubts } = exchange
  return {
    type,
    time: isoTime(request.time),
    client: ends.client,
    server: ends.server,
    nodeId: ends.nodeId,
    clientId: request.clientId,
    api: request.api?.name ?? request.apiKey,
    version: request.version,
    correlationId,
    latencyMs: latencyMs && Number(latencyMs.toFixed(3)),
    noResponse,
    doubts,
    topics: new Set([...contents.request.topics.keys(), ...contents.response.topics.keys()]),
    errors: [...contents.response.errorCodes.keys()].map(errorText),
    ...partJson(exchange, 'request', secrets),
    ...partJson(exchange, 'response', secrets),
  }
}

export function eventJson({ type, time, connection: { client, server }, ...rest }: OtherEvent): object {
  return { type, time: isoTime(time), client, server, ...rest }
}
