// The mock's controls over HTTP. They have no login, so only programs on this machine may reach them.

import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { messageOf } from '../common/message-of.js'
import type { MockCluster } from '../mock/mock-cluster.js'
import type { OutputFlags } from './arguments.js'
import { writeJson } from './json-writer.js'
import { answerCall, isControl } from './mock-control.js'
import { buffered } from './stdio.js'

export interface ControlPort {
  url: string
  close(): void
}

type Answer = [status: number, body: object]

const HOST = '127.0.0.1'
const MAX_BODY_MIB = 16
/** These change nothing, so a GET may call them. */
const READS = ['describe', 'errors', 'requests']

/** A page on the web can make a browser send requests to loopback. */
function whyRefused({ headers }: IncomingMessage): string | undefined {
  // A page whose own name has been rebound to 127.0.0.1 needs no Origin, but its Host has that name.
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/i.test(headers.host ?? '')) return 'the Host must be 127.0.0.1 or localhost'
  // A URL that was typed into the browser has the site `none`.
  const isFromPage = 'origin' in headers || 'referer' in headers || (headers['sec-fetch-site'] ?? 'none') !== 'none'
  return isFromPage
    ? "a request from a browser's page is refused: send no Origin, Referer or Sec-Fetch-Site"
    : undefined
}

/** Undefined if it is too large. It is read to its end even so, or the client might miss the answer. */
async function bodyOf(request: IncomingMessage): Promise<string | undefined> {
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of request as AsyncIterable<Buffer>)
    if ((size += chunk.length) <= MAX_BODY_MIB << 20) chunks.push(chunk)
  return size > MAX_BODY_MIB << 20 ? undefined : Buffer.concat(chunks).toString().trim()
}

function parseArguments(body: string): unknown[] {
  const args: unknown = body === '' ? [] : JSON.parse(body)
  if (Array.isArray(args)) return args
  throw new Error('the body is a list of the arguments, such as [1]')
}

async function answerOf(request: IncomingMessage, mock: MockCluster, flags: OutputFlags): Promise<Answer> {
  const refusal = whyRefused(request)
  if (refusal !== undefined) return [403, { error: refusal }]
  const name = request.url!.slice(1) || 'describe'
  const isAllowed = request.method === 'POST' || (request.method === 'GET' && READS.includes(name))
  if (!isAllowed && isControl(name)) return [405, { error: `call ${name} with POST` }]
  const body = await bodyOf(request)
  if (body === undefined) return [413, { error: `the body is larger than ${MAX_BODY_MIB} MiB` }]
  const answer = await answerCall(mock, flags, () => [name, ...parseArguments(body)])
  return ['result' in answer ? 200 : isControl(name) ? 400 : 404, answer]
}

function respond(response: ServerResponse, [status, body]: Answer): void {
  response.writeHead(status, { 'content-type': 'application/json', 'x-content-type-options': 'nosniff' })
  const { write, flush } = buffered((chunk) => response.write(chunk))
  writeJson(write, body)
  write('\n')
  flush()
  response.end()
}

export async function openControlPort(mock: MockCluster, port: number, flags: OutputFlags): Promise<ControlPort> {
  const server = createServer((request, response) => {
    answerOf(request, mock, flags)
      .then((answer) => respond(response, answer))
      .catch(() => response.destroy())
  })
  try {
    await once(server.listen(port, HOST), 'listening')
  } catch (cause) {
    throw new Error(`--control-port cannot listen: ${messageOf(cause)}`, { cause })
  }
  return {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  }
}
