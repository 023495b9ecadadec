// What `proxy` and `serve` print.

import type { Api } from '../codec/api.js'
import { printable, quote } from '../codec/describe.js'
import { messageOf } from '../common/message-of.js'
import { waitAtMost } from '../common/timers.js'
import { decodeResponse } from '../frame/decode-response.js'
import { peekRequest } from '../frame/peek.js'
import type { ReceivedRequest } from '../target/step.js'
import type { Target, TargetEvent } from '../target/target.js'
import type { OutputFlags } from './arguments.js'
import { bodyJson, errorsIn } from './body-json.js'
import { budget } from './budget.js'
import { writeJson } from './json-writer.js'
import { LineQueue } from './line-queue.js'
import { color, withFlagHint } from './output.js'
import { exitForStdout } from './stdio.js'
import { stopSignal } from './stop-signal.js'
import { Warnings } from './warnings.js'

type Exchange = Extract<TargetEvent, { type: 'exchange' }> & { request?: ReceivedRequest<Api> }
type Flags = OutputFlags & { quiet?: boolean }

const WARNINGS_PERIOD_MS = 10_000
const FLUSH_TIMEOUT_MS = 1000

function exchangeJson({ request, requestFrame, elapsedMs }: Exchange, bodies: object | undefined): object {
  const { apiKey, version, correlationId, clientId } = peekRequest(requestFrame)
  return {
    nodeId: request?.nodeId,
    api: request?.apiName ?? apiKey,
    version,
    correlationId,
    clientId,
    elapsedMs: Number(elapsedMs.toFixed(2)),
    ...bodies,
  }
}

function exchangeText({ request, requestFrame, responseFrame, elapsedMs }: Exchange, response?: object): string {
  const { apiKey, version, correlationId, clientId } = peekRequest(requestFrame)
  const codes = new Set<string | number>()
  for (const { errorName, errorCode } of errorsIn(response)) codes.add(errorName ?? errorCode)
  return [
    color.dim(new Date().toISOString().slice(11, 23)),
    (request === undefined || request.nodeId < 0 ? '' : `node ${request.nodeId}`).padEnd(6),
    color.cyan(`${request?.apiName ?? `key ${apiKey}`} v${version}`.padEnd(24)),
    `${clientId === null ? 'null' : quote(clientId, 40)} #${correlationId}`.padEnd(18),
    `${requestFrame.length} B > ${responseFrame ? `${responseFrame.length} B` : 'no response'}`.padEnd(16),
    `${elapsedMs.toFixed(1)} ms`,
    ...[...codes].map((code) => color.red(code)),
  ].join('  ')
}

class ExchangePrinter {
  // A closed stderr must not stop the server.
  readonly #stderr: LineQueue = new LineQueue(
    process.stderr.on('error', () => {}),
    (count) => this.note(`warning: ${count} messages were dropped, as stderr was not read`),
  )
  readonly #stdout = new LineQueue(process.stdout.on('error', exitForStdout), (count) =>
    this.note(`warning: ${count} exchanges were not printed, as stdout was not read`),
  )
  readonly #warnings = new Warnings((text) => this.note(text))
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
    const exchange = event as Exchange
    this.#warn(exchange, 'request', exchange.request)
    if (this.#flags.quiet) return
    const wasDropping = this.#stdout.isDropping
    const { response, bodies } = this.#contentOf(exchange)
    this.#stdout.add((write) =>
      this.#flags.json ? writeJson(write, exchangeJson(exchange, bodies)) : write(exchangeText(exchange, response)),
    )
    if (this.#stdout.isDropping && !wasDropping) this.note('warning: stdout is not read, so exchanges are dropped')
  }

  /** Says whether all that was waiting has been written. */
  async end(): Promise<boolean> {
    this.#warnings.summarize()
    const isStdoutFlushed = await this.#stdout.end(FLUSH_TIMEOUT_MS)
    return (await this.#stderr.end(FLUSH_TIMEOUT_MS)) && isStdoutFlushed
  }

  #contentOf(exchange: Exchange): { response?: object; bodies?: object } {
    const { request, responseFrame } = exchange
    if (request === undefined) return {}
    const { json, secrets } = this.#flags
    try {
      const decoded =
        responseFrame && decodeResponse(request, responseFrame, { lenient: true, maxElements: budget.maxElements })
      this.#warn(exchange, 'response', decoded)
      if (!json) return { response: decoded?.body }
      const bodies = {
        request: bodyJson(request, 'request', request.body, { secrets }),
        response: decoded ? bodyJson(request, 'response', decoded.body, { secrets }) : null,
      }
      return { bodies }
    } catch (error) {
      // A broker may answer what we cannot read, and that must not end the proxy.
      this.note(`${request.apiName} #${request.correlationId} is shown without its content: ${messageOf(error)}`)
      return {}
    }
  }

  #warn({ request }: Exchange, kind: string, decoded: Pick<ReceivedRequest, 'deviations'> | undefined): void {
    for (const deviation of decoded?.deviations ?? [])
      this.#warnings.add(`${request!.apiName} v${request!.version} ${kind} #${request!.correlationId}`, deviation)
  }
}

/** It also stops when `control` settles. */
export async function runUntilStopped<Started extends Target>(
  name: string,
  flags: Flags,
  start: (onEvent: (event: TargetEvent) => void) => Promise<Started>,
  control?: (target: Started) => Promise<void>,
): Promise<void> {
  const printer = new ExchangePrinter(flags)
  let requests: Target['requests'] = []
  const target = await start((event) => {
    // They are kept for tests to look at, and here would only fill the heap.
    requests.length = 0
    try {
      printer.print(event)
    } catch (error) {
      printer.note(`an exchange passed that cannot be shown: ${messageOf(error)}`)
    }
  })
  requests = target.requests
  const stopped = stopSignal()
  printer.note(`The ${name} is at ${target.bootstrapServers}. Ctrl-C stops it.`)
  await waitAtMost(Infinity, stopped, control?.(target))
  if (control) process.stdin.destroy()
  await target.close()
  // A write that nobody reads would keep the process alive.
  if (!(await printer.end())) process.exit()
}
