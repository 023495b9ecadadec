// What `proxy` and `serve` print.

import { learnTopicNames } from '../capture/field-search.js'
import type { CapturedExchange, CapturedRequest } from '../capture/index.js'
import { bodyOf, capturedResponse } from '../capture/read-frames.js'
import { printable } from '../codec/describe.js'
import type { Deviation } from '../codec/deviations.js'
import { messageOf } from '../common/message-of.js'
import { peekRequest } from '../frame/peek.js'
import { expectsResponse } from '../frame/request.js'
import { apiByKey } from '../schemas/codecs/api-table.js'
import type { TargetEvent } from '../target/target.js'
import type { OutputFlags } from './arguments.js'
import { budget } from './budget.js'
import { contentsOf } from './exchange-contents.js'
import { exchangeJson, exchangeText } from './exchange-output.js'
import { writeJson } from './json-writer.js'
import { LineQueue } from './line-queue.js'
import { withFlagHint } from './output.js'
import { exitForStdout } from './stdio.js'
import { Warnings } from './warnings.js'

type Served = Extract<TargetEvent, { type: 'exchange' }>
type Flags = OutputFlags & { quiet?: boolean }

const WARNINGS_PERIOD_MS = 10_000
const FLUSH_TIMEOUT_MS = 1000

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
  const raw = { frame: responseFrame, size: responseFrame.length, time: now, isView: false, wasSearched: false }
  const response = capturedResponse(request, raw, { lenient: true, maxElements: budget.maxElements }, Infinity)
  return { ...exchange, response, latencyMs: elapsedMs }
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
    if (event.type === 'error') return this.note(`closed a connection: ${messageOf(event.error)}`)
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
