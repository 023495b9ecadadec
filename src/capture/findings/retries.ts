// Batches that producers send again.

import { int16At, int32At } from '../../codec/bytes.js'
import { CRC_AT, FIRST_SEQUENCE_AT, PRODUCER_EPOCH_AT, PRODUCER_ID_AT } from '../../codec/records/layout.js'
import type { CapturedExchange } from '../events.js'
import { batchIn, forEachAnswered } from '../progress.js'
import { bodyOf } from '../read-frames.js'
import { LASTING_MS, MIN_REPEATS, PartitionTable, countsOf, extend, groupsOf, periodOf, sumOf } from './rule.js'
import type { Client, Context, Draft, Place, Rule } from './rule.js'
import { capitalized, causesText, clientsText, errorText, periodText, timesText, topicsText } from './wording.js'

/** What one client sent to one partition. */
interface Sent {
  /** Of the idempotent batch with the highest sequence. */
  producer: number
  epoch: number
  sequence: number
  time: number
  /** Why each of the latest batches failed, by its checksum. */
  failures?: Map<number, string>
  retries?: { start: number; end: number; causes: Map<string, { count: number }> }
}

const NO_RESPONSE = 'no response'
/** Producers have up to five batches in flight. */
const MAX_FAILURES = 16
/** A capture on both sides of a proxy or of NAT has each batch twice, within this time. */
const ECHO_MS = 500

const nothingSent = (): Sent => ({
  producer: -1,
  epoch: -1,
  sequence: 0,
  time: -Infinity,
  failures: undefined,
  retries: undefined,
})

/** A client that timed out sends a batch again though it succeeded, or before the capture shows that it did not. */
function repeatsSequence(sent: Sent, batch: Uint8Array, time: number): boolean {
  const sequence = int32At(batch, FIRST_SEQUENCE_AT)
  if (sequence < 0) return false
  const producer = int32At(batch, PRODUCER_ID_AT + 4)
  const epoch = int16At(batch, PRODUCER_EPOCH_AT)
  // After 2^31 records, sequences start again at 0.
  const isOld =
    sent.producer === producer && sent.epoch === epoch && ((sent.sequence - sequence) & 0x7fffffff) < 2 ** 30
  if (isOld) return Math.abs(time - sent.time) >= ECHO_MS
  ;[sent.producer, sent.epoch, sent.sequence, sent.time] = [producer, epoch, sequence, time]
  return false
}

export class Retries implements Rule {
  readonly #context: Context
  readonly #producers = new Map<Client, PartitionTable<Sent>>()

  constructor(context: Context) {
    this.#context = context
  }

  add({ request, response, noResponse }: CapturedExchange, client: Client): void {
    if (request.api?.name !== 'Produce') return
    const partitions = this.#context.entry(
      this.#producers,
      client,
      () => new PartitionTable(this.#context, nothingSent),
    )
    forEachAnswered(bodyOf(request)?.topicData, bodyOf(response)?.responses, (topic, partition, entry, result) => {
      const batch = batchIn(entry)
      const sent: Sent | undefined = batch && partitions?.of(topic, partition)
      if (!batch || !sent) return
      const crc = int32At(batch, CRC_AT)
      const isRepeat = repeatsSequence(sent, batch, request.time)
      const failure = sent.failures?.get(crc)
      if (failure !== undefined) this.#context.remove(sent.failures!, crc)
      const cause = failure ?? (isRepeat ? NO_RESPONSE : undefined)
      // A broker gives this while it completes the previous transaction.
      if (cause !== undefined && cause !== 'CONCURRENT_TRANSACTIONS') {
        sent.retries ??= { start: Infinity, end: -Infinity, causes: new Map() }
        extend(sent.retries, request.time)
        this.#context.count(sent.retries.causes, cause)
      }
      const errorCode = result?.errorCode as number | undefined
      if (!errorCode && noResponse !== 'UNANSWERED') return
      this.#context.entry((sent.failures ??= new Map()), crc, () => (errorCode ? errorText(errorCode) : NO_RESPONSE))
      this.#context.removeOldest(sent.failures, MAX_FAILURES)
    })
  }

  drafts(): Draft[] {
    const retried = [...this.#producers].flatMap(([{ clientId }, partitions]) =>
      [...partitions].flatMap(({ state: { retries }, ...place }) =>
        retries ? [{ clientId, ...place, ...retries }] : [],
      ),
    )
    return groupsOf(retried, ({ clientId }) => clientId).flatMap((parts): Draft[] => {
      const causes = countsOf(parts.map((part) => part.causes))
      const retries = sumOf(causes, ([, count]) => count)
      // A new topic or leader causes a few, which are soon over.
      if (retries < MIN_REPEATS || !parts.some(({ start, end }) => end - start >= LASTING_MS)) return []
      const [{ clientId }, { start, end }] = [parts[0], periodOf(parts)]
      const topics = this.#context.topicsOf(parts.map(({ topic, partition }): Place => [topic, partition]))
      const subject = clientsText([clientId])
      const sentence =
        `${capitalized(subject)} resent a batch ${timesText(retries)} ${periodText(start, end)}, ` +
        `for ${topicsText(topics)}, after ${causesText(causes)}.`
      return [
        {
          kind: 'retries',
          severity: 'warning',
          sentence,
          start,
          end,
          clientIds: [clientId],
          groupIds: [],
          topics,
          subject,
          cause: causes[0][0],
          weight: retries,
          evidence: { retries, causes: causes.map(([cause, count]) => ({ cause, count })) },
        },
      ]
    })
  }
}
