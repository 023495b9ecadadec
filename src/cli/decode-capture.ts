// What `decode` does with a packet capture.

import { setImmediate } from 'node:timers/promises'
import { Option } from 'commander'
import { CaptureSummarizer, readCapture } from '../capture/index.js'
import type { Capture, CaptureEvent, CaptureStats } from '../capture/index.js'
import { isGzip } from '../capture/containers.js'
import { releaseFrames } from '../capture/frame-buffers.js'
import { LIMITS } from '../capture/reader.js'
import { unknownLinkText } from '../capture/segments.js'
import { printable } from '../codec/describe.js'
import type { Deviation } from '../codec/deviations.js'
import { messageOf } from '../common/message-of.js'
import { Versions } from '../frame/versions.js'
import { reading } from '../log/file.js'
import { readLog, type LogFinding } from '../log/index.js'
import { brokerFlag, configFlag, type BrokerFlags, type OutputFlags } from './arguments.js'
import { budget } from './budget.js'
import { CaptureFilter, filterOptions, type FilterFlags } from './capture-filter.js'
import { notePassedOver } from './capture-notes.js'
import { contentsOf, type ExchangeContents, type PartitionRecords } from './exchange-contents.js'
import { eventJson, eventText, exchangeJson, exchangeText, topicText } from './exchange-output.js'
import type { Input } from './input.js'
import { color, complain, counted, note, printJson, showReadProgress, withFlagHint, writeJsonLine } from './output.js'
import { writeBatchJson, writeBatchText } from './record-text.js'
import { printExplanation } from './span-text.js'
import { flush, write } from './stdio.js'
import { stopSignal } from './stop-signal.js'
import { printSummary } from './summary-text.js'
import { checkPagePath } from './timeline/page-file.js'
import { UsageError } from './usage-error.js'
import { Warnings } from './warnings.js'

export interface CaptureFlags extends OutputFlags, FilterFlags, BrokerFlags {
  summary?: boolean
  html?: string
  release?: string
  records?: boolean
  explain?: boolean
}

type Exchange = Extract<CaptureEvent, { type: 'exchange' }>

const MAX_LINK_TYPES_NAMED = 5
const FLUSH_EVERY_MS = 100
/** Ctrl-C also reaches tcpdump, which then writes its last packets. */
const LAST_PACKETS_MS = 500
const FILE_CHUNK_BYTES = 256 << 10
/** Ctrl-C is noticed only in a turn of the event loop. */
const CHUNKS_PER_TURN = 16
/** Reading a larger file twice would hold back its first line for more than about a second. */
const MAX_BYTES_READ_FOR_NAMES = 256 << 20
const INTERRUPTED = 130

/** The options that apply to captures alone. */
export const captureOptions: readonly Option[] = [
  new Option('--summary', 'what is wrong, and then clients, latencies and errors').conflicts(['records', 'explain']),
  new Option('--html <file>', 'write a page with the findings and a timeline, for a browser').conflicts([
    'summary',
    'explain',
    'json',
    'secrets',
  ]),
  new Option('--release <version>', 'with --summary, list the versions in use, and what a release such as 4.0 refuses'),
  new Option('--records', 'the records that are produced and fetched'),
  ...filterOptions,
  new Option(brokerFlag().flags, 'a broker to ask for the names of topic ids'),
  configFlag(),
]

function explain(exchange: Exchange, kind: 'request' | 'response', flags: CaptureFlags): void {
  const { api, version } = exchange.request
  const frame = exchange[kind]?.frame
  // The bytes of an unknown API may hold any secret.
  if (frame === undefined || (api === undefined && (kind === 'response' || !flags.secrets))) return
  if (!flags.json) write(`${color.bold(kind)}\n`)
  try {
    // Faults are marked in place.
    printExplanation(frame, api && kind === 'response' ? { api, version } : undefined, flags, undefined)
  } catch (error) {
    note(`warning: ${kind} #${exchange.correlationId} is not explained: ${messageOf(error)}`)
  }
}

function printRecords(exchange: Exchange, records: PartitionRecords, flags: CaptureFlags, warnings: Warnings): void {
  const [{ topic, partition, bytes }, { client, server }] = [records, exchange.connection]
  const place = { type: 'batch', client, server, correlationId: exchange.correlationId, topic, partition }
  const label = `${topicText(topic)}-${partition} `
  // A fetch may end with part of a batch.
  let isAtEnd = false
  const onFinding = ({ message, skipped }: LogFinding): void => {
    if ((isAtEnd ||= skipped?.isCutOff === true)) return
    const error = withFlagHint(skipped ? `at byte ${skipped.position}, ${message}` : message)
    if (skipped === undefined) note(`warning: ${label}${error}`)
    else if (flags.json) writeJsonLine({ ...place, error })
    else write(`${label}${color.red(printable(error))}\n`)
  }
  const onDeviation = (deviation: Deviation, subject: string): void => warnings.add(label + subject, deviation)
  for (const batch of readLog(bytes, { ...budget, topic, secrets: flags.secrets, onFinding, onDeviation })) {
    if (isAtEnd) return
    if (flags.json) writeBatchJson(batch, place)
    else {
      write(label)
      writeBatchText(batch)
    }
  }
}

