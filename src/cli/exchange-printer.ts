// What `proxy` and `serve` print.

import type { Writable } from 'node:stream'
import { learnTopicNames } from '../capture/field-search.js'
import type { CapturedExchange, CapturedRequest } from '../capture/index.js'
import { bodyOf, capturedResponse } from '../capture/read-frames.js'
import { printable, quote } from '../codec/describe.js'
import type { Deviation } from '../codec/deviations.js'
import { addressText } from '../common/address.js'
import { messageOf } from '../common/message-of.js'
import { waitAtMost } from '../common/timers.js'
import { peekRequest } from '../frame/peek.js'
import { expectsResponse } from '../frame/request.js'
import { apiByKey } from '../schemas/codecs/api-table.js'
import type { TargetEvent } from '../target/target.js'
import type { OutputFlags } from './arguments.js'
import { budget } from './budget.js'
import { contentsOf } from './exchange-contents.js'
import { exchangeJson, exchangeText } from './exchange-output.js'
import { writeJson } from './json-writer.js'
import { withFlagHint } from './output.js'
import { buffered, exitForStdout, type Write } from './stdio.js'
import { Warnings } from './warnings.js'

type Served = Extract<TargetEvent, { type: 'exchange' }>
type Flags = OutputFlags & { quiet?: boolean }

const WARNINGS_PERIOD_MS = 10_000
const FLUSH_TIMEOUT_MS = 1000
const MAX_LINES = 20_000
const MAX_BYTES = 32 << 20

/** A server cannot wait for a slow reader, so lines past the limit are dropped. */
class LineQueue {
  readonly #stream: Writable
  readonly #onDropped: (count: number) => void
  #waiting = 0
  #dropped = 0
  #onEmpty = (): void => {}

  /** `onDropped` is called when the reader has caught up, and at the end. */
  constructor(stream: Writable, onDropped: (count: number) => void) {
    this.#stream = stream
    this.#onDropped = onDropped
  }

  get isDropping(): boolean {
    return this.#dropped > 0
  }

  /** A line is written whole, or dropped whole. */
  add(writeLine: (write: Write) => void): void {
    const stream = this.#stream
    if (!stream.writable) return
    if (this.isDropping || this.#waiting >= MAX_LINES || stream.writableLength >= MAX_BYTES) return void this.#dropped++
    // Queued as bytes, which are outside the heap.
    const chunks: Uint8Array[] = []
    const { write, flush } = buffered((chunk) => chunks.push(chunk))
    writeLine(write)
    write('\n')
    flush()
    this.#waiting++
    for (const chunk of chunks) stream.write(chunk, chunk === chunks.at(-1) ? () => this.#written() : undefined)
  }

  /** Resolves to whether everything was written before the timeout. */
  async end(timeoutMs: number): Promise<boolean> {
    if (this.#waiting > 0)
      await waitAtMost(timeoutMs, undefined, new Promise<void>((resolve) => (this.#onEmpty = resolve)))
    if (this.#waiting === 0) return true
    this.#onDropped(this.#dropped + this.#waiting)
    return false
  }

  #written(): void {
    if (--this.#waiting > 0) return
    const dropped = this.#dropped
    this.#dropped = 0
    if (dropped > 0) this.#onDropped(dropped)
    this.#onEmpty()
  }
}

/** The exchange as a capture would have it. */
function asCaptured({ request: decoded, requestFrame: frame, responseFrame, elapsedMs }: Served): CapturedExchange {
  const { apiKey, version, correlationId, clientId } = peekRequest(frame)
  const [now, api] = [Date.now(), apiByKey(apiKey)]
  const request: CapturedRequest = {
    time: now - elapsedMs,
    size: frame.length,
    frame,
    apiKey,
    api,
    version,
    clientId,
    decoded,
  }
  const exchange: CapturedExchange = { type: 'exchange', correlationId, request, doubts: [] }
  if (responseFrame === undefined) {
    const isDue = expectsResponse(apiKey, bodyOf(request)?.acks as number | undefined)
    return { ...exchange, noResponse: isDue ? 'UNANSWERED' : 'ACKS_0' }
  }
  const raw = { frame: responseFrame, size: responseFrame.length, time: now }
  const response = capturedResponse(request, raw, { lenient: true, maxElements: budget.maxElements }, Infinity)
  return { ...exchange, response, latencyMs: elapsedMs }
}

function errorText({ error, isOutage, principal, broker }: Extract<TargetEvent, { type: 'error' }>): string {
  if (isOutage) return `outage: ${messageOf(error)}`
  const client = principal === undefined ? '' : `, for ${quote(principal, 200)}`
  return `closed a connection: ${messageOf(error)}${broker ? ` (broker ${addressText(broker)}${client})` : ''}`
}

export class ExchangePrinter {
  // A closed stderr must not stop the server.
  readonly #stderr: LineQueue = new LineQueue(
    process.stderr.on('error', () => {}),
    (count) => this.note(`warning: ${count} messages were dropped, as stderr was not read`),
  )
  readonly #stdout = new LineQueue(process.stdout.on('error', exitForStdout), (count) =>
    this.note(`warning: ${count} exchanges were not printed, as stdout was not read`),
  )
  readonly #warnings = new Warnings((text) => this.note(text))
  readonly #topicNames = new Map<string, string>()
  readonly #flags: Flags

  constructor(flags: Flags) {
    this.#flags = flags
    setInterval(() => this.#warnings.summarize(), WARNINGS_PERIOD_MS).unref()
  }

  note(text: string): void {
    this.#stderr.add((write) => write(printable(withFlagHint(text))))
  }

  print(event: TargetEvent): void {
    if (event.type === 'error') return this.note(errorText(event))
    if (event.type === 'recordingFailed') return this.note(`error: ${event.error.message}`)
    const { json, secrets, quiet } = this.#flags
    this.#warn(event, 'request', event.request)
    if (quiet) return
    const exchange = asCaptured(event)
    const { request, response } = exchange
    this.#warn(event, 'response', response?.decoded)
    learnTopicNames(request.api?.response, bodyOf(response), this.#topicNames)
    const contents = contentsOf(exchange, this.#topicNames)
    const ends = { nodeId: event.request?.nodeId }
    const wasDropping = this.#stdout.isDropping
    this.#stdout.add((write) => {
      if (json) return writeJson(write, exchangeJson(exchange, ends, contents, secrets))
      write(`${exchangeText(exchange, ends, contents)}  ${request.size} B${response ? ` > ${response.size} B` : ''}`)
    })
    if (this.#stdout.isDropping && !wasDropping) this.note('warning: stdout is not read, so exchanges are dropped')
  }

  /** Says whether all that was waiting has been written. */
  async end(): Promise<boolean> {
    this.#warnings.summarize()
    const isStdoutFlushed = await this.#stdout.end(FLUSH_TIMEOUT_MS)
    return (await this.#stderr.end(FLUSH_TIMEOUT_MS)) && isStdoutFlushed
  }

  #warn({ request }: Served, kind: string, decoded: { deviations?: Deviation[] } | undefined): void {
    for (const deviation of decoded?.deviations ?? [])
      this.#warnings.add(`${request!.apiName} v${request!.version} ${kind} #${request!.correlationId}`, deviation)
  }
}
