// The line for each event of a capture, for programs.

import type { CapturedExchange } from '../../capture/events.js'
import { bodyJson } from '../body-json.js'
import { bodyOf, type ExchangeContents } from './contents.js'
import { errorNameOf, isoTime } from './event-text.js'
import type { CaptureEvent, Ends } from './reader.js'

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
    clientId: request.clientId,
    api: request.api?.name ?? request.apiKey,
    version: request.version,
    correlationId,
    latencyMs: latencyMs && Number(latencyMs.toFixed(3)),
    noResponse,
    doubts,
    topics: new Set([...contents.request.topics.keys(), ...contents.response.topics.keys()]),
    errors: [...contents.response.errorCodes.keys()].map(errorNameOf),
    ...partJson(exchange, 'request', secrets),
    ...partJson(exchange, 'response', secrets),
  }
}

export function eventJson({ type, time, ...rest }: Exclude<CaptureEvent, CapturedExchange>, ends: Ends): object {
  return { type, time: isoTime(time), client: ends.client, server: ends.server, ...rest }
}
