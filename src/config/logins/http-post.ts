// One HTTP POST, with timeouts and TLS options. It follows no redirect, which would carry the credentials elsewhere.

import { once } from 'node:events'
import http, { type AgentOptions, type IncomingMessage } from 'node:http'
import https, { type RequestOptions } from 'node:https'
import { text } from 'node:stream/consumers'
import type { ConnectionOptions as TlsOptions } from 'node:tls'

const DEFAULT_TIMEOUT_MS = 10_000

export interface PostOptions {
  headers: Record<string, string>
  body: string
  tls: TlsOptions | undefined
  connectTimeoutMs: number | undefined
  /** Covers the whole response, so that one which trickles in times out too. */
  readTimeoutMs: number | undefined
}

export interface HttpResponse {
  status: number
  body: string
}

async function postWithFetch(url: URL, options: PostOptions): Promise<HttpResponse> {
  const { headers, body, readTimeoutMs = DEFAULT_TIMEOUT_MS } = options
  const signal = AbortSignal.timeout(readTimeoutMs)
  const response = await fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal })
  return { status: response.status, body: await response.text() }
}

async function postWithNode(url: URL, options: PostOptions): Promise<HttpResponse> {
  const { headers, body, tls, connectTimeoutMs = DEFAULT_TIMEOUT_MS, readTimeoutMs = DEFAULT_TIMEOUT_MS } = options
  const isSecure = url.protocol === 'https:'
  const timeout = new AbortController()
  const abortAfter = (ms: number): NodeJS.Timeout => setTimeout(() => timeout.abort(), ms).unref()
  const { Agent, globalAgent, request: send } = isSecure ? https : http
  // A shared agent could reuse a connection or a TLS session that another truststore verified. So only its proxy is
  // taken, which NODE_USE_ENV_PROXY sets.
  const { proxyEnv } = (globalAgent as { options?: { proxyEnv?: object } }).options ?? {}
  // The signal does not reach a tunnel that a proxy leaves unanswered, and the agent's timeout does.
  const agent = new Agent({ proxyEnv, timeout: connectTimeoutMs } as AgentOptions)
  const request = send(url, { ...(tls as RequestOptions), method: 'POST', headers, agent, signal: timeout.signal })
  let timer = abortAfter(connectTimeoutMs)
  // A request is flushed only once its connection is up, with any tunnel and TLS.
  request.once('finish', () => {
    clearTimeout(timer)
    timer = abortAfter(readTimeoutMs)
  })
  // An error after the headers also ends the response, and is reported from there.
  request.on('error', () => {}).end(body)
  try {
    const [response] = (await once(request, 'response', { signal: timeout.signal })) as [IncomingMessage]
    const answer = { status: response.statusCode!, body: await text(response) }
    timeout.signal.throwIfAborted()
    return answer
  } catch (cause) {
    throw timeout.signal.aborted ? new DOMException('timed out', 'TimeoutError') : new Error('failed', { cause })
  } finally {
    clearTimeout(timer)
  }
}

/** It fails as `fetch` does: with a `TimeoutError`, or an error whose `cause` is that of the socket. */
export function post(url: URL, options: PostOptions): Promise<HttpResponse> {
  // `fetch` goes through the proxy that a program has set for it, but takes neither of these options.
  const needsNode = options.tls !== undefined || options.connectTimeoutMs !== undefined
  return needsNode ? postWithNode(url, options) : postWithFetch(url, options)
}