function printExchange(exchange: Exchange, contents: ExchangeContents, flags: CaptureFlags, warnings: Warnings): void {
  const { connection, request, correlationId } = exchange
  if (flags.json) writeJsonLine(exchangeJson(exchange, connection, contents, flags.secrets))
  else write(`${exchangeText(exchange, connection, contents)}\n`)
  for (const kind of ['request', 'response'] as const) {
    for (const deviation of exchange[kind]?.decoded?.deviations ?? [])
      warnings.add(
        `${connection.client}: ${request.api!.name} v${request.version} ${kind} #${correlationId}`,
        deviation,
      )
    if (flags.explain) explain(exchange, kind, flags)
    if (flags.records) for (const records of contents[kind].records) printRecords(exchange, records, flags, warnings)
  }
}

/** Says what was not read, which the output alone would hide. */
function printStats(stats: CaptureStats, path: string | undefined): void {
  const { packets, cutPackets, oneSidedConnections, evictedConnections, restarts, leftoverBytes } = stats
  const { kafka, tls, other } = stats.connections
  const warn = (count: number, text: string): void => void (count > 0 && note(`warning: ${text}`))
  warn(cutPackets, `the snap length cut ${counted(cutPackets, 'packet')}; tcpdump -s 0 keeps them whole`)
  warn(oneSidedConnections, `only one direction of ${counted(oneSidedConnections, 'connection')} was captured`)
  const [connections, mebibytes] = [counted(LIMITS.maxConnections, 'connection'), LIMITS.maxFrameBytes >> 20]
  warn(evictedConnections, `at the limit of ${connections}, ${evictedConnections} idle ones were ended`)
  warn(restarts, `at the limit of ${mebibytes} MiB, frames were dropped ${counted(restarts, 'time')}`)
  warn(leftoverBytes, `the capture ends in mid-packet, so the last ${counted(leftoverBytes, 'byte')} cannot be read`)
  for (const [linkType, count] of [...stats.packetsByUnknownLink].slice(0, MAX_LINK_TYPES_NAMED)) {
    // `readCapture` has then failed for that reason.
    if (count === packets) return
    warn(count, `${unknownLinkText(linkType)}, which leaves out ${counted(count, 'packet')}`)
  }
  notePassedOver(stats, path)
  if (kafka === 0)
    note(`found no Kafka request in ${counted(packets, 'packet')}, with ${counted(tls + other, 'TCP connection')}`)
}

/**
 * A file is read from its start. `readCapture` copies each chunk, so one buffer serves for all unless zlib gets them.
 * A stream would allocate each.
 */
async function* chunksWithProgress({ path, start, size, chunks }: Input): AsyncGenerator<Uint8Array> {
  const source =
    path === undefined
      ? chunks
      : reading(path, function* (read) {
          for (let buffer = new Uint8Array(FILE_CHUNK_BYTES), length; (length = read(buffer, 0)) > 0;)
            yield isGzip(start) ? buffer.slice(0, length) : buffer.subarray(0, length)
        })
  let [doneBytes, count] = [0, 0]
  for await (const chunk of source) {
    yield chunk
    doneBytes += chunk.length
    if (path !== undefined && ++count % CHUNKS_PER_TURN !== 0) continue
    showReadProgress(doneBytes, size)
    await setImmediate()
  }
}

/** They end at Ctrl-C too, so that a summary can follow. */
async function* chunksUntilStopped(input: Input, state: { isStopped: boolean }): AsyncGenerator<Uint8Array> {
  const stop = (): void => {
    state.isStopped = true
    input.close()
  }
  stopSignal().addEventListener('abort', () => (input.size > 0 ? stop() : setTimeout(stop, LAST_PACKETS_MS).unref()))
  let doneBytes = 0
  try {
    for await (const chunk of chunksWithProgress(input)) {
      if (state.isStopped) break
      yield chunk
      doneBytes += chunk.length
    }
  } catch (error) {
    if (!state.isStopped) throw error
  }
  if (!state.isStopped || input.size === 0) return
  note(`stopped after ${Math.floor((doneBytes * 100) / input.size)}% of the capture`)
  process.exitCode = INTERRUPTED
}

/** Asks the broker, and then reads ahead in a file for as long as that may change what is shown. */
async function learnAhead(
  flags: CaptureFlags,
  filter: CaptureFilter,
  input: Input,
): Promise<ReadonlyMap<string, string>> {
  if (flags.bootstrapServer !== undefined || flags.commandConfig !== undefined)
    filter.topicNames = await (await import('./topic-names.js')).topicNamesFrom(flags)
  // A line is printed at once, so it would show an id where a later line shows the name.
  const wantsAllNames = !flags.summary && !flags.html && input.size <= MAX_BYTES_READ_FOR_NAMES
  const needsMore = (): boolean => wantsAllNames || filter.needsLookAhead()
  if (input.path === undefined || !needsMore()) return filter.topicNames
  const capture = readCapture(chunksWithProgress(input), {
    topicNames: filter.topicNames,
    maxElements: budget.maxElements,
  })
  filter.topicNames = capture.topicNames
  // The reading that follows meets the same damage, and reports it.
  await takeEach(capture, (event) => {
    if (event.type === 'exchange') filter.learn(event)
    return needsMore()
  }).catch(() => {})
  return filter.topicNames
}

/** Until `take` gives false. `for await` would hold each event while the next is decoded, and two may not fit into the heap. */
async function takeEach(capture: Capture, take: (event: CaptureEvent) => boolean | void): Promise<void> {
  const events = capture[Symbol.asyncIterator]()
  const takeNext = async (): Promise<boolean> => {
    const { done, value } = await events.next()
    return !done && take(value) !== false
  }
  while (await takeNext());
  await events.return?.()
}

/** Checks the flags at once, so that wrong usage does not wait for stdin. */
export function captureDecoder(flags: CaptureFlags): (input: Input) => Promise<void> {
  const [filter, { release }] = [new CaptureFilter(flags), flags]
  if (!flags.summary && !flags.html && release !== undefined)
    throw new UsageError('--release goes with --summary or --html')
  if (flags.html !== undefined) checkPagePath(flags.html)
  try {
    if (release !== undefined) Versions.release(release)
  } catch (error) {
    throw new UsageError(messageOf(error))
  }
  return async (input) => {
    const state = { isStopped: false }
    const capture = readCapture(chunksUntilStopped(input, state), {
      live: input.size === 0,
      maxElements: budget.maxElements,
      topicNames: await learnAhead(flags, filter, input),
    })
    filter.topicNames = capture.topicNames
    const summarizer = flags.summary ? new CaptureSummarizer(capture, { release }) : undefined
    const page = flags.html
      ? new (await import('./timeline/page.js')).TimelinePage(capture, input.path, flags)
      : undefined
    const collector = page ?? summarizer
    const warnings = new Warnings(note)
    let [exchanges, matches, hiddenSkips] = [0, 0, 0]
    const take = (event: CaptureEvent): void => {
      if (event.type !== 'exchange') {
        if (collector) collector.add(event)
        else if (filter.isSet) hiddenSkips += event.type === 'skipped' || event.type === 'unpaired' ? 1 : 0
        else if (flags.json) writeJsonLine(eventJson(event))
        else write(`${eventText(event)}\n`)
        return
      }
      let known: ExchangeContents | undefined
      const contents = (): ExchangeContents => (known ??= contentsOf(event, capture.topicNames))
      exchanges++
      if (!filter.passes(event, contents)) {
        if (filter.isInPeriod(event.request.time)) collector?.addLeftOut(event)
        return
      }
      matches++
      if (collector) collector.add(event)
      else printExchange(event, contents(), flags, warnings)
    }
    // In a live capture, an event may come when no chunk does.
    setInterval(flush, FLUSH_EVERY_MS).unref()
    let failure: unknown
    try {
      await takeEach(capture, (event) => {
        take(event)
        if (summarizer && event.type === 'exchange') releaseFrames(event)
      })
    } catch (error) {
      if (capture.stats.packets === 0) throw error
      failure = error
    }
    warnings.summarize()
    const unjudged = filter.notJudged()
    await page?.write(unjudged, state.isStopped || failure !== undefined)
    const summary = summarizer?.summary()
    if (summary && flags.json)
      printJson({ ...summary, notJudged: [...unjudged, ...summary.notJudged], unjudgedByTopic: filter.unjudged }, true)
    else if (summary) printSummary(summary, unjudged, release !== undefined)
    if (!summary || flags.json) for (const line of unjudged) note(`warning: not judged: ${line}`)
    printStats(state.isStopped ? { ...capture.stats, leftoverBytes: 0 } : capture.stats, input.path)
    if (hiddenSkips > 0)
      note(`warning: bytes were skipped in ${counted(hiddenSkips, 'place')}; run without a filter to list them`)
    if (exchanges > 0 && matches === 0) note(`the filters leave out all ${counted(exchanges, 'exchange')}`)
    if (failure !== undefined) complain(messageOf(failure))
  }
}
